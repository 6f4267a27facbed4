package smgate

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "smgate/sdk/go/smgatev1"
)

// A world is a real gateway process with one tenant, for one test.
type world struct {
	*testing.T
	ctx     context.Context
	admin   pb.AdminServiceClient
	backend *Backend

	dir, listen, adminListen string
	process                  *exec.Cmd
}

// newWorld runs the test in parallel. The settings are lines of the gateway's TOML file.
func newWorld(t *testing.T, settings ...string) *world {
	t.Parallel()
	return startWorld(t, settings...)
}

func startWorld(t *testing.T, settings ...string) *world {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	w := &world{T: t, ctx: ctx, dir: t.TempDir(), listen: reserveAddress(t), adminListen: reserveAddress(t)}
	settings = append(settings, `log.level = "error"`, `store.reserve_bytes = "1 MiB"`, `engine.gpu = "off"`)
	check(os.WriteFile(w.path("smgate.toml"), []byte(strings.Join(settings, "\n")), 0o600))
	t.Cleanup(w.kill)
	w.start()

	operator := must(LoadBackend(w.path("data/operator.json")))
	t.Cleanup(func() { operator.Close() })
	w.admin = pb.NewAdminServiceClient(operator.Conn())
	must(w.admin.CreateTenant(ctx, &pb.CreateTenantRequest{Tenant: &pb.Tenant{Name: "acme", GatewayCustody: true}}))
	scopes := []pb.Scope{pb.Scope_SCOPE_DIRECTORY, pb.Scope_SCOPE_SUBMIT, pb.Scope_SCOPE_READ, pb.Scope_SCOPE_CRYPTO}
	w.backend = must(NewBackend(must(w.admin.CreateToken(ctx, &pb.CreateTokenRequest{Tenant: "acme", Scopes: scopes})).Credential))
	t.Cleanup(func() { w.backend.Close() })
	return w
}

