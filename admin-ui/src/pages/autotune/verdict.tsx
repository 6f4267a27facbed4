import { AdminRole } from "@api/access";
import { type TunePoint, type TuneResult, TuneResult_Verdict } from "@api/tuning";

import { call } from "../../lib/api";
import { download } from "../../lib/download";
import { count, decimal, milliseconds, NONE } from "../../lib/format";
import { useAction, useQuery } from "../../lib/hooks";
import { tuning } from "../../lib/live";
import { t } from "../../lib/preferences";
import { useRole } from "../../lib/session";
import { Icon } from "../../parts/icon";
import { Notice, Stat, type Tone } from "../../parts/layout";
import { Problem } from "../../parts/problem";
import { toast } from "../../parts/toast";
import { valuesInWords } from "../../words/settings";

function inWords({ verdict, offer, sentence }: TuneResult): [Tone, title: string, advice: string] {
  const suggestion = t(`Suggested: ${valuesInWords(offer)}.`, `建议：${valuesInWords(offer)}。`);
  switch (verdict) {
    case TuneResult_Verdict.FASTER:
      return ["good", t("Faster settings were found", "找到了更快的参数"), suggestion];
    case TuneResult_Verdict.MEETS_BUDGET:
      return [
        "good",
        t("Settings within the budget were found", "找到了满足时延目标的参数"),
        suggestion,
      ];
    case TuneResult_Verdict.KEEP_PRESENT:
      return [
        "info",
        t("Keep the present settings", "建议保持当前参数"),
        t("No candidate beats them by more than the noise.", "没有候选方案的提升超出测量误差。"),
      ];
    case TuneResult_Verdict.OVER_BUDGET:
      return [
        "warn",
        t("Nothing is within the budget", "没有方案能满足时延目标"),
        t(
          "Allow a longer p99, or use a faster disk or CPU.",
          "请放宽 p99 目标，或换用更快的磁盘、CPU。",
        ),
      ];
    case TuneResult_Verdict.UNSPECIFIED:
      return ["info", sentence, ""];
  }
}

function Measured({ label, point }: { label: string; point?: TunePoint }) {
  return (
    <Stat
      label={label}
      value={point ? `${count(point.envelopesPerSecond)} ${t("/s", "封/秒")}` : NONE}
    >
      {point && `p50 ${milliseconds(point.p50Ms)} · p99 ${milliseconds(point.p99Ms)}`}
    </Stat>
  );
}

export function Verdict({ id, result }: { id: bigint; result: TuneResult }) {
  const mayApply = useRole(AdminRole.SYSTEM);
  const action = useAction();
  const present = useQuery(() => call(tuning.listSettings));
  const offered = Object.keys(result.offer).length > 0;
  const inForce = present.data?.settings.every(
    ({ key, value }) => (result.offer[key] ?? value) === value,
  );
  const apply = async () => {
    await call(tuning.applyAutoTune, { id });
    toast(
      t("The settings are in force. Tuning can undo them.", "参数已生效，可在“参数调优”页撤销。"),
    );
    present.reload();
  };
  const [tone, title, advice] = inWords(result);
  const noise = decimal(result.noise * 100);
  const actions = (
    <>
      <button
        type="button"
        onClick={() => download("smgate-tuned.toml", "application/toml", result.toml)}
      >
        <Icon name="download" />
        {t("Export TOML", "导出 TOML")}
      </button>
      {offered && (
        <button
          type="button"
          class="primary"
          disabled={!mayApply || inForce}
          onClick={() => action.run(apply)}
        >
          {inForce ? t("Applied", "已应用") : t("Apply", "应用")}
        </button>
      )}
    </>
  );
  return (
    <>
      <Notice tone={tone} title={title} actions={actions}>
        {advice}
      </Notice>
      <Problem error={action.error} />
      <div class="stats">
        <Measured label={t("Present settings", "当前参数")} point={result.present} />
        <Measured label={t("Best candidate", "最优候选")} point={result.best} />
        <Stat
          label={t("Difference", "吞吐量差异")}
          value={
            result.best ? `${result.gain > 0 ? "+" : ""}${decimal(result.gain * 100)} %` : NONE
          }
        >
          {result.best &&
            t(
              `noise ±${noise}%, from ${result.repeats} repeats`,
              `误差 ±${noise}%，复测 ${result.repeats} 次`,
            )}
        </Stat>
      </div>
    </>
  );
}
