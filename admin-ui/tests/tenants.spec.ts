import { writeFile } from "node:fs/promises";

import { expect, test } from "./fixtures";

test("a tenant is created, limited and deleted", async ({ admin, gateway, page }) => {
  await admin.follow("Tenants");
  await expect(page.getByText("There are no tenants yet")).toBeVisible();
  await admin.press("New tenant");
  await admin.fill({ Name: "华东 / acme" });
  await admin.confirm("Create");
  await expect(page.getByRole("heading", { name: "华东 / acme" })).toBeVisible();

  await admin.press("Edit limits");
  await admin.fill({ Storage: "1.5", "Message rate": "250", Retention: "7" });
  await admin.confirm("Save");
  await expect(admin.row("Storage")).toContainText("1.5 GiB");
  expect(JSON.parse(await gateway.operate("tenant", "list", "--json"))).toMatchObject([
    {
      limits: {
        max_stored_bytes: String(1.5 * 2 ** 30),
        messages_per_second: "250",
        retention_seconds: 7 * 86400,
      },
    },
  ]);
  await admin.press("Edit limits");
  await admin.fill({ "Message rate": "" });
  await admin.confirm("Save");
  await expect(admin.row("Message rate")).toContainText(/none\s*Default/);

  await admin.follow("Users and devices");
  await expect(page.getByText("There are no users yet")).toBeVisible();
  await admin.follow("Usage and limits");
  await admin.press("Delete");
  await admin.fill({ "Type the tenant's name to confirm": "acme" });
  await admin.press("Delete for good");
  await expect(page.getByRole("alert")).toContainText("That is not the tenant's name");
  await admin.fill({ "Type the tenant's name to confirm": "华东 / acme" });
  await admin.confirm("Delete for good");
  await expect(page.getByText("There are no tenants yet")).toBeVisible();
});

test("a token is shown once, works, and stops when revoked", async ({ admin, gateway, page }) => {
  await gateway.operate("tenant", "create", "acme");
  await admin.visit("tenants/acme/tokens");
  await admin.press("New token");
  await admin.press("Create");
  const credential = await admin.download("Download");
  await admin.confirm("Done");
  await writeFile(gateway.path("backend.json"), credential, { mode: 0o600 });
  const useToken = () => gateway.run("user", "list", "acme", "--credential", "backend.json");
  await useToken();

  await expect(admin.row("Directory, Submit, Read")).toBeVisible();
  expect(await page.content()).not.toContain((JSON.parse(credential) as { token: string }).token);
  await admin.press("Revoke");
  await admin.confirm("Revoke");
  await expect(page.getByText("There are no tokens")).toBeVisible();
  await expect(useToken()).rejects.toThrow(/token/i);
});

test("devices are invited, held, rotated and revoked", async ({ admin, gateway }) => {
  await gateway.operate("tenant", "create", "acme");
  await admin.visit("tenants/acme");
  await admin.press("Allow");
  await admin.confirm("Confirm");

  await admin.follow("Users and devices");
  await admin.press("New user");
  await admin.fill({ "User id": "alice", "Device name": "phone" });
  await admin.press("Invite");
  const invitation = await admin.download("Download");
  await admin.confirm("Done");
  await expect(admin.row("phone")).toContainText("Invited until");
  await gateway.run("enrol", "alice", invitation.trim());

  await admin.press("Add device");
  await admin.fill({ "Device name": "robot" });
  await admin.field("The gateway").check();
  await admin.confirm("Add");
  await expect(admin.row("phone")).toContainText(/In use\s*Device\s*v1/);
  await admin.press("Rotate keys", admin.row("robot"));
  await admin.confirm("Rotate keys");
  await expect(admin.row("robot")).toContainText(/In use\s*Gateway\s*v2/);

  await admin.press("Revoke", admin.row("phone"));
  await admin.confirm("Revoke");
  await expect(admin.row("phone")).toContainText("Revoked");
  await admin.press("Suspend");
  await admin.confirm("Suspend");
  await expect(admin.row("alice")).toContainText("Suspended");
});

test("users are paged and searched", async ({ admin, gateway, page }) => {
  await gateway.run(
    "load",
    "--gateway",
    "data",
    "--tenants",
    "1",
    "--users",
    "45",
    "--messages",
    "1",
  );
  await admin.follow("Tenants");
  await page.getByRole("row").getByRole("link").click();
  await admin.follow("Users and devices");
  const users = page.getByRole("row").locator("strong");
  await expect(users).toHaveCount(20);
  const first = await users.allTextContents();
  await admin.press("Next");
  await expect(users.first()).not.toHaveText(first[0] ?? "");
  await admin.press("Next");
  await expect(users).toHaveCount(5);
  await expect(admin.button("Next")).toBeDisabled();

  // A search starts again from the first page.
  const wanted = first.at(-1) ?? "";
  await admin.fill({ "Search users and devices": wanted.toUpperCase() });
  await expect(users).toHaveText([wanted]);
  await admin.fill({ "Search users and devices": "nobody" });
  await expect(page.getByText("No user or device matches")).toBeVisible();
});
