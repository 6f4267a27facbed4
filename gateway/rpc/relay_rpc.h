#pragma once

#include "gateway/rpc/stream_reactor.h"
#include "gateway/services.h"
#include "smgate/v1/relay.grpc.pb.h"

namespace smgate::gateway {

using RelayMethods = v1::RelayService::WithRawCallbackMethod_Submit<
    v1::RelayService::WithRawCallbackMethod_Subscribe<
        v1::RelayService::WithRawCallbackMethod_WatchMail<
            v1::RelayService::WithCallbackMethod_GetLimits<v1::RelayService::Service>>>>;

class RelayRpc final : public RelayMethods {
 public:
  explicit RelayRpc(const Services& core) : core_(core) {}

  RawReactor* Submit(Call* call) override {
    return StreamReactor<v1::SubmitRequest, v1::SubmitResponse>::serve(
        call,
        [&](const auto& outlet) { return open(*call, v1::SCOPE_SUBMIT, &Relay::submit, outlet); });
  }

  RawReactor* Subscribe(Call* call) override {
    return StreamReactor<v1::SubscribeRequest, v1::SubscribeResponse>::serve(
        call,
        [&](const auto& outlet) { return open(*call, v1::SCOPE_READ, &Relay::subscribe, outlet); });
  }

  RawWriter* WatchMail(Call* call, const grpc::ByteBuffer* in) override {
    return WatchReactor<v1::WatchMailRequest, v1::WatchMailResponse>::serve(
        call, *in, [&](const auto& outlet) {
          return open(*call, v1::SCOPE_READ, &Relay::watch_mail, outlet);
        });
  }

  Unary* GetLimits(Call* call, const v1::GetLimitsRequest* /*in*/,
                   v1::GetLimitsResponse* out) override {
    return answer(call, core_.access.authenticate(token_of(*call)), core_.readers, out,
                  [this](const Caller& caller) {
                    v1::GetLimitsResponse response;
                    *response.mutable_limits() = core_.relay.limits(*caller.tenant);
                    return response;
                  });
  }

 private:
  template <class Request, class Response>
  Result<InletPtr<Request>> open(const Call& call, v1::Scope scope,
                                 InletPtr<Request> (Relay::*start)(Caller, OutletPtr<Response>),
                                 std::type_identity_t<OutletPtr<Response>> outlet) {
    SMGATE_ASSIGN(Caller caller, with_scope(core_.access.authenticate(token_of(call)), scope));
    return std::invoke(start, core_.relay, std::move(caller), std::move(outlet));
  }

  Services core_;
};

}  // namespace smgate::gateway
