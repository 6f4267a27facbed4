import { expect, test } from "./fixtures";

const MARKUP = "<img src=x onerror=alert(1)>";
const FORMULA = "=1+1";

test("a hostile name stays text in the page, the log and the CSV", async ({ admin, page }) => {
  for (const name of [MARKUP, FORMULA]) {
    await admin.visit("tenants");
    await admin.press("New tenant");
    await admin.fill({ Name: name });
    await admin.confirm("Create");
    await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
  }
  await admin.follow("Users and devices");
  await admin.press("New user");
  await admin.fill({ "User id": MARKUP });
  await admin.press("Invite");
  await expect(admin.dialog).toContainText(`It enrols ${MARKUP}/main`);
  await admin.confirm("Done");
  await expect(page.getByRole("cell", { name: MARKUP, exact: true })).toBeVisible();
  await expect(page.locator("main img")).toHaveCount(0);

  for (const path of ["tenants", "audit"]) {
    await admin.visit(path);
    for (const name of [MARKUP, FORMULA]) {
      await expect(page.getByRole("cell", { name, exact: true }).first()).toBeVisible();
    }
    await expect(page.locator("main img")).toHaveCount(0);
  }

  const csv = await admin.download("Export CSV");
  expect(csv).toContain(MARKUP);
  expect(csv).toContain(`'${FORMULA}`);
  // No cell starts as a formula.
  expect(csv).not.toMatch(/(^|,)"?=/m);
});

test("the log is filtered, exported as filtered, and verified", async ({
  admin,
  gateway,
  page,
}) => {
  await gateway.operate("tenant", "create", "acme");
  await admin.press("Log out");
  await admin.tryLogIn("admin", "not the password");
  await expect(page.getByRole("alert")).toBeVisible();
  await admin.logIn("admin");
  await admin.follow("Audit");
  await expect(admin.row("Create tenant")).toContainText("Command line");

  await admin.field("Failures only").check();
  await admin.press("Filter");
  await expect(page.locator("tbody tr")).toHaveText([/admin.*Log in.*Login failed/]);
  const lines = (await admin.download("Export CSV")).trim().split("\n");
  expect(lines).toEqual([
    expect.stringContaining("outcome"),
    expect.stringContaining("LOGIN_FAILED"),
  ]);
  await admin.fill({ Tenant: "acme" });
  await admin.press("Filter");
  await expect(page.getByText("No entry matches")).toBeVisible();
  await admin.press("Clear");
  await expect(admin.row("Create tenant")).toBeVisible();

  const verify = async (anchor: string) => {
    await admin.press("Verify");
    await admin.fill({ "Anchor from an earlier check (optional)": anchor });
    await admin.press("Verify", admin.dialog);
  };
  await verify("");
  const anchor = await admin.field("Anchor").inputValue();
  await admin.confirm("Close");
  await verify(anchor);
  await expect(admin.dialog).toContainText("The chain is intact");
  await admin.confirm("Close");
  await verify(`1:${"0".repeat(64)}`);
  await expect(admin.dialog).toContainText("The chain is broken at entry 1");
});
