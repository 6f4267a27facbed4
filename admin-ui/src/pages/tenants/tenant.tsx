import { t } from "../../lib/preferences";
import { href } from "../../lib/route";
import { Page, Tabs } from "../../parts/layout";
import { TenantSettings } from "./settings";
import { Tokens } from "./tokens";
import { Users } from "./users";

export function Tenant({ name, tab }: { name: string; tab?: string }) {
  const usage = { path: "usage", title: t("Usage and limits", "用量与限额"), Body: TenantSettings };
  const tabs = [
    usage,
    { path: "users", title: t("Users and devices", "用户与设备"), Body: Users },
    { path: "tokens", title: t("Backend tokens", "后端令牌"), Body: Tokens },
  ];
  const current = tabs.find(({ path }) => path === tab) ?? usage;
  return (
    <Page title={name} parent={{ title: t("Tenants", "租户"), href: href("tenants") }}>
      <Tabs
        label={t("Tenant", "租户")}
        tabs={tabs.map((each) => ({
          title: each.title,
          href: href("tenants", name, each.path),
          current: each === current,
        }))}
      />
      <current.Body key={name} tenant={name} />
    </Page>
  );
}
