// Figures over time, with changes of settings marked on them.
import type { Sample } from "@api/monitor";
import { useMemo, useState } from "preact/hooks";
import type uPlot from "uplot";

import { clock, duration, NONE } from "../lib/format";
import { type History, SPANS } from "../lib/live";
import { t } from "../lib/preferences";
import { editsInWords } from "../words/settings";
import { Card } from "./layout";
import { axis, type Colour, Legend, Plot, token } from "./plot";

export interface Line {
  label: string;
  colour: Colour;
  /** `undefined` leaves a gap. */
  value: (sample: Sample) => number | undefined;
}

export interface ChartProps {
  title: string;
  history: History;
  lines: Line[];
  format: (value: number) => string;
  /** For the axis, if `format` is too long for it. */
  tick?: (value: number) => string;
  /** The top of the axis, at least. */
  reach?: number;
  stacked?: boolean;
  /** Ticks fall on powers of two. */
  binary?: boolean;
  height?: number;
}

const FEW_LINES = 4;
const LEAST_SECONDS = 60;
const TIME_STEPS = [10, 15, 30, 60, 120, 300, 600, 900, 1200, 1800];
const POWERS_OF_TWO = Array.from({ length: 50 }, (_, power) => 2 ** power);

/** A gateway that has just started has less to show than the span, and that fills the width. */
function rangeOf(first: number, last: number): [number, number] {
  return [Math.min(first, last - LEAST_SECONDS), last];
}

function dataOf(samples: Sample[], { lines, stacked }: ChartProps): uPlot.AlignedData {
  const columns = lines.map((line, index) =>
    samples.map((sample) => {
      if (!stacked) return line.value(sample) ?? null;
      return lines.slice(0, index + 1).reduce((sum, below) => sum + (below.value(sample) ?? 0), 0);
    }),
  );
  return [samples.map((sample) => Number(sample.atMs) / 1000), ...columns];
}

function optionsOf(props: ChartProps, onPoint: (index?: number) => void) {
  const { lines, stacked, reach = 1, tick = props.format } = props;
  const wash = (colour: Colour) => token(colour) + (stacked ? "99" : "1f");
  return {
    // The last time on the axis may hang over its end.
    padding: [8, 22, 0, 0],
    cursor: {
      y: false,
      drag: { x: false },
      sync: { key: "time" },
      points: { show: !stacked && undefined },
    },
    scales: {
      x: { range: (_, first, last) => rangeOf(first, last) },
      y: { range: (_, __, most) => [0, Math.max(reach, most * 1.1)] },
    },
    axes: [
      axis({
        size: 24,
        space: 70,
        incrs: TIME_STEPS,
        grid: { show: false },
        values: (_, times, __, ___, step) =>
          times.map((at) => clock(at * 1000).slice(0, step < 60 ? 8 : 5)),
      }),
      axis({
        size: 56,
        space: 28,
        ...(props.binary && { incrs: POWERS_OF_TWO }),
        values: (_, values) => values.map((value) => (value === 0 ? "0" : tick(value))),
      }),
    ],
    series: [
      {},
      ...lines.map(({ colour }, index) => ({
        stroke: token(colour),
        width: stacked ? 0 : 1.5,
        fill: index === 0 ? wash(colour) : undefined,
        // A sample between two gaps has no line to show it.
        points: { show: false, size: 4, fill: token(colour), filter: lonePoints },
      })),
    ],
    bands: stacked
      ? lines
          .slice(1)
          .map(({ colour }, below) => ({ series: [below + 2, below + 1], fill: wash(colour) }))
      : [],
    hooks: { setCursor: [(plot) => onPoint(plot.cursor.idx ?? undefined)] },
  } satisfies Partial<uPlot.Options>;
}

function lonePoints(plot: uPlot, series: number): number[] {
  const values = Array.from(plot.data[series] ?? []);
  const has = (index: number) => typeof values[index] === "number";
  return [...values.keys()].filter((index) => has(index) && !has(index - 1) && !has(index + 1));
}

function Marks({ history: { samples, changes } }: { history: History }) {
  const [from, to] = rangeOf(Number(samples[0]?.atMs) / 1000, Number(samples.at(-1)?.atMs) / 1000);
  return (
    <>
      {changes.map((change) => {
        const place = (Number(change.atMs) / 1000 - from) / (to - from);
        const title = [clock(change.atMs), ...editsInWords(change)].join("\n");
        return (
          place >= 0 && (
            <span
              key={change.id}
              class="mark"
              title={title}
              style={{ left: `${Math.min(place, 1) * 100}%` }}
            />
          )
        );
      })}
    </>
  );
}

/** The legend gives the latest values, or those under the pointer. */
export function Chart(props: ChartProps) {
  const { title, history, lines, format } = props;
  const [pointed, setPointed] = useState<number>();
  // eslint-disable-next-line react-hooks/exhaustive-deps -- A chart's lines never change.
  const data = useMemo(() => dataOf(history.samples, props), [history.samples]);
  const sample = history.samples.at(pointed ?? -1);
  // Many values would make the legend wrap and unwrap as they change.
  const namesOnly = pointed === undefined && lines.length > FEW_LINES;
  const entries = lines.map((line) => {
    const value = sample && line.value(sample);
    return { ...line, value: value === undefined ? NONE : format(value) };
  });
  return (
    <Card title={title} note={pointed !== undefined && sample && clock(sample.atMs)}>
      <Plot
        label={title}
        height={props.height ?? 164}
        options={() => optionsOf(props, setPointed)}
        data={data}
        overlay={<Marks history={history} />}
      />
      <Legend
        entries={namesOnly ? lines.map(({ label, colour }) => ({ label, colour })) : entries}
      />
    </Card>
  );
}

export function SpanPicker({ history }: { history: History }) {
  return (
    <div class="segments" role="group" aria-label={t("Time span", "时间范围")}>
      {[...SPANS.keys()].map((span) => (
        <button
          key={span}
          type="button"
          aria-pressed={span === history.spanSeconds}
          onClick={() => history.setSpan(span)}
        >
          {duration(span)}
        </button>
      ))}
    </div>
  );
}
