// Each test has a gateway of its own. Whatever it is about, it also fails on a script error, a
// breach of the content security policy, a pop-up, or a request to anywhere else.
import { readFile, writeFile } from "node:fs/promises";

import { test as base, expect, type Locator, type Page } from "@playwright/test";

import { Gateway } from "./gateway";

export { expect };

export const PASSWORD = "correct horse battery";

/** The console as an administrator works it: by the words on the screen. */
export class Console {
  readonly dialog: Locator;

  constructor(
    readonly page: Page,
    readonly gateway: Gateway,
  ) {
    this.dialog = page.getByRole("dialog");
  }

  async visit(path = "") {
    await this.page.goto(`${this.gateway.url}#/${path}`);
  }

  async addAccount(name: string, ...roles: string[]) {
    await writeFile(this.gateway.path("password"), PASSWORD, { mode: 0o600 });
    const options = roles.flatMap((role) => ["--role", role]);
    await this.gateway.operate("account", "add", name, ...options, "--password-file", "password");
  }

  async tryLogIn(name: string, password: string) {
    await this.fill({ "Account name": name, Password: password });
    await this.press("Log in");
  }

  async logIn(name: string, password = PASSWORD) {
    await this.tryLogIn(name, password);
    await expect(this.button("Log out")).toBeVisible();
  }

  button(name: string, within: Page | Locator = this.page): Locator {
    return within.getByRole("button", { name, exact: true });
  }

  press(name: string, within?: Locator) {
    return this.button(name, within).click();
  }

  /** Presses a dialog's button, and waits until the dialog has gone. */
  async confirm(name: string) {
    await this.press(name, this.dialog);
    await expect(this.dialog).toBeHidden();
  }

  follow(name: string) {
    return this.page.getByRole("link", { name, exact: true }).click();
  }

  field(label: string): Locator {
    return this.page
      .getByLabel(label, { exact: true })
      .and(this.page.locator("input, textarea, select"));
  }

  async fill(values: Record<string, string>) {
    for (const [label, value] of Object.entries(values)) await this.field(label).fill(value);
  }

  card(title: string): Locator {
    return this.page.getByRole("region", { name: title, exact: true });
  }

  stat(label: string): Locator {
    return this.page.getByRole("group", { name: label, exact: true }).locator("strong");
  }

  row(text: string | RegExp): Locator {
    return this.page.getByRole("row").filter({ hasText: text });
  }

  /** The text of the file that a button saves. */
  async download(name: string): Promise<string> {
    const [file] = await Promise.all([this.page.waitForEvent("download"), this.press(name)]);
    return readFile(await file.path(), "utf8");
  }
}

interface Fixtures {
  settings: string;
  gateway: Gateway;
  /** The console before anyone has an account. */
  visitor: Console;
  /** The console of "admin", who holds every role. */
  admin: Console;
}

export const test = base.extend<Fixtures>({
  settings: ["", { option: true }],

  gateway: async ({ settings }, use, info) => {
    const gateway = await Gateway.create(settings);
    try {
      await gateway.start();
      await use(gateway);
    } finally {
      if (info.status !== info.expectedStatus) await info.attach("log", { body: gateway.log });
      await gateway.remove();
    }
  },

  visitor: async ({ page, gateway }, use) => {
    const wrongs: string[] = [];
    page.on("pageerror", (error) => wrongs.push(error.stack ?? error.message));
    page.on("dialog", (dialog) => wrongs.push(`A pop-up said: ${dialog.message()}`));
    page.on("console", (message) => {
      if (/Content Security Policy|Trusted ?Types?/i.test(message.text()))
        wrongs.push(message.text());
    });
    page.on("request", (request) => {
      if (!/^(blob:)?https:\/\/127\.0\.0\.1:|^data:/.test(request.url()))
        wrongs.push(request.url());
    });
    await use(new Console(page, gateway));
    expect(wrongs).toEqual([]);
  },

  admin: async ({ visitor }, use) => {
    await visitor.addAccount("admin", "system", "security", "audit");
    await visitor.visit();
    await visitor.logIn("admin");
    await use(visitor);
  },
});
