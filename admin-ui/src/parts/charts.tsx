// The charts that more than one page shows.
import type { Sample } from "@api/monitor";

import { compact, decimal, milliseconds } from "../lib/format";
import { t } from "../lib/preferences";
import { Chart, type ChartProps } from "./chart";

type Props = Pick<ChartProps, "history" | "height">;

export function refusedPerSecond(sample: Sample): number {
  return Object.values(sample.refusedPerSecond).reduce((sum, rate) => sum + rate, 0);
}

/** The mean of no batches is not a size. */
export const ifAny = (mean: number) => (mean > 0 ? mean : undefined);

export function RateChart(props: Props) {
  return (
    <Chart
      {...props}
      title={t("Envelopes per second", "每秒信封数")}
      reach={20}
      format={decimal}
      tick={compact}
      lines={[
        { label: t("Accepted", "接收"), colour: "blue", value: (s) => s.acceptedPerSecond },
        { label: t("Deliveries", "投递"), colour: "teal", value: (s) => s.deliveredPerSecond },
        { label: t("Refused", "拒收"), colour: "red", value: (s) => ifAny(refusedPerSecond(s)) },
      ]}
    />
  );
}

export function LatencyChart(props: Props) {
  return (
    <Chart
      {...props}
      title={t("Time to accept", "接收时延")}
      format={milliseconds}
      lines={[
        { label: "p50", colour: "blue", value: (s) => s.acceptance?.p50Ms },
        { label: "p99", colour: "amber", value: (s) => s.acceptance?.p99Ms },
      ]}
    />
  );
}

export function BatchChart(props: Props) {
  return (
    <Chart
      {...props}
      title={t("Batch size", "平均批量")}
      reach={4}
      format={decimal}
      tick={compact}
      lines={[
        { label: t("Checking", "校验"), colour: "blue", value: (s) => ifAny(s.admissionBatch) },
        { label: t("Opening", "解封装"), colour: "violet", value: (s) => ifAny(s.openingBatch) },
        { label: t("Commits", "落盘"), colour: "amber", value: (s) => ifAny(s.commitBatch) },
      ]}
    />
  );
}
