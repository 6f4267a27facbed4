package smgate

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"smgate/sdk/go/internal/folder"
	"smgate/sdk/go/internal/sm"
	"smgate/sdk/go/internal/vectors"
	pb "smgate/sdk/go/smgatev1"
)

func TestLoginsAreThoseOfTheVectors(t *testing.T) {
	file := vectors.Read(t, "login.json")
	for _, name := range []string{"enrolment", "login"} {
		v, hello, challenge := file.Object(name), new(pb.Hello), new(pb.Challenge)
		check(proto.Unmarshal(v.Bytes("hello"), hello))
		check(proto.Unmarshal(v.Bytes("challenge"), challenge))
		for role, key := range map[string]string{"gateway": "gateway_private_key", "device": "signing_private_key"} {
			transcript := loginTranscript(role, hello, challenge)
			v.Object(role).Expect("transcript", transcript)
			if !sm.Verify(file.Key(key).Public(), transcript, v.Object(role).Bytes("signature")) {
				t.Errorf("the %s's signature of the %s does not verify", role, name)
			}
		}
	}
}

func TestAnInvitationIsThatOfTheVectorsHoweverItIsWrapped(t *testing.T) {
	v := vectors.Read(t, "login.json").Object("invitation")
	text := v.Text("text")
	invitation := must(parseInvitation(" " + text[:9] + "\r\n" + text[9:70] + "\n\t" + text[70:] + "\n"))
	v.Expect("code", invitation.Code)
	if got := must(InvitationText(invitation)); got != text {
		t.Errorf("got %s, want %s", got, text)
	}
}

func TestADamagedInvitationLeavesNoFolder(t *testing.T) {
	w := newWorld(t)
	invitation := w.invite("alice")
	good := must(InvitationText(invitation))
	invitation.Contact.TlsRoot = "(PEM)"
	for _, text := range []string{"", good[1:], good[:len(good)/2], must(InvitationText(invitation))} {
		w.fails(errorOf(Enrol(w.ctx, w.path("alice"), text)), ErrBadInvitation)
		w.fails(errorOf(os.Stat(w.path("alice"))), os.ErrNotExist)
	}
}

func TestAnInvitationEnrolsOneSetOfKeys(t *testing.T) {
	w := newWorld(t)
	invitation := must(InvitationText(w.invite("alice")))
	w.closing(Enrol(w.ctx, w.path("alice"), invitation))
	w.closing(Enrol(w.ctx, w.path("alice"), invitation))
	w.fails(errorOf(Enrol(w.ctx, w.path("thief"), invitation)), ErrLoginFailed)
}

func TestAnEnrolmentThatWasCutShortIsFinishedWithTheSameKeys(t *testing.T) {
	w := newWorld(t)
	invitation := w.invite("alice")
	w.kill()
	w.fails(errorOf(Enrol(w.ctx, w.path("alice"), must(InvitationText(invitation)), WithPatience(100*time.Millisecond))), ErrUnreachable)
	w.start()
	alice := w.closing(Load(w.path("alice")))
	check(w.say(alice, "alice", "enrolled"))

	// As if the gateway's last answer had been lost.
	must(alice.folder.Update(func(id *folder.Identity) error { id.InvitationCode = invitation.Code; return nil }))
	w.expectMail(w.reload(alice), "alice: enrolled")
	w.equal(must(alice.folder.Identity()).InvitationCode, []byte(nil))
}

func TestTheFolderIsPrivateAndOnlyOneDevices(t *testing.T) {
	w := newWorld(t)
	alice := w.enrol("alice")
	dir := string(alice.folder)
	file := filepath.Join(dir, "device.json")
	w.equal(must(os.Stat(dir)).Mode().Perm(), os.FileMode(0o700))
	w.equal(must(os.Stat(file)).Mode().Perm(), os.FileMode(0o600))

	bob := must(InvitationText(w.invite("bob")))
	w.fails(errorOf(Enrol(w.ctx, dir, bob)), ErrBadDeviceFolder)
	w.fails(errorOf(Enrol(w.ctx, w.dir, bob)), ErrBadDeviceFolder)
	w.fails(errorOf(Load(w.path("missing"))), ErrBadDeviceFolder)

	good := string(must(os.ReadFile(file)))
	for text, cure := range map[string]string{
		strings.Replace(good, `"format": 1`, `"format": 2`, 1): "upgrade",
		good[:len(good)/2]: "restore",
		`{"format": 1}`:    "restore",
	} {
		check(os.WriteFile(file, []byte(text), 0o600))
		_, err := Load(dir)
		w.fails(err, ErrBadDeviceFolder)
		w.equal(strings.Contains(err.Error(), cure), true)
	}
}

