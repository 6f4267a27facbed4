package smgate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"smgate/sdk/go/internal/envelope"
	pb "smgate/sdk/go/smgatev1"
)

// maxSealings bounds how often a message chases a directory that keeps changing.
const maxSealings = 5

// Send seals a message, and returns once the gateway has it on disk.
//
// While the gateway is away or overloaded, it backs off and resends the same bytes. If it gives up
// after the message has left, the error is [ErrOutcomeUnknown]. Sending again under the same id,
// within 24 hours, then either succeeds or fails with [ErrIDReused] because the first attempt did.
func (d *Device) Send(ctx context.Context, message Outgoing) (Sent, error) {
	result := d.SendAll(ctx, []Outgoing{message})[0]
	return result.Sent, result.Err
}

// SendAll is [Device.Send] for many messages, which share requests and disk syncs. Each has its own
// result. They keep their order, except that one which has to be retried or sealed again may follow
// later ones.
func (d *Device) SendAll(ctx context.Context, messages []Outgoing) []Result {
	results := make([]Result, len(messages))
	messages = slices.Clone(messages)
	open := make([]int, len(messages))
	for i := range open {
		open[i] = i
	}
	for round := 0; round < maxSealings && len(open) > 0; round++ {
		sealing := d.newSealing(ctx, round > 0)
		sealing.err = cmp.Or(d.needGateway(), sealing.err)
		var parcels []*parcel
		for _, i := range open {
			var sealed *pb.Envelope
			sealed, results[i].Err = sealing.seal(ctx, &messages[i])
			if results[i].ID = messages[i].ID; results[i].Err == nil {
				parcels = append(parcels, envelopeParcel(sealed, &results[i]))
			}
		}
		d.conn.submit(ctx, parcels)
		// A sender is also retired if its keys were rotated after the sealing.
		open = slices.DeleteFunc(open, func(i int) bool { return !isAny(results[i].Err, ErrWrongDevices, ErrSenderRetired) })
	}
	return results
}

// Seal returns a message's envelope, for a backend to submit. If the gateway answers
// [ErrWrongDevices], pin the users that it names as they now stand, and seal again under the same id.
func (d *Device) Seal(ctx context.Context, message Outgoing) (*pb.Envelope, error) {
	return d.newSealing(ctx, false).seal(ctx, &message)
}

// A sealing seals several messages, and finds each audience only once.
type sealing struct {
	device    *Device
	sender    envelope.Sender
	refresh   bool
	audiences map[audience]func() ([]envelope.Recipient, error)
	err       error // fails every message from here on
}

func (d *Device) newSealing(ctx context.Context, refresh bool) *sealing {
	s := &sealing{device: d, refresh: refresh, audiences: map[audience]func() ([]envelope.Recipient, error){}}
	s.sender, s.err = d.currentSender(ctx)
	return s
}

// seal gives the message an id if it has none.
func (s *sealing) seal(ctx context.Context, m *Outgoing) (*pb.Envelope, error) {
	if m.Lifetime == 0 {
		if m.Lifetime = defaultLifetime; m.Transient {
			m.Lifetime = defaultTransientLifetime
		}
	}
	now := time.Now()
	draft, err := m.draft(s.device.address, now)
	if err != nil {
		return nil, err
	}
	m.ID = MessageID(draft.MessageId)
	recipients, err := s.recipients(ctx, audience{m.To, m.Group, m.DirectToDevice, m.Transient})
	if err != nil {
		return nil, err
	}
	var sealed *pb.Envelope
	if m.DirectToDevice != "" {
		sealed, err = envelope.SealDirect(s.sender, draft, now.UnixMilli(), recipients[0])
	} else {
		sealed, err = envelope.Seal(s.sender, draft, now.UnixMilli(), recipients)
	}
	return sealed, envelopeError(err)
}

func (s *sealing) recipients(ctx context.Context, to audience) ([]envelope.Recipient, error) {
	if s.err != nil {
		return nil, s.err
	}
	if s.audiences[to] == nil {
		s.audiences[to] = sync.OnceValues(func() ([]envelope.Recipient, error) { return s.device.recipients(ctx, to, s.refresh) })
	}
	recipients, err := s.audiences[to]()
	if errors.Is(err, ErrUnreachable) {
		s.err = err // Or each other audience would wait as long again.
	}
	return recipients, err
}
