#pragma once

#include "gateway/custody/key_service.h"
#include "gateway/rpc/call.h"
#include "gateway/services.h"
#include "smgate/v1/crypto.grpc.pb.h"

namespace smgate::gateway {

class CryptoRpc final : public v1::CryptoService::CallbackService {
 public:
  explicit CryptoRpc(const Services& core) : core_(core) {}

  Unary* Seal(Call* call, const v1::SealRequest* in, v1::SealResponse* out) override {
    return run(call, *in, *out);
  }

  Unary* Open(Call* call, const v1::OpenRequest* in, v1::OpenResponse* out) override {
    return run(call, *in, *out);
  }

  Unary* Decapsulate(Call* call, const v1::DecapsulateRequest* in,
                     v1::DecapsulateResponse* out) override {
    return run(call, *in, *out);
  }

  Unary* Sign(Call* call, const v1::SignRequest* in, v1::SignResponse* out) override {
    return run(call, *in, *out);
  }

  Unary* Verify(Call* call, const v1::VerifyRequest* in, v1::VerifyResponse* out) override {
    return run(call, *in, *out);
  }

  Unary* Encrypt(Call* call, const v1::EncryptRequest* in, v1::EncryptResponse* out) override {
    return run(call, *in, *out);
  }

  Unary* Decrypt(Call* call, const v1::DecryptRequest* in, v1::DecryptResponse* out) override {
    return run(call, *in, *out);
  }

  Unary* Digest(Call* call, const v1::DigestRequest* in, v1::DigestResponse* out) override {
    return run(call, *in, *out);
  }

  Unary* CreateKey(Call* call, const v1::CreateKeyRequest* in,
                   v1::CreateKeyResponse* out) override {
    return answer(call, backend(*call), core_.backroom, out,
                  [this, in](const Caller& who) { return create_key(core_.context, who, *in); });
  }

  Unary* ListKeys(Call* call, const v1::ListKeysRequest* in, v1::ListKeysResponse* out) override {
    return answer(call, backend(*call), core_.readers, out,
                  [in](const Caller& who) { return list_keys(who, *in); });
  }

  Unary* DeleteKey(Call* call, const v1::DeleteKeyRequest* in,
                   v1::DeleteKeyResponse* out) override {
    return answer(call, backend(*call), core_.clerks, out,
                  [in](const Caller& who) { return delete_key(who, *in); });
  }

 private:
  /// Keeps the ticket until the response has left. gRPC runs no reaction before it has been handed
  /// the reactor.
  struct TicketHolder final : Unary {
    void OnDone() override { delete this; }

    CryptoDesk::Ticket ticket;
  };

  Result<Caller> backend(const Call& call) const {
    return with_scope(core_.access.authenticate(token_of(call)), v1::SCOPE_CRYPTO);
  }

  template <class Request, class Response>
  Unary* run(Call* call, const Request& in, Response& out) {
    auto* reactor = new TicketHolder;
    const auto finish = [call, reactor](const Status& status) {
      reactor->Finish(to_grpc(*call, status));
    };
    if (Result<Caller> caller = backend(*call)) {
      reactor->ticket = core_.crypto.serve(*std::move(caller), in, out, finish);
    } else {
      finish(caller.error());
    }
    return reactor;
  }

  Services core_;
};

}  // namespace smgate::gateway
