import { type GetStatusResponse, type Sample, Stage } from "@api/monitor";

import { bytes, decimal, milliseconds, NONE, percent } from "../lib/format";
import { useHistory, useStatus } from "../lib/live";
import { t } from "../lib/preferences";
import { Chart, SpanPicker } from "../parts/chart";
import { BatchChart, ifAny } from "../parts/charts";
import { BottleneckNotice, isLimited, Processors } from "../parts/findings";
import { Card, Page, Stat } from "../parts/layout";
import type { Colour } from "../parts/plot";
import { Loaded } from "../parts/problem";
import { stageName } from "../words/monitor";

const STAGES: [Stage, Colour][] = [
  [Stage.QUEUED, "grey"],
  [Stage.HASHING, "teal"],
  [Stage.VERIFYING, "blue"],
  [Stage.SEALING, "pink"],
  [Stage.COMMITTING, "amber"],
  [Stage.DECAPSULATING, "violet"],
  [Stage.DELIVERING, "green"],
];

const timeOf = (stage: Stage, sample?: Sample) =>
  sample?.stages.find((time) => time.stage === stage);

/** A message's way, left to right, with each stage's share of the time as a bar above. */
function Stages({ status }: { status: GetStatusResponse }) {
  const times = STAGES.map(([stage, colour]) => ({
    stage,
    colour,
    time: timeOf(stage, status.recent),
  }));
  const total = times.reduce((sum, { time }) => sum + (time?.meanMs ?? 0), 0);
  const slowest = isLimited(status) ? status.diagnosis?.stage : undefined;
  return (
    <Card
      title={t("A message's way", "消息处理各阶段")}
      note={t("mean time in each stage, over the last 5 s", "最近 5 秒各阶段的平均耗时")}
    >
      <div class="shares" aria-hidden="true">
        {times.map(
          ({ stage, colour, time }) =>
            time && (
              <span
                key={stage}
                style={{ flexGrow: (100 * time.meanMs) / total, background: `var(--${colour})` }}
              />
            ),
        )}
      </div>
      <ol class="stages">
        {times.map(({ stage, colour, time }) => (
          <li
            key={stage}
            class={stage === slowest ? "warn" : undefined}
            style={{ "--stage": `var(--${colour})` }}
          >
            <Stat label={stageName(stage)} value={time ? milliseconds(time.meanMs) : NONE}>
              {time ? percent(total > 0 ? time.meanMs / total : 0) : t("no work", "无任务")}
              {time &&
                time.workers >= 0.01 &&
                t(` · ${decimal(time.workers)} workers`, ` · 占用 ${decimal(time.workers)} 线程`)}
            </Stat>
          </li>
        ))}
      </ol>
    </Card>
  );
}

function splitInWords(sample?: Sample): string {
  const { cpuBytesPerSecond: cpu = 0, gpuBytesPerSecond: gpu = 0 } = sample ?? {};
  return cpu + gpu > 0
    ? `CPU ${percent(cpu / (cpu + gpu))} · GPU ${percent(gpu / (cpu + gpu))}`
    : "";
}

export function Pipeline() {
  const query = useStatus();
  const history = useHistory();
  return (
    <Page title={t("Pipeline", "处理流水线")} actions={<SpanPicker history={history} />}>
      <Loaded query={query}>
        {(status) => (
          <>
            <BottleneckNotice status={status} />
            <Stages status={status} />
            <div class="columns three">
              <div class="double">
                <Chart
                  title={t("Time by stage", "各阶段耗时")}
                  history={history}
                  height={140}
                  stacked
                  format={milliseconds}
                  lines={STAGES.map(([stage, colour]) => ({
                    label: stageName(stage),
                    colour,
                    value: (s) => timeOf(stage, s)?.meanMs,
                  }))}
                />
              </div>
              <Card title={t("Processors", "计算设备")} note={splitInWords(status.recent)}>
                <Processors status={status} />
              </Card>
              <BatchChart history={history} height={140} />
              <Chart
                title={t("Lane fill and load", "通道填充率与负载")}
                history={history}
                height={140}
                format={percent}
                lines={[
                  {
                    label: t("Lanes", "SIMD 通道"),
                    colour: "blue",
                    value: (s) => ifAny(s.laneFill),
                  },
                  { label: t("Workers", "工作线程"), colour: "amber", value: (s) => s.workerLoad },
                  { label: "CPU", colour: "teal", value: (s) => s.cpuLoad },
                ]}
              />
              <Chart
                title={t("CPU and GPU split", "CPU 与 GPU 分担")}
                history={history}
                height={140}
                stacked
                binary
                reach={1024}
                format={(rate) => `${bytes(rate)}/s`}
                tick={bytes}
                lines={[
                  { label: "CPU", colour: "blue", value: (s) => s.cpuBytesPerSecond },
                  { label: "GPU", colour: "green", value: (s) => s.gpuBytesPerSecond },
                ]}
              />
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}
