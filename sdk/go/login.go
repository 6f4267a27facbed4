package smgate

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"smgate/sdk/go/internal/envelope"
	"smgate/sdk/go/internal/folder"
	"smgate/sdk/go/internal/sm"
	pb "smgate/sdk/go/smgatev1"
)

const (
	invitationPrefix = "smgate-invite:"
	loginNonceSize   = 32
)

// InvitationText returns an invitation as the one line of text that [Enrol] takes.
func InvitationText(invitation *pb.Invitation) (string, error) {
	serialised, err := proto.Marshal(invitation)
	if err != nil {
		return "", newError(codes.InvalidArgument, ErrBadInvitation, "%w", err)
	}
	return invitationPrefix + base64.StdEncoding.EncodeToString(serialised), nil
}

func parseInvitation(text string) (*pb.Invitation, error) {
	encoded, prefixed := strings.CutPrefix(strings.Join(strings.Fields(text), ""), invitationPrefix)
	serialised, err := base64.StdEncoding.DecodeString(encoded)
	i := new(pb.Invitation)
	if !prefixed || err != nil || proto.Unmarshal(serialised, i) != nil || len(i.Code) == 0 ||
		len(i.Contact.GetGatewayKey()) != sm.PublicKeySize ||
		envelope.CheckNames(i.Tenant, i.Device.GetUser(), i.Device.GetDevice()) != nil {
		return nil, newError(codes.InvalidArgument, ErrBadInvitation, "the invitation is damaged; copy all of it, from %q on", invitationPrefix)
	}
	return i, nil
}

// A session is a device's token, and the certificates under which it may be sent.
type session struct {
	bearer
	certificateHashes [][]byte
}

// GetRequestMetadata runs once gRPC has chosen a call's connection, which need not be the login's.
func (s *session) GetRequestMetadata(ctx context.Context, uri ...string) (map[string]string, error) {
	info, _ := credentials.RequestInfoFromContext(ctx)
	if !isListed(info.AuthInfo, s.certificateHashes) {
		return nil, status.Error(codes.Unauthenticated, "the gateway's certificate has changed since the login")
	}
	return s.bearer.GetRequestMetadata(ctx, uri...)
}

func isListed(connection credentials.AuthInfo, certificateHashes [][]byte) bool {
	info, ok := connection.(credentials.TLSInfo)
	if !ok || len(info.State.PeerCertificates) == 0 {
		return false
	}
	seen := sm.Sum(info.State.PeerCertificates[0].Raw)
	return slices.ContainsFunc(certificateHashes, func(hash []byte) bool { return bytes.Equal(hash, seen) })
}

// A login is the [tokenSource] of a device, as docs/login.md specifies it.
type login struct {
	channel channel
	folder  folder.Folder
	turn    chan struct{} // full during a login: a mutex that a context can interrupt
	session atomic.Pointer[session]
}

func (l *login) token(ctx context.Context) (credentials.PerRPCCredentials, error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s := l.session.Load(); s != nil {
		return s, nil
	}
	s, err := l.logIn(ctx)
	if err != nil {
		return nil, err
	}
	l.session.Store(s)
	return s, nil
}

// renews goes by the gateway's word that a token has ended, so this machine's clock does not matter.
// The failure with no reason is that of [session.GetRequestMetadata].
func (l *login) renews(err error) bool {
	return status.Code(err) == codes.Unauthenticated && isAny(err, ErrTokenExpired, ErrBadToken, "")
}

func (l *login) refused(token credentials.PerRPCCredentials) {
	l.session.CompareAndSwap(token.(*session), nil)
}

func (l *login) logIn(ctx context.Context) (*session, error) {
	id, err := l.folder.Identity()
	if err != nil {
		return nil, fileError(err)
	}
	s, err := l.exchange(ctx, id)
	if errors.Is(err, ErrLoginFailed) {
		// The gateway may have taken a rotation whose answer was lost, or one made just now.
		if now, readErr := l.folder.Identity(); readErr == nil && now.NewestVersion() > id.Version() {
			now.Confirm(now.NewestVersion())
			s, err = l.exchange(ctx, now)
		}
	}
	if err != nil || id.InvitationCode == nil {
		return s, err
	}
	_, err = l.folder.Update(func(id *folder.Identity) error {
		id.InvitationCode = nil
		return nil
	})
	return s, fileError(err)
}

func (l *login) exchange(ctx context.Context, id *folder.Identity) (*session, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := pb.NewLoginServiceClient(l.channel).Login(ctx)
	if err != nil {
		return nil, callError(err, nil)
	}
	ask := func(request *pb.LoginRequest) (*pb.LoginResponse, error) {
		if err := send(stream, request); err != nil {
			return nil, callError(err, nil)
		}
		response, err := receive(stream)
		if err != nil && !errors.Is(err, ErrBadAnswer) {
			return nil, callError(err, stream.Trailer())
		}
		return response, err
	}

	hello := &pb.Hello{Tenant: id.Tenant, Device: &pb.Address{User: id.User, Device: id.Device}, Nonce: sm.Random(loginNonceSize)}
	if id.InvitationCode != nil {
		hello.SigningKey, hello.EncryptionKey = id.SigningKey.Public(), id.EncryptionKeys[0].Public()
	}
	response, err := ask(&pb.LoginRequest{Step: &pb.LoginRequest_Hello{Hello: hello}})
	if err != nil {
		return nil, err
	}
	challenge := response.GetChallenge()
	if len(challenge.GetNonce()) != loginNonceSize {
		return nil, badAnswer("no challenge")
	}
	if !sm.Verify(id.Gateway.Key, loginTranscript("gateway", hello, challenge), challenge.Signature) {
		return nil, newError(codes.Unauthenticated, ErrGatewayNotTrusted, "the server lacks the SM2 key that the invitation named; check the address")
	}
	if server, ok := peer.FromContext(stream.Context()); !ok || !isListed(server.AuthInfo, challenge.CertificateHashes) {
		return nil, newError(codes.Unauthenticated, ErrGatewayNotTrusted,
			"the gateway did not sign the TLS certificate in use; if a proxy is meant to be there, list it in tls.proxy_certificates")
	}

	signature, err := id.SigningKey.Sign(loginTranscript("device", hello, challenge))
	if err != nil {
		return nil, err
	}
	proof := &pb.Proof{Signature: signature, InvitationCode: id.InvitationCode}
	if response, err = ask(&pb.LoginRequest{Step: &pb.LoginRequest_Proof{Proof: proof}}); err != nil {
		return nil, err
	}
	token := response.GetSession().GetToken()
	if token == "" {
		return nil, badAnswer("no token")
	}
	return &session{bearer(token), challenge.CertificateHashes}, nil
}

func loginTranscript(role string, hello *pb.Hello, challenge *pb.Challenge) []byte {
	return sm.Hash("login", append([][]byte{
		[]byte(role), hello.Nonce, challenge.Nonce,
		[]byte(hello.Tenant), []byte(hello.Device.User), []byte(hello.Device.Device),
		hello.SigningKey, hello.EncryptionKey,
	}, challenge.CertificateHashes...)...)
}
