#pragma once

// The services of the tenants' listener: for each method, who may call it and what serves it.

#include "gateway/custody/key_service.h"
#include "gateway/rpc/raw_service.h"
#include "gateway/rpc/reception.h"

namespace smgate::gateway {

class TenantServices {
 public:
  explicit TenantServices(Reception& reception) : reception_(reception), core_(reception.core()) {
    begin("LoginService").add("Login", [this](Call* call) { return reception_.open_login(call); });
    add_relay();
    add_attachments();
    add_directory();
    add_crypto();
  }

  std::deque<RawService>& tables() { return tables_; }

 private:
  using Scope = std::optional<v1::Scope>;

  static constexpr Scope kAnyone{};
  static constexpr Scope kManager = v1::SCOPE_DIRECTORY;
  /// A slow client's chunks stay counted against its tenant, so it has only so long to take them.
  static constexpr std::chrono::minutes kChunkPatience{2};
  /// For the transfers that carry no chunks, which wait their turn outside every budget.
  static constexpr size_t kSmallRequestBytes = 8 * kKiB;

  void add_relay() {
    begin("RelayService");
    stream<StreamReactor>("Submit", v1::SCOPE_SUBMIT, &Relay::submit);
    stream<StreamReactor>("Subscribe", v1::SCOPE_READ, &Relay::subscribe);
    stream<WatchReactor>("WatchMail", v1::SCOPE_READ, &Relay::watch_mail);
    pooled<v1::GetLimitsRequest, v1::GetLimitsResponse>(
        "GetLimits", kAnyone, core_.readers, [this](const Caller& caller, const auto& /*request*/) {
          v1::GetLimitsResponse response;
          *response.mutable_limits() = core_.relay.limits(*caller.tenant);
          return response;
        });
  }

  void add_attachments() {
    begin("AttachmentService");
    transfer("BeginUpload", v1::SCOPE_SUBMIT, &Attachments::begin_upload, kSmallRequestBytes);
    transfer("PutChunks", v1::SCOPE_SUBMIT, &Attachments::put_chunks);
    transfer("GetChunks", v1::SCOPE_READ, &Attachments::get_chunks, kSmallRequestBytes);
  }

  void add_directory() {
    begin("DirectoryService");
    directory("PutUsers", kManager, core_.clerks, &Registrar::put_users);
    directory("LookUpUsers", kAnyone, core_.readers, &Registrar::look_up_users);
    directory("ListUsers", kManager, core_.readers, &Registrar::list_users);
    directory("CreateInvitation", kManager, core_.clerks, &Registrar::create_invitation);
    directory("RevokeDevice", kManager, core_.clerks, &Registrar::revoke_device);
    directory("RotateKeys", kAnyone, core_.clerks, &Registrar::rotate_keys);
    directory("SuspendUsers", kManager, core_.clerks, &Registrar::suspend_users);
    directory("ResumeUsers", kManager, core_.clerks, &Registrar::resume_users);
    directory("DeleteUsers", kManager, core_.clerks, &Registrar::delete_users);
    directory("SetArchive", kManager, core_.clerks, &Registrar::set_archive);
    directory("LookUpArchives", kAnyone, core_.readers, &Registrar::look_up_archives);
    directory("PutGroups", kManager, core_.clerks, &Registrar::put_groups);
    directory("ChangeMembers", kManager, core_.clerks, &Registrar::change_members);
    directory("DeleteGroups", kManager, core_.clerks, &Registrar::delete_groups);
    directory("LookUpGroups", kAnyone, core_.readers, &Registrar::look_up_groups);
    directory("ListGroups", kAnyone, core_.readers, &Registrar::list_groups);
    stream<WatchReactor>("WatchDirectory", kManager, &Relay::watch_directory);
  }

  void add_crypto() {
    begin("CryptoService");
    batched<v1::SealRequest, v1::SealResponse>("Seal");
    batched<v1::OpenRequest, v1::OpenResponse>("Open");
    batched<v1::DecapsulateRequest, v1::DecapsulateResponse>("Decapsulate");
    batched<v1::SignRequest, v1::SignResponse>("Sign");
    batched<v1::VerifyRequest, v1::VerifyResponse>("Verify");
    batched<v1::EncryptRequest, v1::EncryptResponse>("Encrypt");
    batched<v1::DecryptRequest, v1::DecryptResponse>("Decrypt");
    batched<v1::DigestRequest, v1::DigestResponse>("Digest");
    pooled<v1::CreateKeyRequest, v1::CreateKeyResponse>(
        "CreateKey", v1::SCOPE_CRYPTO, core_.backroom,
        std::bind_front(create_key, std::cref(core_.context)));
    pooled<v1::ListKeysRequest, v1::ListKeysResponse>("ListKeys", v1::SCOPE_CRYPTO, core_.readers,
                                                      list_keys);
    pooled<v1::DeleteKeyRequest, v1::DeleteKeyResponse>("DeleteKey", v1::SCOPE_CRYPTO, core_.clerks,
                                                        delete_key);
  }

