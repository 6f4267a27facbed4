#include "gateway/directory/tenant.h"

#include "envelope/header.h"
#include "gateway/directory/record_io.h"

namespace smgate::gateway {
namespace {

constexpr uint32_t kMaxWeight = 1000;
constexpr std::chrono::seconds kMaxRetention = std::chrono::days(3650);

Status check_settings(const v1::Tenant& settings) {
  if (settings.weight() == 0 || settings.weight() > kMaxWeight) {
    return reason::kBadRequest("A weight is from 1 to 1,000.");
  }
  if (settings.limits().retention_seconds() > kMaxRetention.count()) {
    return reason::kBadRequest("Mail can be kept for at most 3,650 days.");
  }
  return {};
}

/// A limit that is left to the configuration shows as unset.
v1::Tenant settings_in(const records::Tenant& record) {
  v1::Tenant settings;
  settings.set_name(record.name());
  settings.set_gateway_custody(record.gateway_custody());
  settings.set_weight(record.weight());
  v1::TenantLimits& limits = *settings.mutable_limits();
  if (record.messages_per_second() != 0)
    limits.set_messages_per_second(record.messages_per_second());
  if (record.bytes_per_second() != 0) limits.set_bytes_per_second(record.bytes_per_second());
  if (record.max_stored_bytes() != 0) limits.set_max_stored_bytes(record.max_stored_bytes());
  if (record.max_mailbox_depth() != 0) limits.set_max_mailbox_depth(record.max_mailbox_depth());
  if (record.retention_seconds() != 0) limits.set_retention_seconds(record.retention_seconds());
  return settings;
}

records::Tenant record_of(const v1::Tenant& settings) {
  records::Tenant record;
  record.set_name(settings.name());
  record.set_gateway_custody(settings.gateway_custody());
  record.set_weight(settings.weight());
  record.set_messages_per_second(settings.limits().messages_per_second());
  record.set_bytes_per_second(settings.limits().bytes_per_second());
  record.set_max_stored_bytes(settings.limits().max_stored_bytes());
  record.set_max_mailbox_depth(settings.limits().max_mailbox_depth());
  record.set_retention_seconds(settings.limits().retention_seconds());
  return record;
}

Tenant::Keys derive_keys(const engine::Engine& engine, const DataKey& key) {
  return {
      derive_key(engine, key, "smgate/store/tokens"),
      derive_key(engine, key, "smgate/store/letters"),
      envelope::ReceiptKey::prefix_of(derive_key(engine, key, "smgate/store/receipts").expose())};
}

}  // namespace

Tenant::Tenant(const Context& context, TenantId id, v1::Tenant settings, const DataKey& data_key)
    : context_(context),
      id_(id),
      name_(settings.name()),
      data_key_(data_key),
      settings_(std::move(settings)),
      keys_(derive_keys(context.engine, data_key)),
      vault_(context.engine, context.store.records(), id, data_key),
      directory_(vault_),
      grants_(vault_),
      named_keys_(vault_) {}

Status Tenant::load() {
  vault_.set_aside_damage([this](const std::string& what) {
    context_.counters.fault("damaged_record",
                            "Tenant \"" + name_ + "\" goes on without a record. " + what);
  });
  SMGATE_TRY(vault_.open());
  SMGATE_TRY(directory_.load());
  SMGATE_TRY(named_keys_.load());
  return grants_.load();
}

v1::Tenant Tenant::settings() const {
  const std::scoped_lock lock(settings_mutex_);
  return settings_;
}

Status Tenant::require_gateway_custody() const {
  const std::scoped_lock lock(settings_mutex_);
  if (settings_.gateway_custody()) return {};
  return reason::kWrongCustody("Tenant \"" + name_ +
                               "\" does not allow gateway custody; its operator can turn that on.");
}

Allowance Tenant::allowance() const {
  const Config::Limits& usual = context_.config.limits;
  const auto own_or = [](uint64_t own, uint64_t otherwise) { return own != 0 ? own : otherwise; };
  const std::scoped_lock lock(settings_mutex_);
  const v1::TenantLimits& own = settings_.limits();
  return {{own_or(own.messages_per_second(), usual.messages_per_second),
           own_or(own.bytes_per_second(), usual.bytes_per_second)},
          {own_or(own.max_stored_bytes(), usual.max_stored_bytes),
           static_cast<uint32_t>(own_or(own.max_mailbox_depth(), usual.max_mailbox_depth))},
          own.retention_seconds() != 0 ? std::chrono::seconds(own.retention_seconds())
                                       : usual.retention};
}

Share Tenant::share() const {
  const std::scoped_lock lock(settings_mutex_);
  return {id_, settings_.weight()};
}

Status Tenant::charge(uint64_t messages, uint64_t bytes) const {
  SMGATE_TRY(book(messages, bytes, {}));
  return {};
}

Result<std::chrono::milliseconds> Tenant::book(uint64_t messages, uint64_t bytes,
                                               std::chrono::milliseconds patience) const {
  const auto delay = throttle_.charge(allowance().rates, context_.now(), messages, bytes, patience);
  if (delay <= patience) {
    messages_charged_ += messages;
    bytes_charged_ += bytes;
    return delay;
  }
  return reason::kRateLimited("The tenant is over its rate of messages or bytes; wait and retry.",
                              delay);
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
  deployment_.set_aside_damage([this](const std::string& what) {
    context_.counters.fault("damaged_record", "The gateway goes on without a tenant. " + what);
  });
  std::vector<TenantId> half_deleted;
  const auto visit = [&](uint64_t id, ByteView bytes) -> Status {
    SMGATE_ASSIGN(auto record, parse_record<records::Tenant>(bytes));
    if (record.deleted()) {
      half_deleted.push_back(TenantId{id});
      return {};
    }
    const auto data_key = take_secret<DataKey>(*record.mutable_data_key());
    if (!data_key) return unreadable_record();
    SMGATE_TRY(install(TenantId{id}, settings_in(record), *data_key));
    return {};
  };
  SMGATE_TRY(deployment_.load(RecordKind::kTenant, visit));
  for (const TenantId id : half_deleted) {
    // The other tenants need not wait for this to succeed.
    if (const Status erased = erase(id); !erased) {
      context_.counters.fault("sweep_failed", erased.error().message);
    }
  }
  return {};
}

Result<TenantRef> Tenants::create(v1::Tenant settings) {
  SMGATE_TRY(
      envelope::check_name("tenant", settings.name(), context_.config.limits.max_name_bytes));
  if (settings.weight() == 0) settings.set_weight(1);
  SMGATE_TRY(check_settings(settings));

  const std::scoped_lock lock(create_mutex_);
  if (find(settings.name())) {
    return reason::kTenantExists("There is a tenant \"" + settings.name() + "\" already.");
  }
  const auto id = random_id<TenantId>();
  const DataKey data_key = DataKey::random();
  SMGATE_TRY(save(id, settings, data_key));
  log::info("Created tenant \"" + settings.name() + "\"");
  return install(id, settings_in(record_of(settings)), data_key);
}

Result<TenantRef> Tenants::update(const v1::UpdateTenantRequest& request) {
  const std::scoped_lock lock(create_mutex_);
  SMGATE_ASSIGN(TenantRef tenant, find(request.name()));
  v1::Tenant settings = tenant->settings();
  if (request.has_gateway_custody()) settings.set_gateway_custody(request.gateway_custody());
  if (request.has_weight()) settings.set_weight(request.weight());
  settings.mutable_limits()->MergeFrom(request.limits());
  SMGATE_TRY(check_settings(settings));
  SMGATE_TRY(save(tenant->id(), settings, tenant->data_key_));
  const std::scoped_lock settings_lock(tenant->settings_mutex_);
  tenant->settings_ = settings_in(record_of(settings));
  return tenant;
}

Status Tenants::remove(std::string_view name) {
  TenantRef tenant;
  {
    const std::scoped_lock lock(create_mutex_);
    SMGATE_ASSIGN(tenant, find(name));
    const Turns::Turn turn = tenant->turns().wait();
    // This replaces its data key, so from here on nothing of it can be read, whatever happens.
    records::Tenant tombstone;
    tombstone.set_deleted(true);
    SMGATE_TRY(deployment_.write(
        {RecordKind::kTenant, number_of(tenant->id()), tombstone.SerializeAsString()}));
    tenant->vault_.close();
    const std::unique_lock maps_lock(mutex_);
    by_name_.erase(tenant->name());
    by_id_.erase(tenant->id());
  }
  tenant->announce_revocation();
  log::info("Deleted tenant \"" + tenant->name() + "\"");
  const Status erased = erase(tenant->id());
  if (erased) return {};
  return reason::kStoreFailed(
      "The tenant is deleted, but its data will be removed only at the next start. " +
      erased.error().message);
}

Status Tenants::erase(TenantId id) {
  SMGATE_TRY(context_.store.erase(id));
  const std::scoped_lock lock(create_mutex_);
  return deployment_.write({RecordKind::kTenant, number_of(id), std::nullopt});
}

Status Tenants::save(TenantId id, const v1::Tenant& settings, const DataKey& data_key) {
  records::Tenant record = record_of(settings);
  record.set_data_key(data_key.expose().copy());
  Bytes bytes = record.SerializeAsString();
  wipe(*record.mutable_data_key());
  return deployment_.write({RecordKind::kTenant, number_of(id), std::move(bytes)});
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
  by_name_[tenant->name()] = tenant;
  by_id_[id] = tenant;
  return tenant;
}

}  // namespace smgate::gateway
