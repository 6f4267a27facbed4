#pragma once

// The reasons that only the SDK gives. Any other is in base/reasons.h or engine/engine.h.

#include "base/reasons.h"

namespace smgate::sdk {

/// No gateway answered, or the connection broke.
inline constexpr Reason kUnreachable{Code::kUnavailable, "UNREACHABLE"};
/// The server could not prove that it is the deployment that the invitation named.
inline constexpr Reason kGatewayNotTrusted{Code::kUnauthenticated, "GATEWAY_NOT_TRUSTED"};
/// The server's answer breaks the API's rules.
inline constexpr Reason kBadAnswer{Code::kInternal, "BAD_ANSWER"};

inline constexpr Reason kBadInvitation{Code::kInvalidArgument, "BAD_INVITATION"};
inline constexpr Reason kBadCredential{Code::kInvalidArgument, "BAD_CREDENTIAL"};
/// A device's folder is missing, damaged, of a newer format, or another device's.
inline constexpr Reason kBadDeviceFolder{Code::kFailedPrecondition, "BAD_DEVICE_FOLDER"};
/// Another thread or process is receiving for this device.
inline constexpr Reason kAlreadyReceiving{Code::kFailedPrecondition, "ALREADY_RECEIVING"};

/// A user's devices, or the tenant's archives, differ from what was pinned. See `Device::pin`.
inline constexpr Reason kPeerChanged{Code::kFailedPrecondition, "PEER_CHANGED"};
/// A device that was made with no gateway's address needs one for this.
inline constexpr Reason kOffline{Code::kFailedPrecondition, "OFFLINE"};
/// A file is not what it was when its upload began.
inline constexpr Reason kFileChanged{Code::kFailedPrecondition, "FILE_CHANGED"};

}  // namespace smgate::sdk
