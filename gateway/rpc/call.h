#pragma once

// Between gRPC's terms and the core's.

#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include "gateway/batcher/blocking_pool.h"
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
  const std::string_view value = metadata_of(call, "authorization");
  constexpr std::string_view kScheme = "Bearer ";
  const bool is_bearer = value.starts_with(kScheme) || value.starts_with("bearer ");
  return is_bearer ? value.substr(kScheme.size()) : value;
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

/// Runs `work` on `pool`, and passes its outcome or a refusal to `done`. The operator's calls have
/// a queue of their own, so that no tenant can keep them out.
inline void perform(const Caller& caller, BlockingPool& pool, const std::function<Status()>& work,
                    const Completion<void>& done) {
  const auto run = [=] { return caller.perform(system_time, work); };
  const TenantId queue = caller.is_operator() ? kDeployment : caller.tenant->id();
  if (!pool.try_post(queue, [=] { done(run()); })) done(overloaded("calls waiting"));
}

}  // namespace smgate::gateway
