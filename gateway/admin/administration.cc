#include "gateway/admin/administration.h"

#include "base/byte_io.h"
#include "base/search.h"
#include "envelope/header.h"
#include "gateway/directory/paging.h"
#include "gateway/telemetry/process.h"

namespace smgate::gateway {
namespace {

constexpr std::chrono::seconds kDefaultTokenLifetime = std::chrono::days(365);

v1::TokenInfo describe(const Grant& grant) {
  v1::TokenInfo info;
  info.set_id(to_hex(ByteWriter().u64(grant.id).view()));
  for (const v1::Scope scope : grant.scopes) info.add_scopes(scope);
  for (const std::string& user : grant.users) info.add_users(user);
  info.set_expires_at_ms(to_unix_ms(grant.expires_at));
  return info;
}

v1::TenantLimits describe(const Allowance& allowance) {
  v1::TenantLimits limits;
  limits.set_messages_per_second(allowance.rates.items);
  limits.set_bytes_per_second(allowance.rates.bytes);
  limits.set_max_stored_bytes(allowance.quota.stored_bytes);
  limits.set_max_mailbox_depth(allowance.quota.mailbox_depth);
  limits.set_retention_seconds(static_cast<uint32_t>(allowance.retention.count()));
  return limits;
}

/// What they count against the quota, but for the few bytes of each reader.
Result<uint64_t> attachment_bytes(TenantId tenant, const BlobStore& blobs) {
  constexpr size_t kBlobsAtOnce = 1024;
  uint64_t bytes = 0;
  for (std::optional<BlobId> after;;) {
    SMGATE_ASSIGN(const std::vector<Blob> page, blobs.list(tenant, after, kBlobsAtOnce));
    for (const Blob& blob : page) bytes += blob.size + BlobStore::kBytesPerBlob;
    if (page.size() < kBlobsAtOnce) return bytes;
    after = page.back().id;
  }
}

Result<v1::TenantUsage> usage_of(const Tenant& tenant, Store& store) {
  v1::TenantUsage usage;
  SMGATE_ASSIGN(const uint64_t attachments, attachment_bytes(tenant.id(), store.blobs()));
  usage.set_stored_bytes(store.mail().stored_bytes(tenant.id()) + attachments);
  usage.set_messages(tenant.messages_charged());
  usage.set_bytes(tenant.bytes_charged());
  SMGATE_ASSIGN(const std::vector<Depth> depths, store.mail().depths(tenant.id(), std::nullopt));
  for (const Depth& depth : depths) {
    usage.set_waiting_messages(usage.waiting_messages() + depth.messages);
    usage.set_deepest_mailbox(std::max(usage.deepest_mailbox(), depth.messages));
  }
  tenant.directory().visit_after({}, [&](const User& user) {
    if (!user.deleted) usage.set_users(usage.users() + 1);
    for (const Device& device : user.devices) {
      if (device.revoked) continue;
      usage.set_devices(usage.devices() + 1);
      if (device.gateway_custody) usage.set_held_devices(usage.held_devices() + 1);
    }
    return true;
  });
  return usage;
}

/// Zero, which no token has, unless `text` is an id.
uint64_t parse_token_id(std::string_view text) {
  const Bytes bytes = from_hex(text).value_or(Bytes());
  ByteReader reader(bytes);
  const uint64_t id = reader.u64();
  return reader.finished() ? id : 0;
}

Result<Grant> grant_for(const v1::CreateTokenRequest& request, Time now) {
  const std::chrono::seconds lifetime(request.lifetime_seconds());
  Grant grant{.id = random_id(),
              .expires_at = now + (lifetime.count() == 0 ? kDefaultTokenLifetime : lifetime)};
  for (const int scope : request.scopes()) {
    if (scope == v1::SCOPE_UNSPECIFIED || !v1::Scope_IsValid(scope)) {
      return reason::kBadRequest("Scope " + std::to_string(scope) + " is unknown.");
    }
    grant.scopes.insert(static_cast<v1::Scope>(scope));
  }
  if (grant.scopes.empty()) return reason::kBadRequest("A token needs at least one scope.");
  for (const std::string& user : request.users()) {
    SMGATE_TRY(envelope::check_name("user", user));
    grant.users.insert(user);
  }
  return grant;
}

void report(const BatchCounter& counter, v1::BatchStats& stats) {
  stats.set_batches(counter.batches);
  stats.set_items(counter.items);
}

}  // namespace

Result<v1::CreateTenantResponse> Administration::create_tenant(
    const v1::CreateTenantRequest& request) const {
  SMGATE_ASSIGN(const TenantRef tenant, tenants_.create(request.tenant()));
  v1::CreateTenantResponse response;
  *response.mutable_tenant() = tenant->settings();
  return response;
}

Result<v1::ListTenantsResponse> Administration::list_tenants(
    const v1::ListTenantsRequest& request) const {
  SMGATE_ASSIGN(Page page, page_of(request));
  // Without the store, the list as it was is still of use.
  if (context_.store.health()) static_cast<void>(tenants_.catch_up());
  v1::ListTenantsResponse response;
  for (const TenantRef& tenant : tenants_.list_after(page.after)) {
    if (!mentions(tenant->name(), request.search())) continue;
    if (!page.add(tenant->settings(), *response.mutable_tenants())) break;
  }
  if (page.is_full) response.set_next_page_token(to_hex(response.tenants().rbegin()->name()));
  return response;
}

Result<v1::GetTenantResponse> Administration::get_tenant(
    const v1::GetTenantRequest& request) const {
  SMGATE_ASSIGN(const TenantRef tenant, tenants_.fetch(request.name()));
  v1::GetTenantResponse response;
  *response.mutable_tenant() = tenant->settings();
  *response.mutable_limits_in_force() = describe(tenant->allowance());
  SMGATE_ASSIGN(*response.mutable_usage(), usage_of(*tenant, context_.store));
  return response;
}

Result<v1::UpdateTenantResponse> Administration::update_tenant(
    const v1::UpdateTenantRequest& request) const {
  SMGATE_ASSIGN(const TenantRef tenant, tenants_.update(request));
  v1::UpdateTenantResponse response;
  *response.mutable_tenant() = tenant->settings();
  return response;
}

Result<v1::DeleteTenantResponse> Administration::delete_tenant(
    const v1::DeleteTenantRequest& request) const {
  SMGATE_TRY(tenants_.remove(request.name()));
  return v1::DeleteTenantResponse();
}

Result<v1::CreateTokenResponse> Administration::create_token(
    const v1::CreateTokenRequest& request) const {
  SMGATE_ASSIGN(const TenantRef tenant, tenants_.fetch(request.tenant()));
  SMGATE_ASSIGN(const Grant grant, grant_for(request, context_.now()));
  const auto add = [&] {
    const Turns::Turn turn = tenant->turns().wait();
    return tenant->grants().add(grant);
  };
  SMGATE_TRY(tenant->perform(add));

  v1::CreateTokenResponse response;
  *response.mutable_info() = describe(grant);
  v1::Credential& credential = *response.mutable_credential();
  *credential.mutable_contact() = identity_.contact(/*spread=*/false);
  credential.set_tenant(request.tenant());
  credential.set_token(access_.backend_token(*tenant, grant));
  return response;
}

Result<v1::ListTokensResponse> Administration::list_tokens(
    const v1::ListTokensRequest& request) const {
  SMGATE_ASSIGN(const TenantRef tenant, tenants_.fetch(request.tenant()));
  SMGATE_ASSIGN(Page page, page_of(request));
  SMGATE_TRY(tenant->catch_up());
  v1::ListTokensResponse response;
  for (const auto& grant : tenant->grants().list_after(parse_token_id(page.after), page.size + 1)) {
    if (!page.add(describe(*grant), *response.mutable_tokens())) break;
  }
  if (page.is_full) response.set_next_page_token(to_hex(response.tokens().rbegin()->id()));
  return response;
}

Result<v1::RevokeTokenResponse> Administration::revoke_token(
    const v1::RevokeTokenRequest& request) const {
  SMGATE_ASSIGN(const TenantRef tenant, tenants_.fetch(request.tenant()));
  const uint64_t id = parse_token_id(request.id());
  const auto revoke = [&]() -> Status {
    const Turns::Turn turn = tenant->turns().wait();
    if (tenant->grants().find(id)) return tenant->grants().revoke(id);
    return reason::kUnknownToken("The tenant has no token with that id; list its tokens.");
  };
  SMGATE_TRY(tenant->perform(revoke));
  tenant->announce_revocation();
  return v1::RevokeTokenResponse();
}

Result<v1::GetStatsResponse> Administration::get_stats(
    const v1::GetStatsRequest& /*request*/) const {
  const Counters& counters = context_.counters;
  v1::GetStatsResponse stats;
  stats.set_engine(std::string(engine::name_of(context_.engine.isa())));
  stats.set_engine_description(context_.engine.description() + ". " +
                               context_.engine.gpu_description());
  stats.set_cpu_seconds(cpu_seconds());
  stats.set_peak_rss_bytes(peak_resident_bytes());
  stats.set_accepted(counters.accepted);
  stats.set_duplicates(counters.duplicates);
  stats.set_delivered(counters.delivered);
  stats.set_acknowledged(counters.acknowledged);
  for (const auto& [name, count] : counters.refused.counts())
    (*stats.mutable_refused())[name] = count;
  for (const auto& [name, count] : counters.faults.counts())
    (*stats.mutable_faults())[name] = count;
  report(counters.admission, *stats.mutable_admission());
  report(counters.opening, *stats.mutable_opening());
  report(counters.commits, *stats.mutable_commits());
  report(counters.logins, *stats.mutable_logins());
  return stats;
}

}  // namespace smgate::gateway
