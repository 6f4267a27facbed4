import { AdminRole } from "@api/access";
import {
  Custody,
  type Device,
  type ListUsersResponse,
  type OpenInvitation,
  type User,
} from "@api/directory";
import { useState } from "preact/hooks";

import { call } from "../../lib/api";
import { date } from "../../lib/format";
import { usePages } from "../../lib/hooks";
import { t } from "../../lib/preferences";
import { open } from "../../parts/dialog";
import { Search } from "../../parts/form";
import { Icon } from "../../parts/icon";
import { Badge, Card, Empty } from "../../parts/layout";
import { Loaded } from "../../parts/problem";
import { Pager, Table } from "../../parts/table";
import {
  AddDialog,
  type Context,
  DeedDialog,
  deviceDeeds,
  directory,
  keyVersion,
  userDeeds,
} from "./user-dialogs";

/** A user, or under it one of its devices or open invitations, which have a `name`. */
interface Row {
  user: User;
  name?: string;
  device?: Device;
  invitation?: OpenInvitation;
}

function rowsOf({ users, invitations }: ListUsersResponse): Row[] {
  return users.flatMap((user) => [
    { user },
    ...user.devices.map((device) => ({ user, name: device.name, device })),
    ...invitations
      .filter(({ device }) => device?.user === user.id)
      .map((invitation) => ({ user, name: invitation.device?.device, invitation })),
  ]);
}

function State({ user, device, invitation }: Row) {
  if (invitation) {
    const until = date(invitation.expiresAtMs);
    return <Badge tone="warn">{t(`Invited until ${until}`, `待注册，${until} 到期`)}</Badge>;
  }
  if (!device) return user.suspended ? <Badge tone="bad">{t("Suspended", "已停用")}</Badge> : null;
  if (device.revoked) return <Badge>{t("Revoked", "已吊销")}</Badge>;
  return device.archive ? (
    <Badge tone="info">{t("Archive", "归档设备")}</Badge>
  ) : (
    <Badge tone="good">{t("In use", "正常")}</Badge>
  );
}

function Actions({ row: { user, name, device }, ...context }: Context & { row: Row }) {
  const deeds =
    name === undefined
      ? userDeeds(context.tenant, user)
      : deviceDeeds(context.tenant, user.id, name, device);
  return (
    <>
      {name === undefined && (
        <button
          type="button"
          class="link"
          onClick={() => open(<AddDialog {...context} user={user.id} />)}
        >
          {t("Add device", "添加设备")}
        </button>
      )}
      {deeds.map((deed, place) => (
        <button
          key={place}
          type="button"
          class={deed.danger ? "link bad" : "link"}
          onClick={() => open(<DeedDialog deed={deed} onDone={context.onDone} />)}
        >
          {deed.verb}
        </button>
      ))}
    </>
  );
}

export function Users({ tenant }: { tenant: string }) {
  const [search, setSearch] = useState("");
  const pages = usePages(
    (pageToken) => call(directory.listUsers, { search, pageToken, pageSize: 20 }, { tenant }),
    search,
  );
  const context = { tenant, onDone: pages.reload };
  const empty = search ? (
    <Empty title={t("No user or device matches", "没有匹配的用户或设备")} />
  ) : (
    <Empty icon="accounts" title={t("There are no users yet", "暂无用户")}>
      {t(
        "Invite one here, or let a backend add them with its token.",
        "可在此新建用户，也可由后端凭令牌批量添加。",
      )}
    </Empty>
  );
  return (
    <Loaded query={pages} role={AdminRole.SECURITY}>
      {(listing) => (
        <Card
          title={t("Users and devices", "用户与设备")}
          note={t(
            "a device that holds its own keys rotates them itself",
            "自持密钥的设备需在设备端轮换密钥",
          )}
          actions={
            <>
              <Search
                label={t("Search users and devices", "搜索用户或设备")}
                onSearch={setSearch}
              />
              <button
                type="button"
                class="primary"
                onClick={() => open(<AddDialog {...context} />)}
              >
                <Icon name="add" />
                {t("New user", "新建用户")}
              </button>
            </>
          }
        >
          <Table
            rows={rowsOf(listing)}
            rowKey={({ user, name }) => JSON.stringify([user.id, name])}
            rowClass={({ name }) => (name === undefined ? "lead" : "follower")}
            empty={empty}
            columns={[
              {
                title: t("User and device", "用户 / 设备"),
                cell: ({ user, name }) => name ?? <strong>{user.id}</strong>,
              },
              { title: t("State", "状态"), cell: (row) => <State {...row} /> },
              {
                title: t("Keys held by", "密钥保管"),
                cell: ({ name, device }) =>
                  name &&
                  (device?.custody === Custody.GATEWAY
                    ? t("Gateway", "网关托管")
                    : t("Device", "设备自持")),
              },
              {
                title: t("Key version", "密钥版本"),
                cell: ({ device }) => device && `v${keyVersion(device)}`,
              },
              {
                title: t("Actions", "操作"),
                kind: "actions",
                cell: (row) => <Actions {...context} row={row} />,
              },
            ]}
          />
          <Pager pages={pages} />
        </Card>
      )}
    </Loaded>
  );
}
