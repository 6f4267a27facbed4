#pragma once

#include "gateway/rpc/stream_reactor.h"
#include "gateway/services.h"
#include "smgate/v1/relay.grpc.pb.h"

namespace smgate::gateway {

class RelayRpc final
    : public v1::RelayService::WithRawCallbackMethod_Submit<
          v1::RelayService::WithRawCallbackMethod_Subscribe<
              v1::RelayService::WithCallbackMethod_GetLimits<v1::RelayService::Service>>> {
 public:
  explicit RelayRpc(const Services& core) : core_(core) {}

  RawReactor* Submit(Call* call) override { return stream(call, v1::SCOPE_SUBMIT, &Relay::submit); }

  RawReactor* Subscribe(Call* call) override {
    return stream(call, v1::SCOPE_READ, &Relay::subscribe);
  }

  Unary* GetLimits(Call* call, const v1::GetLimitsRequest* /*in*/,
                   v1::GetLimitsResponse* out) override {
    return answer(call, core_.access.authenticate(token_of(*call)), core_.readers, out,
                  [this](const Caller& /*caller*/) {
                    v1::GetLimitsResponse response;
                    *response.mutable_limits() = core_.relay.limits();
                    return response;
                  });
  }

 private:
  template <class Request, class Response>
  RawReactor* stream(Call* call, v1::Scope scope,
                     InletPtr<Request> (Relay::*open)(Caller, OutletPtr<Response>)) {
    return StreamReactor<Request, Response>::serve(
        call, [&](OutletPtr<Response> outlet) -> Result<InletPtr<Request>> {
          SMGATE_ASSIGN(Caller caller,
                        with_scope(core_.access.authenticate(token_of(*call)), scope));
          return std::invoke(open, core_.relay, std::move(caller), std::move(outlet));
        });
  }

  Services core_;
};

}  // namespace smgate::gateway
