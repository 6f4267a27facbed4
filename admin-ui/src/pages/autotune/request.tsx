import { AdminRole } from "@api/access";
import type { TrafficMix } from "@api/monitor";
import { useState } from "preact/hooks";

import { call } from "../../lib/api";
import { bytes, decimal, list, percent } from "../../lib/format";
import { tuning, useStatus } from "../../lib/live";
import { t } from "../../lib/preferences";
import { useRole } from "../../lib/session";
import { Choices, Field, Form, type Values } from "../../parts/form";
import { Icon } from "../../parts/icon";
import { Card } from "../../parts/layout";
import { byteUnits, MOST_UINT32, QuantityField } from "../../parts/quantity";
import { needsRole } from "../../words/roles";

const MOST_SIZES = 8;

export function mixInWords(mix?: TrafficMix): string {
  if (!mix) return "";
  const whole = mix.sizes.reduce((sum, { share }) => sum + share, 0);
  const sizes = list(
    mix.sizes.map((size) => `${bytes(size.bytes)} (${percent(size.share / whole)})`),
  );
  const [fanOut, held] = [decimal(mix.fanOut), percent(mix.gatewayCustodyShare ?? 0)];
  return t(
    `${sizes}; fan-out ${fanOut}; ${held} in gateway custody`,
    `${sizes}；平均接收设备数 ${fanOut}；网关托管占 ${held}`,
  );
}

function MixFields() {
  const [rows, setRows] = useState([0]);
  return (
    <>
      {rows.map((row) => (
        <div key={row} class="size">
          <QuantityField
            name="bytes"
            label={t("Message size", "消息大小")}
            units={byteUnits().slice(0, 3)}
            initial={1024}
            most={MOST_UINT32}
            required
          />
          <Field
            name="share"
            label={t("Weight", "权重")}
            type="number"
            min={0.001}
            step="any"
            defaultValue={1}
            required
          />
          <button
            type="button"
            class="link"
            aria-label={t("Remove this size", "移除该项")}
            disabled={rows.length === 1}
            onClick={() => setRows(rows.filter((other) => other !== row))}
          >
            <Icon name="close" />
          </button>
        </div>
      ))}
      <div>
        <button
          type="button"
          class="link"
          disabled={rows.length === MOST_SIZES}
          onClick={() => setRows([...rows, Math.max(...rows) + 1])}
        >
          <Icon name="add" />
          {t("Add a size", "添加消息大小")}
        </button>
      </div>
      <div class="pair">
        <Field
          name="fanOut"
          label={t("Fan-out", "接收设备数")}
          unit={t("devices", "台")}
          type="number"
          min={1}
          step="any"
          defaultValue={1}
          required
        />
        <Field
          name="custody"
          label={t("Gateway custody", "网关托管占比")}
          unit="%"
          type="number"
          min={0}
          max={100}
          defaultValue={0}
          required
        />
      </div>
    </>
  );
}

function mixIn(values: Values) {
  const shares = values.all("share");
  return {
    sizes: values
      .all("bytes")
      .map((bytes, row) => ({ bytes: Number(bytes), share: Number(shares[row]) })),
    fanOut: values.number("fanOut"),
    gatewayCustodyShare: values.number("custody") / 100,
  };
}

export function Request({ running, onStarted }: { running: boolean; onStarted: () => void }) {
  const mayStart = useRole(AdminRole.SYSTEM);
  const [custom, setCustom] = useState(false);
  const seen = useStatus().data?.mix;
  const start = async (values: Values) => {
    await call(tuning.startAutoTune, {
      p99BudgetMs: values.number("budget"),
      durationSeconds: values.number("seconds"),
      mix: custom ? mixIn(values) : undefined,
    });
    onStarted();
  };
  const lastHour = seen?.sizes.length
    ? mixInWords(seen)
    : t(
        "There was none, so 1 KiB to one device stands in.",
        "最近没有流量，将按 1 KiB、单个接收设备测量。",
      );
  return (
    <Card title={t("Goal", "调优目标")} note={!mayStart && needsRole(AdminRole.SYSTEM)}>
      <Form submit={t("Start", "开始调优")} onSubmit={start} disabled={running || !mayStart}>
        <div class="pair">
          <Field
            name="budget"
            label={t("p99 budget", "p99 时延目标")}
            unit="ms"
            type="number"
            min={0.1}
            max={60000}
            step="any"
            defaultValue={50}
            required
          />
          <Field
            name="seconds"
            label={t("Measure for", "测量时长")}
            unit={t("s", "秒")}
            type="number"
            min={1}
            max={3600}
            defaultValue={60}
            required
          />
        </div>
        <Choices
          label={t("Traffic", "流量模型")}
          name="traffic"
          type="radio"
          onPick={(value) => setCustom(value === "custom")}
          options={[
            {
              value: "seen",
              label: t("As in the last hour", "按最近 1 小时的流量"),
              hint: lastHour,
              checked: true,
            },
            { value: "custom", label: t("Describe it", "自定义") },
          ]}
        />
        {custom && <MixFields />}
      </Form>
    </Card>
  );
}
