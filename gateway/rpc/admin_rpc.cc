#include "gateway/rpc/admin_rpc.h"

#include "gateway/rpc/raw_service.h"

namespace smgate::gateway {
namespace {

AdminCall admin_call_of(const Call& call) {
  const std::string peer = peer_of(call.peer());
  return {.token = std::string(token_of(call)),
          .source = peer.substr(0, peer.rfind(':')),
          .tenant = std::string(metadata_of(call, "smgate-tenant-bin"))};
}

/// One request and its response. It deletes itself in OnDone, which comes after it has answered.
class AdminExchange final : public RawReactor {
 public:
  AdminExchange(AdminApi& api, const Method& method, Call& call, size_t max_request_bytes)
      : api_(api), method_(method), call_(call), max_request_bytes_(max_request_bytes) {
    StartRead(&bytes_);
  }

 private:
  void OnReadDone(bool ok) override {
    if (!ok) return reply(reason::kBadRequest("The call ended without a request."));
    AdminCall asked = admin_call_of(call_);
    asked.request_bytes = bytes_.Length();
    asked.read = [this](Method::Message& request) {
      return parse(bytes_, max_request_bytes_, request);
    };
    api_.call(method_, std::move(asked), std::bind_front(&AdminExchange::reply, this));
  }

  void reply(const Result<AdminApi::Response>& response) {
    bytes_.Clear();
    const Status status = response ? serialise(**response, bytes_) : response.error();
    status ? StartWriteAndFinish(&bytes_, {}, grpc::Status::OK) : Finish(to_grpc(call_, status));
  }

  void OnDone() override { delete this; }

  AdminApi& api_;
  const Method& method_;
  Call& call_;
  const size_t max_request_bytes_;
  grpc::ByteBuffer bytes_;
};

RawReactor* watch_as_operator(const Services& core, AdminApi& api, Call* call) {
  using Request = v1::WatchDirectoryRequest;
  const Terms terms{.max_request_bytes = core.context.config.limits.request_bytes()};
  return WatchReactor<Request, v1::WatchDirectoryResponse>::serve(
      call, terms, [&](const auto& outlet) -> Result<InletPtr<Request>> {
        const AdminCall asked = admin_call_of(*call);
        SMGATE_TRY(api.admit_operator("WatchDirectory", asked));
        SMGATE_ASSIGN(TenantRef tenant, core.tenants.fetch(asked.tenant));
        return core.relay.watch_directory(Caller{std::move(tenant)}, outlet);
      });
}

}  // namespace

std::vector<std::unique_ptr<grpc::Service>> admin_services(const Services& core, AdminApi& api,
                                                           Doorman& doorman) {
  std::map<std::string, std::unique_ptr<RawService>> by_name;
  const auto add = [&](const std::string& name, const std::string& method, RawService::Open open) {
    std::unique_ptr<RawService>& service = by_name[name];
    if (!service) service = std::make_unique<RawService>(name);
    service->add(method, [&api, &doorman, open = std::move(open)](Call* call) {
      if (api.knows(admin_call_of(*call))) doorman.recognise(peer_of(call->peer()));
      return open(call);
    });
  };
  const size_t most = core.context.config.limits.request_bytes();
  for (const auto& row : api.table().methods()) {
    const Method& method = row.second;
    add(method.descriptor->service()->name(), method.descriptor->name(),
        [&api, &method, most](Call* call) { return new AdminExchange(api, method, *call, most); });
  }
  add("DirectoryService", "WatchDirectory",
      [core, &api](Call* call) { return watch_as_operator(core, api, call); });

  std::vector<std::unique_ptr<grpc::Service>> services;
  services.reserve(by_name.size());
  for (auto& [name, service] : by_name) services.push_back(std::move(service));
  return services;
}

}  // namespace smgate::gateway
