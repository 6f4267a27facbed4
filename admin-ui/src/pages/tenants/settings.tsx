// One tenant's usage and custody.
import { AdminRole } from "@api/access";
import { AdminService, type TenantUsage } from "@api/admin";
import { useRef } from "preact/hooks";

import { call } from "../../lib/api";
import { bytes, count } from "../../lib/format";
import { useQuery } from "../../lib/hooks";
import { t } from "../../lib/preferences";
import { go } from "../../lib/route";
import { FormDialog, open } from "../../parts/dialog";
import { Field, type Values } from "../../parts/form";
import { Card, Stat } from "../../parts/layout";
import { Loaded, Mistake } from "../../parts/problem";
import { RoleButton } from "../../parts/role";
import { toast } from "../../parts/toast";
import { type DialogProps, Limits, type Used } from "./limits";

const admin = AdminService.method;

export const custodyWarning = () =>
  t(
    "The gateway may then hold devices' private keys, and so read their mail. It is meant for bots and archives.",
    "开启后，网关可代管设备私钥，因而能够解密这些设备的消息。适用于机器人和归档设备。",
  );

function CustodyDialog({ tenant: { name, gatewayCustody }, onDone }: DialogProps) {
  const title = gatewayCustody
    ? t("Turn gateway custody off", "关闭网关托管")
    : t("Allow gateway custody", "允许网关托管密钥");
  const change = () =>
    call(admin.updateTenant, { name, gatewayCustody: !gatewayCustody }).then(onDone);
  return (
    <FormDialog title={title} submit={t("Confirm", "确定")} onSubmit={change}>
      <p>
        {gatewayCustody
          ? t(
              "No new keys will be held. Those already held go on working.",
              "关闭后不再托管新密钥，已托管的密钥不受影响。",
            )
          : custodyWarning()}
      </p>
    </FormDialog>
  );
}

function DeleteDialog({ name }: { name: string }) {
  const remove = async (values: Values) => {
    if (values.text("name") !== name)
      throw new Mistake(t("That is not the tenant's name", "输入的名称与租户名称不一致"));
    await call(admin.deleteTenant, { name });
    toast(t("The tenant is deleted", "租户已删除"));
    go("tenants");
  };
  return (
    <FormDialog
      danger
      title={t(`Delete ${name}?`, `删除租户“${name}”？`)}
      submit={t("Delete for good", "永久删除")}
      onSubmit={remove}
    >
      <p>
        {t(
          "Its users, keys, tokens, mail and attachments are destroyed. This cannot be undone.",
          "该租户的用户、密钥、令牌、消息和附件将全部销毁，且无法恢复。",
        )}
      </p>
      <Field
        name="name"
        label={t("Type the tenant's name to confirm", "请输入租户名称以确认")}
        required
      />
    </FormDialog>
  );
}

/** Polls a tenant, and makes rates of its running totals. */
function useTenant(name: string) {
  const last = useRef<{ at: number; usage?: TenantUsage }>();
  const fetch = async () => {
    const answer = await call(admin.getTenant, { name });
    const [before, now] = [last.current, { at: performance.now(), usage: answer.usage }];
    last.current = now;
    const rate = (total: "messages" | "bytes") =>
      before?.usage &&
      now.usage &&
      Math.max(0, (1000 * Number(now.usage[total] - before.usage[total])) / (now.at - before.at));
    const used: Used = {
      messagesPerSecond: rate("messages"),
      bytesPerSecond: rate("bytes"),
      maxStoredBytes: Number(answer.usage?.storedBytes ?? 0),
      maxMailboxDepth: answer.usage?.deepestMailbox,
    };
    return { ...answer, used };
  };
  return useQuery(fetch, name, 3000);
}

export function TenantSettings({ tenant: name }: { tenant: string }) {
  const query = useTenant(name);
  return (
    <Loaded query={query}>
      {({ tenant, usage, limitsInForce, used }) =>
        tenant &&
        usage && (
          <>
            <div class="stats">
              <Stat label={t("Users", "用户数")} value={count(usage.users)} />
              <Stat label={t("Devices", "设备数")} value={count(usage.devices)} />
              <Stat
                label={t("In gateway custody", "网关托管设备")}
                value={count(usage.heldDevices)}
              />
              <Stat label={t("Backlog", "积压消息")} value={count(usage.waitingMessages)} />
              <Stat label={t("Stored", "存储用量")} value={bytes(usage.storedBytes)} />
            </div>
            <div class="columns wide-first start">
              <Limits tenant={tenant} inForce={limitsInForce} used={used} onDone={query.reload} />
              <div class="stack">
                <Card
                  title={t("Gateway custody", "网关托管")}
                  actions={
                    <RoleButton
                      needs={AdminRole.SECURITY}
                      onClick={() => open(<CustodyDialog tenant={tenant} onDone={query.reload} />)}
                    >
                      {tenant.gatewayCustody ? t("Turn off", "关闭") : t("Allow", "开启")}
                    </RoleButton>
                  }
                >
                  <p class="muted">
                    {tenant.gatewayCustody
                      ? t(
                          "Allowed. The gateway can read the mail of devices whose keys it holds.",
                          "已开启。网关可以解密托管设备的消息。",
                        )
                      : t(
                          "Off. New devices keep their own keys, and the gateway cannot read their mail.",
                          "未开启。新设备自行保管私钥，网关无法解密其消息。",
                        )}
                  </p>
                </Card>
                <Card
                  title={t("Delete tenant", "删除租户")}
                  actions={
                    <RoleButton
                      needs={AdminRole.SYSTEM}
                      class="bad"
                      onClick={() => open(<DeleteDialog name={name} />)}
                    >
                      {t("Delete", "删除")}
                    </RoleButton>
                  }
                >
                  <p class="muted">
                    {t(
                      "Destroys its users, keys, tokens and mail.",
                      "销毁该租户的全部用户、密钥、令牌和消息。",
                    )}
                  </p>
                </Card>
              </div>
            </div>
          </>
        )
      }
    </Loaded>
  );
}
