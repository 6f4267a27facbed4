package smgate

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"smgate/sdk/go/internal/envelope"
	"smgate/sdk/go/internal/folder"
	pb "smgate/sdk/go/smgatev1"
)

// A Reason is the stable name of a failure's cause. Any reason in docs/api.md can be a target of
// [errors.Is], as in errors.Is(err, smgate.Reason("KEY_EXISTS")).
type Reason string

func (r Reason) Error() string { return string(r) }

// The SDK's own reasons.
const (
	ErrUnreachable       Reason = "UNREACHABLE"         // No gateway answered under the expected TLS root.
	ErrGatewayNotTrusted Reason = "GATEWAY_NOT_TRUSTED" // The deployment's SM2 key did not sign the certificate in use.
	ErrPeerChanged       Reason = "PEER_CHANGED"        // The directory differs from a pin. See [PeerChange].
	ErrAlreadyReceiving  Reason = "ALREADY_RECEIVING"   // Another goroutine or process is receiving for this device.
	ErrOffline           Reason = "OFFLINE"             // A device that has no gateway needs one.
	ErrBadInvitation     Reason = "BAD_INVITATION"      // The invitation is damaged.
	ErrBadCredential     Reason = "BAD_CREDENTIAL"      // The credential is damaged.
	ErrBadDeviceFolder   Reason = "BAD_DEVICE_FOLDER"   // The folder is missing, damaged, too new or another device's.
	ErrFileError         Reason = "FILE_ERROR"          // A file could not be read or written.
	ErrFileChanged       Reason = "FILE_CHANGED"        // A file changed while it was being uploaded.
	ErrBadAnswer         Reason = "BAD_ANSWER"          // The server broke the API's rules.
)

// The gateway's reasons that applications most often act on. docs/api.md explains them.
const (
	ErrBadChunk           Reason = "BAD_CHUNK"
	ErrBadReceipt         Reason = "BAD_RECEIPT"
	ErrBadRequest         Reason = "BAD_REQUEST"
	ErrBadSignature       Reason = "BAD_SIGNATURE"
	ErrBadToken           Reason = "BAD_TOKEN"
	ErrExpired            Reason = "EXPIRED"
	ErrIDReused           Reason = "ID_REUSED"
	ErrLoginFailed        Reason = "LOGIN_FAILED"
	ErrMailboxFull        Reason = "MAILBOX_FULL"
	ErrNoDevices          Reason = "NO_DEVICES"
	ErrNotAllowed         Reason = "NOT_ALLOWED"
	ErrNotAMember         Reason = "NOT_A_MEMBER"
	ErrOutcomeUnknown     Reason = "OUTCOME_UNKNOWN"
	ErrOverloaded         Reason = "OVERLOADED"
	ErrQuotaExceeded      Reason = "QUOTA_EXCEEDED"
	ErrRateLimited        Reason = "RATE_LIMITED"
	ErrRevoked            Reason = "REVOKED"
	ErrSenderRetired      Reason = "SENDER_RETIRED"
	ErrSuspended          Reason = "SUSPENDED"
	ErrTokenExpired       Reason = "TOKEN_EXPIRED"
	ErrTooLarge           Reason = "TOO_LARGE"
	ErrUnknownDevice      Reason = "UNKNOWN_DEVICE"
	ErrUnknownGroup       Reason = "UNKNOWN_GROUP"
	ErrUnknownUser        Reason = "UNKNOWN_USER"
	ErrUnsupportedVersion Reason = "UNSUPPORTED_VERSION"
	ErrWrongAddressee     Reason = "WRONG_ADDRESSEE"
	ErrWrongDevices       Reason = "WRONG_DEVICES"
)

// An Error is a failure that the gateway or the SDK has named.
type Error struct {
	Code       codes.Code
	Reason     Reason             // Empty if gRPC itself refused the call.
	Message    string             // The cause and the cure, for people.
	RetryAfter time.Duration      // Zero unless waiting is the cure.
	Devices    *pb.DeviceMismatch // Set with [ErrWrongDevices].

	cause error
}

func (e *Error) Error() string {
	if e.Reason == "" {
		return fmt.Sprintf("smgate: %s [%s]", e.Message, e.Code)
	}
	return fmt.Sprintf("smgate: %s [%s]", e.Message, e.Reason)
}

// Is reports whether target is this error's [Reason].
func (e *Error) Is(target error) bool { return target == e.Reason }

// Unwrap returns what lies behind the error, such as a [*PeerChange], or nil.
func (e *Error) Unwrap() error { return e.cause }

// GRPCStatus lets package status read the error.
func (e *Error) GRPCStatus() *status.Status { return status.New(e.Code, e.Message) }

// ItemError returns the error of one item of a batch as an [*Error], or nil if item is nil.
func ItemError(item *pb.Error) error {
	if item == nil {
		return nil
	}
	return &Error{
		Code:       codes.Code(item.Code),
		Reason:     Reason(item.Reason),
		Message:    item.Message,
		RetryAfter: time.Duration(item.RetryAfterMs) * time.Millisecond,
		Devices:    item.Devices,
	}
}

// newError keeps the operand of a %w as the cause.
func newError(code codes.Code, reason Reason, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Reason: reason, Message: err.Error(), cause: errors.Unwrap(err)}
}

func badAnswer(what string) error {
	return newError(codes.Internal, ErrBadAnswer, "the server sent %s; check that it is an smgate gateway", what)
}

// callError names the failure of a whole call.
func callError(err error, trailer metadata.MD) *Error {
	s := status.Convert(err)
	reasons := trailer.Get("smgate-reason")
	if len(reasons) == 0 {
		if s.Code() == codes.Unavailable {
			return newError(codes.Unavailable, ErrUnreachable, "cannot reach the gateway: %s", s.Message())
		}
		return &Error{Code: s.Code(), Message: s.Message()}
	}
	e := &Error{Code: s.Code(), Reason: Reason(reasons[0]), Message: s.Message()}
	for _, text := range trailer.Get("smgate-retry-after-ms") {
		if ms, err := strconv.ParseUint(text, 10, 32); err == nil {
			e.RetryAfter = time.Duration(ms) * time.Millisecond
		}
	}
	return e
}

// envelopeError names a failure of package envelope.
func envelopeError(err error) error {
	var refusal *envelope.Refusal
	if !errors.As(err, &refusal) {
		return err
	}
	code := codes.InvalidArgument
	if Reason(refusal.Reason) == ErrUnsupportedVersion {
		code = codes.Unimplemented
	}
	return &Error{Code: code, Reason: Reason(refusal.Reason), Message: refusal.Message}
}

// fileError names a failure of package folder or os.
func fileError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, folder.ErrBad):
		return newError(codes.FailedPrecondition, ErrBadDeviceFolder, "%v", err)
	case errors.Is(err, folder.ErrBusy):
		return newError(codes.FailedPrecondition, ErrAlreadyReceiving, "%v", err)
	default:
		return newError(codes.Internal, ErrFileError, "%w", err)
	}
}

func isAny(err error, reasons ...Reason) bool {
	return slices.ContainsFunc(reasons, func(reason Reason) bool { return errors.Is(err, reason) })
}
