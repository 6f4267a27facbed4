import { AdminRole } from "@api/access";
import { AdminService, Scope, type TokenInfo } from "@api/admin";
import { CredentialSchema } from "@api/common";
import { toJsonString } from "@bufbuild/protobuf";

import { call } from "../../lib/api";
import { dateTime, list } from "../../lib/format";
import { usePages } from "../../lib/hooks";
import { t } from "../../lib/preferences";
import { FormDialog, open, SecretDialog } from "../../parts/dialog";
import { Choices, Field, Lines, type Values } from "../../parts/form";
import { Icon } from "../../parts/icon";
import { Badge, Card, Empty } from "../../parts/layout";
import { Loaded, Mistake } from "../../parts/problem";
import { Pager, Table } from "../../parts/table";
import { toast } from "../../parts/toast";

const admin = AdminService.method;
const FEW_USERS = 3;

const scopes = () => [
  {
    value: Scope.DIRECTORY,
    label: t("Directory", "用户目录"),
    hint: t("Manage users, devices and groups", "管理用户、设备和群组"),
    checked: true,
  },
  {
    value: Scope.SUBMIT,
    label: t("Submit", "发送"),
    hint: t("Send for users", "代用户发送消息和附件"),
    checked: true,
  },
  {
    value: Scope.READ,
    label: t("Read", "接收"),
    hint: t("Read and acknowledge users' mail", "代用户接收并确认消息"),
    checked: true,
  },
  {
    value: Scope.CRYPTO,
    label: t("Crypto", "密码服务"),
    hint: t("Sign and decrypt with named keys", "使用命名密钥签名和解密"),
  },
];

interface Props {
  tenant: string;
  onDone: () => void;
}

function CreateDialog({ tenant, onDone }: Props) {
  const create = async (values: Values) => {
    if (!values.checked("scope"))
      throw new Mistake(t("Choose at least one scope", "请至少选择一项权限"));
    const { credential } = await call(admin.createToken, {
      tenant,
      scopes: values.all("scope").map(Number),
      users: values
        .text("users")
        .split(/\r?\n/)
        .map((line) => line.trim())
        .filter(Boolean),
      lifetimeSeconds: values.number("days") * 86400,
    });
    onDone();
    return (
      credential && (
        <SecretDialog
          title={t("Backend credential", "后端凭据")}
          secret={toJsonString(CredentialSchema, credential, {
            useProtoFieldName: true,
            prettySpaces: 1,
          })}
          file="smgate-credential.json"
        >
          {t(
            "Give this file to the backend's SDK, or to smgate --credential.",
            "请将此文件交给后端 SDK，或通过 smgate --credential 使用。",
          )}
        </SecretDialog>
      )
    );
  };
  return (
    <FormDialog
      title={t("New backend token", "新建后端令牌")}
      submit={t("Create", "创建")}
      onSubmit={create}
    >
      <Choices label={t("Scopes", "权限范围")} name="scope" type="checkbox" options={scopes()} />
      <Lines
        name="users"
        label={t("Users", "限定用户")}
        hint={t(
          "One id a line. With none, it acts for every user.",
          "每行一个用户 ID，留空表示不限。",
        )}
      />
      <Field
        name="days"
        label={t("Lasts for", "有效期")}
        unit={t("days", "天")}
        type="number"
        min={1}
        max={3650}
        defaultValue={365}
        required
      />
    </FormDialog>
  );
}

function RevokeDialog({ tenant, id, onDone }: Props & { id: string }) {
  const revoke = async () => {
    await call(admin.revokeToken, { tenant, id });
    toast(t("The token is revoked", "令牌已吊销"));
    onDone();
  };
  return (
    <FormDialog
      danger
      title={t("Revoke this token?", "吊销该令牌？")}
      submit={t("Revoke", "吊销")}
      onSubmit={revoke}
    >
      <code>{id}</code>
      <p>
        {t(
          "Its streams close at once, and it never works again.",
          "使用该令牌的连接将立即断开，且令牌永久失效。",
        )}
      </p>
    </FormDialog>
  );
}

function usersInWords({ users }: TokenInfo): string {
  if (users.length === 0) return t("All", "不限");
  const few = list(users.slice(0, FEW_USERS));
  if (users.length <= FEW_USERS) return few;
  return t(`${few} and ${users.length - FEW_USERS} more`, `${few} 等 ${users.length} 人`);
}

export function Tokens({ tenant }: { tenant: string }) {
  const pages = usePages((pageToken) =>
    call(admin.listTokens, { tenant, pageToken, pageSize: 20 }),
  );
  const props = { tenant, onDone: pages.reload };
  return (
    <Loaded query={pages} role={AdminRole.SECURITY}>
      {({ tokens }) => (
        <Card
          title={t("Backend tokens", "后端令牌")}
          actions={
            <button type="button" class="primary" onClick={() => open(<CreateDialog {...props} />)}>
              <Icon name="add" />
              {t("New token", "新建令牌")}
            </button>
          }
        >
          <Table
            rows={tokens}
            rowKey={({ id }) => id}
            empty={
              <Empty icon="lock" title={t("There are no tokens", "暂无令牌")}>
                {t(
                  "A token lets the tenant's IM server act for its users.",
                  "租户的 IM 服务端凭令牌代表用户收发消息。",
                )}
              </Empty>
            }
            columns={[
              { title: "ID", cell: ({ id }) => <code>{id}</code> },
              {
                title: t("Scopes", "权限范围"),
                cell: (token) =>
                  list(
                    scopes()
                      .filter(({ value }) => token.scopes.includes(value))
                      .map(({ label }) => label),
                  ),
              },
              { title: t("Users", "限定用户"), cell: usersInWords },
              {
                title: t("Expires", "到期时间"),
                kind: "tight",
                cell: ({ expiresAtMs }) => (
                  <>
                    {dateTime(expiresAtMs)}{" "}
                    {expiresAtMs < Date.now() && (
                      <Badge tone="warn">{t("Expired", "已过期")}</Badge>
                    )}
                  </>
                ),
              },
              {
                title: t("Actions", "操作"),
                kind: "actions",
                cell: ({ id }) => (
                  <button
                    type="button"
                    class="link bad"
                    onClick={() => open(<RevokeDialog {...props} id={id} />)}
                  >
                    {t("Revoke", "吊销")}
                  </button>
                ),
              },
            ]}
          />
          <Pager pages={pages} />
        </Card>
      )}
    </Loaded>
  );
}
