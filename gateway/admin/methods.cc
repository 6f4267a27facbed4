#include "gateway/admin/methods.h"

namespace smgate::gateway {
namespace {

constexpr Rule reading(Roles roles) { return {roles, Pool::kReader, Audit::kIfRefused}; }
constexpr Rule changing(Roles roles, Pool pool = Pool::kClerk) {
  return {roles, pool, Audit::kAlways};
}

/// A tenant's room is the system administrator's to set. Who may read its mail is not.
void add_tenant_methods(MethodTable& table, const Administration& admin) {
  table.add<v1::CreateTenantRequest>(
      changing(kSystem),
      [&admin](const Actor& actor, const auto& request) -> Result<v1::CreateTenantResponse> {
        if (request.tenant().gateway_custody()) SMGATE_TRY(actor.require(kSecurity));
        return admin.create_tenant(request);
      });
  table.add<v1::UpdateTenantRequest>(
      changing(kSystem | kSecurity),
      [&admin](const Actor& actor, const auto& request) -> Result<v1::UpdateTenantResponse> {
        if (request.has_gateway_custody()) SMGATE_TRY(actor.require(kSecurity));
        if (request.has_weight() || request.limits().ByteSizeLong() != 0) {
          SMGATE_TRY(actor.require(kSystem));
        }
        return admin.update_tenant(request);
      });
  table.add(changing(kSystem, Pool::kErrand), admin, &Administration::delete_tenant);
  table.add(reading(kAnyRole), admin, &Administration::list_tenants);
  table.add(reading(kAnyRole), admin, &Administration::get_tenant);
  table.add(reading(kAnyRole), admin, &Administration::get_stats);
  table.add(changing(kSecurity), admin, &Administration::create_token);
  table.add(reading(kSecurity), admin, &Administration::list_tokens);
  table.add(changing(kSecurity), admin, &Administration::revoke_token);
}

/// An administrator acts in the tenant that it names, as the operator does.
template <class Request, class Response>
void add_in_tenant(MethodTable& table, Rule rule, const Services& core,
                   Result<Response> (Registrar::*method)(const Caller&, const Request&) const) {
  table.add<Request>(
      rule, [&core, method](const Actor& actor, const Request& request) -> Result<Response> {
        SMGATE_ASSIGN(TenantRef tenant, core.tenants.fetch(actor.tenant));
        const Caller caller{std::move(tenant)};
        return caller.perform(core.context.now,
                              [&] { return (core.registrar.*method)(caller, request); });
      });
}

void add_directory_methods(MethodTable& table, const Services& core) {
  const auto add = [&](Rule rule, auto... methods) {
    (add_in_tenant(table, rule, core, methods), ...);
  };
  add(reading(kSecurity), &Registrar::look_up_users, &Registrar::list_users,
      &Registrar::look_up_archives, &Registrar::look_up_groups, &Registrar::list_groups);
  add(changing(kSecurity), &Registrar::put_users, &Registrar::create_invitation,
      &Registrar::revoke_device, &Registrar::rotate_keys, &Registrar::suspend_users,
      &Registrar::resume_users, &Registrar::delete_users, &Registrar::set_archive,
      &Registrar::put_groups, &Registrar::change_members, &Registrar::delete_groups);
}

void add_access_methods(MethodTable& table, AccessDesk& desk) {
  constexpr Rule kLoggingIn{kAnyone, Pool::kPassword, Audit::kByHandler};
  table.add(reading(kAnyone), desk, &AccessDesk::get_session);
  table.add(kLoggingIn, desk, &AccessDesk::set_up);
  table.add(kLoggingIn, desk, &AccessDesk::log_in);
  table.add(changing(kAnyRole), desk, &AccessDesk::log_out);
  table.add(changing(kAnyRole, Pool::kPassword), desk, &AccessDesk::change_password);
  table.add(changing(kOperatorOnly), desk, &AccessDesk::get_set_up_code);
  table.add(reading(kSecurity), desk, &AccessDesk::list_accounts);
  table.add(changing(kSecurity, Pool::kPassword), desk, &AccessDesk::create_account);
  table.add(changing(kSecurity), desk, &AccessDesk::update_account);
  table.add(changing(kSecurity, Pool::kPassword), desk, &AccessDesk::reset_password);
  table.add(changing(kSecurity), desk, &AccessDesk::delete_account);
}

void add_audit_methods(MethodTable& table, const AuditDesk& desk) {
  table.add({kAuditor, Pool::kErrand, Audit::kIfRefused}, desk, &AuditDesk::list);
  table.add(changing(kAuditor, Pool::kErrand), desk, &AuditDesk::export_csv);
  table.add<v1::VerifyAuditRequest>(changing(kAuditor, Pool::kErrand),
                                    [&desk](const Actor& actor, const auto& request) {
                                      return desk.verify(request, actor.stop);
                                    });
}

}  // namespace

void add_admin_methods(MethodTable& table, const Services& core, AccessDesk& access,
                       const AuditDesk& audit) {
  add_tenant_methods(table, core.administration);
  add_directory_methods(table, core);
  add_access_methods(table, access);
  add_audit_methods(table, audit);
}

}  // namespace smgate::gateway
