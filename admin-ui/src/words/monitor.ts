// The monitor's findings in words. Its own sentences are English, so Chinese ones are made here from
// the same facts.
import {
  Bottleneck,
  type Diagnosis,
  type GetStatusResponse,
  GpuIdleReason,
  type Problem,
  Problem_Kind,
  Stage,
} from "@api/monitor";

import { bytes, list } from "../lib/format";
import { t } from "../lib/preferences";
import { reasonInWords } from "./reasons";
import { settingName } from "./settings";

export function stageName(stage: Stage): string {
  return {
    [Stage.UNSPECIFIED]: "",
    [Stage.QUEUED]: t("Queued", "排队"),
    [Stage.HASHING]: t("Hashing", "杂凑"),
    [Stage.VERIFYING]: t("Verifying", "验签"),
    [Stage.SEALING]: t("Sealing", "加密"),
    [Stage.COMMITTING]: t("Committing", "落盘"),
    [Stage.DECAPSULATING]: t("Decapsulating", "解封装"),
    [Stage.DELIVERING]: t("Delivering", "投递"),
  }[stage];
}

export function problemInWords(problem: Problem, status: GetStatusResponse): string {
  const free = bytes(status.store?.freeBytes ?? 0);
  const faults = list(Object.keys(status.faultsLastHour).map(reasonInWords));
  const chinese = {
    [Problem_Kind.UNSPECIFIED]: problem.sentence,
    [Problem_Kind.DRAINING]: "网关正在关闭，不再接受新连接。",
    [Problem_Kind.STORE_FAILING]: `存储无法写入：${problem.sentence}`,
    [Problem_Kind.DISK_FULL]: `磁盘仅剩 ${free}，低于预留空间，已拒收新消息。请释放空间或扩容。`,
    [Problem_Kind.DISK_LOW]: `磁盘仅剩 ${free}，请尽快释放空间或扩容。`,
    [Problem_Kind.FAULTS]: `最近 5 分钟内发生过故障（${faults}），详情请查看网关日志。`,
    [Problem_Kind.CERTIFICATE_ENDING]: "TLS 证书将在 30 天内到期，请更换证书并重新加载。",
  }[problem.kind];
  return t(problem.sentence, chinese);
}

export function bottleneckName(bottleneck: Bottleneck): string {
  return {
    [Bottleneck.UNSPECIFIED]: t("Measuring", "正在采样"),
    [Bottleneck.IDLE]: t("Idle", "空闲"),
    [Bottleneck.NONE]: t("No bottleneck", "暂无瓶颈"),
    [Bottleneck.STORE]: t("Limited by the store", "瓶颈：存储"),
    [Bottleneck.TENANT_LIMITS]: t("Limited by tenants' limits", "瓶颈：租户限额"),
    [Bottleneck.WORKERS]: t("Limited by the workers", "瓶颈：工作线程"),
    [Bottleneck.BATCH_LIMIT]: t("Limited by the batch size", "瓶颈：批量上限"),
    [Bottleneck.CPU]: t("Limited by the CPU", "瓶颈：CPU"),
    [Bottleneck.COMMIT]: t("Limited by disk syncs", "瓶颈：刷盘"),
    [Bottleneck.READERS]: t("Limited by the readers", "瓶颈：接收方"),
    [Bottleneck.BUSY_HOST]: t("Limited by other programs", "瓶颈：其他程序"),
  }[bottleneck];
}

function cpuInChinese({ stage, setting }: Diagnosis): string {
  switch (stage) {
    case Stage.UNSPECIFIED:
      return "主要消耗在密码运算之外。建议客户端以更大的批量发送和确认，或增加 CPU 核心。";
    case Stage.VERIFYING:
      return `主要用于验签。发送设备较多时可调大“${settingName(setting)}”，或增加 CPU 核心。`;
    case Stage.HASHING:
      return setting
        ? `主要用于杂凑运算。可调低“${settingName(setting)}”让 GPU 多分担，或增加 CPU 核心。`
        : "主要用于杂凑运算。建议增加 CPU 核心或加装 GPU。";
    default:
      return "主要用于加解密。建议将流量大的托管设备改为自持密钥，或增加 CPU 核心。";
  }
}

export function diagnosisInWords({ diagnosis }: GetStatusResponse): string {
  if (!diagnosis) return "";
  const setting = `“${settingName(diagnosis.setting)}”`;
  const chinese = {
    [Bottleneck.UNSPECIFIED]: diagnosis.sentence,
    [Bottleneck.IDLE]: "当前没有消息流量。",
    [Bottleneck.NONE]: "消息处理及时，网关仍有余量，无需调整。",
    [Bottleneck.STORE]: "存储已满或出现故障，新消息正被拒收，请优先处理。",
    [Bottleneck.TENANT_LIMITS]:
      "网关仍有余量，但消息受到租户限额的限制，建议调高其速率、配额或信箱深度。",
    [Bottleneck.WORKERS]: `消息在排队等待工作线程，而 CPU 仍有空闲，建议调大${setting}。`,
    [Bottleneck.BATCH_LIMIT]: `工作线程忙于处理过小的批次，建议调大${setting}。`,
    [Bottleneck.CPU]: `CPU 已满载，${cpuInChinese(diagnosis)}`,
    [Bottleneck.COMMIT]: diagnosis.setting
      ? `消息的大部分时间耗在等待合并提交，建议调小${setting}。`
      : "消息的大部分时间在等待刷盘，建议换用更快的磁盘或独立磁盘。",
    [Bottleneck.READERS]:
      "接收方取走消息的速度跟不上发送，请确认其在线，并调大接收窗口或增加消费者。",
    [Bottleneck.BUSY_HOST]: "本机的 CPU 大部分被其他程序占用，建议将其迁走，或增加 CPU 核心。",
  }[diagnosis.bottleneck];
  return t(diagnosis.sentence, chinese);
}

/** Empty if a GPU is at work. */
export function gpuIdleInWords(reason: GpuIdleReason): string {
  return {
    [GpuIdleReason.UNSPECIFIED]: "",
    [GpuIdleReason.OFF]: t(
      "GPUs are turned off in the configuration.",
      "配置文件已关闭 GPU 加速。",
    ),
    [GpuIdleReason.NO_DEVICE]: t(
      "No usable GPU was found, so the CPU does all the work.",
      "未检测到可用的 GPU，全部运算由 CPU 完成。",
    ),
    [GpuIdleReason.RESTING]: t(
      "Every GPU is resting after a fault, and will be tried again.",
      "所有 GPU 均因故障暂停使用，稍后将自动重试。",
    ),
    [GpuIdleReason.SMALL_BATCHES]: t(
      "The batches are under the GPU crossover.",
      "当前批次小于 GPU 分流阈值。",
    ),
    [GpuIdleReason.NO_TRAFFIC]: t(
      "The GPU has had nothing to check.",
      "当前没有需要 GPU 校验的数据。",
    ),
  }[reason];
}
