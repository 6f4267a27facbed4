import { expect, PASSWORD, test } from "./fixtures";

test("the set-up code makes the first account, once", async ({ visitor, gateway, page }) => {
  await visitor.visit();
  const account = {
    "Account name": "root",
    "New password": PASSWORD,
    "Repeat the password": PASSWORD,
  };
  await visitor.fill({ ...account, "Set-up code": "AAAA-AAAA-AAAA-AAAA-AAAA" });
  await visitor.press("Create the account");
  await expect(page.getByRole("alert")).toContainText("The set-up code is wrong");

  await visitor.fill({ "Set-up code": gateway.setUpCode, "Repeat the password": "something else" });
  await visitor.press("Create the account");
  await expect(page.getByRole("alert")).toContainText("The two passwords differ");

  await visitor.fill(account);
  await visitor.press("Create the account");
  await expect(page.getByRole("heading", { name: "Overview" })).toBeVisible();
  expect(await page.context().cookies()).toMatchObject([
    { httpOnly: true, secure: true, sameSite: "Strict" },
  ]);

  await page.reload();
  await visitor.press("Log out");
  await expect(page.getByRole("heading", { name: "Log in" })).toBeVisible();
  await visitor.tryLogIn("root", "not the password");
  await expect(page.getByRole("alert")).toContainText("The account name or password is wrong");
  await visitor.logIn("root");
});

test("an account is refused what its role does not cover", async ({ visitor, gateway, page }) => {
  await visitor.addAccount("owner", "security");
  await visitor.addAccount("operator1", "system");
  await gateway.operate("tenant", "create", "acme");
  await visitor.visit();
  await visitor.logIn("operator1");
  await expect(page.getByRole("link", { name: "Audit" })).toBeHidden();

  // The pages ask all the same, and it is the gateway that says no.
  for (const [path, method, role] of [
    ["audit", "ListAudit", "audit"],
    ["tenants/acme/tokens", "ListTokens", "security"],
    ["accounts", "ListAccounts", "security"],
  ] as const) {
    const [response] = await Promise.all([
      page.waitForResponse(`**/${method}`),
      visitor.visit(path),
    ]);
    expect(response.status()).toBe(403);
    await expect(page.getByRole("alert")).toContainText(`the role of ${role} administrator`);
  }

  await visitor.addAccount("auditor", "audit");
  await visitor.press("Log out");
  await visitor.logIn("auditor");
  await visitor.follow("Tuning");
  await expect(visitor.field("Workers")).toBeDisabled();
  await visitor.follow("Tenants");
  await expect(visitor.button("New tenant")).toBeDisabled();
  await visitor.follow("Audit");
  await expect(visitor.row("List tokens")).toContainText(/operator1.*Not allowed/);
});

test("a security administrator manages accounts, and each changes its own password", async ({
  admin,
  page,
}) => {
  await admin.follow("Accounts");
  await admin.press("New account");
  await admin.fill({
    "Account name": "li",
    "New password": "aaaaaaaaaaaa",
    "Repeat the password": "aaaaaaaaaaaa",
  });
  await admin.field("Audit administrator").check();
  await admin.press("Create");
  await expect(page.getByRole("alert")).toContainText("The password is too weak");
  await admin.fill({ "New password": PASSWORD, "Repeat the password": PASSWORD });
  await admin.confirm("Create");

  await admin.press("Edit", admin.row(/^li/));
  await admin.field("System administrator").check();
  await admin.confirm("Save");
  await expect(admin.row(/^li/)).toContainText("System administrator, Audit administrator");

  await admin.press("Log out");
  await admin.logIn("li");
  await admin.press("li");
  const next = "a quite different one";
  await admin.fill({
    "Present password": PASSWORD,
    "New password": next,
    "Repeat the password": next,
  });
  await admin.confirm("Change");
  await admin.press("Log out");
  await admin.logIn("li", next);

  await admin.press("Log out");
  await admin.logIn("admin");
  await admin.press("Delete", admin.row(/^li/));
  await admin.confirm("Delete");
  await expect(admin.row(/^li/)).toBeHidden();
});

test("a console that is left alone logs out, though its pages keep calling", async ({
  visitor,
  page,
}) => {
  await page.clock.install();
  await visitor.addAccount("admin", "system", "security");
  await visitor.visit();
  await visitor.logIn("admin");
  await expect(visitor.stat("Envelopes")).toBeVisible();
  await page.clock.fastForward("31:00");
  await expect(page.getByText("Your session has ended")).toBeVisible();
  await page.reload();
  await expect(page.getByRole("heading", { name: "Log in" })).toBeVisible();
});
