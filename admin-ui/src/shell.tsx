// The navigation, and the page that the URL names.
import { type Account, AdminRole } from "@api/access";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import { t } from "./lib/preferences";
import { href, usePath } from "./lib/route";
import { Accounts, OwnPasswordDialog } from "./pages/accounts";
import { Audit } from "./pages/audit/page";
import { AutoTunePage } from "./pages/autotune/page";
import { Overview } from "./pages/overview";
import { Pipeline } from "./pages/pipeline";
import { System } from "./pages/system";
import { Tenants } from "./pages/tenants/list";
import { Tenant } from "./pages/tenants/tenant";
import { Tuning } from "./pages/tuning/page";
import { Brand, PreferenceButtons } from "./parts/brand";
import { close, Dialogs, FormDialog, open } from "./parts/dialog";
import { Icon, type IconName } from "./parts/icon";
import { Empty, Page } from "./parts/layout";
import { Toasts } from "./parts/toast";

interface Section {
  /** The first part of its path, and its icon. */
  name: IconName;
  title: string;
  page: VNode;
  /** It is listed only for an account with this role. */
  role?: AdminRole;
}

function sections([subject, tab]: string[]): Section[] {
  return [
    { name: "overview", title: t("Overview", "概览"), page: <Overview /> },
    { name: "pipeline", title: t("Pipeline", "处理流水线"), page: <Pipeline /> },
    { name: "tuning", title: t("Tuning", "参数调优"), page: <Tuning suggested={subject} /> },
    { name: "autotune", title: t("Auto-tune", "自动调优"), page: <AutoTunePage /> },
    {
      name: "tenants",
      title: t("Tenants", "租户"),
      page: subject ? <Tenant name={subject} tab={tab} /> : <Tenants />,
    },
    { name: "system", title: t("Gateways", "网关与存储"), page: <System /> },
    {
      name: "accounts",
      title: t("Accounts", "账号与角色"),
      page: <Accounts />,
      role: AdminRole.SECURITY,
    },
    { name: "audit", title: t("Audit", "审计日志"), page: <Audit />, role: AdminRole.AUDIT },
  ];
}

function NotFound() {
  return (
    <Page title={t("Not found", "页面不存在")}>
      <Empty
        title={t("There is no such page", "该页面不存在")}
        actions={<a href={href("overview")}>{t("Go to the overview", "返回概览")}</a>}
      />
    </Page>
  );
}

function LogOutAgain({ onLogOut }: { onLogOut: () => Promise<void> }) {
  return (
    <FormDialog
      title={t("You are still logged in", "未能退出登录")}
      submit={t("Try again", "重试")}
      onSubmit={onLogOut}
    >
      <p>
        {t("The gateway did not confirm that the session has ended.", "网关未确认会话已结束。")}
      </p>
    </FormDialog>
  );
}

export function Shell({ account, onLogOut }: { account: Account; onLogOut: () => Promise<void> }) {
  const [first = "", ...rest] = usePath();
  const all = sections(rest);
  const current = all.find(({ name }) => name === (first || "overview"));
  const main = useRef<HTMLElement>(null);
  const place = [first, ...rest].join("/");
  useLayoutEffect(() => {
    scrollTo(0, 0);
    return close;
  }, [place]);
  return (
    <div class="shell">
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        {t("Skip to the content", "跳到主要内容")}
      </button>
      <aside class="side">
        <Brand />
        <nav aria-label={t("Sections", "主导航")}>
          {all
            .filter(({ role }) => role === undefined || account.roles.includes(role))
            .map((section) => (
              <a
                key={section.name}
                href={href(section.name)}
                aria-current={section === current ? "page" : undefined}
              >
                <Icon name={section.name} />
                {section.title}
              </a>
            ))}
        </nav>
        <PreferenceButtons />
        <button
          type="button"
          title={t("Change your password", "修改密码")}
          onClick={() => open(<OwnPasswordDialog account={account} />)}
        >
          <Icon name="lock" />
          <span>{account.name}</span>
        </button>
        <button
          type="button"
          onClick={() => void onLogOut().catch(() => open(<LogOutAgain onLogOut={onLogOut} />))}
        >
          <Icon name="leave" />
          {t("Log out", "退出登录")}
        </button>
      </aside>
      <main class="stack" ref={main} tabIndex={-1}>
        {current?.page ?? <NotFound />}
      </main>
      <Dialogs />
      <Toasts />
    </div>
  );
}
