// The API's reasons and the gateway's faults, in words. One that is not here is shown by its name.
import { t } from "../lib/preferences";

const REASONS: Partial<Record<string, [english: string, chinese: string]>> = {
  UNREACHABLE: ["The gateway cannot be reached", "无法连接到网关"],

  BAD_TOKEN: ["The token or login is not valid", "令牌或登录状态无效"],
  TOKEN_EXPIRED: ["The token or login has expired", "令牌或登录已过期"],
  REVOKED: ["The device or token is revoked", "设备或令牌已吊销"],
  LOGIN_FAILED: ["Login failed", "登录失败"],
  LOGIN_TIMED_OUT: ["The login timed out", "登录超时"],
  NOT_ALLOWED: ["Not allowed", "没有权限"],
  SUSPENDED: ["The user is suspended", "用户已停用"],
  NOT_A_MEMBER: ["Not a member of the group", "不是群组成员"],

  BAD_REQUEST: ["The request is not valid", "请求参数有误"],
  BAD_NAME: ["The name is not valid", "名称不符合要求"],
  BAD_KEY: ["The key is not valid", "密钥无效"],
  TOO_LARGE: ["Too large", "超出大小限制"],
  BAD_CIPHERTEXT: ["The ciphertext is not valid", "密文无效"],
  BAD_PASSWORD: ["The password is wrong", "密码错误"],
  ABORTED_WITH_BATCH: ["Another item of the batch failed", "同批次的其他条目失败"],

  UNKNOWN_TENANT: ["There is no such tenant", "租户不存在"],
  UNKNOWN_USER: ["There is no such user", "用户不存在"],
  UNKNOWN_DEVICE: ["There is no such device", "设备不存在"],
  UNKNOWN_TOKEN: ["There is no such token", "令牌不存在"],
  UNKNOWN_GROUP: ["There is no such group", "群组不存在"],
  UNKNOWN_KEY: ["There is no such key", "密钥不存在"],
  TENANT_EXISTS: ["A tenant has that name already", "已存在同名租户"],
  DEVICE_EXISTS: ["That device name has been used already", "该设备名称已被使用"],
  KEY_EXISTS: ["A key has that name already", "已存在同名密钥"],
  TOO_MANY_DEVICES: ["Too many devices", "设备数量已达上限"],
  WRONG_CUSTODY: ["The custody does not allow this", "当前密钥托管方式不支持此操作"],
  WRONG_KEY_VERSION: ["The key version is out of date", "密钥版本已变更"],
  IS_ARCHIVE: ["The device is an archive", "该设备是归档设备"],

  UNKNOWN_ACCOUNT: ["There is no such account", "账号不存在"],
  ACCOUNT_EXISTS: ["An account has that name already", "已存在同名账号"],
  WEAK_PASSWORD: ["The password is too weak", "密码强度不足"],
  ALREADY_SET_UP: ["The gateway is set up already", "网关已完成初始化"],
  CROSS_SITE: [
    "The request's origin was not trusted; reload the page",
    "请求来源校验失败，请刷新页面",
  ],
  UNKNOWN_METHOD: ["The gateway has no such call; reload the page", "网关不支持该操作，请刷新页面"],

  MALFORMED_ENVELOPE: ["Malformed envelope", "信封格式错误"],
  UNSUPPORTED_VERSION: ["Unsupported envelope version", "信封版本不受支持"],
  BAD_DIGEST: ["Wrong digest", "摘要不匹配"],
  BAD_CHECK: ["Corrupt capsule", "密钥封装校验失败"],
  BAD_SIGNATURE: ["Wrong signature", "验签失败"],
  WRONG_ADDRESSEE: ["Wrong addressee", "收件人不符"],
  CANNOT_OPEN: ["The envelope cannot be opened", "信封无法解密"],

  BAD_SEND_TIME: ["Send time out of range", "发送时间超出允许范围"],
  EXPIRED: ["The message has expired", "消息已过期"],
  ID_REUSED: ["Message id used for other content", "消息 ID 重复且内容不同"],
  SENDER_RETIRED: ["The sender's key is retired", "发送方密钥已停用"],
  NO_DEVICES: ["The addressee has no device", "收件人没有可用设备"],
  WRONG_DEVICES: ["Device list out of date", "设备列表已过时"],
  ARCHIVE_REQUIRED: ["An archive copy is required", "缺少归档副本"],
  BAD_RECEIPT: ["Wrong receipt", "回执无效"],
  WRONG_EPOCH: ["Cursor from before a restore", "游标来自数据恢复之前"],
  FEED_MISMATCH: ["The feed does not match", "订阅源不匹配"],

  UNKNOWN_ATTACHMENT: ["There is no such attachment", "附件不存在"],
  UPLOAD_UNFINISHED: ["The upload is unfinished", "附件尚未上传完成"],
  BAD_CHUNK: ["Wrong attachment chunk", "附件分块有误"],

  MAILBOX_FULL: ["Mailbox full", "信箱已满"],
  QUOTA_EXCEEDED: ["Storage quota reached", "超出存储配额"],
  RATE_LIMITED: ["Too many requests", "请求过于频繁"],
  DISK_FULL: ["Disk full", "磁盘空间不足"],
  OVERLOADED: ["The gateway is overloaded", "网关过载"],

  BAD_SETTING: ["The value is not allowed", "参数取值无效"],
  CANNOT_APPLY: ["The setting cannot be applied", "参数无法生效"],
  CANNOT_UNDO: ["That change cannot be undone", "该变更无法撤销"],
  TUNE_RUNNING: ["An auto-tune is running already", "已有自动调优任务正在运行"],
  NO_TUNE_RESULT: ["There is no result to apply", "没有可应用的调优结果"],

  WRONG_MASTER_KEY: ["Wrong master key", "主密钥不正确"],
  TLS_ERROR: ["The certificates cannot be used", "证书无法使用"],
  CANNOT_SNAPSHOT: ["No snapshot can be taken", "无法创建快照"],

  OUTCOME_UNKNOWN: ["The outcome is unknown", "操作结果未知"],
  DIRECTORY_CHANGED: ["The directory changed; try again", "用户目录已变更，请重试"],
  SHUTTING_DOWN: ["The gateway is shutting down", "网关正在关闭"],
  STORE_FAILED: ["The store failed", "存储故障"],
  DAMAGED: ["Stored data is damaged", "数据已损坏"],

  commit_failed: ["Writes to the store failed", "存储写入失败"],
  read_failed: ["Reads from the store failed", "存储读取失败"],
  gpu_failed: ["A GPU failed", "GPU 故障"],
  gpu_timed_out: ["A GPU timed out", "GPU 超时"],
  gpu_wrong: ["A GPU gave a wrong answer", "GPU 计算结果错误"],
  disk_full: ["The disk filled up", "磁盘已满"],
  damaged_mail: ["Damaged mail", "消息已损坏"],
  damaged_attachment: ["Damaged attachments", "附件已损坏"],
  transfer_failed: ["Attachment transfers failed", "附件传输失败"],
  scrub_failed: ["The scrub failed", "数据巡检失败"],
  cannot_open: ["Mail could not be opened", "消息无法解密"],
  receipt_dropped: ["Receipts were dropped", "回执被丢弃"],
  damaged_record: ["Damaged directory records", "目录记录已损坏"],
  audit_failed: ["The audit log could not be written", "审计日志写入失败"],
  connections_full: ["Too many connections", "连接数已达上限"],
  logins_throttled: ["Logins were throttled", "登录被限流"],
  pulse_failed: ["The cluster heartbeat failed", "集群心跳失败"],
  setting_ignored: ["A saved setting was ignored", "已保存的参数未能生效"],
  upkeep_failed: ["The store's upkeep failed", "存储维护任务失败"],
  sweep_failed: ["Expired mail was not removed", "过期数据清理失败"],
};

export function reasonInWords(reason: string): string {
  const words = REASONS[reason];
  return words ? t(...words) : reason;
}
