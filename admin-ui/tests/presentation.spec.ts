import { readFile } from "node:fs/promises";

import { expect, test } from "./fixtures";
import { inTree } from "./gateway";

const PATHS = [
  ...["overview", "pipeline", "tuning", "autotune", "system", "accounts", "audit", "tenants"],
  ...["usage", "users", "tokens"].map((tab) => `tenants/acme/${tab}`),
];

test("every page fits a laptop in both languages, and the choices are kept", async ({
  admin,
  gateway,
  page,
}) => {
  await gateway.operate("tenant", "create", "acme");
  const root = page.locator("html");
  for (const [heading, change] of [
    [/^[ -~]+$/, "简体中文"],
    [/\p{Script=Han}|acme/u, "深色模式"],
  ] as const) {
    for (const path of PATHS) {
      await admin.visit(path);
      await page.reload();
      await expect(page.locator("main .card").first()).toBeVisible();
      await expect(page.getByRole("heading", { level: 1 })).toHaveText(heading);
      await expect(page.getByRole("alert")).toHaveCount(0);
      expect(await root.evaluate((html) => html.scrollWidth - html.clientWidth), path).toBe(0);
    }
    await admin.press(change);
  }
  await page.reload();
  await expect(root).toHaveAttribute("lang", "zh-CN");
  await expect(root).toHaveCSS("color-scheme", "dark");

  await admin.visit("tenants");
  await admin.press("新建租户");
  await admin.fill({ 名称: "acme" });
  await admin.press("创建");
  await expect(page.getByRole("alert")).toContainText(/已存在同名租户.*acme/);
});

test("a tenant can be created with the keyboard alone", async ({ admin, page }) => {
  const tabTo = async (name: string) => {
    const target = page.getByRole("link", { name }).or(admin.button(name));
    await expect(target).toBeVisible();
    await expect(async () => {
      await page.keyboard.press("Tab");
      expect(await target.evaluate((element) => element === document.activeElement)).toBe(true);
    }).toPass({ intervals: [0], timeout: 60_000 });
    await page.keyboard.press("Enter");
  };
  await tabTo("Tenants");
  await tabTo("New tenant");
  await expect(admin.field("Name")).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(admin.dialog).toBeHidden();
  await expect(admin.button("New tenant")).toBeFocused();

  await page.keyboard.press("Enter");
  await expect(admin.field("Name")).toBeFocused();
  await page.keyboard.type("acme\n");
  await expect(page.getByRole("heading", { name: "acme" })).toBeVisible();
});

test("every reason that the API can give has words", async () => {
  const reasons = (await readFile(inTree("base/reasons.h"), "utf8")).match(/(?<=")[A-Z_]+(?=")/g);
  const words = await readFile(inTree("admin-ui/src/words/reasons.ts"), "utf8");
  expect(reasons).toContain("BAD_TOKEN");
  expect(reasons?.filter((reason) => !words.includes(`  ${reason}: [`))).toEqual([]);
});
