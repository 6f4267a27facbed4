import { useId, useState } from "preact/hooks";

import { t } from "../lib/preferences";

/** Smallest first. */
export type Units = [name: string, size: number][];

export const byteUnits = (per = ""): Units =>
  ["B", "KiB", "MiB", "GiB", "TiB"].map((name, power) => [name + per, 1024 ** power]);

export const timeUnits = (): Units => [
  [t("seconds", "秒"), 1],
  [t("minutes", "分钟"), 60],
  [t("hours", "小时"), 3600],
  [t("days", "天"), 86400],
];

export const MOST_UINT32 = 2 ** 32 - 1;

export interface QuantityProps {
  label: string;
  /** The form gets the amount under this name, in the smallest unit. Left empty, it is zero. */
  name: string;
  units: Units;
  initial?: number;
  /** Decides the unit while the field is empty. */
  typical?: number;
  most?: number;
  placeholder?: string;
  required?: boolean;
  disabled?: boolean;
  invalid?: boolean;
  id?: string;
  describedBy?: string;
  onAmount?: (amount: number) => void;
}

/** A whole amount, typed in whichever of its units suits. */
export function Quantity(props: QuantityProps) {
  const { label, units, initial } = props;
  const [typed, setTyped] = useState(() => {
    const sample = initial === undefined || initial === 0 ? (props.typical ?? 1) : initial;
    const size = units.filter(([, size]) => sample % size === 0).at(-1)?.[1] ?? 1;
    return { text: initial === undefined ? "" : String(initial / size), size };
  });
  const amountOf = ({ text, size }: typeof typed) => Math.round(Number(text) * size);
  const change = (next: typeof typed) => {
    setTyped(next);
    props.onAmount?.(amountOf(next));
  };
  return (
    <span class="input quantity">
      <input type="hidden" name={props.name} value={amountOf(typed)} />
      <input
        id={props.id}
        type="number"
        min={0}
        max={Math.floor((props.most ?? Number.MAX_SAFE_INTEGER) / typed.size)}
        step={typed.size === 1 ? 1 : "any"}
        value={typed.text}
        placeholder={props.placeholder}
        required={props.required}
        disabled={props.disabled}
        aria-label={label}
        aria-invalid={props.invalid}
        aria-describedby={props.describedBy}
        onInput={(event) => change({ ...typed, text: event.currentTarget.value })}
      />
      {units.length > 1 ? (
        <select
          aria-label={t(`Unit of ${label}`, `${label}的单位`)}
          value={typed.size}
          disabled={props.disabled}
          onChange={(event) => change({ ...typed, size: Number(event.currentTarget.value) })}
        >
          {units.map(([name, size]) => (
            <option key={size} value={size}>
              {name}
            </option>
          ))}
        </select>
      ) : (
        <span class="muted">{units[0]?.[0]}</span>
      )}
    </span>
  );
}

export function QuantityField(props: QuantityProps) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{props.label}</label>
      <Quantity {...props} id={id} />
    </div>
  );
}
