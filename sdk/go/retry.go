package smgate

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	firstDelay   = 50 * time.Millisecond
	longestDelay = 5 * time.Second
)

// retryable reports whether the same call may pass later.
func (c *conn) retryable(err error) bool {
	var e *Error
	return errors.As(err, &e) &&
		(e.Code == codes.Unavailable || isAny(e, ErrRateLimited, ErrOverloaded, "LOGIN_TIMED_OUT") || c.tokens.renews(e))
}

// A pacer spaces attempts out: further each time, at random, and never closer than the gateway asks.
type pacer struct{ delay time.Duration }

func (p *pacer) wait(ctx context.Context, after error) error {
	p.delay = min(max(2*p.delay, firstDelay), longestDelay)
	pause := p.delay/2 + rand.N(p.delay/2)
	if e := (*Error)(nil); errors.As(after, &e) {
		pause = max(pause, e.RetryAfter)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}

// retry repeats an idempotent attempt until it passes, fails for good, or patience runs out.
func (c *conn) retry(ctx context.Context, attempt func(context.Context) error) error {
	return c.persist(ctx, false, func(ctx context.Context, _ func()) error { return attempt(ctx) })
}

// call makes an idempotent unary call, with retries.
func call[Request, Response any](ctx context.Context, c *conn,
	method func(context.Context, *Request, ...grpc.CallOption) (*Response, error), request *Request,
) (response *Response, err error) {
	err = c.retry(ctx, func(ctx context.Context) error {
		response, err = method(ctx, request)
		return err
	})
	return response, err
}

// A handlerError is never retried, whatever it is: it is from the application, or for it to act on.
type handlerError struct{ error }

// persist is [conn.retry] for streams, which call answered at each response. Patience then counts
// from the next failure; or, if the stream is endless, never runs out.
func (c *conn) persist(ctx context.Context, endless bool, run func(ctx context.Context, answered func()) error) error {
	var pace pacer
	_, hasDeadline := ctx.Deadline()
	// Not a deadline: gRPC would pass that on, and the gateway might be the first to see it go by.
	patient, giveUp := context.WithCancel(ctx)
	defer giveUp()
	timer := time.AfterFunc(c.patience, giveUp)
	defer timer.Stop()

	var last error = newError(codes.Unavailable, ErrUnreachable, "the gateway did not answer within %v", c.patience)
	for ; patient.Err() == nil; pace.wait(patient, last) {
		wasAnswered := false
		err := run(patient, func() {
			timer.Stop()
			pace, wasAnswered = pacer{}, true
		})
		var own handlerError
		switch {
		case errors.As(err, &own):
			return own.error
		case c.retryable(err):
			last = err
		case status.Code(err) == codes.DeadlineExceeded && hasDeadline:
			<-patient.Done() // The gateway saw it first.
		case err == nil || patient.Err() == nil:
			return err
		}
		if wasAnswered && !endless {
			timer.Reset(c.patience)
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return last
}
