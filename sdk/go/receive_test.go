package smgate

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	pb "smgate/sdk/go/smgatev1"
)

// tamper changes each delivery on its way to the device.
func tamper(d *Device, change func(*pb.Delivery)) *Device {
	install(d.conn, func(response any) error {
		if page, ok := response.(*pb.SubscribeResponse); ok {
			for _, delivery := range page.Deliveries {
				change(delivery)
			}
		}
		return nil
	})
	return d
}

// peek returns a mailbox's deliveries, and leaves them there.
func (w *world) peek(mailbox Address) (deliveries []*pb.Delivery) {
	check(w.backend.ReceiveWaiting(w.ctx, Subscription{Mailboxes: []Address{mailbox}}, func(d *pb.Delivery) error {
		deliveries = append(deliveries, d)
		return ErrKeep
	}))
	return deliveries
}

func TestADuplicateIsAcknowledgedButNotHandledEvenAfterARestart(t *testing.T) {
	w := newWorld(t)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	sent := must(alice.Send(w.ctx, Outgoing{To: "bob", WantReceipt: true}))
	got := new(mail)
	must(bob.Open(w.ctx, w.peek(bob.address), got.handlers())) // Its acknowledgement goes nowhere.
	w.equal(got.lines, []string{"alice: "})
	check(bob.Close())

	w.expectMail(w.reload(bob))
	w.equal(len(w.peek(bob.address)), 0)
	w.expectMail(alice, "receipt bob/main "+sent.ID.String())
}

func TestAHandlersErrorEndsReceivingAndLosesNothing(t *testing.T) {
	w := newWorld(t)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	messages, lines := numbered("bob", 3)
	w.sendAll(alice, messages)
	// Even one that the SDK would retry if it were its own.
	failure := callError(errLost, nil)
	w.equal(bob.Receive(w.ctx, Handlers{OnMessage: func(m Message) error {
		if string(m.Body) == "1" {
			return failure
		}
		return nil
	}}), failure)
	w.equal(len(w.peek(bob.address)), 2)
	w.expectMail(bob, lines[1:]...)
}

func TestWhatWasHandledIsAcknowledgedThoughTheContextEnds(t *testing.T) {
	w := newWorld(t)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	messages, _ := numbered("bob", 2)
	w.sendAll(alice, messages)
	ctx, cancel := context.WithCancel(w.ctx)
	w.fails(bob.Receive(ctx, Handlers{OnMessage: func(Message) error { cancel(); return nil }}), context.Canceled)
	w.equal(len(w.peek(bob.address)), 1)

	ctx, cancel = context.WithTimeout(w.ctx, 100*time.Millisecond)
	defer cancel()
	w.fails(bob.Receive(ctx, Handlers{}), context.DeadlineExceeded)
}

func TestMailThatStaysBlocksNothingBehindIt(t *testing.T) {
	w := newWorld(t, `limits.max_window = 4`, `limits.max_batch_items = 3`)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	messages, lines := numbered("bob", 20)
	w.sendAll(alice, messages)
	check(bob.ReceiveWaiting(w.ctx, Handlers{}))
	calls := 0
	check(bob.ReceiveWaiting(w.ctx, Handlers{OnMessage: func(Message) error {
		if calls++; calls <= 15 {
			return ErrKeep
		}
		return nil
	}}))
	w.equal(calls, 20)
	w.expectMail(bob, lines[:15]...)
}

func TestOnlyOneMayReceive(t *testing.T) {
	w := newWorld(t)
	alice := w.enrol("alice")
	check(w.say(alice, "alice", "connected"))
	<-w.follow(alice)
	w.fails(alice.ReceiveWaiting(w.ctx, Handlers{}), ErrAlreadyReceiving)
	w.fails(errorOf(w.reload(alice).Open(w.ctx, nil, Handlers{})), ErrAlreadyReceiving)
}

func TestTheSenderLearnsOfMailThatWasRefused(t *testing.T) {
	w := newWorld(t)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	for reason, change := range map[string]func(*pb.Delivery){
		"BAD_DIGEST":      func(d *pb.Delivery) { d.GetEnvelope().Body[0] ^= 1 },
		"BAD_SIGNATURE":   func(d *pb.Delivery) { d.GetEnvelope().Signature[9] ^= 1 },
		"WRONG_ADDRESSEE": func(d *pb.Delivery) { d.GetEnvelope().Capsules = nil },
		"DAMAGED":         func(d *pb.Delivery) { d.Content = &pb.Delivery_Error{Error: &pb.Error{Reason: "DAMAGED"}} },
	} {
		sent := must(alice.Send(w.ctx, Outgoing{To: "bob", WantReceipt: true}))
		w.expectMail(tamper(w.reload(bob), change), "refused "+reason)
		w.expectMail(bob)
		w.expectMail(alice, "notice bob/main "+sent.ID.String()+" NOTICE_KIND_CANNOT_OPEN")
	}
}

func TestMailFromADeviceThatWasNeverRegisteredIsRefused(t *testing.T) {
	w := newWorld(t)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	for name, reason := range map[string]string{"alice/main": "BAD_SIGNATURE", "alice/other": "BAD_SIGNATURE", "nobody": "UNKNOWN_USER"} {
		forger := w.closing(Create(w.TempDir(), "acme", parseAddress(name)))
		check(forger.Pin(w.lookUp("bob"), &pb.User{Id: forger.address.User}))
		forged := must(forger.Seal(w.ctx, Outgoing{To: "bob"}))
		check(w.say(alice, "bob", "to be replaced"))
		w.expectMail(tamper(w.reload(bob), func(d *pb.Delivery) { d.Content = &pb.Delivery_Envelope{Envelope: forged} }), "refused "+reason)
	}
}

