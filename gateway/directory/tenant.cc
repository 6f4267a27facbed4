#include "gateway/directory/tenant.h"

#include "envelope/header.h"
#include "gateway/cluster/news.h"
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
      store_group_(settings.store_group()),
      data_key_(data_key),
      settings_(std::move(settings)),
      keys_(derive_keys(context.engine, data_key)),
      vault_(context.engine, context.store.records(), id, data_key),
      directory_(vault_),
      grants_(vault_),
      named_keys_(vault_),
      is_shared_(context.store.peers() != nullptr) {
  tell_peers_of_writes(context, vault_);
}

Status Tenant::load() {
  vault_.set_aside_damage([this](const std::string& what) {
    context_.counters.fault("damaged_record",
                            "Tenant \"" + name_ + "\" goes on without a record. " + what);
  });
  SMGATE_TRY(vault_.open());
  SMGATE_TRY(directory_.load());
  SMGATE_TRY(named_keys_.load());
  SMGATE_TRY(grants_.load());
  // Whatever was written during the scans, they may have seen only in part.
  if (is_shared_) SMGATE_TRY(confirm());
  return {};
}

v1::Tenant Tenant::settings() const {
  const std::scoped_lock lock(settings_mutex_);
  return settings_;
}

void Tenant::set_settings(v1::Tenant settings) {
  settings.set_store_group(store_group_);
  const std::scoped_lock lock(settings_mutex_);
  settings_ = std::move(settings);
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
    SMGATE_ASSIGN(const TenantRef tenant, make(TenantId{id}, settings_in(record), *data_key));
    SMGATE_TRY(tenant->load());
    install(tenant);
    return {};
  };
  SMGATE_TRY(deployment_.load(RecordKind::kTenant, visit));
  deployment_.watch(RecordKind::kTenant, std::bind_front(&Tenants::take, this));
  for (const TenantId id : half_deleted) {
    // The other tenants need not wait for this to succeed.
    if (const Status erased = erase(id); !erased) {
      context_.counters.fault("sweep_failed", erased.error().message);
    }
  }
  return {};
}

Status Tenants::take(uint64_t id, std::optional<ByteView> bytes) {
  records::Tenant record;
  if (bytes) {
    SMGATE_ASSIGN(record, parse_record<records::Tenant>(*bytes));
  }
  const auto data_key = take_secret<DataKey>(*record.mutable_data_key());
  const TenantRef known = find(TenantId{id});
  if (!bytes || record.deleted()) {
    if (known) drop(*known);
  } else if (known) {
    known->set_settings(settings_in(record));
  } else {
    if (!data_key) return unreadable_record();
    SMGATE_ASSIGN(const TenantRef tenant, make(TenantId{id}, settings_in(record), *data_key));
    install(tenant);
  }
  return {};
}

Result<TenantRef> Tenants::create(v1::Tenant settings) {
  SMGATE_TRY(
      envelope::check_name("tenant", settings.name(), context_.config.limits.max_name_bytes));
  if (settings.weight() == 0) settings.set_weight(1);
  SMGATE_TRY(check_settings(settings));

  Peers* const peers = context_.store.peers();
  if (peers == nullptr && !settings.store_group().empty()) {
    return reason::kBadRequest("The embedded store has no groups; leave the store group out.");
  }

  const auto id = random_id<TenantId>();
  bool placed = peers == nullptr;
  return deployment_.change([&]() -> Result<TenantRef> {
    if (find(settings.name())) {
      return reason::kTenantExists("There is a tenant \"" + settings.name() + "\" already.");
    }
    if (!std::exchange(placed, true)) SMGATE_TRY(peers->place(id, settings.store_group()));
    const DataKey data_key = DataKey::random();
    SMGATE_ASSIGN(TenantRef tenant, make(id, settings_in(record_of(settings)), data_key));
    SMGATE_TRY(save(id, settings, data_key));
    log::info("Created tenant \"" + settings.name() + "\"");
    install(tenant);
    return tenant;
  });
}

Result<TenantRef> Tenants::update(const v1::UpdateTenantRequest& request) {
  return deployment_.change([&]() -> Result<TenantRef> {
    SMGATE_ASSIGN(TenantRef tenant, find(request.name()));
    v1::Tenant settings = tenant->settings();
    if (request.has_gateway_custody()) settings.set_gateway_custody(request.gateway_custody());
    if (request.has_weight()) settings.set_weight(request.weight());
    settings.mutable_limits()->MergeFrom(request.limits());
    SMGATE_TRY(check_settings(settings));
    SMGATE_TRY(save(tenant->id(), settings, tenant->data_key_));
    tenant->set_settings(settings_in(record_of(settings)));
    return tenant;
  });
}

Status Tenants::remove(std::string_view name) {
  const auto mark_as_deleted = [&]() -> Result<TenantRef> {
    SMGATE_ASSIGN(TenantRef found, find(name));
    const Turns::Turn turn = found->turns().wait();
    // This replaces its data key, so from here on nothing of it can be read, whatever happens.
    records::Tenant tombstone;
    tombstone.set_deleted(true);
    SMGATE_TRY(deployment_.write(
        {RecordKind::kTenant, number_of(found->id()), tombstone.SerializeAsString()}));
    drop(*found);
    return found;
  };
  SMGATE_ASSIGN(const TenantRef tenant, deployment_.change(mark_as_deleted));
  log::info("Deleted tenant \"" + tenant->name() + "\"");
  const Status erased = erase(tenant->id());
  if (erased) return {};
  return reason::kStoreFailed(
      "The tenant is deleted, but its data will be removed only at the next start. " +
      erased.error().message);
}

Status Tenants::erase(TenantId id) {
  SMGATE_TRY(context_.store.erase(id));
  return deployment_.change(
      [&] { return deployment_.write({RecordKind::kTenant, number_of(id), std::nullopt}); });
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

Result<TenantRef> Tenants::fetch(std::string_view name) const {
  if (Result<TenantRef> known = find(name); known || context_.store.peers() == nullptr)
    return known;
  SMGATE_TRY(catch_up());
  return find(name);
}

Result<TenantRef> Tenants::fetch(TenantId id) const {
  if (TenantRef known = find(id); known || context_.store.peers() == nullptr) return known;
  SMGATE_TRY(catch_up());
  return find(id);
}

std::vector<TenantRef> Tenants::list_after(std::string_view name) const {
  std::vector<TenantRef> page;
  const std::shared_lock lock(mutex_);
  for (auto at = by_name_.upper_bound(name); at != by_name_.end(); ++at) {
    page.push_back(at->second);
  }
  return page;
}

Result<TenantRef> Tenants::make(TenantId id, v1::Tenant settings, const DataKey& data_key) const {
  if (const Peers* peers = context_.store.peers()) {
    SMGATE_ASSIGN(*settings.mutable_store_group(), peers->group_of(id));
  }
  return std::make_shared<Tenant>(context_, id, std::move(settings), data_key);
}

void Tenants::install(const TenantRef& tenant) {
  const std::unique_lock lock(mutex_);
  by_name_[tenant->name()] = tenant;
  by_id_[tenant->id()] = tenant;
}

void Tenants::drop(Tenant& tenant) {
  tenant.vault_.close();
  {
    const std::unique_lock lock(mutex_);
    // Another tenant may have taken its name since.
    const auto named = by_name_.find(tenant.name());
    if (named != by_name_.end() && named->second.get() == &tenant) by_name_.erase(named);
    by_id_.erase(tenant.id());
  }
  tenant.announce_revocation();
}

}  // namespace smgate::gateway
