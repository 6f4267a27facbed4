// What can be done to a tenant's users and devices. Each asks first, and says what will follow.
import { AdminService } from "@api/admin";
import type { Error as ItemError } from "@api/common";
import { Custody, type Device, DirectoryService, type User, type UserResult } from "@api/directory";
import { InvitationSchema } from "@api/login";
import { toBinary } from "@bufbuild/protobuf";
import { base64Encode } from "@bufbuild/protobuf/wire";
import { useState } from "preact/hooks";

import { call, Refusal } from "../../lib/api";
import { dateTime } from "../../lib/format";
import { useQuery } from "../../lib/hooks";
import { t } from "../../lib/preferences";
import { FormDialog, SecretDialog } from "../../parts/dialog";
import { Choices, Field, type Values } from "../../parts/form";

export const directory = DirectoryService.method;

export interface Context {
  tenant: string;
  onDone: () => void;
}

/** A batch call succeeds even when its one item does not. */
function throwIfFailed(error?: ItemError) {
  if (error) throw new Refusal(error.reason, error.message);
}

function checkResults({ results }: { results: UserResult[] }) {
  for (const { outcome } of results) if (outcome.case === "error") throwIfFailed(outcome.value);
}

/** Adds a device to `user`, or without one makes a new user too. */
export function AddDialog({ tenant, onDone, user }: Context & { user?: string }) {
  const [held, setHeld] = useState(false);
  const mayHold = useQuery(() => call(AdminService.method.getTenant, { name: tenant })).data?.tenant
    ?.gatewayCustody;
  const add = async (values: Values) => {
    const [id, name] = [user ?? values.text("user"), values.text("device")];
    const devices = held ? [{ name, custody: Custody.GATEWAY }] : [];
    if (held || !user) {
      checkResults(await call(directory.putUsers, { users: [{ id, devices }] }, { tenant }));
      onDone();
    }
    if (held) return undefined;
    const request = {
      device: { user: id, device: name },
      lifetimeSeconds: values.number("days") * 86400,
    };
    const { invitation } = await call(directory.createInvitation, request, { tenant });
    onDone();
    const until = dateTime(invitation?.expiresAtMs ?? 0);
    return (
      invitation && (
        <SecretDialog
          title={t("Invitation", "设备邀请码")}
          secret={`smgate-invite:${base64Encode(toBinary(InvitationSchema, invitation))}`}
          file="smgate-invitation.txt"
        >
          {t(
            `It enrols ${id}/${name} once, until ${until}.`,
            `用于注册设备 ${id}/${name}，仅可使用一次，${until} 前有效。`,
          )}
        </SecretDialog>
      )
    );
  };
  return (
    <FormDialog
      title={
        user ? t(`Add a device for ${user}`, `为“${user}”添加设备`) : t("New user", "新建用户")
      }
      submit={held ? t("Add", "添加") : t("Invite", "生成邀请码")}
      onSubmit={add}
    >
      {!user && <Field name="user" label={t("User id", "用户 ID")} required />}
      <Field
        name="device"
        label={t("Device name", "设备名称")}
        defaultValue={user ? "" : "main"}
        required
      />
      <Choices
        label={t("Who holds its keys, for life", "密钥保管方式（不可更改）")}
        name="custody"
        type="radio"
        onPick={(value) => setHeld(value === "gateway")}
        options={[
          {
            value: "device",
            label: t("The device", "设备自持"),
            hint: t(
              "It enrols with an invitation. The gateway cannot read its mail.",
              "设备凭邀请码注册，网关无法解密其消息。",
            ),
            checked: true,
          },
          {
            value: "gateway",
            label: t("The gateway", "网关托管"),
            hint: mayHold
              ? t(
                  "For bots and archives. The gateway can read its mail.",
                  "适用于机器人和归档，网关可以解密其消息。",
                )
              : t("This tenant does not allow gateway custody.", "该租户未开启网关托管。"),
            disabled: !mayHold,
          },
        ]}
      />
      {!held && (
        <Field
          name="days"
          label={t("The invitation lasts", "邀请码有效期")}
          unit={t("days", "天")}
          type="number"
          min={1}
          max={365}
          defaultValue={7}
          required
        />
      )}
    </FormDialog>
  );
}

