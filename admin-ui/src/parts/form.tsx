// Forms keep their values in the DOM, and hand them over on submit.
import type { ComponentChildren, InputHTMLAttributes } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";

import { useAction } from "../lib/hooks";
import { t } from "../lib/preferences";
import { Problem } from "./problem";

export class Values {
  constructor(private readonly data: FormData) {}

  text(name: string): string {
    return this.all(name)[0] ?? "";
  }
  /** Zero if it was left empty. */
  number(name: string): number {
    return Number(this.text(name));
  }
  checked(name: string): boolean {
    return this.data.has(name);
  }
  all(name: string): string[] {
    return this.data.getAll(name).filter((value) => typeof value === "string");
  }
}

export interface FormProps {
  submit: string;
  onSubmit: (values: Values) => Promise<unknown>;
  danger?: boolean;
  disabled?: boolean;
  onCancel?: () => void;
  children?: ComponentChildren;
}

/** Shows what `onSubmit` throws, and keeps what was typed. */
export function Form({ submit, onSubmit, danger, disabled, onCancel, children }: FormProps) {
  const action = useAction();
  return (
    <form
      class="form"
      onSubmit={(event) => {
        event.preventDefault();
        const values = new Values(new FormData(event.currentTarget));
        action.run(() => onSubmit(values));
      }}
    >
      {children}
      <Problem error={action.error} />
      <footer>
        {onCancel && (
          <button type="button" onClick={onCancel}>
            {t("Cancel", "取消")}
          </button>
        )}
        <button
          type="submit"
          class={danger ? "danger" : "primary"}
          disabled={disabled}
          aria-busy={action.busy}
        >
          {submit}
        </button>
      </footer>
    </form>
  );
}

interface Labelled {
  label: string;
  hint?: string;
}

function Labelling(props: Labelled & { control: (ids: object) => ComponentChildren }) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{props.label}</label>
      {props.control({ id, "aria-describedby": props.hint && `${id}-hint` })}
      {props.hint && (
        <p id={`${id}-hint`} class="muted small">
          {props.hint}
        </p>
      )}
    </div>
  );
}

export function Field({
  label,
  hint,
  unit,
  ...input
}: Labelled & { unit?: string } & InputHTMLAttributes) {
  const control = (ids: object) => (
    <span class="input">
      <input autocomplete="off" spellcheck={false} {...ids} {...input} />
      {unit && <span class="muted">{unit}</span>}
    </span>
  );
  return <Labelling label={label} hint={hint} control={control} />;
}

export function Lines({ label, hint, name }: Labelled & { name: string }) {
  const control = (ids: object) => <textarea name={name} rows={3} spellcheck={false} {...ids} />;
  return <Labelling label={label} hint={hint} control={control} />;
}

export interface Option {
  value: string | number;
  label: string;
  hint?: string;
  checked?: boolean;
  disabled?: boolean;
}

export function Select({ label, name, options }: Labelled & { name: string; options: Option[] }) {
  const control = (ids: object) => (
    <select name={name} {...ids}>
      {options.map(({ value, label }) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
  return <Labelling label={label} control={control} />;
}

export function Choice(
  props: Option & { name: string; type?: "checkbox" | "radio"; onPick?: (value: string) => void },
) {
  const id = useId();
  return (
    <div class="choice">
      <input
        id={id}
        type={props.type ?? "checkbox"}
        name={props.name}
        value={props.value}
        defaultChecked={props.checked}
        disabled={props.disabled}
        aria-describedby={props.hint && `${id}-hint`}
        onChange={(event) => props.onPick?.(event.currentTarget.value)}
      />
      <label for={id}>{props.label}</label>
      {props.hint && (
        <p id={`${id}-hint`} class="muted small">
          {props.hint}
        </p>
      )}
    </div>
  );
}

export function Choices(props: {
  label: string;
  name: string;
  type: "checkbox" | "radio";
  options: Option[];
  onPick?: (value: string) => void;
}) {
  return (
    <fieldset>
      <legend>{props.label}</legend>
      {props.options.map((option) => (
        <Choice
          key={option.value}
          {...option}
          name={props.name}
          type={props.type}
          onPick={props.onPick}
        />
      ))}
    </fieldset>
  );
}

/** Reports its text once typing pauses, and not in the middle of an input method's word. */
export function Search({ label, onSearch }: { label: string; onSearch: (text: string) => void }) {
  const [text, setText] = useState("");
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const timer = setTimeout(() => onSearch(text.trim()), 200);
    return () => clearTimeout(timer);
  }, [text, onSearch]);
  useEffect(() => {
    const element = input.current;
    element?.addEventListener("compositionend", () => setText(element.value));
  }, []);
  return (
    <input
      ref={input}
      type="search"
      aria-label={label}
      placeholder={label}
      onInput={(event) => {
        if (!event.isComposing) setText(event.currentTarget.value);
      }}
    />
  );
}