// reserveAddress keeps a loopback port from other tests, even while the gateway that has it is down.
func reserveAddress(t *testing.T) string {
	holder := must(syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0))
	t.Cleanup(func() { syscall.Close(holder) })
	check(syscall.Bind(holder, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	check(syscall.SetsockoptInt(holder, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	return fmt.Sprint("127.0.0.1:", must(syscall.Getsockname(holder)).(*syscall.SockaddrInet4).Port)
}

func (w *world) path(name string) string { return filepath.Join(w.dir, name) }

// start starts the gateway, on the ports that it had before if it has run before.
func (w *world) start() {
	process := exec.Command(cmp.Or(os.Getenv("SMGATE_BINARY"), "../../build/smgate"), "serve",
		"--config", w.path("smgate.toml"), "--data", w.path("data"), "--listen", w.listen, "--admin-listen", w.adminListen)
	process.Stderr = w.Output()
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stdout := must(process.StdoutPipe())
	if err := process.Start(); err != nil {
		w.Fatalf("%v; build the gateway, or name it in SMGATE_BINARY", err)
	}
	w.process = process
	if line, err := bufio.NewReader(stdout).ReadString('\n'); !strings.HasPrefix(line, "smgate is ready") {
		w.Fatalf("the gateway did not start: %q, %v", line, err)
	}
}

func (w *world) kill() {
	if w.process != nil {
		w.process.Process.Kill()
		w.process.Wait()
		w.process = nil
	}
}

func parseAddress(text string) Address {
	user, device, _ := strings.Cut(text, "/")
	return Address{user, cmp.Or(device, "main")}
}

func (w *world) putUser(user *pb.UserSpec) *pb.User {
	result := must(call(w.ctx, w.backend.conn, w.backend.Directory.PutUsers, &pb.PutUsersRequest{Users: []*pb.UserSpec{user}})).Results[0]
	check(ItemError(result.GetError()))
	return result.GetUser()
}

// invite takes "user" or "user/device", as do the next three.
func (w *world) invite(name string) *pb.Invitation {
	address := parseAddress(name)
	w.putUser(&pb.UserSpec{Id: address.User})
	return must(w.backend.Directory.CreateInvitation(w.ctx, &pb.CreateInvitationRequest{Device: address.proto()})).Invitation
}

func (w *world) enrol(name string, options ...Option) *Device {
	return w.closing(Enrol(w.ctx, w.TempDir(), must(InvitationText(w.invite(name))), options...))
}

// offline registers a device that has no gateway.
func (w *world) offline(name string) *Device {
	d := w.closing(Create(w.TempDir(), "acme", parseAddress(name)))
	w.putUser(must(d.Registration()))
	return d
}

// held adds a device in gateway custody.
func (w *world) held(name string) Address {
	address := parseAddress(name)
	w.putUser(&pb.UserSpec{Id: address.User, Devices: []*pb.DeviceSpec{{Name: address.Device, Custody: pb.Custody_CUSTODY_GATEWAY}}})
	return address
}

func (w *world) closing(d *Device, err error) *Device {
	check(err)
	w.Cleanup(func() { d.Close() })
	return d
}

// reload stands for another process, or the same after a restart.
func (w *world) reload(d *Device, options ...Option) *Device {
	return w.closing(Load(string(d.folder), options...))
}

func (w *world) lookUp(user string) *pb.User {
	return must(w.backend.Directory.LookUpUsers(w.ctx, &pb.LookUpUsersRequest{Ids: []string{user}})).Results[0].GetUser()
}

func (w *world) putGroup(id string, members ...string) {
	response := must(w.backend.Directory.PutGroups(w.ctx, &pb.PutGroupsRequest{Groups: []*pb.Group{{Id: id, Members: members}}}))
	check(ItemError(response.Results[0].GetError()))
}

func (w *world) setArchive(d *Device, archive bool) {
	must(w.backend.Directory.SetArchive(w.ctx, &pb.SetArchiveRequest{Device: d.address.proto(), Archive: archive}))
}

func (w *world) say(from *Device, to, text string) error {
	_, err := from.Send(w.ctx, Outgoing{To: to, Body: []byte(text)})
	return err
}

// mail is what a device's handlers were given, as lines.
type mail struct {
	lines    []string
	messages []Message
	refusals []error
}

func (m *mail) handlers() Handlers {
	note := func(format string, args ...any) error {
		m.lines = append(m.lines, fmt.Sprintf(format, args...))
		return nil
	}
	return Handlers{
		OnMessage: func(message Message) error {
			m.messages = append(m.messages, message)
			return note("%s: %.40s", message.From.User, message.Body)
		},
		OnReceipt: func(r Receipt) error { return note("receipt %s %s", r.From, r.ID) },
		OnNotice:  func(n Notice) error { return note("notice %s %s %s", n.Recipient, n.ID, n.Kind) },
		OnUnreadable: func(u Unreadable) error {
			m.refusals = append(m.refusals, u.Err)
			return note("%s %s", map[bool]string{true: "kept", false: "refused"}[u.Kept], as[*Error](u.Err).Reason)
		},
	}
}

// expectMail receives what is waiting, which must be exactly these lines.
func (w *world) expectMail(d *Device, lines ...string) *mail {
	w.Helper()
	got := new(mail)
	check(d.ReceiveWaiting(w.ctx, got.handlers()))
	w.equal(got.lines, lines)
	return got
}

func (w *world) equal(got, want any) {
	w.Helper()
	if !reflect.DeepEqual(got, want) {
		w.Fatalf("got %.500v, want %.500v", got, want)
	}
}

func (w *world) fails(err, want error) {
	w.Helper()
	if !errors.Is(err, want) {
		w.Fatalf("got %v, want %v", err, want)
	}
}

// background runs until the test ends or the function that it returns is called, which gives its error.
func (w *world) background(run func(context.Context) error) (stop func() error) {
	ctx, cancel := context.WithCancel(w.ctx)
	done := make(chan error)
	go func() { done <- run(ctx) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-done
	})
	w.Cleanup(func() { stop() })
	return stop
}

// follow receives in the background, and returns the messages as they come.
func (w *world) follow(d *Device) <-chan Message {
	messages := make(chan Message, 1000)
	w.background(func(ctx context.Context) error {
		defer close(messages)
		err := d.Receive(ctx, Handlers{OnMessage: func(m Message) error { messages <- m; return nil }})
		if !errors.Is(err, context.Canceled) {
			w.Error(err)
		}
		return err
	})
	return messages
}

// A tap stands between a device and its channel. It sees each response, which it may change or lose.
type tap struct {
	channel
	onResponse func(response any) error
}

func install(c *conn, onResponse func(response any) error) { c.channel = tap{c.channel, onResponse} }

func (t tap) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	if err := t.channel.Invoke(ctx, method, request, response, options...); err != nil {
		return err
	}
	return t.onResponse(response)
}

func (t tap) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := t.channel.NewStream(ctx, desc, method, options...)
	return tappedStream{stream, t.onResponse}, err
}

type tappedStream struct {
	grpc.ClientStream
	onResponse func(response any) error
}

func (s tappedStream) RecvMsg(response any) error {
	if err := s.ClientStream.RecvMsg(response); err != nil {
		return err
	}
	return s.onResponse(response)
}

var errLost = status.Error(codes.Unavailable, "the answer was lost")

// check is for steps that are not what a test is about. A panic names the line.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func as[E error](err error) (target E) {
	if !errors.As(err, &target) {
		panic(fmt.Sprintf("%v is no %T", err, target))
	}
	return target
}
