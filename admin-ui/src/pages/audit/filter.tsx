import type { AuditFilterSchema } from "@api/access";
import type { MessageInitShape } from "@bufbuild/protobuf";

import { t } from "../../lib/preferences";
import { Choice, Field, Select, Values } from "../../parts/form";
import { actionNames } from "../../words/actions";

export type Filter = MessageInitShape<typeof AuditFilterSchema>;

function filterIn(values: Values): Filter {
  const time = (name: string) => BigInt(new Date(values.text(name)).getTime() || 0);
  return {
    search: values.text("search").trim(),
    actor: values.text("actor"),
    tenant: values.text("tenant"),
    action: values.text("action"),
    fromMs: time("from"),
    untilMs: time("until"),
    failedOnly: values.checked("failed"),
  };
}

export function FilterBar({ onFilter }: { onFilter: (filter: Filter) => void }) {
  const actions = [...actionNames()].map(([value, label]) => ({ value, label }));
  return (
    <form
      class="filters"
      role="search"
      onReset={() => onFilter({})}
      onSubmit={(event) => {
        event.preventDefault();
        onFilter(filterIn(new Values(new FormData(event.currentTarget))));
      }}
    >
      <Field name="search" label={t("Contains", "关键字")} />
      <Field name="actor" label={t("Account", "账号")} />
      <Field name="tenant" label={t("Tenant", "租户")} />
      <Select
        name="action"
        label={t("Action", "操作")}
        options={[{ value: "", label: t("Any", "全部") }, ...actions]}
      />
      <Field name="from" label={t("From", "开始时间")} type="datetime-local" />
      <Field name="until" label={t("Until", "结束时间")} type="datetime-local" />
      <Choice name="failed" value="on" label={t("Failures only", "仅看失败")} />
      <footer>
        <button type="reset">{t("Clear", "重置")}</button>
        <button type="submit" class="primary">
          {t("Filter", "查询")}
        </button>
      </footer>
    </form>
  );
}
