package smgate

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"testing"

	"smgate/sdk/go/internal/sm"
	pb "smgate/sdk/go/smgatev1"
)

func TestABackendSendsAndReceivesForAHeldDevice(t *testing.T) {
	w := newWorld(t)
	alice, bot := w.enrol("alice"), w.held("bot")
	upload := w.prepare([]byte("invoice"))
	check(w.backend.Upload(w.ctx, bot, upload))
	order := must(w.backend.Send(w.ctx, bot, Outgoing{To: "alice", Body: []byte("shipped"), WantReceipt: true, Attachments: []*pb.Attachment{upload.Attachment}}))
	got := w.expectMail(alice, "bot: shipped").messages[0]
	w.equal(got.ID, order.ID)
	w.expectDownload(alice, got.Attachments[0], w.TempDir(), []byte("invoice"))

	reply := must(alice.Send(w.ctx, Outgoing{To: "bot", Body: []byte("thanks"), WantReceipt: true}))
	var deliveries []*pb.Delivery
	check(w.backend.ReceiveWaiting(w.ctx, Subscription{Mailboxes: []Address{bot}}, func(d *pb.Delivery) error {
		deliveries = append(deliveries, d)
		return nil
	}))
	w.equal(deliveries[0].GetReceipt().GetMessageId(), order.ID[:])
	w.equal(string(deliveries[1].GetOpened().GetPlaintext()), "thanks")
	w.expectMail(alice, "receipt bot/main "+reply.ID.String())
}

func TestABackendCarriesTheMailOfAppsThatHaveNoGateway(t *testing.T) {
	w := newWorld(t)
	alice, bob, vault := w.offline("alice"), w.offline("bob"), w.offline("records/vault")
	submit := func(message Outgoing) Result {
		return w.backend.Submit(w.ctx, &pb.Submission{Content: &pb.Submission_Envelope{Envelope: must(alice.Seal(w.ctx, message))}})[0]
	}
	carry := func(to *Device, lines ...string) {
		w.Helper()
		got := new(mail)
		check(w.backend.Acknowledge(w.ctx, to.address, must(to.Open(w.ctx, w.peek(to.address), got.handlers()))...))
		w.equal(got.lines, lines)
	}
	message := Outgoing{Group: "team", ID: NamedID("first"), WantReceipt: true}
	w.putGroup("team", "alice", "bob")
	w.fails(errorOf(alice.Seal(w.ctx, message)), ErrOffline)
	alice.SetGroup(&pb.Group{Id: "team", Members: []string{"alice", "bob"}})
	w.fails(errorOf(alice.Seal(w.ctx, message)), ErrOffline)
	check(alice.Pin(w.lookUp("alice"), w.lookUp("bob")))
	w.fails(errorOf(alice.Send(w.ctx, message)), ErrOffline)

	w.setArchive(vault, true)
	w.equal(addressOf(as[*Error](submit(message).Err).Devices.Missing[0]), vault.address)
	check(alice.PinArchives(w.lookUp("records")))
	rotation := must(alice.BeginRotation())
	must(w.backend.Directory.RotateKeys(w.ctx, rotation))
	check(alice.FinishRotation(rotation))
	result := submit(message)
	w.equal([]any{result.ID, result.Err}, []any{message.ID, nil})

	carry(bob, "kept OFFLINE")
	check(bob.Pin(w.lookUp("alice")))
	forged := &pb.Ack{Position: w.peek(bob.address)[0].Position, Receipt: sm.Random(32)}
	w.fails(w.backend.Acknowledge(w.ctx, bob.address, forged), ErrBadReceipt)
	carry(bob, "alice: ")
	carry(alice, "receipt bob/main "+message.ID.String())
	w.equal(len(w.peek(bob.address)), 0)
}

