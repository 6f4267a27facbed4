#pragma once

// Between gRPC's terms and the core's.

#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include "gateway/batcher/worker_pool.h"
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

/// Answers a unary call: with the refusal of `who`, or else with what `work(*who)` gives on `pool`.
template <class Who, class Response, class Work>
grpc::ServerUnaryReactor* answer(Call* call, Result<Who> who, WorkerPool& pool, Response* response,
                                 Work work) {
  grpc::ServerUnaryReactor* reactor = call->DefaultReactor();
  const auto finish = [call, reactor](const Status& status) {
    reactor->Finish(to_grpc(*call, status));
  };
  if (!who) {
    finish(who.error());
    return reactor;
  }
  const auto run = [=] {
    Result<Response> result = work(*who);
    if (!result) return finish(result.error());
    *response = *std::move(result);
    finish({});
  };
  if (!pool.try_post(run, kMaxWaitingCalls)) finish(overloaded("calls waiting"));
  return reactor;
}

}  // namespace smgate::gateway
