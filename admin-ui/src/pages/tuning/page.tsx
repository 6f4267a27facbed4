import { AdminRole } from "@api/access";
import { type SettingChange, SettingChange_Kind } from "@api/tuning";
import { useState } from "preact/hooks";

import { call } from "../../lib/api";
import { download } from "../../lib/download";
import { dateTime } from "../../lib/format";
import { useAction, useQuery } from "../../lib/hooks";
import { tuning, useHistory, useStatus } from "../../lib/live";
import { t } from "../../lib/preferences";
import { useRole } from "../../lib/session";
import { SpanPicker } from "../../parts/chart";
import { BatchChart, LatencyChart, RateChart } from "../../parts/charts";
import { BottleneckNotice } from "../../parts/findings";
import { Icon } from "../../parts/icon";
import { Badge, Card, Empty, Page } from "../../parts/layout";
import { Loaded, Problem } from "../../parts/problem";
import { Table } from "../../parts/table";
import { toast } from "../../parts/toast";
import { editsInWords } from "../../words/settings";
import { Settings } from "./settings";

const FEW_CHANGES = 8;

function kindInWords({ kind, undoes }: SettingChange): string {
  if (kind === SettingChange_Kind.UNDO)
    return t(`Undo of #${Number(undoes)}`, `撤销 #${Number(undoes)}`);
  return kind === SettingChange_Kind.AUTO_TUNE
    ? t("Auto-tune", "自动调优")
    : t("By hand", "手动修改");
}

function Changes({ changes, onUndone }: { changes: SettingChange[]; onUndone: () => void }) {
  const mayUndo = useRole(AdminRole.SYSTEM);
  const [all, setAll] = useState(false);
  const action = useAction();
  const undo = async ({ id }: SettingChange) => {
    await call(tuning.undoSettingChange, { id });
    toast(t("The change is undone", "变更已撤销"));
    onUndone();
  };
  const more = !all && changes.length > FEW_CHANGES && (
    <button type="button" class="link" onClick={() => setAll(true)}>
      {t(`Show all ${changes.length}`, `显示全部 ${changes.length} 条`)}
    </button>
  );
  return (
    <Card
      title={t("Changes", "变更记录")}
      note={t("marked on the charts by dashed lines", "已在图表中以虚线标出")}
      actions={more}
    >
      <Problem error={action.error} />
      <Table
        rows={all ? changes : changes.slice(0, FEW_CHANGES)}
        rowKey={({ id }) => Number(id)}
        empty={<Empty title={t("Nothing has been changed yet", "暂无变更记录")} />}
        columns={[
          { title: "#", kind: "tight", cell: ({ id }) => Number(id) },
          { title: t("Time", "时间"), kind: "tight", cell: ({ atMs }) => dateTime(atMs) },
          {
            title: t("Change", "变更内容"),
            cell: (change) => editsInWords(change).map((edit) => <p key={edit}>{edit}</p>),
          },
          { title: t("By", "操作人"), cell: ({ actor }) => actor },
          { title: t("How", "方式"), kind: "tight", cell: kindInWords },
          {
            title: t("Actions", "操作"),
            kind: "actions",
            cell: (change) =>
              change.undone ? (
                <Badge>{t("Undone", "已撤销")}</Badge>
              ) : (
                mayUndo &&
                change.canUndo && (
                  <button type="button" class="link" onClick={() => action.run(() => undo(change))}>
                    {t("Undo", "撤销")}
                  </button>
                )
              ),
          },
        ]}
      />
    </Card>
  );
}

/** `suggested` is the key of a setting to draw the eye to. */
export function Tuning({ suggested }: { suggested?: string }) {
  const query = useQuery(() => call(tuning.listSettings), "", 3000);
  const history = useHistory();
  const status = useStatus().data;
  const reload = () => {
    query.reload();
    history.reload();
  };
  const toml = query.data?.toml;
  return (
    <Page
      title={t("Tuning", "参数调优")}
      note={t(
        "Changes apply at once, drop no envelope, and outlast a restart.",
        "修改即时生效，不丢消息，重启后依然保留。",
      )}
      actions={
        <>
          <button
            type="button"
            disabled={!toml}
            onClick={() => download("smgate-settings.toml", "application/toml", toml ?? "")}
          >
            <Icon name="download" />
            {t("Export TOML", "导出 TOML")}
          </button>
          <SpanPicker history={history} />
        </>
      }
    >
      <Loaded query={query}>
        {({ settings }) => (
          <>
            {status && <BottleneckNotice status={status} />}
            <div class="columns wide-first">
              <Settings settings={settings} suggested={suggested} onChanged={reload} />
              <div class="stack">
                <RateChart history={history} height={116} />
                <LatencyChart history={history} height={116} />
                <BatchChart history={history} height={116} />
              </div>
            </div>
            <Changes changes={history.changes} onUndone={reload} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
