#pragma once

// Every reason that the API can give. They are part of it: add, never rename. docs/api.md says when
// each arises, and a test holds the two lists together.

#include "base/result.h"

namespace smgate::reason {

// Who is calling.
inline constexpr Reason kBadToken{Code::kUnauthenticated, "BAD_TOKEN"};
inline constexpr Reason kTokenExpired{Code::kUnauthenticated, "TOKEN_EXPIRED"};
inline constexpr Reason kRevoked{Code::kUnauthenticated, "REVOKED"};
inline constexpr Reason kLoginFailed{Code::kUnauthenticated, "LOGIN_FAILED"};
inline constexpr Reason kLoginTimedOut{Code::kDeadlineExceeded, "LOGIN_TIMED_OUT"};
inline constexpr Reason kNotAllowed{Code::kPermissionDenied, "NOT_ALLOWED"};
inline constexpr Reason kSuspended{Code::kPermissionDenied, "SUSPENDED"};
inline constexpr Reason kNotAMember{Code::kPermissionDenied, "NOT_A_MEMBER"};

// The request.
inline constexpr Reason kBadRequest{Code::kInvalidArgument, "BAD_REQUEST"};
inline constexpr Reason kBadName{Code::kInvalidArgument, "BAD_NAME"};
inline constexpr Reason kBadKey{Code::kInvalidArgument, "BAD_KEY"};
inline constexpr Reason kTooLarge{Code::kInvalidArgument, "TOO_LARGE"};
inline constexpr Reason kBadCiphertext{Code::kInvalidArgument, "BAD_CIPHERTEXT"};
inline constexpr Reason kBadPassword{Code::kInvalidArgument, "BAD_PASSWORD"};
inline constexpr Reason kAbortedWithBatch{Code::kAborted, "ABORTED_WITH_BATCH"};

// The directory.
inline constexpr Reason kUnknownTenant{Code::kNotFound, "UNKNOWN_TENANT"};
inline constexpr Reason kUnknownUser{Code::kNotFound, "UNKNOWN_USER"};
inline constexpr Reason kUnknownDevice{Code::kNotFound, "UNKNOWN_DEVICE"};
inline constexpr Reason kUnknownToken{Code::kNotFound, "UNKNOWN_TOKEN"};
inline constexpr Reason kUnknownGroup{Code::kNotFound, "UNKNOWN_GROUP"};
inline constexpr Reason kUnknownKey{Code::kNotFound, "UNKNOWN_KEY"};
inline constexpr Reason kTenantExists{Code::kAlreadyExists, "TENANT_EXISTS"};
inline constexpr Reason kDeviceExists{Code::kAlreadyExists, "DEVICE_EXISTS"};
inline constexpr Reason kKeyExists{Code::kAlreadyExists, "KEY_EXISTS"};
inline constexpr Reason kTooManyDevices{Code::kFailedPrecondition, "TOO_MANY_DEVICES"};
inline constexpr Reason kWrongCustody{Code::kFailedPrecondition, "WRONG_CUSTODY"};
inline constexpr Reason kWrongKeyVersion{Code::kFailedPrecondition, "WRONG_KEY_VERSION"};
inline constexpr Reason kIsArchive{Code::kFailedPrecondition, "IS_ARCHIVE"};

// Administrators.
inline constexpr Reason kUnknownAccount{Code::kNotFound, "UNKNOWN_ACCOUNT"};
inline constexpr Reason kAccountExists{Code::kAlreadyExists, "ACCOUNT_EXISTS"};
inline constexpr Reason kWeakPassword{Code::kInvalidArgument, "WEAK_PASSWORD"};
inline constexpr Reason kAlreadySetUp{Code::kFailedPrecondition, "ALREADY_SET_UP"};
inline constexpr Reason kCrossSite{Code::kPermissionDenied, "CROSS_SITE"};
inline constexpr Reason kUnknownMethod{Code::kUnimplemented, "UNKNOWN_METHOD"};

// The envelope.
inline constexpr Reason kMalformedEnvelope{Code::kInvalidArgument, "MALFORMED_ENVELOPE"};
inline constexpr Reason kUnsupportedVersion{Code::kUnimplemented, "UNSUPPORTED_VERSION"};
inline constexpr Reason kBadDigest{Code::kInvalidArgument, "BAD_DIGEST"};
inline constexpr Reason kBadCheck{Code::kInvalidArgument, "BAD_CHECK"};
inline constexpr Reason kBadSignature{Code::kInvalidArgument, "BAD_SIGNATURE"};
inline constexpr Reason kWrongAddressee{Code::kInvalidArgument, "WRONG_ADDRESSEE"};
inline constexpr Reason kCannotOpen{Code::kInvalidArgument, "CANNOT_OPEN"};

// Sending and acknowledging.
inline constexpr Reason kBadSendTime{Code::kOutOfRange, "BAD_SEND_TIME"};
inline constexpr Reason kExpired{Code::kOutOfRange, "EXPIRED"};
inline constexpr Reason kIdReused{Code::kAlreadyExists, "ID_REUSED"};
inline constexpr Reason kSenderRetired{Code::kFailedPrecondition, "SENDER_RETIRED"};
inline constexpr Reason kNoDevices{Code::kFailedPrecondition, "NO_DEVICES"};
inline constexpr Reason kWrongDevices{Code::kFailedPrecondition, "WRONG_DEVICES"};
inline constexpr Reason kArchiveRequired{Code::kFailedPrecondition, "ARCHIVE_REQUIRED"};
inline constexpr Reason kBadReceipt{Code::kInvalidArgument, "BAD_RECEIPT"};
inline constexpr Reason kWrongEpoch{Code::kFailedPrecondition, "WRONG_EPOCH"};
inline constexpr Reason kFeedMismatch{Code::kFailedPrecondition, "FEED_MISMATCH"};

// Attachments.
inline constexpr Reason kUnknownAttachment{Code::kNotFound, "UNKNOWN_ATTACHMENT"};
inline constexpr Reason kUploadUnfinished{Code::kFailedPrecondition, "UPLOAD_UNFINISHED"};
inline constexpr Reason kBadChunk{Code::kInvalidArgument, "BAD_CHUNK"};

// Room.
inline constexpr Reason kMailboxFull{Code::kResourceExhausted, "MAILBOX_FULL"};
inline constexpr Reason kQuotaExceeded{Code::kResourceExhausted, "QUOTA_EXCEEDED"};
inline constexpr Reason kRateLimited{Code::kResourceExhausted, "RATE_LIMITED"};
inline constexpr Reason kDiskFull{Code::kResourceExhausted, "DISK_FULL"};
inline constexpr Reason kOverloaded{Code::kResourceExhausted, "OVERLOADED"};

// Tuning.
inline constexpr Reason kBadSetting{Code::kInvalidArgument, "BAD_SETTING"};
inline constexpr Reason kCannotApply{Code::kFailedPrecondition, "CANNOT_APPLY"};
inline constexpr Reason kCannotUndo{Code::kFailedPrecondition, "CANNOT_UNDO"};
inline constexpr Reason kTuneRunning{Code::kFailedPrecondition, "TUNE_RUNNING"};
inline constexpr Reason kNoTuneResult{Code::kFailedPrecondition, "NO_TUNE_RESULT"};

// Maintenance.
inline constexpr Reason kWrongMasterKey{Code::kFailedPrecondition, "WRONG_MASTER_KEY"};
inline constexpr Reason kTlsError{Code::kFailedPrecondition, "TLS_ERROR"};
inline constexpr Reason kCannotSnapshot{Code::kFailedPrecondition, "CANNOT_SNAPSHOT"};
inline constexpr Reason kFileError{Code::kFailedPrecondition, "FILE_ERROR"};

// The gateway.
inline constexpr Reason kOutcomeUnknown{Code::kUnavailable, "OUTCOME_UNKNOWN"};
inline constexpr Reason kDirectoryChanged{Code::kUnavailable, "DIRECTORY_CHANGED"};
inline constexpr Reason kShuttingDown{Code::kUnavailable, "SHUTTING_DOWN"};
inline constexpr Reason kStoreFailed{Code::kUnavailable, "STORE_FAILED"};
inline constexpr Reason kDamaged{Code::kDataLoss, "DAMAGED"};

}  // namespace smgate::reason
