// The pages before login.
import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";

import { call, isRefusal } from "../lib/api";
import { t } from "../lib/preferences";
import { access } from "../lib/session";
import { Brand, PreferenceButtons } from "../parts/brand";
import { Field, Form, type Values } from "../parts/form";
import { Notice } from "../parts/layout";
import { newPassword, NewPasswordFields } from "../parts/password";
import { Mistake } from "../parts/problem";

export function Entrance({ title, children }: { title: string; children: ComponentChildren }) {
  const main = useRef<HTMLElement>(null);
  useLayoutEffect(() => main.current?.querySelector("input")?.focus(), []);
  useEffect(() => {
    document.title = `${title} · smgate`;
  }, [title]);
  return (
    <main class="entrance" ref={main}>
      <Brand />
      <div class="card">
        <div class="stack">
          <h1>{title}</h1>
          {children}
        </div>
      </div>
      <div class="row">
        <PreferenceButtons />
      </div>
    </main>
  );
}

/** The gateway does not say which part was wrong, so each form says what it may have been. */
function explainFailure(meaning: string) {
  return (error: unknown) => {
    throw isRefusal(error, "LOGIN_FAILED") ? new Mistake(meaning) : error;
  };
}

export function LogIn({ ended, onDone }: { ended: boolean; onDone: () => Promise<void> }) {
  const logIn = (values: Values) =>
    call(access.logIn, { name: values.text("name"), password: values.text("password") }).then(
      onDone,
      explainFailure(t("The account name or password is wrong", "账号或密码错误")),
    );
  return (
    <Entrance title={t("Log in", "登录管理控制台")}>
      {ended && (
        <Notice
          tone="info"
          title={t("Your session has ended. Log in again.", "会话已结束，请重新登录。")}
        />
      )}
      <Form submit={t("Log in", "登录")} onSubmit={logIn}>
        <Field name="name" label={t("Account name", "账号")} autocomplete="username" required />
        <Field
          name="password"
          label={t("Password", "密码")}
          type="password"
          autocomplete="current-password"
          required
        />
      </Form>
    </Entrance>
  );
}

export function SetUp({ onDone }: { onDone: () => Promise<void> }) {
  const setUp = async (values: Values) => {
    const login = { name: values.text("name"), password: newPassword(values) };
    await call(access.setUp, { ...login, code: values.text("code") }).catch(
      explainFailure(t("The set-up code is wrong", "初始化码不正确")),
    );
    await call(access.logIn, login).finally(() => void onDone());
  };
  return (
    <Entrance title={t("Set up the console", "初始化管理控制台")}>
      <p class="muted">
        {t(
          "The first account holds all three roles. You can share them out afterwards.",
          "首个账号同时拥有系统、安全和审计三种角色，之后可再分配给其他人员。",
        )}
      </p>
      <Form submit={t("Create the account", "创建账号")} onSubmit={setUp}>
        <Field
          name="code"
          label={t("Set-up code", "初始化码")}
          hint={t(
            "The gateway printed it at start. On its host, this prints it again: smgate account setup-code",
            "网关启动时已输出，也可在网关主机上运行 smgate account setup-code 查看。",
          )}
          placeholder="XXXX-XXXX-XXXX-XXXX-XXXX"
          required
        />
        <Field name="name" label={t("Account name", "账号")} autocomplete="username" required />
        <NewPasswordFields />
      </Form>
    </Entrance>
  );
}
