#pragma once

#include <grpcpp/impl/codegen/server_callback_handlers.h>
#include <grpcpp/impl/service_type.h>

#include <deque>

#include "gateway/rpc/exchange.h"

namespace smgate::gateway {

/// A gRPC service whose every method is told of a call as soon as its headers have come, and reads
/// nothing unless it chooses to.
class RawService final : public grpc::Service {
 public:
  using Open = std::function<RawReactor*(Call*)>;

  /// `name` is as in the proto file.
  explicit RawService(const std::string& name) : prefix_("/smgate.v1." + name + "/") {}

  void add(const std::string& method, Open open) {
    using grpc::internal::RpcServiceMethod;
    using Handler = grpc::internal::CallbackBidiHandler<grpc::ByteBuffer, grpc::ByteBuffer>;
    const std::string& path = paths_.emplace_back(prefix_ + method);
    AddMethod(new RpcServiceMethod(path.c_str(), RpcServiceMethod::BIDI_STREAMING, nullptr));
    MarkMethodRawCallback(static_cast<int>(paths_.size() - 1), new Handler(std::move(open)));
  }

 private:
  std::string prefix_;
  std::deque<std::string> paths_;  ///< gRPC does not copy them.
};

}  // namespace smgate::gateway