func TestWorkersShareAFeedAndKeepEachMailboxInOrder(t *testing.T) {
	w := newWorld(t)
	const users, each = 8, 5
	deliveries := make(chan *pb.Delivery, 10*users*each)
	for range 2 {
		w.background(func(ctx context.Context) error {
			return w.backend.Receive(ctx, Subscription{Feed: "workers"}, func(d *pb.Delivery) error { deliveries <- d; return nil })
		})
	}
	bot, want := w.held("bot"), map[string][]string{}
	for i := range users * each {
		to := w.held(fmt.Sprint("user", i%users)).User
		must(w.backend.Send(w.ctx, bot, Outgoing{To: to, Body: []byte(strconv.Itoa(i))}))
		want[to] = append(want[to], strconv.Itoa(i))
	}
	got := map[string][]string{}
	for range users * each {
		d := next(w, deliveries)
		got[d.Mailbox.User] = append(got[d.Mailbox.User], string(d.GetOpened().GetPlaintext()))
	}
	w.equal(got, want)
}

func TestAnAppsAcknowledgementMakesRoomInAFeed(t *testing.T) {
	w := newWorld(t, `limits.max_window = 2`)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	messages, lines := numbered("bob", 5)
	w.sendAll(alice, messages)
	carried, got := make(chan *pb.Delivery, len(messages)), new(mail)
	w.background(func(ctx context.Context) error {
		return w.backend.Receive(ctx, Subscription{Feed: "carriers"}, func(d *pb.Delivery) error { carried <- d; return ErrKeep })
	})
	for range messages {
		acks := must(bob.Open(w.ctx, []*pb.Delivery{next(w, carried)}, got.handlers()))
		check(w.backend.Acknowledge(w.ctx, bob.address, acks...))
	}
	w.equal(got.lines, lines)
}

func next[T any](w *world, values <-chan T) (value T) {
	w.Helper()
	select {
	case value = <-values:
	case <-w.ctx.Done():
		w.Fatal("nothing came")
	}
	return value
}

func TestWatchingMailOutlastsARestart(t *testing.T) {
	w := newWorld(t)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	news := make(chan string, 100)
	w.background(func(ctx context.Context) error {
		return w.backend.WatchMail(ctx, []Address{bob.address}, func(mailbox Address, messages int) error {
			news <- fmt.Sprint(mailbox, messages)
			return nil
		})
	})
	check(w.say(alice, "bob", "first"))
	w.equal(next(w, news), "bob/main 1")
	w.kill()
	w.start()
	check(w.say(alice, "bob", "second"))
	for next(w, news) != "bob/main 2" {
	}
}

func TestWatchingTheDirectoryResumesAfterARestart(t *testing.T) {
	w := newWorld(t)
	w.held("first")
	users := make(chan string, 100)
	w.background(func(ctx context.Context) error {
		return w.backend.WatchDirectory(ctx, "", func(page *pb.WatchDirectoryResponse) error {
			for _, change := range page.Changes {
				users <- change.GetUser().GetId()
			}
			return nil
		})
	})
	w.equal(next(w, users), "first")
	w.kill()
	w.start()
	w.held("second")
	w.equal(next(w, users), "second")
}

func TestABackendsStubsCarryItsTokenAndNameTheirErrors(t *testing.T) {
	w := newWorld(t)
	digests := must(w.backend.Crypto.Digest(w.ctx, &pb.DigestRequest{Messages: [][]byte{[]byte("abc")}}))
	w.equal(digests.Results[0].GetDigest(), sm.Sum([]byte("abc")))
	w.fails(errorOf(w.backend.Directory.CreateInvitation(w.ctx, &pb.CreateInvitationRequest{Device: parseAddress("nobody").proto()})), ErrUnknownUser)

	token := must(w.admin.ListTokens(w.ctx, &pb.ListTokensRequest{Tenant: "acme"})).Tokens[0]
	must(w.admin.RevokeToken(w.ctx, &pb.RevokeTokenRequest{Tenant: "acme", Id: token.Id}))
	w.fails(w.backend.Receive(w.ctx, Subscription{}, nil), ErrRevoked)
}

func TestADamagedCredentialIsNamed(t *testing.T) {
	w := newWorld(t)
	w.fails(errorOf(LoadBackend(w.path("missing"))), ErrFileError)
	for _, text := range []string{"", "{}", `{"token": "smg_1"}`} {
		check(os.WriteFile(w.path("credential"), []byte(text), 0o600))
		w.fails(errorOf(LoadBackend(w.path("credential"))), ErrBadCredential)
	}
}
