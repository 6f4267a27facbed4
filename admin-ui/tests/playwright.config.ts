import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { defineConfig } from "@playwright/test";

function findChromium(): string {
  const found = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => [join(folder, "chromium"), join(folder, "chromium-browser")])
    .find(existsSync);
  if (found) return found;
  throw new Error("There is no chromium on the PATH. Install it, or name it in SMGATE_CHROMIUM.");
}

export default defineConfig({
  outputDir: "../test-results",
  reporter: "list",
  forbidOnly: true,
  workers: 1,
  // These only bound a hang. No test waits for time to pass.
  timeout: 300_000,
  expect: { timeout: 60_000 },
  use: {
    viewport: { width: 1366, height: 768 },
    locale: "en-GB",
    colorScheme: "light",
    // Each gateway makes a root of its own.
    ignoreHTTPSErrors: true,
    actionTimeout: 60_000,
    screenshot: "only-on-failure",
    launchOptions: {
      executablePath: process.env.SMGATE_CHROMIUM ?? findChromium(),
      args: [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-gpu",
        "--disable-quic",
        "--disable-sync",
        "--no-first-run",
      ],
    },
  },
});
