// What stands around every page, before login and after.
import { t, theme, toggleLanguage, toggleTheme } from "../lib/preferences";
import { Icon } from "./icon";

export function Brand() {
  return (
    <div class="brand">
      <img src="icon.svg" alt="" width={26} height={26} />
      smgate
    </div>
  );
}

/** Each names what it changes to. */
export function PreferenceButtons() {
  const dark = theme() === "dark";
  return (
    <>
      <button type="button" lang={t("zh-CN", "en")} onClick={toggleLanguage}>
        <Icon name="language" />
        {t("简体中文", "English")}
      </button>
      <button type="button" onClick={toggleTheme}>
        <Icon name={dark ? "light" : "dark"} />
        {dark ? t("Light theme", "浅色模式") : t("Dark theme", "深色模式")}
      </button>
    </>
  );
}
