// Figures as people read them. Each is kept to about three digits, so that live ones do not jitter.
import { t } from "./preferences";

type Figure = number | bigint;

export const NONE = "–";

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

const grouped = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export function count(value: Figure): string {
  return grouped.format(value);
}

/** 0.25, 12.3, 1,234. */
export function decimal(value: number): string {
  return Math.abs(value) >= 100 ? count(value) : threeDigits.format(Number(value.toFixed(2)));
}

/** For axes, where room is short: 12k, or 1.2万. */
export function compact(value: number): string {
  const steps = t<[number, string][]>(
    [
      [1e6, "M"],
      [1e3, "k"],
    ],
    [
      [1e8, "亿"],
      [1e4, "万"],
    ],
  );
  const [size, suffix] = steps.find(([size]) => value >= size) ?? [1, ""];
  return decimal(value / size) + suffix;
}

export function bytes(figure: Figure): string {
  let value = Number(figure);
  let unit = 0;
  for (; value >= 1024 && unit + 1 < BYTE_UNITS.length; unit++) value /= 1024;
  return `${unit === 0 ? count(value) : decimal(value)} ${BYTE_UNITS[unit] ?? ""}`;
}

export function milliseconds(value: number): string {
  if (value >= 1000) return `${decimal(value / 1000)} s`;
  if (value >= 1 || value === 0) return `${decimal(value)} ms`;
  return `${decimal(value * 1000)} µs`;
}

export function percent(share: number): string {
  return share > 0 && share < 0.005 ? "<1%" : `${count(share * 100)}%`;
}

/** In its two largest units: 3 d 4 h. */
export function duration(figure: Figure): string {
  const units: [number, string][] = [
    [86400, t("d", "天")],
    [3600, t("h", "小时")],
    [60, t("min", "分钟")],
    [1, t("s", "秒")],
  ];
  const seconds = Math.max(0, Math.round(Number(figure)));
  const first = units.findIndex(([size]) => seconds >= size);
  let left = seconds;
  const parts = units.slice(first, first + 2).flatMap(([size, name]) => {
    const whole = Math.floor(left / size);
    left -= whole * size;
    return whole > 0 ? [`${whole} ${name}`] : [];
  });
  return parts.join(" ") || `0 ${t("s", "秒")}`;
}

const two = (value: number) => String(value).padStart(2, "0");

export function clock(unixMs: Figure): string {
  const at = new Date(Number(unixMs));
  return `${two(at.getHours())}:${two(at.getMinutes())}:${two(at.getSeconds())}`;
}

export function date(unixMs: Figure): string {
  const at = new Date(Number(unixMs));
  return `${at.getFullYear()}-${two(at.getMonth() + 1)}-${two(at.getDate())}`;
}

/** In the browser's time zone. Zero, which the API uses for never, is a dash. */
export function dateTime(unixMs: Figure): string {
  return Number(unixMs) === 0 ? NONE : `${date(unixMs)} ${clock(unixMs)}`;
}

export function list(items: string[]): string {
  return items.join(t(", ", "、"));
}