func TestAGatewayWithAnotherKeyGetsNoCode(t *testing.T) {
	w := newWorld(t)
	invitation := w.invite("alice")
	good := must(InvitationText(invitation))
	invitation.Contact.GatewayKey = must(sm.GenerateKey()).Public()
	w.fails(errorOf(Enrol(w.ctx, w.TempDir(), must(InvitationText(invitation)))), ErrGatewayNotTrusted)
	w.closing(Enrol(w.ctx, w.TempDir(), good))
}

// proxy ends TLS with a certificate of its own, and passes what is inside on to the gateway.
func (w *world) proxy() (address, rootPEM string) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	h2 := []string{"h2"}
	listener := must(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: donor.TLS.Certificates, NextProtos: h2}))
	w.Cleanup(func() { listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if gateway, err := tls.Dial("tcp", w.listen, &tls.Config{InsecureSkipVerify: true, NextProtos: h2}); err == nil {
				go func() { io.Copy(gateway, client); gateway.Close() }()
				go func() { io.Copy(client, gateway); client.Close() }()
			}
		}
	}()
	return listener.Addr().String(), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}))
}

func TestALoginThroughAnUnlistedProxyGetsNoCode(t *testing.T) {
	w := newWorld(t)
	invitation := w.invite("alice")
	good := must(InvitationText(invitation))
	invitation.Contact.Addresses[0], invitation.Contact.TlsRoot = w.proxy()
	w.fails(errorOf(Enrol(w.ctx, w.TempDir(), must(InvitationText(invitation)))), ErrGatewayNotTrusted)
	w.closing(Enrol(w.ctx, w.TempDir(), good))
}

func TestATokenIsSentUnderNoOtherCertificate(t *testing.T) {
	w := newWorld(t)
	alice := w.enrol("alice")
	address, root := w.proxy()
	direct, diverted := alice.conn.channel, must(newChannel([]string{address}, root, betweenDevicePings))
	defer diverted.Close()
	alice.conn.channel = diverted
	_, err := alice.conn.relay().GetLimits(w.ctx, &pb.GetLimitsRequest{})
	w.equal(strings.Contains(as[*Error](err).Message, "certificate has changed"), true)
	w.equal(alice.conn.retryable(err), true)

	alice.conn.channel = direct
	check(w.say(alice, "alice", "logged in again"))
}

func TestTheFirstAddressThatAnswersIsUsed(t *testing.T) {
	w := newWorld(t)
	invitation := w.invite("alice")
	stranger, _ := w.proxy()
	invitation.Contact.Addresses = []string{stranger, strings.Replace(w.listen, "127.0.0.1", "localhost", 1)}
	w.closing(Enrol(w.ctx, w.TempDir(), must(InvitationText(invitation))))
}

func TestStreamsFailOverToTheNextGateway(t *testing.T) {
	w := newWorld(t)
	next := strings.Replace(w.listen, "127.0.0.1", "127.0.0.2", 1)
	enrol := func(name string) *Device {
		invitation := w.invite(name)
		invitation.Contact.Addresses = append(invitation.Contact.Addresses, next)
		return w.closing(Enrol(w.ctx, w.TempDir(), must(InvitationText(invitation))))
	}
	alice, messages := enrol("alice"), w.follow(enrol("bob"))
	check(w.say(alice, "bob", "before"))
	w.equal(string((<-messages).Body), "before")

	// The same store, at another address and under another certificate.
	w.kill()
	w.listen = next
	w.start()
	check(w.say(alice, "bob", "after"))
	w.equal(string((<-messages).Body), "after")
}

func TestSendingAndReceivingOutlastTheirTokens(t *testing.T) {
	w := newWorld(t, `server.session_lifetime = 1`)
	alice, bob := w.enrol("alice"), w.enrol("bob")
	sessionOf := func(d *Device) *session { return d.conn.tokens.(*login).session.Load() }
	first, messages := [2]*session{sessionOf(alice), sessionOf(bob)}, w.follow(bob)
	for renewed := false; !renewed; time.Sleep(100 * time.Millisecond) {
		renewed = sessionOf(alice) != first[0] && sessionOf(bob) != first[1]
		sent := must(alice.Send(w.ctx, Outgoing{To: "bob"}))
		w.equal((<-messages).ID, sent.ID)
	}
}

func TestRevokingADeviceEndsItsReceiving(t *testing.T) {
	w := newWorld(t)
	alice := w.enrol("alice")
	check(w.say(alice, "alice", "connected"))
	err := alice.Receive(w.ctx, Handlers{OnMessage: func(Message) error {
		return errorOf(w.backend.Directory.RevokeDevice(w.ctx, &pb.RevokeDeviceRequest{Device: alice.address.proto()}))
	}})
	w.fails(err, ErrRevoked)
	w.fails(w.say(alice, "alice", "too late"), ErrLoginFailed)
}
