#pragma once

#include "gateway/rpc/stream_reactor.h"
#include "gateway/services.h"
#include "smgate/v1/login.grpc.pb.h"

namespace smgate::gateway {

class LoginRpc final
    : public v1::LoginService::WithRawCallbackMethod_Login<v1::LoginService::Service> {
 public:
  explicit LoginRpc(const Services& core) : core_(core) {}

  RawReactor* Login(Call* call) override {
    return StreamReactor<v1::LoginRequest, v1::LoginResponse>::serve(
        call, [this](auto outlet) { return core_.logins.open(std::move(outlet)); });
  }

 private:
  Services core_;
};

}  // namespace smgate::gateway
