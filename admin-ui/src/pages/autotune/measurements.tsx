// An auto-tune's measurements, as a plot and as a table.
import type { AutoTune, TunePoint } from "@api/tuning";
import { useState } from "preact/hooks";
import type uPlot from "uplot";

import { compact, count, milliseconds } from "../../lib/format";
import { t } from "../../lib/preferences";
import { Badge, Card } from "../../parts/layout";
import { axis, type Colour, Legend, Plot, token } from "../../parts/plot";
import { Table } from "../../parts/table";
import { valuesInWords } from "../../words/settings";

const PRESENT = 0;
const COLOURS: Colour[] = ["grey", "blue", "green"];

function candidateName(tune: AutoTune, candidate: number): string {
  if (candidate === PRESENT) return t("Present settings", "当前参数");
  return valuesInWords(tune.candidates[candidate]?.changes ?? {});
}

function optionsOf(onPoint: (index?: number) => void) {
  const dots = COLOURS.map((colour) => ({
    paths: () => null,
    stroke: token(colour),
    points: { show: true, size: 8, fill: `${token(colour)}99` },
  }));
  return {
    padding: [10, 16, 0, 0],
    cursor: { y: false, drag: { x: false } },
    scales: { x: { time: false }, y: { range: (_, __, most) => [0, most * 1.1] } },
    axes: [
      axis({
        size: 24,
        label: t("Envelopes per second", "每秒信封数"),
        labelSize: 18,
        values: (_, rates) => rates.map(compact),
      }),
      axis({
        size: 56,
        label: "p99",
        labelSize: 16,
        values: (_, times) => times.map(milliseconds),
      }),
    ],
    series: [
      {},
      ...dots,
      { stroke: token("red"), dash: [5, 5], spanGaps: true, points: { show: false } },
    ],
    hooks: { setCursor: [(plot) => onPoint(plot.cursor.idx ?? undefined)] },
  } satisfies Partial<uPlot.Options>;
}

export function Scatter({ tune }: { tune: AutoTune }) {
  const [pointed, setPointed] = useState<number>();
  const points = [...tune.points].sort((a, b) => a.envelopesPerSecond - b.envelopesPerSecond);
  const best = tune.result?.best?.candidate;
  const colourOf = ({ candidate }: TunePoint): Colour =>
    candidate === PRESENT ? "blue" : candidate === best ? "green" : "grey";
  // A generous budget would flatten the points against the axis, so it is then left off the plot.
  const showBudget = points.some(({ p99Ms }) => p99Ms * 4 > tune.p99BudgetMs);
  const budget = showBudget ? tune.p99BudgetMs : null;
  // The budget's line runs between two more columns, at the ends of the axis.
  const rates = points.map((point) => point.envelopesPerSecond);
  const data: uPlot.AlignedData = [
    [0, ...rates, Math.max(...rates) * 1.08],
    ...COLOURS.map((colour) => [
      null,
      ...points.map((p) => (colourOf(p) === colour ? p.p99Ms : null)),
      null,
    ]),
    [budget, ...rates.map(() => null), budget],
  ];
  const point = pointed === undefined ? undefined : points[pointed - 1];
  return (
    <>
      <Plot
        label={t("Throughput against latency", "吞吐量与时延")}
        height={230}
        options={() => optionsOf(setPointed)}
        data={data}
      />
      <Legend
        entries={
          point
            ? [
                {
                  label: candidateName(tune, point.candidate),
                  colour: colourOf(point),
                  value: `${count(point.envelopesPerSecond)}/s · p99 ${milliseconds(point.p99Ms)}`,
                },
              ]
            : [
                { label: t("Present settings", "当前参数"), colour: "blue" },
                { label: t("Best candidate", "最优候选"), colour: "green" },
                { label: t("Other candidates", "其他候选"), colour: "grey" },
                ...(showBudget ? [{ label: t("Budget", "时延目标"), colour: "red" as const }] : []),
              ]
        }
      />
    </>
  );
}

/** Those within the budget first, the fastest first; then the rest, the nearest to it first. */
function byMerit(a: TunePoint, b: TunePoint): number {
  if (a.withinBudget !== b.withinBudget) return a.withinBudget ? -1 : 1;
  return a.withinBudget ? b.envelopesPerSecond - a.envelopesPerSecond : a.p99Ms - b.p99Ms;
}

export function Candidates({ tune }: { tune: AutoTune }) {
  const ranked = [...tune.points].sort(byMerit);
  const rows = ranked.filter(
    (point) => point === ranked.find((p) => p.candidate === point.candidate),
  );
  return (
    <Card
      title={t("Candidates", "候选方案")}
      note={t("the best single measurement of each", "各方案的单次最佳测量值")}
    >
      <Table
        rows={rows}
        rowKey={({ candidate }) => candidate}
        rowClass={({ candidate }) => (candidate === PRESENT ? "highlight" : undefined)}
        columns={[
          { title: t("Settings", "参数"), cell: ({ candidate }) => candidateName(tune, candidate) },
          {
            title: t("Envelopes/s", "封/秒"),
            kind: "figure",
            cell: (p) => count(p.envelopesPerSecond),
          },
          { title: "p50", kind: "figure", cell: (p) => milliseconds(p.p50Ms) },
          { title: "p99", kind: "figure", cell: (p) => milliseconds(p.p99Ms) },
          {
            title: t("Budget", "时延目标"),
            kind: "actions",
            cell: (p) =>
              p.withinBudget ? (
                <Badge tone="good">{t("Within", "达标")}</Badge>
              ) : (
                <Badge tone="warn">{t("Over", "超标")}</Badge>
              ),
          },
        ]}
      />
    </Card>
  );
}
