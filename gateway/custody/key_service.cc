#include "gateway/custody/key_service.h"

#include "envelope/header.h"
#include "formats/keys.h"
#include "gateway/directory/paging.h"

namespace smgate::gateway {
namespace {

constexpr uint64_t kMaxKdfIterations = 1'000'000;
constexpr size_t kMaxNamedKeys = 10'000;

bool covers_owner(const Caller& caller, const std::string& owner) {
  return owner.empty() ? caller.covers_all_users() : caller.may_manage(owner);
}

v1::NamedKey public_part(const NamedKey& key) {
  v1::NamedKey out;
  out.set_name(key.name);
  out.set_owner(key.owner);
  out.set_public_key(key.pair.public_key.copy());
  return out;
}

Status check_new_key(const Tenant& tenant, const v1::CreateKeyRequest& request) {
  SMGATE_TRY(tenant.require_gateway_custody());
  if (!request.owner().empty()) SMGATE_TRY(tenant.directory().living_user(request.owner()));
  size_t count = 0;
  tenant.named_keys().visit_after("", [&](const auto& /*key*/) { return ++count < kMaxNamedKeys; });
  if (count == kMaxNamedKeys) {
    return reason::kQuotaExceeded("A tenant may have 10,000 named keys; delete some.");
  }
  if (!tenant.named_keys().find(request.name())) return {};
  return reason::kKeyExists("There is a key \"" + request.name() + "\" already; use another name.");
}

Result<engine::KeyPair> pair_for(const engine::Engine& engine,
                                 const v1::CreateKeyRequest& request) {
  formats::KeyOptions options{.max_kdf_iterations = kMaxKdfIterations};
  if (!request.password().empty()) options.password = request.password();
  if (!request.private_key().empty()) {
    return formats::read_private_key(engine, request.private_key(), options);
  }
  if (options.password) return reason::kBadRequest("There is a password, but no key to import.");
  return engine.generate_key();
}

}  // namespace

Result<NamedKeyRef> usable_key(const Caller& caller, std::string_view name) {
  NamedKeyRef key = caller.tenant->named_keys().find(name);
  if (key && covers_owner(caller, key->owner)) return key;
  SMGATE_TRY(envelope::check_name("key", name));
  return reason::kUnknownKey("There is no key \"" + std::string(name) +
                             "\" that the token may use; list its keys.");
}

Result<v1::CreateKeyResponse> create_key(const Context& context, const Caller& caller,
                                         const v1::CreateKeyRequest& request) {
  if (!covers_owner(caller, request.owner())) {
    return reason::kNotAllowed("The key needs an owner that the token covers.");
  }
  SMGATE_TRY(envelope::check_name("key", request.name(), context.config.limits.max_name_bytes));
  Tenant& tenant = *caller.tenant;
  // Checked before the password is paid for, and again under the turn, which mail waits for.
  SMGATE_TRY(check_new_key(tenant, request));
  SMGATE_TRY(tenant.charge(1, request.private_key().size()));
  SMGATE_ASSIGN(const engine::KeyPair pair, pair_for(context.engine, request));
  const Turns::Turn turn = tenant.turns().wait();
  SMGATE_TRY(check_new_key(tenant, request));

  const NamedKey key{random_id(), request.name(), request.owner(), pair};
  SMGATE_TRY(tenant.named_keys().add(key));
  v1::CreateKeyResponse response;
  *response.mutable_key() = public_part(key);
  return response;
}

Result<v1::ListKeysResponse> list_keys(const Caller& caller, const v1::ListKeysRequest& request) {
  SMGATE_ASSIGN(Page page, page_of(request));
  v1::ListKeysResponse response;
  caller.tenant->named_keys().visit_after(page.after, [&](const NamedKey& key) {
    return !covers_owner(caller, key.owner) || page.add(public_part(key), *response.mutable_keys());
  });
  if (page.is_full) response.set_next_page_token(to_hex(response.keys().rbegin()->name()));
  return response;
}

Result<v1::DeleteKeyResponse> delete_key(const Caller& caller,
                                         const v1::DeleteKeyRequest& request) {
  const Turns::Turn turn = caller.tenant->turns().wait();
  SMGATE_TRY(usable_key(caller, request.name()));
  SMGATE_TRY(caller.tenant->named_keys().destroy_if(
      [&](const NamedKey& key) { return key.name == request.name(); }));
  return v1::DeleteKeyResponse();
}

}  // namespace smgate::gateway
