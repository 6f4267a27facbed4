#pragma once

#include "gateway/directory/identity.h"
#include "gateway/directory/tenant.h"

namespace smgate::gateway {

/// Who is making a call: a device, a backend, or else the operator. Everything that a call touches
/// is reached through `tenant`, which is what keeps tenants apart.
struct Caller {
  TenantRef tenant;
  DeviceRef device;
  GrantRef grant;
  Time expires_at = Time::max();

  /// Tells one caller of a tenant from another.
  uint64_t subject() const;

  Status require(v1::Scope scope) const;
  bool may_manage(std::string_view user) const {
    return !device && (!grant || grant->covers(user));
  }
  bool covers_all_users() const { return !device && (!grant || grant->users.empty()); }
  Status require_all_users() const;
  bool may_act_as(const v1::Address& address) const;
  /// Fails once the token has expired or been revoked, and while its device's user is suspended.
  Status check_standing(Time now) const;

  /// Runs a call's `work` as `Tenant::perform` does, unless the caller was revoked as it waited.
  template <class Work>
  auto perform(const Clock& now, const Work& work) const -> decltype(work()) {
    const auto checked = [&]() -> decltype(work()) {
      SMGATE_TRY(check_standing(now()));
      return work();
    };
    return tenant ? tenant->perform(checked) : checked();
  }
};

/// The refusal of a caller that has the scope, but not for this user or device.
Error not_covered();
Error suspended(const std::string& user);

/// What follows "Bearer " in an `authorization` header. Empty if it has another form.
std::string_view bearer_token(std::string_view authorization);

/// Issues tokens and recognises them. Thread-safe.
///
/// A token is its own claims under a MAC by the tenant's key, so a login writes nothing. Revocation
/// is the directory's word: the device is marked, or the grant is gone.
class Access {
 public:
  Access(const Context& context, const Tenants& tenants, const Identity& identity)
      : context_(context), tenants_(tenants), identity_(identity) {}

  v1::Session open_session(const Tenant& tenant, const Device& device) const;
  std::string backend_token(const Tenant& tenant, const Grant& grant) const;

  /// For a device's or a backend's token. Before it refuses one that another gateway may just have
  /// issued, it asks the shared store.
  Result<Caller> authenticate(std::string_view token) const;
  Status authenticate_operator(std::string_view token) const;

 private:
  struct Claims;

  engine::Mac mac_of(const Tenant& tenant, const Claims& claims) const;
  std::string issue(const Tenant& tenant, const Claims& claims) const;

  const Context& context_;
  const Tenants& tenants_;
  const Identity& identity_;
};

}  // namespace smgate::gateway
