import { type Account, AdminRole } from "@api/access";
import { useContext } from "preact/hooks";

import { call } from "../lib/api";
import { dateTime, list } from "../lib/format";
import { useQuery } from "../lib/hooks";
import { t } from "../lib/preferences";
import { access, CurrentAccount } from "../lib/session";
import { FormDialog, open } from "../parts/dialog";
import { Choice, Choices, Field, type Values } from "../parts/form";
import { Icon } from "../parts/icon";
import { Badge, Page } from "../parts/layout";
import { newPassword, NewPasswordFields } from "../parts/password";
import { Loaded, Mistake } from "../parts/problem";
import { RoleButton } from "../parts/role";
import { Table } from "../parts/table";
import { toast } from "../parts/toast";
import { roleDuties, roleName, ROLES } from "../words/roles";

interface Props {
  account: Account;
  onDone: () => void;
}

function RoleChoices({ held }: { held: AdminRole[] }) {
  const options = ROLES.map((role) => ({
    value: role,
    label: roleName(role),
    hint: roleDuties(role),
    checked: held.includes(role),
  }));
  return <Choices label={t("Roles", "角色")} name="role" type="checkbox" options={options} />;
}

function rolesIn(values: Values): AdminRole[] {
  if (!values.checked("role"))
    throw new Mistake(t("Choose at least one role", "请至少选择一个角色"));
  return values.all("role").map(Number);
}

function CreateDialog({ onDone }: { onDone: () => void }) {
  const create = (values: Values) =>
    call(access.createAccount, {
      name: values.text("name"),
      roles: rolesIn(values),
      password: newPassword(values),
    }).then(onDone);
  return (
    <FormDialog title={t("New account", "新建账号")} submit={t("Create", "创建")} onSubmit={create}>
      <Field name="name" label={t("Account name", "账号名")} required />
      <RoleChoices held={[]} />
      <NewPasswordFields />
    </FormDialog>
  );
}

function EditDialog({ account: { name, roles, disabled }, onDone }: Props) {
  const save = (values: Values) =>
    call(access.updateAccount, {
      name,
      roles: rolesIn(values),
      disabled: values.checked("disabled"),
    }).then(onDone);
  return (
    <FormDialog
      title={t(`Edit ${name}`, `编辑账号“${name}”`)}
      submit={t("Save", "保存")}
      onSubmit={save}
    >
      <RoleChoices held={roles} />
      <hr />
      <Choice
        name="disabled"
        value="on"
        checked={disabled}
        label={t("Disabled", "禁用该账号")}
        hint={t("Its sessions end, and it cannot log in.", "禁用后立即下线，且无法登录。")}
      />
    </FormDialog>
  );
}

function ResetDialog({ account: { name } }: Props) {
  const reset = async (values: Values) => {
    await call(access.resetPassword, { name, password: newPassword(values) });
    toast(t("The password is reset, and its sessions are ended", "密码已重置，该账号已下线"));
  };
  return (
    <FormDialog
      title={t(`Reset the password of ${name}`, `重置“${name}”的密码`)}
      submit={t("Reset", "重置")}
      onSubmit={reset}
    >
      <NewPasswordFields />
    </FormDialog>
  );
}

function DeleteDialog({ account: { name }, onDone }: Props) {
  return (
    <FormDialog
      danger
      title={t(`Delete ${name}?`, `删除账号“${name}”？`)}
      submit={t("Delete", "删除")}
      onSubmit={() => call(access.deleteAccount, { name }).then(onDone)}
    >
      <p>
        {t(
          "Its sessions end. Its entries in the audit log stay.",
          "该账号将立即下线，其审计记录仍会保留。",
        )}
      </p>
    </FormDialog>
  );
}

export function OwnPasswordDialog({ account }: { account: Account }) {
  const change = async (values: Values) => {
    await call(access.changePassword, {
      oldPassword: values.text("old"),
      newPassword: newPassword(values),
    });
    toast(
      t("The password is changed, and your other sessions are ended", "密码已修改，其他会话已下线"),
    );
  };
  return (
    <FormDialog
      title={t("Change your password", "修改密码")}
      submit={t("Change", "确定")}
      onSubmit={change}
    >
      <p class="muted">
        {account.name} · {list(account.roles.map(roleName))}
      </p>
      <Field
        name="old"
        label={t("Present password", "当前密码")}
        type="password"
        autocomplete="current-password"
        required
      />
      <NewPasswordFields />
    </FormDialog>
  );
}

function Actions(props: Props) {
  const me = useContext(CurrentAccount);
  // Nobody changes their own roles.
  if (props.account.name === me?.name) {
    return (
      <button type="button" class="link" onClick={() => open(<OwnPasswordDialog account={me} />)}>
        {t("Change password", "修改密码")}
      </button>
    );
  }
  return (
    <>
      <button type="button" class="link" onClick={() => open(<EditDialog {...props} />)}>
        {t("Edit", "编辑")}
      </button>
      <button type="button" class="link" onClick={() => open(<ResetDialog {...props} />)}>
        {t("Reset password", "重置密码")}
      </button>
      <button type="button" class="link bad" onClick={() => open(<DeleteDialog {...props} />)}>
        {t("Delete", "删除")}
      </button>
    </>
  );
}

export function Accounts() {
  const query = useQuery(() => call(access.listAccounts));
  return (
    <Page
      title={t("Accounts", "账号与角色")}
      note={t(
        "Give each role to a different person to keep the duties apart.",
        "建议由不同人员分别担任三类管理员，实现三权分立。",
      )}
      actions={
        <RoleButton
          needs={AdminRole.SECURITY}
          class="primary"
          onClick={() => open(<CreateDialog onDone={query.reload} />)}
        >
          <Icon name="add" />
          {t("New account", "新建账号")}
        </RoleButton>
      }
    >
      <Loaded query={query} role={AdminRole.SECURITY}>
        {({ accounts }) => (
          <div class="card">
            <Table
              rows={accounts}
              rowKey={({ name }) => name}
              columns={[
                { title: t("Account", "账号"), cell: ({ name }) => <strong>{name}</strong> },
                { title: t("Roles", "角色"), cell: ({ roles }) => list(roles.map(roleName)) },
                {
                  title: t("State", "状态"),
                  cell: ({ disabled }) =>
                    disabled ? (
                      <Badge tone="bad">{t("Disabled", "已禁用")}</Badge>
                    ) : (
                      <Badge tone="good">{t("Active", "正常")}</Badge>
                    ),
                },
                {
                  title: t("Last login", "最近登录"),
                  kind: "tight",
                  cell: ({ lastLoginAtMs }) => dateTime(lastLoginAtMs),
                },
                {
                  title: t("Actions", "操作"),
                  kind: "actions",
                  cell: (account) => <Actions account={account} onDone={query.reload} />,
                },
              ]}
            />
          </div>
        )}
      </Loaded>
    </Page>
  );
}
