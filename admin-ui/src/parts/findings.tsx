// What the monitor concludes: whether the gateway is well, what limits it, and what does the work.
import {
  Bottleneck,
  type GetStatusResponse,
  Health,
  type Processor,
  Processor_Kind,
  Processor_State,
} from "@api/monitor";

import { bytes, count } from "../lib/format";
import { t } from "../lib/preferences";
import { go } from "../lib/route";
import { bottleneckName, diagnosisInWords, gpuIdleInWords, problemInWords } from "../words/monitor";
import { settingName } from "../words/settings";
import { Badge, Notice, type Tone } from "./layout";

interface Props {
  status: GetStatusResponse;
}

export function HealthNotice({ status }: Props) {
  const [tone, title] = (
    {
      [Health.UNSPECIFIED]: ["info", t("Health unknown", "状态未知")],
      [Health.OK]: ["good", t("Healthy", "运行正常")],
      [Health.DEGRADED]: ["warn", t("Needs attention", "需要关注")],
      [Health.FAILING]: ["bad", t("Not accepting mail", "无法接收消息")],
    } as const
  )[status.health];
  return (
    <Notice tone={tone} title={title}>
      {status.problems.length === 0
        ? t("It accepts mail, and has no faults.", "消息接收正常，未发现故障。")
        : status.problems.map((problem) => (
            <p key={problem.kind}>{problemInWords(problem, status)}</p>
          ))}
    </Notice>
  );
}

export function isLimited({ diagnosis }: GetStatusResponse): boolean {
  const calm = [Bottleneck.UNSPECIFIED, Bottleneck.IDLE, Bottleneck.NONE];
  return diagnosis !== undefined && !calm.includes(diagnosis.bottleneck);
}

export function BottleneckNotice({ status }: Props) {
  const { bottleneck = Bottleneck.UNSPECIFIED, setting = "" } = status.diagnosis ?? {};
  const toTenants = bottleneck === Bottleneck.TENANT_LIMITS;
  const name = settingName(setting);
  const remedy = (toTenants || setting) && (
    <button type="button" onClick={() => (toTenants ? go("tenants") : go("tuning", setting))}>
      {toTenants ? t("Open tenants", "查看租户") : t(`Tune: ${name}`, `调整${name}`)}
    </button>
  );
  return (
    <Notice
      tone={isLimited(status) ? "warn" : "info"}
      title={bottleneckName(bottleneck)}
      actions={remedy}
    >
      {diagnosisInWords(status)}
    </Notice>
  );
}

function stateOf(processor: Processor): [Tone | undefined, string] {
  switch (processor.state) {
    case Processor_State.WORKING:
      return ["good", t("Working", "工作中")];
    case Processor_State.RESTING:
      return ["warn", t("Resting", "故障暂停")];
    default:
      return [undefined, t("Idle", "空闲")];
  }
}

function ProcessorRow({ processor }: { processor: Processor }) {
  const { name, cores, workers } = processor;
  const [tone, state] = stateOf(processor);
  const [checked, faults] = [bytes(processor.checkedBytes), count(processor.faults)];
  const [kind, summary, detail] =
    processor.kind === Processor_Kind.CPU
      ? [
          "CPU",
          t(`cores: ${cores}, workers: ${workers}`, `${cores} 核，${workers} 个工作线程`),
          name,
        ]
      : [
          "GPU",
          name,
          t(`checked: ${checked}, faults: ${faults}`, `已校验 ${checked}，故障 ${faults} 次`),
        ];
  return (
    <li>
      <div class="row">
        <strong>{kind}</strong>
        <span class="grow">{summary}</span>
        <Badge tone={tone}>{state}</Badge>
      </div>
      <p class="muted small">{detail}</p>
    </li>
  );
}

export function Processors({ status }: Props) {
  const hasGpu = status.processors.some(({ kind }) => kind === Processor_Kind.GPU);
  const idle = gpuIdleInWords(status.gpuIdleReason);
  return (
    <ul class="list">
      {status.processors.map((processor, index) => (
        <ProcessorRow key={index} processor={processor} />
      ))}
      {idle && (
        <li>
          {!hasGpu && (
            <div class="row">
              <strong class="grow">GPU</strong>
              <Badge>{t("Not in use", "未启用")}</Badge>
            </div>
          )}
          <p class="muted small">{idle}</p>
          {status.gpuDetail && (
            <details class="muted small">
              <summary>{t("Details", "详情")}</summary>
              {status.gpuDetail}
            </details>
          )}
        </li>
      )}
    </ul>
  );
}
