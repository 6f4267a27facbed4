// A real gateway on free loopback ports and a scratch folder, serving the console from dist/.
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const inTree = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

const BINARY = process.env.SMGATE_BINARY ?? inTree("build/smgate");

export interface LoadReport {
  sent: number;
  lost: number;
}

export class Gateway {
  url = "";
  setUpCode = "";
  log = "";
  private process?: ChildProcess;
  private readonly commands = new AbortController();

  private constructor(readonly folder: string) {}

  /** `settings` is more of the configuration file. It starts in the section [console]. */
  static async create(settings: string): Promise<Gateway> {
    const gateway = new Gateway(await mkdtemp(join(tmpdir(), "smgate-console-")));
    const config = `
      [server]
      listen = "127.0.0.1:0"
      admin_listen = "127.0.0.1:0"
      data = "data"
      drain_timeout = "1 s"
      [store]
      reserve_bytes = "1 MiB"
      [console]
      files = ${JSON.stringify(inTree("admin-ui/dist"))}
      ${settings}
    `;
    await writeFile(gateway.path("smgate.toml"), config);
    return gateway;
  }

  path(name: string): string {
    return join(this.folder, name);
  }

  /** It may be started again once stopped, and then has other ports. */
  start(): Promise<void> {
    const child = spawn(BINARY, ["serve", "--config", this.path("smgate.toml")]);
    this.process = child;
    child.stderr.setEncoding("utf8").on("data", (text: string) => (this.log += text));
    return new Promise((resolve, reject) => {
      let printed = "";
      child.stdout.setEncoding("utf8").on("data", (text: string) => {
        printed += text;
        this.setUpCode = /^Set-up code: (\S+)\n/m.exec(printed)?.[1] ?? "";
        this.url = /^Console: (\S+)\n/m.exec(printed)?.[1] ?? "";
        if (this.url) resolve();
      });
      child.on("error", reject);
      child.on("close", (status, signal) =>
        reject(new Error(`The gateway ended (${String(signal ?? status)}):\n${this.log}`)),
      );
    });
  }

  async stop(signal: NodeJS.Signals = "SIGTERM") {
    const child = this.process;
    if (child?.kill(signal)) await once(child, "exit");
  }

  async remove() {
    this.commands.abort();
    await this.stop("SIGKILL");
    await rm(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  /** Runs `smgate` in the scratch folder, and throws if it fails. */
  async run(...words: string[]): Promise<string> {
    const options = { cwd: this.folder, signal: this.commands.signal };
    return (await promisify(execFile)(BINARY, words, options)).stdout;
  }

  operate(...words: string[]): Promise<string> {
    return this.run(...words, "--data", "data");
  }

  /**
   * Sends real traffic, one short run of `smgate load` after another, for as long as `work` lasts.
   * Throws if any message is refused, lost or altered.
   */
  async underLoad(options: string[], work: () => Promise<void>): Promise<LoadReport[]> {
    const over = new AbortController();
    const reports: LoadReport[] = [];
    const send = async () => {
      while (!over.signal.aborted) {
        const words = ["load", "--json", "--gateway", "data", "--tenants", "1", "--users", "8"];
        reports.push(JSON.parse(await this.run(...words, ...options)) as LoadReport);
      }
    };
    await Promise.all([send(), work().finally(() => over.abort())]);
    return reports;
  }
}
