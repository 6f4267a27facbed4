#include "tests/sdk/stand_in.h"

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <mutex>

namespace smgate::test {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

std::string written_by(const std::function<int(BIO*)>& write) {
  const Owned<BIO> memory(BIO_new(BIO_s_mem()), BIO_vfree);
  if (write(memory.get()) != 1) throw std::runtime_error("OpenSSL could not write");
  char* data = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(memory.get(), &data));
  return {data, size};
}

Owned<X509> self_signed(EVP_PKEY* key, const char* subject) {
  Owned<X509> certificate(X509_new(), X509_free);
  X509* x = certificate.get();
  X509_set_version(x, X509_VERSION_3);
  X509_gmtime_adj(X509_getm_notBefore(x), -3600);
  X509_gmtime_adj(X509_getm_notAfter(x), 3600);
  X509_set_pubkey(x, key);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(x), "CN", MBSTRING_ASC,
                             reinterpret_cast<const uint8_t*>(subject), -1, -1, 0);
  X509_set_issuer_name(x, X509_get_subject_name(x));
  const Owned<X509_EXTENSION> name(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "IP:127.0.0.1"),
      X509_EXTENSION_free);
  X509_add_ext(x, name.get(), -1);
  X509_sign(x, key, EVP_sha256());
  return certificate;
}

struct Certificate {
  explicit Certificate(const char* subject) {
    const Owned<EVP_PKEY> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
    const Owned<X509> x = self_signed(key.get(), subject);
    der = written_by([&](BIO* out) { return i2d_X509_bio(out, x.get()); });
    pem.cert_chain = written_by([&](BIO* out) { return PEM_write_bio_X509(out, x.get()); });
    pem.private_key = written_by([&](BIO* out) {
      return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
    });
  }

  Bytes der;
  grpc::SslServerCredentialsOptions::PemKeyCertPair pem;
};

class Service : public grpc::CallbackGenericService {
 public:
  explicit Service(const StandIn::Answer& answer) : answer_(answer) {}
  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override;

 private:
  const StandIn::Answer& answer_;
};

class Exchange : public grpc::ServerGenericBidiReactor {
 public:
  Exchange(grpc::GenericCallbackServerContext& context, const StandIn::Answer& answer)
      : context_(context), answer_(answer) {
    StartRead(&buffer_);
  }

  void OnReadDone(bool ok) override {
    grpc::Slice request;
    if (!ok || !buffer_.DumpToSingleSlice(&request).ok()) return Finish(grpc::Status::OK);
    const Result<Bytes> response = answer_(context_.method().substr(std::strlen("/smgate.v1.")),
                                           Bytes(request.begin(), request.end()));
    if (!response) {
      const Error& error = response.error();
      context_.AddTrailingMetadata("smgate-reason", error.reason);
      context_.AddTrailingMetadata("smgate-retry-after-ms",
                                   std::to_string(error.retry_after.count()));
      return Finish({static_cast<grpc::StatusCode>(error.code), error.message});
    }
    const grpc::Slice slice(*response);
    buffer_ = grpc::ByteBuffer(&slice, 1);
    StartWrite(&buffer_);
  }

  void OnWriteDone(bool ok) override { ok ? StartRead(&buffer_) : Finish(grpc::Status::CANCELLED); }
  void OnDone() override { delete this; }

 private:
  grpc::GenericCallbackServerContext& context_;
  const StandIn::Answer& answer_;
  grpc::ByteBuffer buffer_;
};

grpc::ServerGenericBidiReactor* Service::CreateReactor(
    grpc::GenericCallbackServerContext* context) {
  return new Exchange(*context, answer_);
}

}  // namespace

struct StandIn::State {
  void listen() {
    grpc::SslServerCredentialsOptions tls;
    tls.pem_key_cert_pairs.push_back(current.pem);
    service = std::make_unique<Service>(answer);
    server = grpc::ServerBuilder()
                 .AddListeningPort(address(), grpc::SslServerCredentials(tls), &port)
                 .RegisterCallbackGenericService(service.get())
                 .BuildAndStart();
    if (!server) throw std::runtime_error("The stand-in could not listen");
  }

  void stop() {
    server->Shutdown(std::chrono::system_clock::now());
    server.reset();
  }

  std::string address() const { return "127.0.0.1:" + std::to_string(port); }

  std::mutex mutex;
  Answer answer;
  Certificate current{"first"};
  Certificate spare{"second"};
  int port = 0;
  v1::Contact contact;
  std::unique_ptr<Service> service;
  std::unique_ptr<grpc::Server> server;
};

StandIn::StandIn(Answer answer) : state_(std::make_unique<State>()) {
  state_->answer = [this, answer = std::move(answer)](const std::string& method,
                                                      const Bytes& request) {
    const std::scoped_lock lock(state_->mutex);
    return answer(method, request);
  };
  state_->listen();
  state_->contact.add_addresses(state_->address());
  state_->contact.set_tls_root(state_->current.pem.cert_chain + state_->spare.pem.cert_chain);
}

StandIn::~StandIn() { state_->stop(); }

const v1::Contact& StandIn::contact() const { return state_->contact; }

const Bytes& StandIn::certificate() const { return state_->current.der; }

void StandIn::change_certificate() {
  state_->stop();
  std::swap(state_->current, state_->spare);
  state_->listen();
}

}  // namespace smgate::test
