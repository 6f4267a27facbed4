// One tenant's limits, against what it uses.
import { AdminRole } from "@api/access";
import { AdminService, type Tenant, type TenantLimits } from "@api/admin";

import { call } from "../../lib/api";
import { bytes, count, decimal, duration, NONE } from "../../lib/format";
import { t } from "../../lib/preferences";
import { FormDialog, open } from "../../parts/dialog";
import { Field, type Values } from "../../parts/form";
import { Badge, Card, Meter } from "../../parts/layout";
import { byteUnits, MOST_UINT32, QuantityField, timeUnits, type Units } from "../../parts/quantity";
import { RoleButton } from "../../parts/role";
import { Table } from "../../parts/table";
import { toast } from "../../parts/toast";

const admin = AdminService.method;

interface Limit {
  name: Exclude<keyof TenantLimits, `$${string}`>;
  label: string;
  units: Units;
  typical?: number;
  show: (value: number) => string;
}

const limits = (): Limit[] => [
  {
    name: "messagesPerSecond",
    label: t("Message rate", "消息速率"),
    units: [[t("/s", "条/秒"), 1]],
    show: (rate) => decimal(rate) + t("/s", " 条/秒"),
  },
  {
    name: "bytesPerSecond",
    label: t("Data rate", "数据速率"),
    units: byteUnits("/s").slice(0, 4),
    typical: 2 ** 20,
    show: (rate) => `${bytes(rate)}/s`,
  },
  {
    name: "maxStoredBytes",
    label: t("Storage", "存储配额"),
    units: byteUnits(),
    typical: 2 ** 30,
    show: bytes,
  },
  {
    name: "maxMailboxDepth",
    label: t("Mailbox depth", "单个信箱深度"),
    units: [[t("messages", "条"), 1]],
    show: count,
  },
  {
    name: "retentionSeconds",
    label: t("Retention", "消息保留时长"),
    units: timeUnits(),
    typical: 86400,
    show: duration,
  },
];

export interface DialogProps {
  tenant: Tenant;
  onDone: () => void;
}

function LimitsDialog({ tenant, onDone }: DialogProps) {
  const save = async (values: Values) => {
    // Only what was edited is sent, so the audit log shows just that.
    const edited = (name: Limit["name"]) =>
      values.number(name) === Number(tenant.limits?.[name] ?? 0) ? undefined : values.number(name);
    const wide = (value?: number) => (value === undefined ? undefined : BigInt(value));
    const weight = values.number("weight");
    await call(admin.updateTenant, {
      name: tenant.name,
      weight: weight === tenant.weight ? undefined : weight,
      limits: {
        messagesPerSecond: wide(edited("messagesPerSecond")),
        bytesPerSecond: wide(edited("bytesPerSecond")),
        maxStoredBytes: wide(edited("maxStoredBytes")),
        maxMailboxDepth: edited("maxMailboxDepth"),
        retentionSeconds: edited("retentionSeconds"),
      },
    });
    toast(t("The limits are in force", "限额已生效"));
    onDone();
  };
  return (
    <FormDialog title={t("Edit limits", "修改限额")} submit={t("Save", "保存")} onSubmit={save}>
      <p class="muted">
        {t(
          "An empty field leaves that limit to the gateway's configuration.",
          "留空表示沿用网关的全局配置。",
        )}
      </p>
      <div class="pair">
        {limits().map(({ name, label, units, typical }) => (
          <QuantityField
            key={name}
            {...{ name, label, units, typical }}
            most={
              name === "maxMailboxDepth" || name === "retentionSeconds" ? MOST_UINT32 : undefined
            }
            initial={Number(tenant.limits?.[name] ?? 0) || undefined}
            placeholder={t("default", "默认")}
          />
        ))}
        <Field
          name="weight"
          label={t("Weight", "调度权重")}
          type="number"
          min={1}
          max={1000}
          defaultValue={tenant.weight}
          required
        />
      </div>
    </FormDialog>
  );
}

export type Used = Partial<Record<Limit["name"], number>>;

export function Limits(props: DialogProps & { inForce?: TenantLimits; used: Used }) {
  const { tenant, inForce, used } = props;
  const limitOf = ({ name }: Limit) => Number(inForce?.[name] ?? 0);
  return (
    <Card
      title={t("Limits", "限额")}
      note={t(`weight ${tenant.weight} when tenants compete`, `调度权重 ${tenant.weight}`)}
      actions={
        <RoleButton needs={AdminRole.SYSTEM} onClick={() => open(<LimitsDialog {...props} />)}>
          {t("Edit limits", "修改限额")}
        </RoleButton>
      }
    >
      <Table
        rows={limits()}
        rowKey={({ name }) => name}
        columns={[
          { title: t("What", "项目"), cell: ({ label }) => label },
          {
            title: t("In use", "当前用量"),
            kind: "figure",
            cell: ({ name, show }) => (used[name] === undefined ? NONE : show(used[name])),
          },
          {
            title: t("Share of the limit", "使用率"),
            cell: (limit) => {
              const now = used[limit.name];
              return (
                now !== undefined &&
                limitOf(limit) > 0 && (
                  <Meter limit label={limit.label} share={now / limitOf(limit)} />
                )
              );
            },
          },
          {
            title: t("Limit", "上限"),
            kind: "figure",
            cell: (limit) => (limitOf(limit) > 0 ? limit.show(limitOf(limit)) : t("none", "不限")),
          },
          {
            title: t("Set by", "来源"),
            kind: "actions",
            cell: ({ name }) =>
              tenant.limits?.[name] ? (
                <Badge tone="info">{t("Tenant", "租户设置")}</Badge>
              ) : (
                <Badge>{t("Default", "全局配置")}</Badge>
              ),
          },
        ]}
      />
    </Card>
  );
}
