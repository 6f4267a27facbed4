import { AdminRole } from "@api/access";
import { type AutoTune, AutoTune_MixSource, AutoTune_State } from "@api/tuning";

import { call } from "../../lib/api";
import { dateTime, milliseconds, percent } from "../../lib/format";
import { useAction, useQuery } from "../../lib/hooks";
import { tuning } from "../../lib/live";
import { t } from "../../lib/preferences";
import { useRole } from "../../lib/session";
import { Card, Empty, Notice, Page } from "../../parts/layout";
import { Loaded, Problem } from "../../parts/problem";
import { Candidates, Scatter } from "./measurements";
import { mixInWords, Request } from "./request";
import { Verdict } from "./verdict";

/** Empty once it has ended. */
function stepOf(tune?: AutoTune): string {
  switch (tune?.state) {
    case AutoTune_State.PREPARING:
      return t("Making scratch data", "正在生成测试数据");
    case AutoTune_State.SEARCHING:
      return t("Measuring candidates", "正在测量候选方案");
    case AutoTune_State.CONFIRMING:
      return t("Checking the best against the present settings", "正在对比复测最优方案与当前参数");
    default:
      return "";
  }
}

function Progress({ tune, onCancelled }: { tune: AutoTune; onCancelled: () => void }) {
  const mayCancel = useRole(AdminRole.SYSTEM);
  const action = useAction();
  const cancel = () => call(tuning.cancelAutoTune, { id: tune.id }).then(onCancelled);
  return (
    <>
      <Notice
        tone="info"
        title={`${stepOf(tune)} · ${percent(tune.progress)}`}
        actions={
          <button type="button" disabled={!mayCancel} onClick={() => action.run(cancel)}>
            {t("Cancel", "取消")}
          </button>
        }
      >
        <progress value={tune.progress} aria-label={t("Progress", "进度")} />
      </Notice>
      <Problem error={action.error} />
    </>
  );
}

function Ending({ tune }: { tune: AutoTune }) {
  if (tune.result) return <Verdict key={tune.id} id={tune.id} result={tune.result} />;
  const untouched = t("No setting was changed.", "未修改任何参数。");
  const [tone, title] =
    tune.state === AutoTune_State.YIELDED
      ? ([
          "warn",
          t("Stopped, because live traffic was suffering", "线上流量受到影响，调优已自动停止"),
        ] as const)
      : tune.state === AutoTune_State.FAILED
        ? (["bad", t("Auto-tune failed", "自动调优失败")] as const)
        : (["info", t("Cancelled", "已取消")] as const);
  return (
    <Notice tone={tone} title={title}>
      {untouched} {tune.detail}
    </Notice>
  );
}

function conditions(tune: AutoTune): string {
  const source = {
    [AutoTune_MixSource.UNSPECIFIED]: "",
    [AutoTune_MixSource.REQUEST]: t("Chosen traffic", "自定义流量"),
    [AutoTune_MixSource.LAST_HOUR]: t("The last hour's traffic", "最近 1 小时的流量"),
    [AutoTune_MixSource.DEFAULT]: t("Standard traffic", "默认流量"),
  }[tune.mixSource];
  return `${source}${t(": ", "：")}${mixInWords(tune.mix)}`;
}

function Run({ tune, reload }: { tune: AutoTune; reload: () => void }) {
  const budget = milliseconds(tune.p99BudgetMs);
  return (
    <div class="stack">
      {stepOf(tune) ? <Progress tune={tune} onCancelled={reload} /> : <Ending tune={tune} />}
      <Card
        title={t("Throughput against latency", "吞吐量与时延")}
        note={`${t("p99 budget", "p99 目标")} ${budget} · ${dateTime(tune.startedAtMs)} · ${tune.actor}`}
      >
        {tune.points.length > 0 ? (
          <Scatter tune={tune} />
        ) : (
          <Empty title={t("Nothing measured", "暂无测量数据")} />
        )}
        <p class="muted small">{conditions(tune)}</p>
      </Card>
      {tune.points.length > 0 && <Candidates tune={tune} />}
    </div>
  );
}

export function AutoTunePage() {
  const query = useQuery(() => call(tuning.getAutoTune), "", 1000);
  return (
    <Page
      title={t("Auto-tune", "自动调优")}
      note={t(
        "It measures on scratch data, never tenants', and stops if live traffic suffers.",
        "使用临时数据测量，不接触租户数据；线上流量受影响时会自动停止。",
      )}
    >
      <Loaded query={query}>
        {({ tune }) => (
          <div class="columns wide-last start">
            <Request running={stepOf(tune) !== ""} onStarted={query.reload} />
            {tune ? (
              <Run tune={tune} reload={query.reload} />
            ) : (
              <div class="card tall">
                <Empty icon="autotune" title={t("No auto-tune has run yet", "尚未运行过自动调优")}>
                  {t(
                    "Give it a latency budget. It looks for the settings with the most throughput within it, and changes nothing until you say so.",
                    "设定时延目标后，系统会在满足目标的前提下寻找吞吐量最高的参数，经您确认后才会生效。",
                  )}
                </Empty>
              </div>
            )}
          </div>
        )}
      </Loaded>
    </Page>
  );
}
