import type { ComponentChildren } from "preact";

import type { Pages } from "../lib/hooks";
import { t } from "../lib/preferences";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** Figures and buttons are set to the right. `tight` never wraps, and `clipped` takes the room left. */
  kind?: "figure" | "actions" | "tight" | "clipped";
}

export function Table<Row>(props: {
  rows: readonly Row[];
  rowKey: (row: Row) => string | number;
  /** `false` leaves a column out. */
  columns: (Column<Row> | false)[];
  empty?: ComponentChildren;
  rowClass?: (row: Row) => "highlight" | "lead" | "follower" | undefined;
}) {
  if (props.rows.length === 0) return <>{props.empty}</>;
  const columns = props.columns.filter((column) => column !== false);
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th key={title} scope="col" class={kind}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {props.rows.map((row) => (
            <tr key={props.rowKey(row)} class={props.rowClass?.(row)}>
              {columns.map(({ title, kind, cell }) => (
                <td key={title} class={kind}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Pager({ pages }: { pages: Pages<unknown> }) {
  if (!pages.previous && !pages.next) return null;
  return (
    <nav class="pager" aria-label={t("Pages", "分页")}>
      <span class="muted">{t(`Page ${pages.number}`, `第 ${pages.number} 页`)}</span>
      <button type="button" disabled={!pages.previous} onClick={pages.previous}>
        {t("Previous", "上一页")}
      </button>
      <button type="button" disabled={!pages.next} onClick={pages.next}>
        {t("Next", "下一页")}
      </button>
    </nav>
  );
}
