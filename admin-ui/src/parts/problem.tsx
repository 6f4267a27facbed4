import type { AdminRole } from "@api/access";
import type { ComponentChildren } from "preact";

import { isRefusal, Refusal } from "../lib/api";
import { duration } from "../lib/format";
import type { Query } from "../lib/hooks";
import { t } from "../lib/preferences";
import { reasonInWords } from "../words/reasons";
import { needsRole } from "../words/roles";
import { Empty, Notice } from "./layout";

/** A mistake that the page itself has found, already in the reader's language. */
export class Mistake extends Error {}

function inWords(error: unknown): [title: string, detail: string] {
  if (error instanceof Mistake) return [error.message, ""];
  if (!(error instanceof Refusal)) return [t("Something went wrong", "出现错误"), String(error)];
  const title = reasonInWords(error.reason);
  if (error.reason === "UNREACHABLE") {
    const cure = t(
      "Check that it is running, and the network.",
      "请确认网关正在运行，且网络畅通。",
    );
    return [title, error.message ? `${cure} (${error.message})` : cure];
  }
  if (error.retryAfterMs === 0) return [title, error.message];
  const wait = duration(Math.ceil(error.retryAfterMs / 1000));
  return [t(`${title}. Try again in ${wait}`, `${title}，请 ${wait}后重试`), error.message];
}

/** Why something failed: the reason in the reader's language, then the gateway's own sentence. */
export function Problem({ error }: { error: unknown }) {
  if (error === undefined) return null;
  const [title, detail] = inWords(error);
  return (
    <Notice tone="bad" title={title}>
      {detail}
    </Notice>
  );
}

/**
 * A query's answer, or why there is none. An answer that can no longer be refreshed stays in view,
 * greyed. `role` is the one to name if the gateway refuses.
 */
export function Loaded<T>(props: {
  query: Query<T>;
  role?: AdminRole;
  children: (data: T) => ComponentChildren;
}) {
  const { data, error, reload } = props.query;
  if (props.role !== undefined && isRefusal(error, "NOT_ALLOWED")) {
    return (
      <div class="card tall" role="alert">
        <Empty icon="lock" title={reasonInWords("NOT_ALLOWED")}>
          {needsRole(props.role)}
        </Empty>
      </div>
    );
  }
  if (data === undefined && error === undefined) {
    return <p class="loading">{t("Loading…", "加载中…")}</p>;
  }
  const [title, detail] = inWords(error);
  const retry = (
    <button type="button" onClick={reload}>
      {t("Try again", "重试")}
    </button>
  );
  return (
    <>
      {error !== undefined && (
        <Notice tone="bad" title={title} actions={retry}>
          {detail}
          {data !== undefined && t(" What is below is out of date.", "以下内容可能已过时。")}
        </Notice>
      )}
      {data !== undefined && (
        <div class={error ? "stack stale" : "stack"}>{props.children(data)}</div>
      )}
    </>
  );
}
