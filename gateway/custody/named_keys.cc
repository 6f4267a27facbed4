#include "gateway/custody/named_keys.h"

#include "gateway/directory/record_io.h"

namespace smgate::gateway {

NamedKeys::NamedKeys(Vault& vault) : vault_(vault) {
  vault_.watch(RecordKind::kNamedKey, std::bind_front(&NamedKeys::take, this));
}

Status NamedKeys::load() {
  return vault_.load(RecordKind::kNamedKey, std::bind_front(&NamedKeys::take, this));
}

Status NamedKeys::take(uint64_t id, std::optional<ByteView> bytes) {
  if (!bytes) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(keys_, [id](const auto& entry) { return entry.second->record_id == id; });
    return {};
  }
  SMGATE_ASSIGN(auto record, parse_record<records::NamedKey>(*bytes));
  const auto private_key = take_secret<engine::PrivateKey>(*record.mutable_private_key());
  const auto public_key = engine::PublicKey::from(record.public_key());
  if (!private_key || !public_key) return unreadable_record();
  install({id, record.name(), record.owner(), {*private_key, *public_key}});
  return {};
}

Status NamedKeys::add(NamedKey key) {
  records::NamedKey record;
  record.set_name(key.name);
  record.set_owner(key.owner);
  record.set_public_key(key.pair.public_key.copy());
  record.set_private_key(key.pair.private_key.expose().copy());
  Bytes bytes = record.SerializeAsString();
  wipe(*record.mutable_private_key());
  SMGATE_TRY(vault_.write({RecordKind::kNamedKey, key.record_id, std::move(bytes)}));
  install(std::move(key));
  return {};
}

Status NamedKeys::destroy_if(const std::function<bool(const NamedKey&)>& doomed) {
  std::vector<RecordChange> changes;
  visit_after("", [&](const NamedKey& key) {
    if (doomed(key)) changes.push_back({RecordKind::kNamedKey, key.record_id, std::nullopt});
    return true;
  });
  SMGATE_TRY(vault_.write_all(std::move(changes)));
  const std::scoped_lock lock(mutex_);
  std::erase_if(keys_, [&](const auto& entry) { return doomed(*entry.second); });
  return {};
}

NamedKeyRef NamedKeys::find(std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = keys_.find(name);
  return found == keys_.end() ? nullptr : found->second;
}

void NamedKeys::visit_after(std::string_view name,
                            const std::function<bool(const NamedKey&)>& visit) const {
  const std::scoped_lock lock(mutex_);
  auto at = keys_.upper_bound(name);
  while (at != keys_.end() && visit(*at->second)) ++at;
}

void NamedKeys::install(NamedKey key) {
  auto installed = std::make_shared<const NamedKey>(std::move(key));
  const std::scoped_lock lock(mutex_);
  keys_[installed->name] = installed;
}

}  // namespace smgate::gateway
