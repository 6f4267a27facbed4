import { AdminRole } from "@api/access";

import { t } from "../lib/preferences";

export const ROLES = [AdminRole.SYSTEM, AdminRole.SECURITY, AdminRole.AUDIT];

export function roleName(role: AdminRole): string {
  return {
    [AdminRole.UNSPECIFIED]: "",
    [AdminRole.SYSTEM]: t("System administrator", "系统管理员"),
    [AdminRole.SECURITY]: t("Security administrator", "安全管理员"),
    [AdminRole.AUDIT]: t("Audit administrator", "审计管理员"),
  }[role];
}

export function roleDuties(role: AdminRole): string {
  return {
    [AdminRole.UNSPECIFIED]: "",
    [AdminRole.SYSTEM]: t("Tenants, their limits, and tuning", "管理租户及其限额，调整性能参数"),
    [AdminRole.SECURITY]: t(
      "Accounts, tokens, users, devices and custody",
      "管理账号、令牌、用户、设备和密钥托管",
    ),
    [AdminRole.AUDIT]: t("Reads, verifies and exports the audit log", "查看、校验和导出审计日志"),
  }[role];
}

export function needsRole(role: AdminRole): string {
  const name = roleName(role);
  return t(`This needs the role of ${name.toLowerCase()}.`, `需要${name}角色。`);
}
