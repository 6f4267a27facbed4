// What each live setting is for. One that is not here is still listed, under its key.
import { type SettingChange, SettingSource } from "@api/tuning";

import { bytes, count, list } from "../lib/format";
import { t } from "../lib/preferences";

function words(key: string): [name: string, advice: string] {
  const known: Partial<Record<string, [string, string]>> = {
    "engine.workers": t(
      ["Workers", "Threads for cryptography. More help only while cores are free."],
      ["工作线程数", "执行密码运算的线程数，CPU 有空闲时调大才有效。"],
    ),
    "engine.batch_items": t(
      ["Batch size limit", "Larger batches fill the lanes; smaller ones cut p99."],
      ["单批条数上限", "调大可填满 SIMD 通道，调小可降低 p99 时延。"],
    ),
    "engine.batch_bytes": t(
      ["Batch work limit", "Bounds how long one batch can keep a worker."],
      ["单批数据量上限", "限制单个批次占用工作线程的时长。"],
    ),
    "engine.key_table_bytes": t(
      ["Key-table cache", "Speeds up the signatures of frequent senders."],
      ["公钥预计算表缓存", "加快高频发送方的验签速度。"],
    ),
    "store.commit_window_us": t(
      ["Commit window", "A wait to share one sync. It pays only on a slow disk."],
      ["提交等待窗口", "等待多次提交合并刷盘，仅在磁盘较慢时有益。"],
    ),
    "engine.gpu_min_batch_bytes": t(
      ["GPU crossover", "The smallest batch that goes to a GPU."],
      ["GPU 分流阈值", "批次达到该大小才交给 GPU 处理。"],
    ),
    "engine.gpu_streams": t(
      ["GPU streams", "Batches that one GPU works on at once."],
      ["GPU 并发流数", "单块 GPU 同时处理的批次数。"],
    ),
    "engine.gpu_block_threads": t(
      ["GPU threads per block", "Launch shape: the width of a block."],
      ["GPU 每块线程数", "内核启动配置：每个线程块的线程数。"],
    ),
    "engine.gpu_blocks_per_multiprocessor": t(
      ["GPU blocks per SM", "Launch shape: blocks for each multiprocessor."],
      ["GPU 每 SM 线程块数", "内核启动配置：每个多处理器同时分配的线程块数。"],
    ),
  };
  return known[key] ?? [key, ""];
}

export const settingName = (key: string) => words(key)[0];
export const settingAdvice = (key: string) => words(key)[1];

const ZERO_IS_AUTOMATIC = /workers|gpu_min_batch_bytes|gpu_streams|gpu_block_threads/;

/** For where the API gives only a key and a number. A key ends in its unit. */
export function settingValue(key: string, value: bigint): string {
  if (value === 0n && ZERO_IS_AUTOMATIC.test(key)) return t("auto", "自动");
  if (key.endsWith("_bytes")) return bytes(value);
  return key.endsWith("_us") ? `${count(value)} µs` : count(value);
}

export function sourceName(source: SettingSource): string {
  return {
    [SettingSource.UNSPECIFIED]: "",
    [SettingSource.DEFAULT]: t("Default", "默认值"),
    [SettingSource.FILE]: t("File", "配置文件"),
    [SettingSource.CONSOLE]: t("Console", "控制台"),
  }[source];
}

export function valuesInWords(values: Record<string, bigint>): string {
  const entries = Object.entries(values).sort();
  return list(entries.map(([key, value]) => `${settingName(key)} ${settingValue(key, value)}`));
}

export function editsInWords({ edits }: SettingChange): string[] {
  return edits.map(({ key, oldValue, newValue, oldSource, newSource }) => {
    const [before, after] =
      oldValue === newValue
        ? [oldSource, newSource].map(sourceName)
        : [oldValue, newValue].map((value) => settingValue(key, value));
    return `${settingName(key)}${t(": ", "：")}${before ?? ""} → ${after ?? ""}`;
  });
}
