#include "gateway/directory/grants.h"

#include "gateway/directory/record_io.h"

namespace smgate::gateway {

Grants::Grants(Vault& vault) : vault_(vault) {
  vault_.watch(RecordKind::kToken, std::bind_front(&Grants::take, this));
}

Status Grants::load() {
  return vault_.load(RecordKind::kToken, std::bind_front(&Grants::take, this));
}

Status Grants::take(uint64_t id, std::optional<ByteView> bytes) {
  if (!bytes) {
    const std::scoped_lock lock(mutex_);
    grants_.erase(id);
    return {};
  }
  SMGATE_ASSIGN(const auto record, parse_record<records::Token>(*bytes));
  Grant grant{.id = id,
              .users = {record.users().begin(), record.users().end()},
              .expires_at = from_unix_ms(record.expires_at_ms())};
  for (const uint32_t scope : record.scopes()) grant.scopes.insert(static_cast<v1::Scope>(scope));
  install(std::move(grant));
  return {};
}

Status Grants::add(Grant grant) {
  records::Token record;
  for (const v1::Scope scope : grant.scopes) record.add_scopes(static_cast<uint32_t>(scope));
  for (const std::string& user : grant.users) record.add_users(user);
  record.set_expires_at_ms(to_unix_ms(grant.expires_at));
  SMGATE_TRY(vault_.write({RecordKind::kToken, grant.id, record.SerializeAsString()}));
  install(std::move(grant));
  return {};
}

Status Grants::revoke(uint64_t id) {
  SMGATE_TRY(vault_.write({RecordKind::kToken, id, std::nullopt}));
  return take(id, std::nullopt);
}

GrantRef Grants::find(uint64_t id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = grants_.find(id);
  return found == grants_.end() ? nullptr : found->second;
}

std::vector<GrantRef> Grants::list_after(uint64_t id, size_t count) const {
  std::vector<GrantRef> page;
  const std::scoped_lock lock(mutex_);
  for (auto at = grants_.upper_bound(id); at != grants_.end() && page.size() < count; ++at) {
    page.push_back(at->second);
  }
  return page;
}

void Grants::install(Grant grant) {
  auto installed = std::make_shared<const Grant>(std::move(grant));
  const std::scoped_lock lock(mutex_);
  grants_[installed->id] = std::move(installed);
}

}  // namespace smgate::gateway
