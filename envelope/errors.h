#pragma once

// Errors as the API carries them.

#include "base/result.h"
#include "smgate/v1/common.pb.h"

namespace smgate::envelope {

inline v1::Error to_proto(const Error& error) {
  v1::Error proto;
  proto.set_code(static_cast<int32_t>(error.code));
  proto.set_reason(error.reason);
  proto.set_message(error.message);
  proto.set_retry_after_ms(static_cast<uint32_t>(error.retry_after.count()));
  return proto;
}

/// A code that is not one of gRPC's failures, its OK above all, becomes `kUnknown`.
inline Error from_proto(const v1::Error& proto) {
  const auto code = static_cast<Code>(proto.code());
  const bool known = code >= Code::kCancelled && code <= Code::kUnauthenticated;
  return {known ? code : Code::kUnknown, proto.reason(), proto.message(),
          std::chrono::milliseconds(proto.retry_after_ms())};
}

}  // namespace smgate::envelope
