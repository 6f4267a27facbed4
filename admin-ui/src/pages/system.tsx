import { AdminRole } from "@api/access";
import { MaintenanceService } from "@api/maintenance";
import type { Gateway, StoreGroup, StoreState } from "@api/monitor";

import { call } from "../lib/api";
import { bytes, date, dateTime, duration, list, NONE } from "../lib/format";
import { useStatus } from "../lib/live";
import { t } from "../lib/preferences";
import { useRole } from "../lib/session";
import { FormDialog, open } from "../parts/dialog";
import { Choice, type Values } from "../parts/form";
import { Badge, Card, Page, Stat } from "../parts/layout";
import { Loaded } from "../parts/problem";
import { RoleButton } from "../parts/role";
import { Table } from "../parts/table";
import { toast } from "../parts/toast";

function ReloadDialog() {
  const reload = async (values: Values) => {
    const request = { distrustPrevious: values.checked("distrust") };
    const { changed, expiresAtMs } = await call(MaintenanceService.method.reloadTls, request);
    const until = date(expiresAtMs);
    toast(
      changed
        ? t(`The new certificate is in use, until ${until}`, `新证书已生效，有效期至 ${until}`)
        : t(
            `The certificate is unchanged, and lasts until ${until}`,
            `证书没有变化，有效期至 ${until}`,
          ),
    );
  };
  return (
    <FormDialog
      title={t("Reload certificates", "重新加载证书")}
      submit={t("Reload", "重新加载")}
      onSubmit={reload}
    >
      <p>
        {t(
          "This gateway reads its TLS files again. Open connections stay.",
          "本网关将重新读取 TLS 证书文件，现有连接不受影响。",
        )}
      </p>
      <Choice
        name="distrust"
        value="on"
        label={t("Distrust the previous certificates", "不再信任之前的证书")}
        hint={t("For when a key has leaked.", "私钥泄露时请勾选。")}
      />
    </FormDialog>
  );
}

function Gateways({ gateways }: { gateways: Gateway[] }) {
  // By the gateways' clocks, since the browser's may be wrong.
  const now = Math.max(...gateways.map(({ seenAtMs }) => Number(seenAtMs)));
  return (
    <Card
      title={t("Gateways", "网关节点")}
      note={t("all that use this store", "使用同一存储的所有网关")}
    >
      <Table
        rows={gateways}
        rowKey={({ name, addresses, startedAtMs }) => [name, startedAtMs, ...addresses].join()}
        columns={[
          {
            title: t("Gateway", "节点"),
            cell: ({ name, isThis }) => (
              <>
                <strong>{name}</strong>{" "}
                {isThis && <Badge tone="info">{t("This one", "当前节点")}</Badge>}
              </>
            ),
          },
          {
            title: t("State", "状态"),
            cell: (gateway) =>
              gateway.up ? (
                <Badge tone="good">{t("Up", "在线")}</Badge>
              ) : (
                <Badge tone="bad">{t("Silent", "失联")}</Badge>
              ),
          },
          { title: t("Addresses", "服务地址"), cell: ({ addresses }) => list(addresses) },
          { title: t("Version", "版本"), cell: ({ version }) => version },
          {
            title: t("Up for", "运行时长"),
            kind: "tight",
            cell: (gateway) =>
              gateway.up ? duration((now - Number(gateway.startedAtMs)) / 1000) : NONE,
          },
          {
            title: t("Last heard from", "最近心跳"),
            kind: "figure",
            cell: ({ seenAtMs }) => dateTime(seenAtMs),
          },
        ]}
      />
    </Card>
  );
}

function Groups({ groups }: { groups: StoreGroup[] }) {
  return (
    <Card title={t("Kvrocks groups", "Kvrocks 分组")}>
      <Table
        rows={groups}
        rowKey={({ name }) => name}
        columns={[
          { title: t("Group", "分组"), cell: ({ name }) => <strong>{name}</strong> },
          { title: t("Primary", "主节点"), cell: ({ primary }) => primary || NONE },
          { title: t("Replicas", "副本数"), cell: ({ replicas }) => replicas },
          {
            title: t("State", "状态"),
            cell: ({ trouble }) => (
              <>
                <Badge tone={trouble ? "bad" : "good"}>
                  {trouble ? t("Not writable", "不可写") : t("Writable", "可写")}
                </Badge>{" "}
                {trouble}
              </>
            ),
          },
        ]}
      />
    </Card>
  );
}

function Store({ store }: { store: StoreState }) {
  const shared = store.engine === "kvrocks";
  const [reserve, capacity] = [bytes(store.reserveBytes), bytes(store.capacityBytes)];
  return (
    <div class="stats">
      <Stat label={t("Store", "存储引擎")} value={shared ? "Kvrocks" : "RocksDB"}>
        {shared
          ? t("shared by the gateways", "由多个网关共享")
          : t("embedded in this gateway", "内嵌于本网关")}
      </Stat>
      <Stat
        label={t("Writes", "写入状态")}
        tone={store.writable ? "good" : "bad"}
        value={store.writable ? t("Working", "正常") : t("Failing", "异常")}
      />
      <Stat label={t("Mail and attachments", "消息与附件")} value={bytes(store.storedBytes)} />
      <Stat
        label={t("Free", "可用空间")}
        value={store.freeBytes + store.capacityBytes > 0n ? bytes(store.freeBytes) : NONE}
      >
        {store.capacityBytes > 0n &&
          t(`of ${capacity}; ${reserve} is reserved`, `共 ${capacity}，预留 ${reserve}`)}
      </Stat>
      {!shared && (
        <Stat
          label={t("Last backup", "最近备份")}
          value={store.lastBackupAtMs ? dateTime(store.lastBackupAtMs) : t("Never", "从未备份")}
        >
          <code>smgate backup</code>
        </Stat>
      )}
    </div>
  );
}

export function System() {
  const query = useStatus();
  const needs = useRole(AdminRole.SECURITY) ? AdminRole.SECURITY : AdminRole.SYSTEM;
  return (
    <Page
      title={t("Gateways and store", "网关与存储")}
      actions={
        <RoleButton needs={needs} onClick={() => open(<ReloadDialog />)}>
          {t("Reload certificates", "重新加载证书")}
        </RoleButton>
      }
    >
      <Loaded query={query}>
        {({ store, gateways }) => (
          <>
            {store && <Store store={store} />}
            <Gateways gateways={gateways} />
            {store && store.groups.length > 0 && <Groups groups={store.groups} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}
