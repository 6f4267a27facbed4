#include "sdk/cpp/internal/channel.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <google/protobuf/message_lite.h>
#include <grpc/grpc_security.h>
#include <grpc/support/string_util.h>
#include <grpcpp/alarm.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include <deque>

#include "sdk/cpp/errors.h"

namespace smgate::sdk::internal {
namespace {

using namespace std::chrono;

/// The largest body that a gateway can be set to take, and room for its envelope.
constexpr int kMaxResponseBytes = 72 << 20;

bool is_loopback(std::string_view address) {
  const std::string_view host = address.substr(0, address.rfind(':'));
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == host.npos);
}

gpr_timespec to_timespec(Deadline deadline) {
  if (deadline == Deadline::max()) return gpr_inf_future(GPR_CLOCK_MONOTONIC);
  const Deadline now = steady_clock::now();
  if (deadline <= now) return gpr_inf_past(GPR_CLOCK_MONOTONIC);
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                      gpr_time_from_nanos(nanoseconds(deadline - now).count(), GPR_TIMESPAN));
}

grpc::ByteBuffer to_buffer(Bytes bytes) {
  auto* owned = new Bytes(std::move(bytes));
  const grpc::Slice slice(
      owned->data(), owned->size(), [](void* held) { delete static_cast<Bytes*>(held); }, owned);
  return {&slice, 1};
}

Bytes der_of(absl::string_view pem) {
  // The base64 lies between the BEGIN line and the END line.
  pem.remove_prefix(std::min(pem.find('\n'), pem.size()));
  Bytes der;
  return absl::Base64Unescape(pem.substr(0, pem.find('-')), &der) ? der : Bytes();
}

/// gRPC asks a call's credentials for metadata once it has picked the connection, and before it
/// sends anything. These add none, and only say yes or no. They use the C interface, which needs no
/// thread pool.
void require_certificate(grpc_call* call, std::string_view certificate) {
  grpc_metadata_credentials_plugin plugin{};
  plugin.type = "smgate";
  plugin.state = new Bytes(certificate);
  plugin.destroy = [](void* state) { delete static_cast<Bytes*>(state); };
  plugin.get_metadata = [](void* state, grpc_auth_metadata_context context,
                           grpc_credentials_plugin_metadata_cb, void*, grpc_metadata*,
                           size_t* count, grpc_status_code* status, const char** details) {
    auto found = grpc_auth_context_find_properties_by_name(context.channel_auth_context,
                                                           GRPC_X509_PEM_CERT_PROPERTY_NAME);
    const grpc_auth_property* pem = grpc_auth_property_iterator_next(&found);
    const bool same =
        pem != nullptr && der_of({pem->value, pem->value_length}) == *static_cast<Bytes*>(state);
    *count = 0;
    *status = same ? GRPC_STATUS_OK : GRPC_STATUS_UNAVAILABLE;
    *details = same ? nullptr : gpr_strdup("its certificate has changed since the login");
    return 1;
  };
  grpc_call_credentials* credentials =
      grpc_metadata_credentials_create_from_plugin(plugin, GRPC_PRIVACY_AND_INTEGRITY, nullptr);
  if (grpc_call_set_credentials(call, credentials) != GRPC_CALL_OK) grpc_call_cancel(call, nullptr);
  grpc_call_credentials_release(credentials);
}

}  // namespace

Channel::Channel(std::string address, const std::string& tls_root, milliseconds between_pings)
    : address_(std::move(address)) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, static_cast<int>(between_pings.count()));
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetMaxReceiveMessageSize(kMaxResponseBytes);
  if (is_loopback(address_)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  channel_ = grpc::CreateCustomChannel(
      "dns:///" + address_, grpc::SslCredentials({.pem_root_certs = tls_root}), arguments);
}

/// An operation's tag is the address of the flag that says that it is under way.
struct Stream::State {
  std::string address;
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call;
  std::optional<grpc::Alarm> wake_up;

  std::deque<grpc::ByteBuffer> unsent;
  bool writing = true;  ///< Starting the call counts as a write.
  bool close_wanted = false;
  bool writable = true;

  grpc::ByteBuffer incoming;
  bool reading = false;

  grpc::Status status;
  bool finishing = false;
  bool finished = false;

  void write_next() {
    if (writing || !writable) return;
    if (!unsent.empty()) {
      writing = true;
      call->Write(unsent.front(), &writing);
      unsent.pop_front();
    } else if (close_wanted) {
      writing = true;
      writable = false;
      call->WritesDone(&writing);
    }
  }

  std::string trailer(const char* name) const {
    const auto& trailers = context.GetServerTrailingMetadata();
    const auto found = trailers.find(name);
    if (found == trailers.end()) return {};
    return {found->second.data(), found->second.size()};
  }

