import type { GetStatusResponse, Latency, StoreState } from "@api/monitor";

import {
  bytes,
  compact,
  count,
  dateTime,
  decimal,
  milliseconds,
  NONE,
  percent,
} from "../lib/format";
import { useHistory, useStatus } from "../lib/live";
import { t } from "../lib/preferences";
import { Chart, SpanPicker } from "../parts/chart";
import { LatencyChart, RateChart, refusedPerSecond } from "../parts/charts";
import { BottleneckNotice, HealthNotice, Processors } from "../parts/findings";
import { Badge, Card, Empty, Meter, Page, Stat } from "../parts/layout";
import { Loaded } from "../parts/problem";
import { reasonInWords } from "../words/reasons";

function DiskStat({ store }: { store?: StoreState }) {
  const { freeBytes = 0n, capacityBytes = 0n, reserveBytes = 0n } = store ?? {};
  const label = t("Disk free", "磁盘可用空间");
  if (freeBytes === 0n && capacityBytes === 0n) return <Stat label={label} value={NONE} />;
  const used = 1 - Number(freeBytes) / Number(capacityBytes);
  return (
    <Stat
      label={label}
      value={bytes(freeBytes)}
      tone={freeBytes < reserveBytes ? "bad" : undefined}
    >
      {capacityBytes > 0n && (
        <div class="row">
          <span class="grow">
            <Meter limit label={t("Disk used", "磁盘使用率")} share={used} />
          </span>
          {t(`${percent(used)} used`, `已用 ${percent(used)}`)}
        </div>
      )}
    </Stat>
  );
}

function Headlines({ status: { recent, store } }: { status: GetStatusResponse }) {
  const refused = decimal(recent ? refusedPerSecond(recent) : 0);
  const stored = bytes(store?.storedBytes ?? 0);
  const latency = (name: string, pick: (latency: Latency) => number) => {
    const [accepted = NONE, delivered = NONE] = [recent?.acceptance, recent?.delivery].map(
      (of) => of && milliseconds(pick(of)),
    );
    return (
      <Stat label={t(`${name} to accept`, `接收时延 ${name}`)} value={accepted}>
        {t(`to deliver: ${delivered}`, `送达：${delivered}`)}
      </Stat>
    );
  };
  return (
    <div class="stats">
      <Stat
        label={t("Envelopes", "信封吞吐量")}
        value={`${decimal(recent?.acceptedPerSecond ?? 0)} ${t("/s", "封/秒")}`}
      >
        {t(`refused: ${refused}/s`, `拒收：${refused} 封/秒`)}
      </Stat>
      <Stat label={t("Data", "数据吞吐量")} value={`${bytes(recent?.bytesPerSecond ?? 0)}/s`}>
        {t("over the last 5 s", "最近 5 秒均值")}
      </Stat>
      {latency("p50", ({ p50Ms }) => p50Ms)}
      {latency("p99", ({ p99Ms }) => p99Ms)}
      <Stat label={t("Backlog", "积压消息")} value={count(recent?.backlog ?? 0)}>
        {t(`stored: ${stored}`, `已存储：${stored}`)}
      </Stat>
      <DiskStat store={store} />
    </div>
  );
}

function Refusals({ status }: { status: GetStatusResponse }) {
  const ranked = (counts: Record<string, bigint>, fault: boolean) =>
    Object.entries(counts)
      .sort(([, a], [, b]) => Number(b - a))
      .map(([reason, times]) => ({ reason, times, fault }));
  const rows = [...ranked(status.faultsLastHour, true), ...ranked(status.refusedLastHour, false)];
  return (
    <Card title={t("Refusals and faults", "拒收与故障")} note={t("last hour", "最近 1 小时")}>
      {rows.length === 0 ? (
        <Empty icon="good" title={t("Nothing was refused", "没有拒收记录")} />
      ) : (
        <ul class="list">
          {rows.map(({ reason, times, fault }) => (
            <li key={reason} class="row">
              <span class="grow">
                {reasonInWords(reason)} <code class="muted">{reason}</code>
              </span>
              {fault && <Badge tone="bad">{t("Fault", "故障")}</Badge>}
              <strong>{count(times)}</strong>
            </li>
          ))}
        </ul>
      )}
    </Card>
  );
}

export function Overview() {
  const query = useStatus();
  const history = useHistory();
  const { version, startedAtMs = 0n } = query.data ?? {};
  const since = dateTime(startedAtMs);
  return (
    <Page
      title={t("Overview", "概览")}
      note={
        version && t(`Version ${version}, up since ${since}`, `版本 ${version}，启动于 ${since}`)
      }
      actions={<SpanPicker history={history} />}
    >
      <Loaded query={query}>
        {(status) => (
          <>
            {!query.error && (
              <div class="columns wide-last">
                <HealthNotice status={status} />
                <BottleneckNotice status={status} />
              </div>
            )}
            <Headlines status={status} />
            <div class="columns three">
              <RateChart history={history} />
              <LatencyChart history={history} />
              <Card title={t("Processors", "计算设备")}>
                <Processors status={status} />
              </Card>
              <Chart
                title={t("Bytes per second", "每秒数据量")}
                history={history}
                binary
                reach={1024}
                format={(rate) => `${bytes(rate)}/s`}
                tick={bytes}
                lines={[
                  {
                    label: t("Accepted", "接收"),
                    colour: "violet",
                    value: (s) => s.bytesPerSecond,
                  },
                ]}
              />
              <Chart
                title={t("Backlog", "积压消息")}
                history={history}
                reach={20}
                format={count}
                tick={compact}
                lines={[
                  {
                    label: t("Not yet acknowledged", "待确认"),
                    colour: "teal",
                    value: (s) => Number(s.backlog),
                  },
                ]}
              />
              <Refusals status={status} />
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}