  RawService& begin(const std::string& service) { return tables_.emplace_back(service); }

  template <template <class, class> class Reactor, class Request, class Response>
  void stream(const std::string& method, Scope scope,
              InletPtr<Request> (Relay::*start)(Caller, OutletPtr<Response>)) {
    tables_.back().add(method, [=, this](Call* call) {
      return Reactor<Request, Response>::serve(
          call, reception_.terms(), [&](const auto& outlet) -> Result<InletPtr<Request>> {
            SMGATE_ASSIGN(Caller caller, reception_.caller_of(*call, scope));
            return std::invoke(start, core_.relay, std::move(caller), outlet);
          });
    });
  }

  /// `serve(exchange, request, response)` has to reply.
  template <class Request, class Response, class Serve>
  void unary(const std::string& method, Scope scope, Serve serve, size_t max_bytes = SIZE_MAX) {
    const Exchange::Handle handle = [serve](Exchange& exchange) {
      serve(exchange, static_cast<const Request&>(exchange.request()),
            static_cast<Response&>(exchange.response()));
    };
    tables_.back().add(method, [=, this](Call* call) {
      return new Exchange(*call, reception_.terms(max_bytes), reception_.caller_of(*call, scope),
                          Request::default_instance(), Response::default_instance(), handle);
    });
  }

  template <class Request, class Response, class Work>
  void pooled(const std::string& method, Scope scope, BlockingPool& pool, Work work) {
    const auto serve = [this, &pool, work](Exchange& exchange, const Request& in, Response& out) {
      const Caller& caller = exchange.caller();
      // Parsed, a request may take many times its length.
      auto lease =
          waiting_.take(caller.tenant->id(), MailboxId{caller.subject()}, in.SpaceUsedLong());
      if (!lease) return exchange.reply(overloaded("bytes of requests waiting"));
      exchange.keep(*std::move(lease));
      const auto run = [&exchange, &in, &out, work]() -> Status {
        SMGATE_ASSIGN(out, Result<Response>(work(exchange.caller(), in)));
        return {};
      };
      const auto task = [this, &exchange, run] {
        exchange.reply(exchange.caller().perform(core_.context.now, run));
      };
      if (!pool.try_post(caller.tenant->id(), task)) exchange.reply(overloaded("calls waiting"));
    };
    unary<Request, Response>(method, scope, serve);
  }

  template <class Request, class Response>
  void directory(const std::string& method, Scope scope, BlockingPool& pool,
                 Result<Response> (Registrar::*work)(const Caller&, const Request&) const) {
    pooled<Request, Response>(method, scope, pool, std::bind_front(work, &core_.registrar));
  }

  template <class Request, class Response>
  void batched(const std::string& method) {
    const auto serve = [this](Exchange& exchange, const Request& in, Response& out) {
      exchange.keep(core_.crypto.serve(exchange.caller(), in, out,
                                       std::bind_front(&Exchange::reply, &exchange)));
    };
    unary<Request, Response>(method, v1::SCOPE_CRYPTO, serve);
  }

  template <class Request, class Response>
  void transfer(const std::string& method, Scope scope,
                void (Attachments::*start)(const Caller&, const Request&,
                                           const Completion<Attachments::Reply<Response>>&),
                size_t max_bytes = SIZE_MAX) {
    const auto serve = [=, this](Exchange& exchange, const Request& in, Response& out) {
      const auto done = [&exchange, &out](Result<Attachments::Reply<Response>> reply) {
        if (!reply) return exchange.reply(reply.error());
        out = std::move(reply->response);
        if (reply->lease) exchange.cancel_after(kChunkPatience);
        exchange.keep(std::move(reply->lease));
        exchange.reply({});
      };
      std::invoke(start, core_.attachments, exchange.caller(), in, done);
    };
    unary<Request, Response>(method, scope, serve, max_bytes);
  }

  Reception& reception_;
  const Services& core_;
  /// For the calls that wait for a pool. One caller may have half of its tenant's.
  const TransferBudget waiting_{core_.context.config.limits.tenant_buffer_bytes,
                                core_.context.config.limits.tenant_buffer_bytes / 2};
  std::deque<RawService> tables_;
};

}  // namespace smgate::gateway