/** Something to confirm: a button's word, what follows from it, and the call. */
export interface Deed {
  verb: string;
  subject: string;
  consequence: string;
  danger?: boolean;
  run: () => Promise<unknown>;
}

export function DeedDialog({ deed, onDone }: { deed: Deed; onDone: () => void }) {
  const { verb, subject } = deed;
  return (
    <FormDialog
      title={t(`${verb}: ${subject}`, `${verb}：${subject}`)}
      submit={verb}
      danger={deed.danger}
      onSubmit={() => deed.run().then(onDone)}
    >
      <p>{deed.consequence}</p>
    </FormDialog>
  );
}

export function userDeeds(tenant: string, { id, suspended }: User): Deed[] {
  const request = { ids: [id] };
  const suspend = {
    verb: t("Suspend", "停用"),
    consequence: t(
      "The user can neither log in nor send, and still gets mail.",
      "停用后该用户无法登录和发送消息，发给该用户的消息仍会保存。",
    ),
    run: () => call(directory.suspendUsers, request, { tenant }).then(checkResults),
  };
  const resume = {
    verb: t("Resume", "恢复"),
    consequence: t("The user can log in and send again.", "恢复后该用户可以正常登录和发送消息。"),
    run: () => call(directory.resumeUsers, request, { tenant }).then(checkResults),
  };
  const remove = {
    verb: t("Delete", "删除"),
    consequence: t(
      "The user's waiting mail and held keys are destroyed, and every device is revoked. This cannot be undone.",
      "该用户的待收消息和托管密钥将被销毁，所有设备将被吊销，且无法恢复。",
    ),
    danger: true,
    run: () =>
      call(directory.deleteUsers, request, { tenant }).then(({ results }) =>
        throwIfFailed(results[0]?.error),
      ),
  };
  return [suspended ? resume : suspend, remove].map((deed) => ({ ...deed, subject: id }));
}

export const keyVersion = (device: Device) => device.signingKeys.at(-1)?.version ?? 0;

/** Without `device`, those of an invitation that is still open. */
export function deviceDeeds(tenant: string, user: string, name: string, device?: Device): Deed[] {
  const request = { device: { user, device: name } };
  const about = (deeds: Omit<Deed, "subject">[]) =>
    deeds.map((deed) => ({ ...deed, subject: `${user}/${name}` }));
  const shutOut = { danger: true, run: () => call(directory.revokeDevice, request, { tenant }) };
  if (!device) {
    const consequence = t("The invitation stops working.", "撤回后该邀请码立即失效。");
    return about([{ ...shutOut, verb: t("Withdraw", "撤回邀请"), consequence }]);
  }
  if (device.revoked) return [];
  const rotate = {
    verb: t("Rotate keys", "轮换密钥"),
    consequence: t(
      "The gateway makes new keys for it. Its waiting mail still opens.",
      "网关将为该设备生成新密钥，待收消息仍可正常解密。",
    ),
    run: () =>
      call(directory.rotateKeys, { ...request, version: keyVersion(device) + 1 }, { tenant }),
  };
  const archive = {
    verb: device.archive ? t("Stop archiving", "取消归档") : t("Make archive", "设为归档"),
    consequence: device.archive
      ? t("It gets no more copies of the tenant's messages.", "该设备将不再收到租户消息的副本。")
      : t(
          "It gets a copy of every durable message of the tenant, and can read them. Devices that have sent before must accept that before they send again.",
          "该设备将收到并能解密本租户所有持久消息的副本。发送过消息的设备需确认此变更后才能继续发送。",
        ),
    run: () => call(directory.setArchive, { ...request, archive: !device.archive }, { tenant }),
  };
  const revoke = {
    ...shutOut,
    verb: t("Revoke", "吊销"),
    consequence: t(
      "The device is shut out at once and for good, and its name cannot be used again.",
      "该设备将立即断开并永久失效，设备名称不可再次使用。",
    ),
  };
  return about([...(device.custody === Custody.GATEWAY ? [rotate] : []), archive, revoke]);
}
