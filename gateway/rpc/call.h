#pragma once

// Between gRPC's terms and the core's.

#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include "gateway/directory/access.h"
#include "gateway/refusals.h"

namespace smgate::gateway {

using Call = grpc::CallbackServerContext;

/// Empty if the call has none.
inline std::string_view metadata_of(const Call& call, const char* key) {
  const auto found = call.client_metadata().find(key);
  if (found == call.client_metadata().end()) return {};
  return {found->second.data(), found->second.size()};
}

inline std::string_view token_of(const Call& call) {
  return bearer_token(metadata_of(call, "authorization"));
}

/// On the monotonic clock, which no step of the wall clock moves.
inline gpr_timespec deadline_in(std::chrono::milliseconds time) {
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                      gpr_time_from_millis(time.count(), GPR_TIMESPAN));
}

/// Adds the error's trailers to the call.
inline grpc::Status to_grpc(Call& call, const Status& status) {
  if (status) return grpc::Status::OK;
  const Error& error = status.error();
  call.AddTrailingMetadata("smgate-reason", error.reason);
  if (error.retry_after.count() > 0) {
    call.AddTrailingMetadata("smgate-retry-after-ms", std::to_string(error.retry_after.count()));
  }
  return {static_cast<grpc::StatusCode>(error.code), error.message};
}

}  // namespace smgate::gateway
