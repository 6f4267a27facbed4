import { type Console, expect, test } from "./fixtures";

const SOME = /[1-9]/;

const setting = (admin: Console, key: string) =>
  admin.card("Settings").getByRole("listitem").filter({ hasText: key });

test("real traffic shows on the overview and the pipeline", async ({ admin, gateway, page }) => {
  await expect(page.getByText("Healthy")).toBeVisible();
  await expect(page.getByText("There is no traffic")).toBeVisible();
  await expect(admin.stat("Envelopes")).toHaveText("0 /s");

  await gateway.underLoad(
    ["--custody", "gateway", "--rate", "200", "--messages", "400"],
    async () => {
      for (const label of ["Envelopes", "Data", "p50 to accept", "p99 to accept"]) {
        await expect(admin.stat(label)).toHaveText(SOME);
      }
      await expect(admin.card("Envelopes per second")).toContainText(/Accepted [\d.]*[1-9]/);
      await admin.follow("Pipeline");
      for (const stage of [
        "Queued",
        "Hashing",
        "Verifying",
        "Committing",
        "Decapsulating",
        "Delivering",
      ]) {
        await expect(admin.stat(stage)).toHaveText(/\d/);
      }
      await expect(admin.card("Processors")).toContainText("Working");
    },
  );
});

test.describe(() => {
  test.use({ settings: '[engine]\nbatch_items = 128\ngpu = "off"' });

  test("a changed setting changes the batches, drops nothing, and can be undone", async ({
    admin,
    gateway,
    page,
  }) => {
    await admin.follow("Tuning");
    await admin.press("1 min");
    const limit = setting(admin, "engine.batch_items");
    const batch = admin.card("Batch size").getByRole("listitem").filter({ hasText: "Checking" });
    const OVER_ONE = /Checking ([2-9]|\d\d)/;
    await expect(limit).toContainText("File");

    const reports = await gateway.underLoad(["--messages", "2000", "--size", "64"], async () => {
      await expect(batch).toHaveText(OVER_ONE);
      await admin.fill({ "Batch size limit": "1" });
      await admin.press("Apply");
      await expect(limit).toContainText("Console");
      await expect(batch).toHaveText("Checking 1");
      await expect(admin.card("Batch size").getByTitle("Batch size limit: 128 → 1")).toBeAttached();

      // By key, since the page may shift under a pointer as the diagnosis changes.
      await admin.button("Undo").press("Enter");
      await expect(admin.field("Batch size limit")).toHaveValue("128");
      await expect(limit).toContainText("File");
      await expect(batch).toHaveText(OVER_ONE);
    });
    for (const report of reports) expect(report).toMatchObject({ sent: 2000, lost: 0 });

    await admin.follow("Overview");
    await expect(page.getByText("GPUs are turned off in the configuration")).toBeVisible();
  });

  test("a setting is validated, outlasts a restart, and resets to the file's", async ({
    admin,
    gateway,
  }) => {
    await admin.follow("Tuning");
    await admin.fill({ "Batch size limit": "0" });
    await expect(setting(admin, "engine.batch_items")).toContainText("It must be from 1 to");
    await expect(admin.button("Apply")).toBeDisabled();
    await admin.fill({ "Batch size limit": "64", "Key-table cache": "32" });
    await admin.press("Apply");
    await expect(admin.row("Key-table cache: 64 MiB → 32 MiB")).toContainText("admin");

    await gateway.stop();
    await gateway.start();
    await admin.page.context().clearCookies();
    await admin.visit("tuning");
    await admin.logIn("admin");
    await expect(admin.field("Batch size limit")).toHaveValue("64");
    await admin.press("Reset to file's 128");
    await expect(admin.field("Batch size limit")).toHaveValue("128");
  });
});

test("auto-tune can be cancelled, and run to a verdict", async ({ admin, gateway, page }) => {
  await admin.follow("Auto-tune");
  await expect(page.getByText("No auto-tune has run yet")).toBeVisible();
  await admin.fill({ "p99 budget": "60000", "Measure for": "3600" });
  await admin.press("Start");
  await expect(page.getByRole("progressbar")).toBeVisible();
  await admin.press("Cancel");
  await expect(page.getByText("Cancelled", { exact: true })).toBeVisible();

  await admin.field("Describe it").check();
  await admin.fill({
    "Measure for": "2",
    "Message size": "2",
    "Fan-out": "2",
    "Gateway custody": "50",
  });
  await admin.press("Start");
  // Which of the two depends on the machine.
  await expect(page.getByText(/Faster settings were found|Keep the present settings/)).toBeVisible({
    timeout: 240_000,
  });
  await expect(admin.stat("Present settings")).toHaveText(SOME);
  await expect(admin.card("Throughput against latency")).toContainText(
    "2 KiB (100%); fan-out 2; 50% in gateway custody",
  );
  await expect(admin.row("Present settings")).toContainText("Within");
  expect(await admin.download("Export TOML")).toMatch(/^\[engine\]$[^]*^batch_items = \d+/m);
  expect(JSON.parse(await gateway.operate("tenant", "list", "--json"))).toEqual([]);
});

test("a gateway that stops answering does not go on looking healthy", async ({
  admin,
  gateway,
  page,
}) => {
  await admin.follow("Gateways");
  await expect(admin.row("This one")).toContainText("Up");
  await expect(admin.stat("Store")).toHaveText("RocksDB");
  await admin.follow("Overview");
  await expect(page.getByText("Healthy")).toBeVisible();
  await gateway.stop("SIGKILL");
  await expect(page.getByRole("alert")).toContainText("The gateway cannot be reached");
  await expect(page.getByText("Healthy")).toBeHidden();
});
