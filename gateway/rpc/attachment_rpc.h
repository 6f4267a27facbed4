#pragma once

#include <grpcpp/alarm.h>

#include "gateway/rpc/call.h"
#include "gateway/services.h"
#include "smgate/v1/attachment.grpc.pb.h"

namespace smgate::gateway {

class AttachmentRpc final : public v1::AttachmentService::CallbackService {
 public:
  explicit AttachmentRpc(const Services& core) : core_(core) {}

  Unary* BeginUpload(Call* call, const v1::BeginUploadRequest* in,
                     v1::BeginUploadResponse* out) override {
    return run(call, v1::SCOPE_SUBMIT, &Attachments::begin_upload, in, out);
  }

  Unary* PutChunks(Call* call, const v1::PutChunksRequest* in,
                   v1::PutChunksResponse* out) override {
    return run(call, v1::SCOPE_SUBMIT, &Attachments::put_chunks, in, out);
  }

  Unary* GetChunks(Call* call, const v1::GetChunksRequest* in,
                   v1::GetChunksResponse* out) override {
    return run(call, v1::SCOPE_READ, &Attachments::get_chunks, in, out);
  }

 private:
  /// Keeps the lease until the answer has left, so that a slow client's chunks stay counted, and
  /// cancels the call if the client does not take them.
  class Reactor final : public Unary {
   public:
    void hold(Call* call, TransferBudget::Lease lease) {
      lease_ = std::move(lease);
      live_->call = call;
      alarm_.Set(std::chrono::system_clock::now() + kPatience, [live = live_](bool rang) {
        if (!rang) return;
        const std::scoped_lock lock(live->mutex);
        if (live->call != nullptr) live->call->TryCancel();
      });
    }

    void OnDone() override {
      {
        const std::scoped_lock lock(live_->mutex);
        live_->call = nullptr;
      }
      delete this;
    }

   private:
    static constexpr std::chrono::minutes kPatience{2};

    /// Shared with the alarm, which may ring as the call ends.
    struct LiveCall {
      std::mutex mutex;
      Call* call = nullptr;
    };

    TransferBudget::Lease lease_;
    std::shared_ptr<LiveCall> live_ = std::make_shared<LiveCall>();
    grpc::Alarm alarm_;
  };

  template <class Method, class Request, class Response>
  Unary* run(Call* call, v1::Scope scope, Method method, const Request* in, Response* out) {
    auto* reactor = new Reactor;
    const auto done = [=](Result<Attachments::Reply<Response>> reply) {
      if (!reply) return reactor->Finish(to_grpc(*call, reply.error()));
      *out = std::move(reply->response);
      if (reply->lease) reactor->hold(call, std::move(reply->lease));
      reactor->Finish(grpc::Status::OK);
    };
    if (const auto caller = with_scope(core_.access.authenticate(token_of(*call)), scope)) {
      std::invoke(method, core_.attachments, *caller, *in, done);
    } else {
      done(caller.error());
    }
    return reactor;
  }

  Services core_;
};

}  // namespace smgate::gateway
