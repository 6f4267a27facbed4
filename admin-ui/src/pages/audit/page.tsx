import { ActorKind, AdminRole, type AuditEntry, AuditService } from "@api/access";
import { useState } from "preact/hooks";

import { call } from "../../lib/api";
import { download } from "../../lib/download";
import { count, date, dateTime, NONE } from "../../lib/format";
import { useAction, usePages } from "../../lib/hooks";
import { t } from "../../lib/preferences";
import { close, Dialog, open } from "../../parts/dialog";
import { Icon } from "../../parts/icon";
import { Badge, Empty, Facts, Page } from "../../parts/layout";
import { Loaded, Problem } from "../../parts/problem";
import { RoleButton } from "../../parts/role";
import { Pager, Table } from "../../parts/table";
import { actionNames } from "../../words/actions";
import { reasonInWords } from "../../words/reasons";
import { type Filter, FilterBar } from "./filter";
import { VerifyDialog } from "./verify";

const audit = AuditService.method;

/** Under a filter, the gateway may look through many entries and find none. */
async function fetchPage(filter: Filter, pageToken: string) {
  for (;;) {
    const page = await call(audit.listAudit, { filter, pageToken, pageSize: 50 });
    if (page.entries.length > 0 || !page.nextPageToken) return page;
    pageToken = page.nextPageToken;
  }
}

async function exportCsv(filter: Filter) {
  const parts: string[] = [];
  let pageToken = "";
  do {
    const part = await call(audit.exportAudit, { filter, pageToken });
    parts.push(part.csv);
    pageToken = part.nextPageToken;
  } while (pageToken);
  download(`smgate-audit-${date(Date.now())}.csv`, "text/csv", ...parts);
}

function Actor({ actorKind, actor }: AuditEntry) {
  const kind = {
    [ActorKind.UNSPECIFIED]: "",
    [ActorKind.ACCOUNT]: "",
    [ActorKind.OPERATOR]: t("Command line", "命令行"),
    [ActorKind.STRANGER]: t("Not logged in", "未登录"),
    [ActorKind.GATEWAY]: t("Gateway", "网关"),
  }[actorKind];
  return (
    <>
      {actor} {kind && <Badge>{kind}</Badge>}
    </>
  );
}

function Outcome({ outcome, count: times }: AuditEntry) {
  const unsure = new Map([
    ["PARTLY_FAILED", t("Partly failed", "部分失败")],
    ["STARTED", t("End unknown", "结果未知")],
  ]).get(outcome);
  if (outcome === "OK") return <Badge tone="good">{t("Done", "成功")}</Badge>;
  return (
    <Badge tone={unsure ? "warn" : "bad"}>
      {unsure ?? reasonInWords(outcome)}
      {times > 1n && ` × ${count(times)}`}
    </Badge>
  );
}

const actionOf = ({ action }: AuditEntry) => actionNames().get(action) ?? action;

function EntryDialog({ entry }: { entry: AuditEntry }) {
  const number = count(entry.sequence);
  return (
    <Dialog title={t(`Entry ${number}`, `第 ${number} 条记录`)}>
      <div class="form">
        <Facts
          rows={[
            [t("Time", "时间"), dateTime(entry.timeMs)],
            [t("Who", "操作人"), <Actor {...entry} />],
            [t("From", "来源地址"), entry.source || NONE],
            [t("Action", "操作"), <code>{entry.action}</code>],
            [t("Tenant", "租户"), entry.tenant || NONE],
            [t("Outcome", "结果"), <code>{entry.outcome}</code>],
            ["HMAC-SM3", <code>{entry.mac}</code>],
          ]}
        />
        <textarea
          class="code"
          readOnly
          rows={6}
          aria-label={t("Request", "请求内容")}
          value={entry.detail}
        />
        <footer>
          <button type="button" onClick={close}>
            {t("Close", "关闭")}
          </button>
        </footer>
      </div>
    </Dialog>
  );
}

export function Audit() {
  const [filter, setFilter] = useState<Filter>({});
  const key = Object.values(filter).map(String).join("\n");
  const pages = usePages((token) => fetchPage(filter, token), key);
  const exporting = useAction();
  return (
    <Page
      title={t("Audit", "审计日志")}
      note={t(
        "Every administrative action and failed login, in an HMAC-SM3 chain.",
        "所有管理操作和登录失败均记入 HMAC-SM3 防篡改链。",
      )}
      actions={
        <>
          <RoleButton needs={AdminRole.AUDIT} onClick={() => open(<VerifyDialog />)}>
            <Icon name="good" />
            {t("Verify", "校验完整性")}
          </RoleButton>
          <RoleButton
            needs={AdminRole.AUDIT}
            onClick={() => exporting.run(() => exportCsv(filter))}
          >
            <Icon name="download" />
            {exporting.busy ? t("Exporting…", "正在导出…") : t("Export CSV", "导出 CSV")}
          </RoleButton>
        </>
      }
    >
      <Problem error={exporting.error} />
      <Loaded query={pages} role={AdminRole.AUDIT}>
        {({ entries }) => (
          <div class="card">
            <FilterBar
              onFilter={(next) => {
                setFilter(next);
                pages.reload();
              }}
            />
            <Table
              rows={entries}
              rowKey={({ sequence }) => String(sequence)}
              empty={<Empty icon="audit" title={t("No entry matches", "没有符合条件的记录")} />}
              columns={[
                {
                  title: "#",
                  kind: "tight",
                  cell: (entry) => (
                    <button
                      type="button"
                      class="link"
                      title={t("Show the whole entry", "查看完整记录")}
                      onClick={() => open(<EntryDialog entry={entry} />)}
                    >
                      {String(entry.sequence)}
                    </button>
                  ),
                },
                { title: t("Time", "时间"), kind: "tight", cell: ({ timeMs }) => dateTime(timeMs) },
                { title: t("Who", "操作人"), cell: (entry) => <Actor {...entry} /> },
                { title: t("From", "来源地址"), kind: "tight", cell: ({ source }) => source },
                { title: t("Action", "操作"), kind: "tight", cell: actionOf },
                { title: t("Tenant", "租户"), cell: ({ tenant }) => tenant },
                {
                  title: t("Request", "请求内容"),
                  kind: "clipped",
                  cell: ({ detail }) => detail !== "{}" && <code class="muted">{detail}</code>,
                },
                {
                  title: t("Outcome", "结果"),
                  kind: "actions",
                  cell: (entry) => <Outcome {...entry} />,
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
