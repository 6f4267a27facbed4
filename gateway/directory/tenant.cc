#include "gateway/directory/tenant.h"

#include "envelope/header.h"
#include "gateway/directory/record_io.h"

namespace smgate::gateway {
namespace {

constexpr uint32_t kMaxWeight = 1000;

Tenant::Keys derive_keys(const engine::Engine& engine, const DataKey& key) {
  return {
      derive_key(engine, key, "smgate/store/tokens"),
      derive_key(engine, key, "smgate/store/letters"),
      envelope::ReceiptKey::prefix_of(derive_key(engine, key, "smgate/store/receipts").expose())};
}

}  // namespace

Tenant::Tenant(const Context& context, TenantId id, v1::Tenant settings, const DataKey& data_key)
    : id_(id),
      settings_(std::move(settings)),
      keys_(derive_keys(context.engine, data_key)),
      vault_(context.engine, context.store.records(), id, data_key),
      directory_(vault_),
      grants_(vault_) {}

Status Tenant::load() {
  SMGATE_TRY(vault_.open());
  SMGATE_TRY(directory_.load());
  return grants_.load();
}

void Tenant::set_revocation_listener(std::function<void()> listener) {
  const std::scoped_lock lock(listener_mutex_);
  revocation_listener_ = std::move(listener);
}

void Tenant::announce_revocation() {
  const std::scoped_lock lock(listener_mutex_);
  if (revocation_listener_) revocation_listener_();
}

Status Tenants::load() {
  return deployment_.load(RecordKind::kTenant, [this](uint64_t id, ByteView bytes) -> Status {
    SMGATE_ASSIGN(auto record, parse_record<records::Tenant>(bytes));
    const auto data_key = take_secret<DataKey>(*record.mutable_data_key());
    if (!data_key) return unreadable_record();
    v1::Tenant settings;
    settings.set_name(record.name());
    settings.set_gateway_custody(record.gateway_custody());
    settings.set_weight(record.weight());
    SMGATE_TRY(install(TenantId{id}, std::move(settings), *data_key));
    return {};
  });
}

Result<TenantRef> Tenants::create(v1::Tenant settings) {
  SMGATE_TRY(
      envelope::check_name("tenant", settings.name(), context_.config.limits.max_name_bytes));
  if (settings.weight() == 0) settings.set_weight(1);
  if (settings.weight() > kMaxWeight) return reason::kBadRequest("A weight is from 1 to 1,000.");

  const std::scoped_lock lock(create_mutex_);
  if (find(settings.name())) {
    return reason::kTenantExists("There is a tenant \"" + settings.name() + "\" already.");
  }
  const auto id = random_id<TenantId>();
  const DataKey data_key = DataKey::random();
  records::Tenant record;
  record.set_name(settings.name());
  record.set_gateway_custody(settings.gateway_custody());
  record.set_weight(settings.weight());
  record.set_data_key(data_key.expose().copy());
  Bytes bytes = record.SerializeAsString();
  wipe(*record.mutable_data_key());
  SMGATE_TRY(deployment_.write({RecordKind::kTenant, number_of(id), std::move(bytes)}));
  log::info("Created tenant \"" + settings.name() + "\"");
  return install(id, std::move(settings), data_key);
}

Result<TenantRef> Tenants::find(std::string_view name) const {
  SMGATE_TRY(envelope::check_name("tenant", name));
  const std::shared_lock lock(mutex_);
  if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
  return reason::kUnknownTenant("There is no tenant \"" + std::string(name) + "\".");
}

TenantRef Tenants::find(TenantId id) const {
  const std::shared_lock lock(mutex_);
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

std::vector<TenantRef> Tenants::list_after(std::string_view name, size_t count) const {
  std::vector<TenantRef> page;
  const std::shared_lock lock(mutex_);
  for (auto at = by_name_.upper_bound(name); at != by_name_.end() && page.size() < count; ++at) {
    page.push_back(at->second);
  }
  return page;
}

Result<TenantRef> Tenants::install(TenantId id, v1::Tenant settings, const DataKey& data_key) {
  auto tenant = std::make_shared<Tenant>(context_, id, std::move(settings), data_key);
  SMGATE_TRY(tenant->load());
  const std::unique_lock lock(mutex_);
  by_name_[tenant->settings().name()] = tenant;
  by_id_[id] = tenant;
  return tenant;
}

}  // namespace smgate::gateway
