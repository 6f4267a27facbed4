// The pieces that pages are laid out with.
import type { ComponentChildren } from "preact";
import { useEffect, useId } from "preact/hooks";

import { percent } from "../lib/format";
import { Icon, type IconName } from "./icon";

export type Tone = "good" | "warn" | "bad" | "info";

interface Titled {
  title: string;
  note?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Page(props: Titled & { parent?: { title: string; href: string } }) {
  useEffect(() => {
    document.title = `${props.title} · smgate`;
  }, [props.title]);
  return (
    <>
      <header class="page-head">
        {props.parent && (
          <a class="parent" href={props.parent.href}>
            {props.parent.title}
          </a>
        )}
        <h1>{props.title}</h1>
        <p class="muted grow">{props.note}</p>
        {props.actions}
      </header>
      {props.children}
    </>
  );
}

export function Card({ title, note, actions, children }: Titled) {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        <p class="muted grow">{note}</p>
        {actions}
      </header>
      {children}
    </section>
  );
}

/** One headline figure. What follows the first space of `value` is set as its unit. */
export function Stat(props: {
  label: string;
  value: string;
  tone?: Tone;
  children?: ComponentChildren;
}) {
  const [figure, ...unit] = props.value.split(" ");
  return (
    <div class="stat" role="group" aria-label={props.label}>
      <span class="muted">{props.label}</span>
      <strong class={props.tone}>
        {figure} <small>{unit.join(" ")}</small>
      </strong>
      <div class="muted small">{props.children}</div>
    </div>
  );
}

export function Badge({ tone, children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone ?? ""}`}>{children}</span>;
}

export function Notice({ tone, title, actions, children }: Titled & { tone: Tone }) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon name={tone} />
      <div class="grow">
        <strong>{title}</strong>
        {children && <div>{children}</div>}
      </div>
      {actions}
    </div>
  );
}

export function Empty({ icon = "empty", title, actions, children }: Titled & { icon?: IconName }) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <strong>{title}</strong>
      {children && <p class="muted">{children}</p>}
      {actions}
    </div>
  );
}

/** A share of a whole. With `limit`, it changes colour as it nears the end. */
export function Meter({ label, share, limit }: { label: string; share: number; limit?: boolean }) {
  const tone = limit && share >= 0.8 ? (share >= 0.95 ? "bad" : "warn") : "";
  return (
    <span class={`meter ${tone}`} role="img" aria-label={`${label}: ${percent(share)}`}>
      <span style={{ width: `${Math.min(share, 1) * 100}%` }} />
    </span>
  );
}

export function Facts({ rows }: { rows: [label: string, value: ComponentChildren][] }) {
  return (
    <dl class="facts">
      {rows.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Tabs(props: {
  label: string;
  tabs: { title: string; href: string; current: boolean }[];
}) {
  return (
    <nav class="tabs" aria-label={props.label}>
      {props.tabs.map((tab) => (
        <a key={tab.href} href={tab.href} aria-current={tab.current ? "page" : undefined}>
          {tab.title}
        </a>
      ))}
    </nav>
  );
}
