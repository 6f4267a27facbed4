import { AdminRole } from "@api/access";
import { type Setting, Setting_Idle, Setting_Unit, SettingSource } from "@api/tuning";
import { useEffect, useState } from "preact/hooks";

import { call } from "../../lib/api";
import { bytes, count } from "../../lib/format";
import { useAction } from "../../lib/hooks";
import { tuning } from "../../lib/live";
import { t } from "../../lib/preferences";
import { useRole } from "../../lib/session";
import { Badge, Card } from "../../parts/layout";
import { Problem } from "../../parts/problem";
import { byteUnits, Quantity, type Units } from "../../parts/quantity";
import { toast } from "../../parts/toast";
import { needsRole } from "../../words/roles";
import { settingAdvice, settingName, settingValue, sourceName } from "../../words/settings";

function unitsOf({ unit }: Setting): Units {
  if (unit === Setting_Unit.BYTES) return byteUnits().slice(0, 4);
  return [[unit === Setting_Unit.MICROSECONDS ? "µs" : "", 1]];
}

/** Why the gateway would refuse `value`, or empty. */
function objection({ min, max, step, unit, zeroIsAutomatic }: Setting, value: number): string {
  if (value === 0 && zeroIsAutomatic) return "";
  const show = unit === Setting_Unit.BYTES ? bytes : count;
  if (value < min || value > max) {
    return t(
      `It must be from ${show(min)} to ${show(max)}.`,
      `取值范围为 ${show(min)} 至 ${show(max)}。`,
    );
  }
  if (step > 1n && value % Number(step) !== 0) {
    return t(`It must be a multiple of ${show(step)}.`, `必须是 ${show(step)} 的整数倍。`);
  }
  return "";
}

function placeholderOf({ key, zeroIsAutomatic, automaticValue }: Setting): string {
  if (!zeroIsAutomatic) return "";
  const chosen = automaticValue ? settingValue(key, automaticValue) : "";
  return chosen ? t(`auto: ${chosen}`, `自动：${chosen}`) : t("auto", "自动");
}

const isForGpu = ({ key }: Setting) => key.startsWith("engine.gpu_");

function Row(props: {
  setting: Setting;
  draft?: number;
  suggested: boolean;
  onDraft: (value: number) => void;
  onReset: () => void;
}) {
  const { setting, draft } = props;
  const { key, source, fileValue, defaultValue, idle } = setting;
  const mayChange = useRole(AdminRole.SYSTEM);
  const wrong = draft === undefined ? "" : objection(setting, draft);
  const initial = draft ?? Number(setting.value);
  const underneath = settingValue(key, fileValue ?? defaultValue);
  const fromConsole = source === SettingSource.CONSOLE;
  return (
    <li class={props.suggested || draft !== undefined ? "setting highlight" : "setting"}>
      <div>
        <div class="row">
          <label for={key}>{settingName(key)}</label>
          <code class="muted">{key}</code>
        </div>
        <p id={`${key}-hint`} class={wrong ? "wrong small" : "muted small"} aria-live="polite">
          {wrong || settingAdvice(key)}{" "}
          {!wrong && idle === Setting_Idle.OTHER_STORE && (
            <em>{t("This store ignores it.", "对当前存储无效。")}</em>
          )}
        </p>
      </div>
      <Quantity
        id={key}
        name={key}
        label={settingName(key)}
        describedBy={`${key}-hint`}
        units={unitsOf(setting)}
        initial={initial === 0 && setting.zeroIsAutomatic ? undefined : initial}
        typical={2 ** 20}
        placeholder={placeholderOf(setting)}
        required={!setting.zeroIsAutomatic}
        disabled={!mayChange}
        invalid={wrong !== ""}
        onAmount={props.onDraft}
      />
      <div class="source">
        <Badge tone={fromConsole ? "info" : source === SettingSource.FILE ? "good" : undefined}>
          {sourceName(source)}
        </Badge>
        {fromConsole && (
          <button type="button" class="link small" disabled={!mayChange} onClick={props.onReset}>
            {fileValue === undefined
              ? t(`Reset to ${underneath}`, `恢复默认 ${underneath}`)
              : t(`Reset to file's ${underneath}`, `恢复文件值 ${underneath}`)}
          </button>
        )}
      </div>
    </li>
  );
}

export function Settings(props: {
  settings: Setting[];
  suggested?: string;
  onChanged: () => void;
}) {
  const { settings, suggested } = props;
  const mayChange = useRole(AdminRole.SYSTEM);
  const action = useAction();
  // What has been typed and differs from the value in force.
  const [drafts, setDrafts] = useState<Partial<Record<string, number>>>({});
  const [discards, setDiscards] = useState(0);
  useEffect(() => document.getElementById(suggested ?? "")?.focus(), [suggested]);

  const edits = settings.flatMap((setting) => {
    const value = drafts[setting.key];
    return value === undefined ? [] : [{ setting, value }];
  });
  const ready = edits.length > 0 && edits.every(({ setting, value }) => !objection(setting, value));

  const apply = async () => {
    const set = Object.fromEntries(edits.map(({ setting, value }) => [setting.key, BigInt(value)]));
    await call(tuning.changeSettings, { set });
    setDrafts({});
    toast(t("The settings are in force", "参数已生效"));
    props.onChanged();
  };
  const reset = async (key: string) => {
    await call(tuning.changeSettings, { resetKeys: [key] });
    setDrafts((before) => ({ ...before, [key]: undefined }));
    toast(t("The setting is reset", "参数已恢复"));
    props.onChanged();
  };
  const discard = () => {
    setDrafts({});
    setDiscards(discards + 1);
  };

  const row = (setting: Setting) => (
    <Row
      key={`${setting.key} ${String(setting.value)}`}
      setting={setting}
      draft={drafts[setting.key]}
      suggested={setting.key === suggested}
      onDraft={(value) =>
        setDrafts({
          ...drafts,
          [setting.key]: value === Number(setting.value) ? undefined : value,
        })
      }
      onReset={() => action.run(() => reset(setting.key))}
    />
  );

  return (
    <Card
      title={t("Settings", "运行参数")}
      note={t("a value from the console wins over the file's", "控制台设置的值优先于配置文件")}
    >
      <Problem error={action.error} />
      <form
        class="form"
        onSubmit={(event) => {
          event.preventDefault();
          if (ready) action.run(apply);
        }}
      >
        <ul class="settings" key={discards}>
          {settings.filter((setting) => !isForGpu(setting)).map(row)}
          <li class="heading">
            <strong>GPU</strong>{" "}
            {settings.some(({ idle }) => idle === Setting_Idle.NO_GPU) &&
              t(
                "None is in use, so these do nothing for now.",
                "当前未使用 GPU，以下参数暂不起作用。",
              )}
          </li>
          {settings.filter(isForGpu).map(row)}
        </ul>

        <footer class="row pinned">
          <span class="muted grow">
            {!mayChange && needsRole(AdminRole.SYSTEM)}
            {edits.length > 0 &&
              t(`Not yet applied: ${edits.length}`, `${edits.length} 项修改尚未应用`)}
          </span>
          <button type="button" disabled={edits.length === 0} onClick={discard}>
            {t("Discard", "放弃修改")}
          </button>
          <button type="submit" class="primary" disabled={!ready} aria-busy={action.busy}>
            {t("Apply", "应用")}
          </button>
        </footer>
      </form>
    </Card>
  );
}
