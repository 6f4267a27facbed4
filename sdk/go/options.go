package smgate

import "time"

// An Option changes how a [Device] or a [Backend] behaves. None is stored.
type Option func(*options)

type options struct {
	patience       time.Duration
	trustDirectory bool
	archive        bool
}

// WithPatience sets how long one call may take, retries included, before the SDK gives up on a
// gateway that is away or overloaded. The default is 30 seconds.
func WithPatience(patience time.Duration) Option {
	return func(o *options) { o.patience = patience }
}

// TrustDirectory makes a device accept every change in its peers' devices and in the archives.
func TrustDirectory() Option { return func(o *options) { o.trustDirectory = true } }

// AsArchive makes a device read the copies that it gets as one of its tenant's archives.
func AsArchive() Option { return func(o *options) { o.archive = true } }

func newOptions(given []Option) options {
	o := options{patience: 30 * time.Second}
	for _, apply := range given {
		apply(&o)
	}
	return o
}
