package smgate

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"smgate/sdk/go/internal/chunk"
	pb "smgate/sdk/go/smgatev1"
)

func numbered(to string, count int) (messages []Outgoing, lines []string) {
	for i := range count {
		messages = append(messages, Outgoing{To: to, Body: []byte(strconv.Itoa(i))})
		lines = append(lines, fmt.Sprint("alice: ", i))
	}
	return messages, lines
}

func (w *world) sendAll(d *Device, messages []Outgoing) {
	for _, result := range d.SendAll(w.ctx, messages) {
		check(result.Err)
	}
}

func TestAMessageReachesEveryDeviceAndOnlyTheAddresseesAnswer(t *testing.T) {
	w := newWorld(t)
	alice, laptop, bob, tablet := w.enrol("alice"), w.enrol("alice/laptop"), w.enrol("bob"), w.enrol("bob/tablet")
	sent := must(alice.Send(w.ctx, Outgoing{To: "bob", Body: []byte("你好"), ID: NumberedID(42), Metadata: []byte("text"), WantReceipt: true}))
	w.equal(sent.ID.String(), "29ca2157dc2cb6cf7737848cd6069ec5")

	got := w.expectMail(bob, "alice: 你好").messages[0]
	w.equal(got, Message{
		ID: sent.ID, From: alice.Address(), To: "bob", Role: pb.Role_ROLE_RECIPIENT,
		Body: []byte("你好"), Metadata: []byte("text"), SentAt: got.SentAt,
	})
	w.expectMail(tablet, "alice: 你好")
	w.equal(w.expectMail(laptop, "alice: 你好").messages[0].Role, pb.Role_ROLE_SENDER_COPY)
	w.expectMail(alice, "receipt bob/main "+sent.ID.String(), "receipt bob/tablet "+sent.ID.String())
	w.expectMail(alice)
	w.expectMail(bob)
}

func TestADirectMessageReachesOneDevice(t *testing.T) {
	w := newWorld(t)
	alice, bob, tablet := w.enrol("alice"), w.enrol("bob"), w.enrol("bob/tablet")
	sent := must(alice.Send(w.ctx, Outgoing{To: "bob", DirectToDevice: "tablet", WantReceipt: true}))
	w.expectMail(tablet, "alice: ")
	w.expectMail(bob)
	w.expectMail(alice, "receipt bob/tablet "+sent.ID.String())
}

func TestAGroupsMembersAreRefreshedUnasked(t *testing.T) {
	w := newWorld(t)
	alice, bob, carol := w.enrol("alice"), w.enrol("bob"), w.enrol("carol")
	post := func(text string) error {
		return errorOf(alice.Send(w.ctx, Outgoing{Group: "team", Body: []byte(text)}))
	}
	w.putGroup("team", "alice", "bob")
	check(post("first"))
	w.putGroup("team", "alice", "carol")
	check(post("second"))
	w.putGroup("team", "carol")
	w.fails(post("third"), ErrNotAMember)
	w.equal(w.expectMail(bob, "alice: first").messages[0].Group, "team")
	w.expectMail(carol, "alice: second")
}

func TestATransientMessageReachesOnlyThoseWhoAreReceiving(t *testing.T) {
	w := newWorld(t)
	alice, bob, away := w.enrol("alice"), w.enrol("bob"), w.enrol("bob/away")
	messages := w.follow(bob)
	check(w.say(alice, "bob", "before"))
	<-messages
	sent := must(alice.Send(w.ctx, Outgoing{To: "bob", Transient: true}))
	got := <-messages
	w.equal([]any{got.ID, got.Transient}, []any{sent.ID, true})
	check(w.say(alice, "bob", "after"))
	w.equal(string((<-messages).Body), "after")
	w.expectMail(away, "alice: before", "alice: after")
}

func TestEachMessageOfABatchHasItsOwnResult(t *testing.T) {
	w := newWorld(t, `limits.max_batch_items = 3`)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	w.invite("dave")
	must(alice.Send(w.ctx, Outgoing{To: "bob", ID: NamedID("used")}))
	cases := []struct {
		message Outgoing
		want    error
	}{
		{Outgoing{To: "bob", Body: []byte("first")}, nil},
		{Outgoing{}, ErrBadRequest},
		{Outgoing{To: "bob", Group: "team"}, ErrBadRequest},
		{Outgoing{To: "\xff"}, Reason("BAD_NAME")},
		{Outgoing{To: "nobody"}, ErrUnknownUser},
		{Outgoing{To: "dave"}, ErrNoDevices},
		{Outgoing{Group: "nothing"}, ErrUnknownGroup},
		{Outgoing{To: "bob", DirectToDevice: "nothing"}, ErrUnknownDevice},
		{Outgoing{To: "bob", ID: NamedID("used"), Body: []byte("other")}, ErrIDReused},
		{Outgoing{To: "bob", Transient: true, WantReceipt: true}, Reason("MALFORMED_ENVELOPE")},
		{Outgoing{To: "bob", Attachments: []*pb.Attachment{nil}}, Reason("MALFORMED_ENVELOPE")},
		{Outgoing{To: "bob", Metadata: make([]byte, 1025)}, ErrTooLarge},
		{Outgoing{To: "bob", Body: make([]byte, 3<<20+1)}, ErrTooLarge},
		{Outgoing{To: "bob", Body: make([]byte, 9<<20)}, ErrTooLarge},
		{Outgoing{To: "bob", Body: []byte("last")}, nil},
	}
	var messages []Outgoing
	for _, c := range cases {
		messages = append(messages, c.message)
	}
	for i, result := range alice.SendAll(w.ctx, messages) {
		w.fails(result.Err, cases[i].want)
	}
	w.expectMail(bob, "alice: ", "alice: first", "alice: last")
	w.equal(status.Code(w.say(alice, "nobody", "")), codes.NotFound)
}

