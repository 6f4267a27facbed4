// uPlot, sized to its box and coloured by the theme.
import { type ComponentChildren, render } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";

import { language, theme } from "../lib/preferences";

/** The names of colours in tokens.css. */
export type Colour = "blue" | "teal" | "violet" | "amber" | "pink" | "green" | "grey" | "red";

export function token(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export function axis(more: uPlot.Axis): uPlot.Axis {
  return {
    stroke: token("muted"),
    font: `11px ${token("font")}`,
    labelFont: `12px ${token("font")}`,
    grid: { stroke: token("grid"), width: 1 },
    ticks: { show: false },
    gap: 6,
    ...more,
  };
}

export function Plot(props: {
  label: string;
  height: number;
  /** Called again only when the theme or the language changes. */
  options: () => Omit<uPlot.Options, "width" | "height">;
  data: uPlot.AlignedData;
  /** Laid over the area inside the axes. */
  overlay?: ComponentChildren;
}) {
  const box = useRef<HTMLDivElement>(null);
  const made = useRef<{ plot: uPlot; layer: HTMLElement }>();
  const latest = useRef(props);
  latest.current = props;
  const look = `${theme()} ${language()}`;

  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return undefined;
    const size = () => ({ width: element.clientWidth, height: latest.current.height });
    const options = { legend: { show: false }, ...latest.current.options(), ...size() };
    const plot = new uPlot(options, latest.current.data, element);
    const layer = plot.over.appendChild(document.createElement("div"));
    const watcher = new ResizeObserver(() => plot.setSize(size()));
    watcher.observe(element);
    made.current = { plot, layer };
    return () => {
      watcher.disconnect();
      render(null, layer);
      plot.destroy();
    };
  }, [look]);

  useLayoutEffect(() => made.current?.plot.setData(props.data), [props.data]);
  useLayoutEffect(() => made.current && render(props.overlay, made.current.layer));

  return (
    <div
      ref={box}
      class="plot"
      role="img"
      aria-label={props.label}
      style={{ height: props.height }}
    />
  );
}

export function Legend({
  entries,
}: {
  entries: { label: string; colour: Colour; value?: string }[];
}) {
  return (
    <ul class="legend">
      {entries.map(({ label, colour, value }) => (
        <li key={label}>
          <i style={{ background: `var(--${colour})` }} />
          <span class="muted">{label}</span> {value}
        </li>
      ))}
    </ul>
  );
}
