import { AuditService, type VerifyAuditResponse } from "@api/access";

import { call } from "../../lib/api";
import { count } from "../../lib/format";
import { t } from "../../lib/preferences";
import { close, Dialog, FormDialog } from "../../parts/dialog";
import { Field, type Values } from "../../parts/form";
import { Notice } from "../../parts/layout";
import { Mistake } from "../../parts/problem";

function anchorIn(text: string) {
  if (!text) return undefined;
  const [, sequence, mac] = /^(\d{1,18}):([0-9a-f]{64})$/.exec(text.toLowerCase()) ?? [];
  if (sequence && mac) return { sequence: BigInt(sequence), mac };
  throw new Mistake(
    t("An anchor is a number, a colon and 64 hex digits", "锚点格式应为“序号:64 位十六进制值”"),
  );
}

function ResultDialog({ intact, head, firstBrokenSequence, broken, problem }: VerifyAuditResponse) {
  const [checked, first, faults] = [
    count(head?.sequence ?? 0),
    count(firstBrokenSequence),
    count(broken),
  ];
  return (
    <Dialog title={t("Verification", "校验结果")}>
      <div class="form">
        {intact ? (
          <Notice tone="good" title={t("The chain is intact", "审计链完整")}>
            {t(
              `None of its ${checked} entries is altered or missing.`,
              `共 ${checked} 条记录，未发现篡改或缺失。`,
            )}
          </Notice>
        ) : (
          <Notice
            tone="bad"
            title={t(`The chain is broken at entry ${first}`, `审计链在第 ${first} 条记录处中断`)}
          >
            {t(`Faults: ${faults}.`, `共发现 ${faults} 处异常。`)} {problem}
          </Notice>
        )}
        {intact && head && (
          <Field
            label={t("Anchor", "本次锚点")}
            hint={t(
              "Keep it away from the gateway, and give it to the next check.",
              "请保存在网关之外，供下次校验使用。",
            )}
            class="code"
            readOnly
            value={`${String(head.sequence)}:${head.mac}`}
            onFocus={(event) => event.currentTarget.select()}
          />
        )}
        <footer>
          <button type="button" onClick={close}>
            {t("Close", "关闭")}
          </button>
        </footer>
      </div>
    </Dialog>
  );
}

export function VerifyDialog() {
  const verify = async (values: Values) => {
    const anchor = anchorIn(values.text("anchor").trim());
    return <ResultDialog {...await call(AuditService.method.verifyAudit, { anchor })} />;
  };
  return (
    <FormDialog
      title={t("Verify the audit log", "校验审计日志")}
      submit={t("Verify", "开始校验")}
      onSubmit={verify}
    >
      <Field
        name="anchor"
        class="code"
        label={t("Anchor from an earlier check (optional)", "上次校验的锚点（可选）")}
        hint={t(
          "With it, a log that was put back to an earlier state is found out too.",
          "填写后还能发现日志被整体回滚的情况。",
        )}
      />
    </FormDialog>
  );
}