func TestAFalseReceiptIsRefused(t *testing.T) {
	w := newWorld(t)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	for _, change := range []func(*pb.Delivery){
		func(d *pb.Delivery) { d.GetReceipt().Value[0] ^= 1 },
		func(d *pb.Delivery) { d.GetReceipt().Recipient.Device = "other" },
		func(d *pb.Delivery) { d.GetReceipt().MessageId = nil },
	} {
		must(alice.Send(w.ctx, Outgoing{To: "bob", WantReceipt: true}))
		w.expectMail(bob, "alice: ")
		w.expectMail(tamper(w.reload(alice), change), "refused BAD_RECEIPT")
	}
	w.expectMail(alice)
}

func TestMailOfANewerVersionStays(t *testing.T) {
	w := newWorld(t)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	check(w.say(alice, "bob", "later"))
	w.expectMail(tamper(w.reload(bob), func(d *pb.Delivery) {
		d.GetEnvelope().Header = append(d.GetEnvelope().Header, must(proto.Marshal(&pb.Header{Version: 2}))...)
	}), "kept UNSUPPORTED_VERSION")
	w.expectMail(bob, "alice: later")
}

func TestOnlyAnArchiveReadsExpiredMail(t *testing.T) {
	w := newWorld(t)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	expired := must(alice.Seal(w.ctx, Outgoing{To: "bob", Lifetime: time.Millisecond}))
	time.Sleep(2 * time.Millisecond)
	twice := []*pb.Delivery{{Content: &pb.Delivery_Envelope{Envelope: expired}}, {Content: &pb.Delivery_Envelope{Envelope: expired}}}
	got := new(mail)
	for _, reader := range []*Device{bob, w.reload(bob, AsArchive())} {
		must(reader.Open(w.ctx, twice, got.handlers()))
		check(reader.Close())
	}
	w.equal(got.lines, []string{"kept EXPIRED", "kept EXPIRED", "alice: "})
}

func TestAnArchiveReadsItsCopiesOnlyIfItsApplicationSaysSo(t *testing.T) {
	w := newWorld(t)
	alice, _, vault := w.enrol("alice"), w.enrol("bob"), w.enrol("records/vault")
	w.setArchive(vault, true)
	w.putGroup("team", "alice", "bob")
	w.sendAll(alice, []Outgoing{{To: "bob", WantReceipt: true}, {Group: "team", WantReceipt: true}})
	w.expectMail(vault, "kept WRONG_ADDRESSEE", "kept WRONG_ADDRESSEE")

	vault = w.reload(vault, AsArchive())
	check(w.say(vault, "bob", "its own"))
	for _, m := range w.expectMail(vault, "alice: ", "alice: ", "records: its own").messages {
		w.equal(m.Role, pb.Role_ROLE_ARCHIVE)
	}
	w.expectMail(alice)
}

func TestMailFromADeletedUserStillVerifies(t *testing.T) {
	w := newWorld(t)
	alice, pinner, stranger := w.enrol("alice"), w.enrol("bob"), w.enrol("bob/new")
	check(pinner.Pin(w.lookUp("alice")))
	check(w.say(alice, "bob", "goodbye"))
	must(w.backend.Directory.DeleteUsers(w.ctx, &pb.DeleteUsersRequest{Ids: []string{"alice"}}))
	w.expectMail(pinner, "alice: goodbye")
	w.expectMail(stranger, "alice: goodbye")
}

func TestClosingADeviceEndsItsReceiving(t *testing.T) {
	w := newWorld(t)
	alice := w.enrol("alice")
	check(w.say(alice, "alice", "connected"))
	err := alice.Receive(w.ctx, Handlers{OnMessage: func(Message) error { return alice.Close() }})
	w.equal(err != nil && !errors.Is(err, context.DeadlineExceeded), true)
}

func TestAMessageIsRememberedUntilTheLatestOfItsExpiries(t *testing.T) {
	w := newWorld(t)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	got := new(mail)
	for _, lifetime := range []time.Duration{time.Hour, 3 * time.Hour, 2 * time.Hour} {
		sealed := must(alice.Seal(w.ctx, Outgoing{To: "bob", ID: NumberedID(1), Lifetime: lifetime}))
		must(bob.Open(w.ctx, []*pb.Delivery{{Content: &pb.Delivery_Envelope{Envelope: sealed}}}, got.handlers()))
	}
	w.equal(got.lines, []string{"alice: "})
	records := must(os.ReadFile(filepath.Join(string(bob.folder), "seen")))
	until := time.UnixMilli(int64(binary.BigEndian.Uint64(records[len(records)-8:])))
	w.equal(time.Until(until).Round(time.Hour), 3*time.Hour)
}

func TestARefusedAcknowledgementEndsReceivingUnlessARestoreExplainsIt(t *testing.T) {
	w := newWorld(t)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	check(w.say(alice, "bob", "first"))
	refusing := func(reason string) *Device {
		d := w.reload(bob)
		install(d.conn, func(response any) error {
			if page, ok := response.(*pb.SubscribeResponse); ok && page.AcksSettled > 0 {
				page.AckFailures = []*pb.AckFailure{{Error: &pb.Error{Reason: reason}}}
			}
			return nil
		})
		return d
	}
	w.fails(refusing("BAD_RECEIPT").Receive(w.ctx, new(mail).handlers()), ErrBadReceipt)
	check(w.say(alice, "bob", "second"))
	w.fails(refusing("BAD_RECEIPT").ReceiveWaiting(w.ctx, new(mail).handlers()), ErrBadReceipt)
	check(w.say(alice, "bob", "third"))
	w.expectMail(refusing("WRONG_EPOCH"), "alice: third")
}
