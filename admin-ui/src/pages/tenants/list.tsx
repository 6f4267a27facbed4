import { AdminRole } from "@api/access";
import { AdminService, type GetTenantResponse } from "@api/admin";
import { useState } from "preact/hooks";

import { call } from "../../lib/api";
import { bytes, count, NONE } from "../../lib/format";
import { usePages } from "../../lib/hooks";
import { useStatus } from "../../lib/live";
import { t } from "../../lib/preferences";
import { go, href } from "../../lib/route";
import { useRole } from "../../lib/session";
import { FormDialog, open } from "../../parts/dialog";
import { Choice, Choices, Field, Search, type Values } from "../../parts/form";
import { Icon } from "../../parts/icon";
import { Badge, Empty, Meter, Page } from "../../parts/layout";
import { Loaded } from "../../parts/problem";
import { RoleButton } from "../../parts/role";
import { Pager, Table } from "../../parts/table";
import { needsRole } from "../../words/roles";
import { custodyWarning } from "./settings";

const admin = AdminService.method;

async function fetchPage(search: string, pageToken: string) {
  const { tenants, nextPageToken } = await call(admin.listTenants, {
    search,
    pageToken,
    pageSize: 15,
  });
  // A tenant may go between the two calls, and is then listed without its usage.
  const details = await Promise.all(
    tenants.map(({ name }) => call(admin.getTenant, { name }).catch(() => undefined)),
  );
  return { rows: tenants.map((tenant, index) => ({ ...details[index], tenant })), nextPageToken };
}

function CreateDialog() {
  const maySetCustody = useRole(AdminRole.SECURITY);
  const groups = useStatus().data?.store?.groups ?? [];
  const create = async (values: Values) => {
    const name = values.text("name");
    const tenant = {
      name,
      gatewayCustody: values.checked("custody"),
      storeGroup: values.text("group"),
    };
    await call(admin.createTenant, { tenant });
    go("tenants", name);
  };
  return (
    <FormDialog title={t("New tenant", "新建租户")} submit={t("Create", "创建")} onSubmit={create}>
      <Field
        name="name"
        label={t("Name", "名称")}
        hint={t("It cannot be changed later.", "创建后不可修改。")}
        required
      />
      <Choice
        name="custody"
        value="on"
        label={t("Allow gateway custody", "允许网关托管密钥")}
        hint={maySetCustody ? custodyWarning() : needsRole(AdminRole.SECURITY)}
        disabled={!maySetCustody}
      />
      {groups.length > 1 && (
        <Choices
          label={t("Store group", "存储分组")}
          name="group"
          type="radio"
          options={[
            { value: "", label: t("Let the store choose", "自动分配"), checked: true },
            ...groups.map(({ name }) => ({ value: name, label: name })),
          ]}
        />
      )}
    </FormDialog>
  );
}

function Storage({ usage, limitsInForce }: Partial<GetTenantResponse>) {
  if (!usage) return <>{NONE}</>;
  const quota = limitsInForce?.maxStoredBytes ?? 0n;
  return (
    <div class="usage">
      <Meter
        limit
        label={t("Quota used", "配额使用率")}
        share={Number(usage.storedBytes) / Number(quota || 1n)}
      />
      <span>
        {bytes(usage.storedBytes)} <span class="muted">/ {bytes(quota)}</span>
      </span>
    </div>
  );
}

export function Tenants() {
  const [search, setSearch] = useState("");
  const pages = usePages((token) => fetchPage(search, token), search, 10_000);
  const figure = (value?: bigint) => (value === undefined ? NONE : count(value));
  const empty = search ? (
    <Empty title={t("No tenant matches", "没有匹配的租户")} />
  ) : (
    <Empty icon="tenants" title={t("There are no tenants yet", "暂无租户")}>
      {t(
        "A tenant is one organisation's users, keys and mail, kept apart from all others.",
        "每个租户拥有独立的用户、密钥和消息，彼此完全隔离。",
      )}
    </Empty>
  );
  return (
    <Page
      title={t("Tenants", "租户")}
      actions={
        <>
          <Search label={t("Search tenants", "搜索租户")} onSearch={setSearch} />
          <RoleButton
            needs={AdminRole.SYSTEM}
            class="primary"
            onClick={() => open(<CreateDialog />)}
          >
            <Icon name="add" />
            {t("New tenant", "新建租户")}
          </RoleButton>
        </>
      }
    >
      <Loaded query={pages}>
        {({ rows }) => (
          <div class="card">
            <Table
              rows={rows}
              rowKey={({ tenant }) => tenant.name}
              empty={empty}
              columns={[
                {
                  title: t("Name", "名称"),
                  cell: ({ tenant }) => <a href={href("tenants", tenant.name)}>{tenant.name}</a>,
                },
                {
                  title: t("Gateway custody", "网关托管"),
                  cell: ({ tenant }) =>
                    tenant.gatewayCustody ? (
                      <Badge tone="info">{t("Allowed", "已允许")}</Badge>
                    ) : (
                      <Badge>{t("Off", "未开启")}</Badge>
                    ),
                },
                rows.some(({ tenant }) => tenant.storeGroup) && {
                  title: t("Store group", "存储分组"),
                  cell: ({ tenant }) => tenant.storeGroup,
                },
                {
                  title: t("Users", "用户数"),
                  kind: "figure",
                  cell: ({ usage }) => figure(usage?.users),
                },
                {
                  title: t("Devices", "设备数"),
                  kind: "figure",
                  cell: ({ usage }) => figure(usage?.devices),
                },
                {
                  title: t("Backlog", "积压消息"),
                  kind: "figure",
                  cell: ({ usage }) => figure(usage?.waitingMessages),
                },
                {
                  title: t("Storage", "存储用量"),
                  kind: "figure",
                  cell: (row) => <Storage {...row} />,
                },
              ]}
            />
            <Pager pages={pages} />
          </div>
        )}
      </Loaded>
    </Page>
  );
}
