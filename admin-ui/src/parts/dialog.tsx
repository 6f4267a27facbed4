// Dialogs are the browser's own, which keeps the focus inside them and closes them on Escape.
import { type ComponentChildren, isValidElement, type VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

import { download } from "../lib/download";
import { useAction } from "../lib/hooks";
import { t } from "../lib/preferences";
import { Form, type FormProps, type Values } from "./form";
import { Icon } from "./icon";
import { Notice } from "./layout";
import { Problem } from "./problem";

interface Shown {
  dialog: VNode;
  opener: Element | null;
  serial: number;
}

let setShown: ((change: (before?: Shown) => Shown | undefined) => void) | undefined;
let serial = 0;

/** Shows a dialog, in place of any that is open. */
export function open(dialog: VNode) {
  const opener = document.activeElement;
  setShown?.((before) => ({ dialog, opener: before?.opener ?? opener, serial: ++serial }));
}

export function close() {
  setShown?.(() => undefined);
}

export function Dialogs() {
  const [shown, set] = useState<Shown>();
  setShown = set;
  const opener = useRef<Element | null>(null);
  useLayoutEffect(() => {
    if (!shown && opener.current instanceof HTMLElement) opener.current.focus();
    opener.current = shown?.opener ?? null;
  }, [shown]);
  return shown ? <div key={shown.serial}>{shown.dialog}</div> : null;
}

/** A `precious` one is not lost to a stray Escape. */
export function Dialog(props: { title: string; precious?: boolean; children: ComponentChildren }) {
  const { title, precious, children } = props;
  const element = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => element.current?.showModal(), []);
  return (
    <dialog
      ref={element}
      aria-labelledby={id}
      onCancel={(event) => precious && event.preventDefault()}
      // The event comes a frame late, when another dialog may have taken this one's place.
      onClose={(event) => event.currentTarget.isConnected && close()}
    >
      <h2 id={id}>{title}</h2>
      {children}
    </dialog>
  );
}

/** Closes once `onSubmit` has succeeded, or gives way to the dialog that it returns. */
export function FormDialog({ title, onSubmit, ...form }: FormProps & { title: string }) {
  const submit = async (values: Values) => {
    const mine = serial;
    const next = await onSubmit(values);
    if (isValidElement(next)) open(next);
    else if (serial === mine) close();
  };
  return (
    <Dialog title={title}>
      <Form {...form} onSubmit={submit} onCancel={close} />
    </Dialog>
  );
}

/** A secret that the gateway does not keep, and so cannot show again. */
export function SecretDialog(props: {
  title: string;
  secret: string;
  file: string;
  children: ComponentChildren;
}) {
  const [copied, setCopied] = useState(false);
  const copying = useAction();
  const copy = async () => {
    await navigator.clipboard.writeText(props.secret);
    setCopied(true);
  };
  return (
    <Dialog precious title={props.title}>
      <div class="form">
        <Notice
          tone="warn"
          title={t("It is shown only once. Save it now.", "仅显示这一次，请立即妥善保存。")}
        >
          {props.children}
        </Notice>
        <textarea class="code" readOnly rows={7} aria-label={props.title} value={props.secret} />
        <Problem error={copying.error} />
        <footer>
          <button type="button" onClick={() => copying.run(copy)}>
            {copied ? t("Copied", "已复制") : t("Copy", "复制")}
          </button>
          <button
            type="button"
            onClick={() => download(props.file, "text/plain", props.secret, "\n")}
          >
            <Icon name="download" />
            {t("Download", "下载")}
          </button>
          <button type="button" class="primary" onClick={close}>
            {t("Done", "完成")}
          </button>
        </footer>
      </div>
    </Dialog>
  );
}
