#include "gateway/directory/access.h"

#include "base/byte_io.h"
#include "base/encoding.h"
#include "base/reasons.h"
#include "base/search.h"
#include "envelope/header.h"

namespace smgate::gateway {
namespace {

constexpr std::string_view kTokenPrefix = "smg_";

enum class TokenKind : uint8_t { kSession = 1, kBackend = 2 };

Error bad_token(std::string_view token, const std::string& wanted) {
  return reason::kBadToken(
      (token.empty() ? "The call has no token" : "The token is not valid here") +
      (". Send " + wanted + " as `authorization: Bearer TOKEN`."));
}

Error revoked() { return reason::kRevoked("This device or token has been revoked."); }

Status check_expiry(Time expires_at, Time now) {
  if (now < expires_at) return {};
  return reason::kTokenExpired("The token has expired; log in again, or get a new one.");
}

/// Runs `ask`, which waits for a shared store, unless too many do already. Tokens are checked on
/// the transport's few threads, which a store that hangs must not take up.
Status ask_the_store(const std::function<Status()>& ask) {
  constexpr int kMostAsking = 1;
  static std::atomic<int> asking = 0;
  Status status = asking++ < kMostAsking
                      ? ask()
                      : reason::kOverloaded("The gateway is looking up another new token; retry.",
                                            std::chrono::milliseconds(10));
  --asking;
  return status;
}

}  // namespace

struct Access::Claims {
  TokenKind kind{};
  TenantId tenant{};
  uint64_t subject = 0;
  int64_t expires_at_ms = 0;

  ByteWriter encode() const {
    ByteWriter writer;
    writer.u8(static_cast<uint8_t>(kind)).u64(number_of(tenant)).u64(subject);
    writer.u64(static_cast<uint64_t>(expires_at_ms));
    return writer;
  }
};

uint64_t Caller::subject() const {
  if (device) return number_of(device->mailbox);
  return grant ? grant->id : 0;
}

Status Caller::require(v1::Scope scope) const {
  const bool allowed = grant    ? grant->scopes.contains(scope)
                       : device ? scope == v1::SCOPE_SUBMIT || scope == v1::SCOPE_READ
                                : scope == v1::SCOPE_DIRECTORY;
  if (allowed) return {};
  return reason::kNotAllowed("This call needs a backend's token with " + v1::Scope_Name(scope) +
                             ".");
}

Status Caller::require_all_users() const {
  if (covers_all_users()) return {};
  return reason::kNotAllowed(
      "This concerns the whole tenant, and needs a token with no user list.");
}

bool Caller::may_act_as(const v1::Address& address) const {
  if (device) return envelope::same_address(device->address, address);
  return grant && grant->covers(address.user());
}

Status Caller::check_standing(Time now) const {
  SMGATE_TRY(check_expiry(expires_at, now));
  if (tenant && tenant->is_deleted()) return reason::kRevoked("The tenant has been deleted.");
  if (grant && !tenant->grants().find(grant->id)) return revoked();
  if (device) {
    const DeviceRef current = tenant->directory().owner_of(device->mailbox);
    if (!current || current->revoked) return revoked();
    if (current->suspended) return suspended(current->address.user());
  }
  // Last, since it may pass and the others are final.
  return tenant ? tenant->check_freshness() : Status();
}

Error not_covered() {
  return reason::kNotAllowed("The token does not cover that tenant, user or device.");
}

Error suspended(const std::string& user) {
  return reason::kSuspended("User \"" + user +
                            "\" is suspended; ask an administrator to resume it.");
}

std::string_view bearer_token(std::string_view authorization) {
  constexpr std::string_view kScheme = "Bearer ";
  const bool is_bearer = mentions(authorization.substr(0, kScheme.size()), kScheme);
  return is_bearer ? authorization.substr(kScheme.size()) : "";
}

v1::Session Access::open_session(const Tenant& tenant, const Device& device) const {
  v1::Session session;
  session.set_expires_at_ms(to_unix_ms(context_.now() + context_.config.server.session_lifetime));
  session.set_token(issue(tenant, {TokenKind::kSession, tenant.id(), number_of(device.mailbox),
                                   session.expires_at_ms()}));
  return session;
}

std::string Access::backend_token(const Tenant& tenant, const Grant& grant) const {
  return issue(tenant, {TokenKind::kBackend, tenant.id(), grant.id, to_unix_ms(grant.expires_at)});
}

Result<Caller> Access::authenticate(std::string_view token) const {
  const auto refusal = [&] { return bad_token(token, "a device's or a backend's token"); };
  if (!token.starts_with(kTokenPrefix)) return refusal();
  const Bytes bytes = from_hex(token.substr(kTokenPrefix.size())).value_or(Bytes());
  ByteReader reader(bytes);
  const Claims claims{TokenKind{reader.u8()}, TenantId{reader.u64()}, reader.u64(),
                      static_cast<int64_t>(reader.u64())};
  if (!reader.ok()) return refusal();
  Caller caller{.tenant = tenants_.find(claims.tenant),
                .expires_at = from_unix_ms(claims.expires_at_ms)};
  if (!caller.tenant && context_.store.peers() != nullptr) {
    SMGATE_TRY(ask_the_store([&]() -> Status {
      SMGATE_ASSIGN(caller.tenant, tenants_.fetch(claims.tenant));
      return {};
    }));
  }
  if (!caller.tenant ||
      !equal_in_constant_time(reader.rest(), mac_of(*caller.tenant, claims).expose())) {
    return refusal();
  }

  const auto recognise = [&]() -> Status {
    if (claims.kind == TokenKind::kSession) {
      caller.device = caller.tenant->directory().owner_of(MailboxId{claims.subject});
    } else {
      caller.grant = caller.tenant->grants().find(claims.subject);
    }
    return caller.device || caller.grant ? caller.check_standing(context_.now()) : revoked();
  };
  Status standing = recognise();
  const bool may_be_new =
      !standing && (standing.error().is(reason::kSuspended) || (!caller.device && !caller.grant));
  if (may_be_new && caller.tenant->is_shared()) {
    // Another gateway may have issued the token, or resumed its user, a moment ago.
    SMGATE_TRY(caller.tenant->check_freshness());
    SMGATE_TRY(ask_the_store([&] { return caller.tenant->catch_up(); }));
    standing = recognise();
  }
  SMGATE_TRY(standing);
  return caller;
}

Status Access::authenticate_operator(std::string_view token) const {
  if (equal_in_constant_time(token, identity_.operator_token())) return {};
  return bad_token(token, "the token in the data folder's operator.json");
}

engine::Mac Access::mac_of(const Tenant& tenant, const Claims& claims) const {
  // A session ends with the store's epoch; a backend's token outlives a restore.
  const uint64_t epoch = claims.kind == TokenKind::kSession ? context_.store.mail().epoch() : 0;
  return context_.engine.mac(tenant.keys().tokens.expose(), claims.encode().u64(epoch).view());
}

std::string Access::issue(const Tenant& tenant, const Claims& claims) const {
  return std::string(kTokenPrefix) +
         to_hex(claims.encode().raw(mac_of(tenant, claims).expose()).view());
}

}  // namespace smgate::gateway
