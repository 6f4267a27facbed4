#pragma once

// gRPC's own client, which unlike the SDK neither retries nor keeps to the limits.

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/sync_stream.h>

#include "base/byte_io.h"
#include "tests/support/gateway_process.h"
#include "tests/support/results.h"

namespace smgate::test {

using WireChannel = std::shared_ptr<grpc::Channel>;

/// A connection of its own.
inline WireChannel dial(const GatewayProcess& gateway) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetMaxReceiveMessageSize(-1);
  return grpc::CreateCustomChannel(gateway.address(),
                                   grpc::SslCredentials({gateway.contact().tls_root()}), arguments);
}

/// A call to a method of any kind, since on the wire they are the same.
class WireCall {
 public:
  WireCall(WireChannel channel, const std::string& method, const std::string& token = {},
           grpc_compression_algorithm compression = GRPC_COMPRESS_NONE)
      : channel_(std::move(channel)),
        path_(method.starts_with('/') ? method : "/smgate.v1." + method) {
    context_.set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(2));
    if (compression != GRPC_COMPRESS_NONE) context_.set_compression_algorithm(compression);
    if (!token.empty()) context_.AddMetadata("authorization", "Bearer " + token);
    using Factory = grpc::internal::ClientReaderWriterFactory<grpc::ByteBuffer, grpc::ByteBuffer>;
    stream_.reset(Factory::Create(
        channel_.get(), {path_.c_str(), grpc::internal::RpcMethod::BIDI_STREAMING}, &context_));
  }

  /// Sends one request, of `bytes` that many times over.
  bool write(const Bytes& bytes, size_t times = 1) {
    const std::vector<grpc::Slice> slices(times, grpc::Slice(bytes));
    return stream_->Write(grpc::ByteBuffer(slices.data(), slices.size()));
  }
  bool write(const google::protobuf::Message& request) {
    return write(request.SerializeAsString());
  }

  std::optional<Bytes> read() {
    grpc::ByteBuffer buffer;
    grpc::Slice whole;
    if (!stream_->Read(&buffer)) return std::nullopt;
    if (!buffer.DumpToSingleSlice(&whole).ok()) return Bytes();
    return Bytes(whole.begin(), whole.end());
  }
  bool read(google::protobuf::Message& response) {
    const std::optional<Bytes> bytes = read();
    return bytes && response.ParseFromString(*bytes);
  }

  void close() { stream_->WritesDone(); }

  /// Waits for the gateway to end it. Gives the reason, or if there is none, "OK" or "code N".
  std::string outcome() {
    while (read()) continue;
    const grpc::Status status = stream_->Finish();
    const auto& trailers = context_.GetServerTrailingMetadata();
    if (const auto found = trailers.find("smgate-reason"); found != trailers.end()) {
      return {found->second.data(), found->second.size()};
    }
    return status.ok() ? "OK" : "code " + std::to_string(status.error_code());
  }

 private:
  WireChannel channel_;
  std::string path_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>> stream_;
};

inline bool is_serving(const GatewayProcess& gateway) {
  WireCall check(dial(gateway), "/grpc.health.v1.Health/Check");
  check.write(Bytes());
  check.close();
  const std::optional<Bytes> answer = check.read();
  EXPECT_EQ(check.outcome(), "OK");
  return answer == "\x08\x01";
}

/// A gateway with one tenant, a backend, and the held devices "ann" and "bo".
struct Bots {
  explicit Bots(std::string config = {}) : gateway(std::move(config)) {
    gateway.add_tenant("acme");
    for (const char* user : {"ann", "bo"}) gateway.add_held_device("acme", {user, "bot"});
    credential = gateway.add_backend("acme");
  }

  /// From ann to bo, with `number` as its id and the start of its text.
  static void add_draft(v1::SubmitRequest& request, uint64_t number, size_t padding = 0) {
    v1::Draft& draft = *request.add_submissions()->mutable_draft();
    draft.mutable_sender()->set_user("ann");
    draft.mutable_sender()->set_device("bot");
    draft.set_user("bo");
    draft.set_message_id(ByteWriter().u64(0).u64(number).take());
    draft.set_plaintext(std::to_string(number) + Bytes(padding, ' '));
  }

  /// Submits `count` in one request, once. For the first: "accepted", "duplicate" or the reason.
  std::string submit(uint64_t first, size_t count = 1, size_t padding = 0) const {
    v1::SubmitRequest request;
    for (uint64_t number = first; number < first + count; ++number) {
      add_draft(request, number, padding);
    }
    WireCall call(dial(gateway), "RelayService/Submit", credential.token());
    call.write(request);
    call.close();
    v1::SubmitResponse response;
    const bool answered = call.read(response);
    std::string outcome = call.outcome();
    if (!answered) return outcome;
    const v1::SubmitResult& result = response.results(0);
    if (result.has_error()) return result.error().reason();
    return result.accepted().duplicate() ? "duplicate" : "accepted";
  }

  /// What is waiting, without acknowledging it.
  std::vector<v1::Delivery> waiting() const {
    std::vector<v1::Delivery> all;
    sdk::Feed feed{sdk::Connection(credential)};
    for (v1::SubscribeResponse response; !response.caught_up();) {
      response = must(feed.next());
      all.insert(all.end(), response.deliveries().begin(), response.deliveries().end());
    }
    return all;
  }

  std::vector<uint64_t> waiting_numbers() const {
    std::vector<uint64_t> numbers;
    for (const v1::Delivery& delivery : waiting()) numbers.push_back(number_in(delivery));
    return numbers;
  }

  static uint64_t number_in(const v1::Delivery& delivery) {
    return std::stoull(delivery.opened().plaintext());
  }

  GatewayProcess gateway;
  v1::Credential credential;
};

}  // namespace smgate::test
