import { t } from "../lib/preferences";
import { Field, type Values } from "./form";
import { Mistake } from "./problem";

export function NewPasswordFields() {
  const shared = { type: "password", autocomplete: "new-password", required: true };
  return (
    <>
      <Field
        {...shared}
        name="password"
        minLength={10}
        label={t("New password", "新密码")}
        hint={t(
          "At least 10 characters; not the name, nor a repeated pattern.",
          "至少 10 个字符，不能是账号名或简单重复的字符。",
        )}
      />
      <Field {...shared} name="again" label={t("Repeat the password", "确认密码")} />
    </>
  );
}

export function newPassword(values: Values): string {
  if (values.text("password") === values.text("again")) return values.text("password");
  throw new Mistake(t("The two passwords differ", "两次输入的密码不一致"));
}