  Result<Event> outcome() const {
    if (status.ok()) return Event::kEnded;
    const auto code = static_cast<Code>(status.error_code());
    if (std::string reason = trailer("smgate-reason"); !reason.empty()) {
      uint32_t wait_ms = 0;
      if (!absl::SimpleAtoi(trailer("smgate-retry-after-ms"), &wait_ms)) wait_ms = 0;
      return Error{code, std::move(reason), status.error_message(), milliseconds(wait_ms)};
    }
    if (code == Code::kResourceExhausted &&
        status.error_message().find("larger than max") != std::string::npos) {
      return reason::kTooLarge("The call is too large for " + address + ". " +
                               status.error_message());
    }
    if (code == Code::kUnimplemented || code == Code::kResourceExhausted) {
      return Error{code, std::string(kBadAnswer.name),
                   address + " does not take this call (gRPC status " +
                       std::to_string(status.error_code()) + "). " + status.error_message()};
    }
    // gRPC reports a broken connection under several codes, and none has the gateway's trailer.
    return kUnreachable("Cannot reach the gateway at " + address + " (" + cause() + ").");
  }

  /// The last clause of gRPC's chain of explanations.
  std::string cause() const {
    const std::string text = status.error_message();
    if (text.find("handshake failed") != std::string::npos) {
      return "the TLS handshake failed, as it does when another deployment is at that address";
    }
    const size_t colon = text.rfind(": ");
    return colon == std::string::npos ? text : text.substr(colon + 2);
  }
};

Stream::Stream(const Channel& channel, std::string_view method, Metadata metadata)
    : state_(std::make_unique<State>()) {
  State& s = *state_;
  s.address = channel.address_;
  if (!metadata.token.empty()) {
    s.context.AddMetadata("authorization", "Bearer " + std::string(metadata.token));
  }
  if (!metadata.tenant.empty()) {
    s.context.AddMetadata("smgate-tenant-bin", std::string(metadata.tenant));
  }
  s.call = grpc::GenericStub(channel.channel_)
               .PrepareCall(&s.context, "/smgate.v1." + std::string(method), &s.queue);
  if (!metadata.certificate.empty()) require_certificate(s.context.c_call(), metadata.certificate);
  s.call->StartCall(&s.writing);
}

Stream::~Stream() {
  state_->context.TryCancel();
  state_->queue.Shutdown();
  void* tag = nullptr;
  for (bool ok = false; state_->queue.Next(&tag, &ok);) continue;
}

void Stream::write(Bytes request) {
  state_->unsent.push_back(to_buffer(std::move(request)));
  state_->write_next();
}

void Stream::close_writes() {
  state_->close_wanted = true;
  state_->write_next();
}

Result<Stream::Event> Stream::read(Proto& response, Deadline deadline,
                                   const std::stop_token& stop) {
  State& s = *state_;
  const std::stop_callback on_stop(stop, [&s] {
    if (!s.wake_up) s.wake_up.emplace().Set(&s.queue, to_timespec({}), &s.wake_up);
  });
  while (!s.finished) {
    if (!s.reading && !s.finishing) {
      s.reading = true;
      s.call->Read(&s.incoming, &s.reading);
    }
    void* tag = nullptr;
    bool ok = false;
    if (stop.stop_requested() ||
        s.queue.AsyncNext(&tag, &ok, to_timespec(deadline)) != grpc::CompletionQueue::GOT_EVENT) {
      return Event::kNothingYet;
    }
    if (tag == &s.writing) {
      s.writing = false;
      s.writable &= ok;
      s.write_next();
    } else if (tag == &s.reading && ok) {
      s.reading = false;
      grpc::ProtoBufferReader reader(&s.incoming);
      if (response.ParseFromZeroCopyStream(&reader)) return Event::kMessage;
      return kBadAnswer(s.address + " sent something that is not a " + response.GetTypeName() +
                        ".");
    } else if (tag == &s.reading) {
      s.writable = false;
      s.finishing = true;
      s.call->Finish(&s.status, &s.finishing);
    } else if (tag == &s.finishing) {
      s.finished = true;
    }
  }
  return s.outcome();
}

Status Stream::expect(Proto& response, Deadline deadline) {
  SMGATE_ASSIGN(const Event event, read(response, deadline));
  if (event == Event::kNothingYet) return silence();
  if (event == Event::kEnded) return kBadAnswer(state_->address + " ended a call with no answer.");
  return {};
}

Bytes Stream::peer_certificate() const {
  const auto context = state_->context.auth_context();
  if (!context) return {};
  const auto values = context->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME);
  if (values.size() != 1) return {};
  return der_of({values[0].data(), values[0].size()});
}

Error Stream::silence() const {
  return kUnreachable("The gateway at " + state_->address + " does not answer.");
}

}  // namespace smgate::sdk::internal