func TestALostAnswerIsRetriedWithTheSameBytes(t *testing.T) {
	w := newWorld(t)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	losses := 2
	install(alice.conn, func(response any) error {
		if _, ok := response.(*pb.SubmitResponse); ok && losses > 0 {
			losses--
			return errLost
		}
		return nil
	})
	w.equal(must(alice.Send(w.ctx, Outgoing{To: "bob", Body: []byte("once")})).Duplicate, true)
	w.expectMail(bob, "alice: once")
}

func TestGivingUpSaysWhetherTheMessageHadLeft(t *testing.T) {
	w := newWorld(t)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	message := Outgoing{To: "bob", ID: NamedID("doubtful")}
	ctx, cancel := context.WithCancel(w.ctx)
	doubter := w.reload(alice)
	install(doubter.conn, func(response any) error {
		if _, ok := response.(*pb.SubmitResponse); ok {
			cancel()
			return errLost
		}
		return nil
	})
	_, err := doubter.Send(ctx, message)
	w.fails(err, ErrOutcomeUnknown)
	w.fails(err, context.Canceled)
	w.fails(errorOf(alice.Send(w.ctx, message)), ErrIDReused)
	w.expectMail(bob, "alice: ")

	w.kill()
	impatient := w.reload(alice, WithPatience(100*time.Millisecond))
	w.equal(as[*Error](w.say(impatient, "bob", "never left")).Reason, ErrUnreachable)
	w.fails(impatient.Receive(w.ctx, Handlers{}), ErrUnreachable)
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	w := newWorld(t, `limits.bytes_per_second = "100 KiB"`)
	alice := w.enrol("alice")
	var refusal error
	for refusal == nil {
		check(alice.conn.retry(w.ctx, func(ctx context.Context) error {
			upload := w.prepare(make([]byte, chunk.PieceSize))
			service, id := pb.NewAttachmentServiceClient(alice.conn), upload.Attachment.Id
			must(service.BeginUpload(ctx, &pb.BeginUploadRequest{Uploader: alice.address.proto(), Id: id, Size: chunk.PieceSize}))
			chunks := []*pb.Chunk{must(sealPiece(upload.cipher, upload.source, 0))}
			_, err := service.PutChunks(ctx, &pb.PutChunksRequest{Uploader: alice.address.proto(), Id: id, Chunks: chunks})
			refusal = cmp.Or(refusal, err)
			return err
		}))
	}
	w.fails(refusal, ErrRateLimited)
	w.equal(as[*Error](refusal).RetryAfter > 0, true)
}

func TestOnlyTheItemThatWasToldToWaitIsSentAgain(t *testing.T) {
	w := newWorld(t)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	var batches []int
	install(alice.conn, func(response any) error {
		if answer, ok := response.(*pb.SubmitResponse); ok {
			if batches = append(batches, len(answer.Results)); len(batches) == 1 {
				answer.Results[1].Outcome = &pb.SubmitResult_Error{Error: &pb.Error{Reason: "OVERLOADED", RetryAfterMs: 1}}
			}
		}
		return nil
	})
	messages, lines := numbered("bob", 3)
	w.sendAll(alice, messages)
	w.equal(batches, []int{3, 1})
	w.expectMail(bob, lines...)
}

func TestARetryComesNoSoonerThanTheGatewayAsks(t *testing.T) {
	t.Parallel()
	start, delay := time.Now(), 200*time.Millisecond
	check(new(pacer).wait(t.Context(), &Error{RetryAfter: delay}))
	if waited := time.Since(start); waited < delay {
		t.Errorf("it waited %v, want %v", waited, delay)
	}
}

func TestAFullMailboxIsNamed(t *testing.T) {
	w := newWorld(t, `limits.max_mailbox_depth = 1`)
	alice, bob, tablet := w.enrol("alice"), w.enrol("bob"), w.enrol("bob/tablet")
	check(w.say(alice, "bob", "fills both"))
	w.fails(w.say(alice, "bob", "fits neither"), ErrMailboxFull)
	w.expectMail(bob, "alice: fills both")
	w.equal(must(alice.Send(w.ctx, Outgoing{To: "bob"})).Skipped, []Address{tablet.Address()})
}

func TestNothingIsLostOrRepeatedWhenTheGatewayIsKilled(t *testing.T) {
	w := newWorld(t)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	messages, _ := numbered("bob", 90)
	// The sender stays a few messages ahead, so that each kill finds both streams at work.
	received, ahead := w.follow(bob), make(chan struct{}, 10)
	stop := w.background(func(ctx context.Context) error {
		for _, message := range messages {
			select {
			case ahead <- struct{}{}:
			case <-ctx.Done():
			}
			if _, err := alice.Send(w.ctx, message); err != nil {
				return err
			}
		}
		return nil
	})
	for i, message := range messages {
		w.equal((<-received).Body, message.Body)
		if <-ahead; i%30 == 15 {
			w.kill()
			w.start()
		}
	}
	check(stop())
}
