package smgate

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	pb "smgate/sdk/go/smgatev1"
)

const (
	// batchBytes is where a request is cut. One message alone may be larger.
	batchBytes = 1 << 20
	// itemFraming bounds the tag and the length that a request adds to each submission.
	itemFraming = 8
)

// A parcel is a submission on its way.
type parcel struct {
	submission *pb.Submission
	result     *Result
	inDoubt    bool // an attempt has left, and may have been accepted
}

// submit gives each parcel its result. It sends them in order, in batches.
func (c *conn) submit(ctx context.Context, parcels []*parcel) {
	if len(parcels) == 0 {
		return
	}
	limits, err := c.getLimits(ctx)
	for err == nil && len(parcels) > 0 {
		count, size := nextBatch(parcels, int(limits.MaxBatchItems))
		if size > int(limits.MaxBatchBytes) {
			parcels[0].result.Err = newError(codes.InvalidArgument, ErrTooLarge,
				"this gateway takes messages of up to %d bytes; use an attachment", limits.MaxBodyBytes)
		} else {
			err = c.submitBatch(ctx, parcels[:count])
		}
		parcels = parcels[count:]
	}
	for _, unsent := range parcels {
		unsent.result.Err = err
	}
}

// nextBatch says how many parcels make the next request, which is at least one, and its size.
func nextBatch(parcels []*parcel, maxItems int) (count, size int) {
	for _, p := range parcels[:min(len(parcels), maxItems)] {
		grown := size + proto.Size(p.submission) + itemFraming
		if count > 0 && grown > batchBytes {
			break
		}
		count, size = count+1, grown
	}
	return count, size
}

// submitBatch resends the same bytes until each parcel is settled. It returns what made it give up.
func (c *conn) submitBatch(ctx context.Context, open []*parcel) error {
	err := c.retry(ctx, func(ctx context.Context) (err error) {
		open, err = c.submitOnce(ctx, open)
		return err
	})
	for _, p := range open {
		p.result.Err = err
		if p.inDoubt {
			p.result.Err = newError(codes.Unavailable, ErrOutcomeUnknown,
				"the message may or may not have been accepted, so send it again under the same id: %w", err)
		}
	}
	return err
}

// submitOnce returns the parcels that are still open, and why.
func (c *conn) submitOnce(ctx context.Context, parcels []*parcel) (open []*parcel, why error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.relay().Submit(ctx)
	if err != nil {
		return parcels, err
	}
	request := new(pb.SubmitRequest)
	for _, p := range parcels {
		request.Submissions = append(request.Submissions, p.submission)
	}
	if err := send(stream, request); err != nil {
		return parcels, newError(codes.InvalidArgument, ErrBadRequest, "%v", err)
	}
	stream.CloseSend()
	response, err := receive(stream)
	if err == nil && len(response.Results) != len(parcels) {
		err = badAnswer("the wrong number of results")
	}
	if err != nil {
		// These two refuse a stream before anything is read from it.
		refused := isAny(err, ErrBadToken, ErrNotAllowed)
		for _, p := range parcels {
			p.inDoubt = p.inDoubt || !refused
		}
		return parcels, err
	}
	stream.Recv() // Waits for the end, so that the gateway no longer counts the stream as open.

	var longest uint32
	for i, p := range parcels {
		err := p.settle(response.Results[i])
		if !c.retryable(err) {
			p.result.Err = err
			continue
		}
		p.inDoubt = p.inDoubt || errors.Is(err, ErrOutcomeUnknown)
		open = append(open, p)
		if delay := response.Results[i].GetError().GetRetryAfterMs(); delay >= longest {
			longest, why = delay, err
		}
	}
	return open, why
}

// settle records an acceptance, or returns the refusal.
func (p *parcel) settle(result *pb.SubmitResult) error {
	accepted := result.GetAccepted()
	if accepted == nil {
		return cmp.Or(ItemError(result.GetError()), badAnswer("an empty result"))
	}
	p.result.AcceptedAt, p.result.Duplicate = time.UnixMilli(accepted.AcceptedAtMs), accepted.Duplicate
	for _, device := range accepted.Skipped {
		p.result.Skipped = append(p.result.Skipped, addressOf(device))
	}
	return nil
}

func envelopeParcel(e *pb.Envelope, result *Result) *parcel {
	return &parcel{submission: &pb.Submission{Content: &pb.Submission_Envelope{Envelope: e}}, result: result}
}
