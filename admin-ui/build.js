// Builds the console: node build.js [OUTPUT FOLDER] [PROTO FOLDER]. It needs protoc on the PATH, or in
// PROTOC.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import process from "node:process";
import { fileURLToPath, URL } from "node:url";

import { build } from "esbuild";

const here = fileURLToPath(new URL(".", import.meta.url));
const output = resolve(process.argv[2] ?? `${here}dist`);
const protos = resolve(process.argv[3] ?? `${here}../proto`);

function generateTypes() {
  const folder = `${here}gen`;
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  execFileSync(
    process.env.PROTOC ?? "protoc",
    [
      `--plugin=${here}node_modules/.bin/protoc-gen-es`,
      `--proto_path=${protos}`,
      `--es_out=target=ts:${folder}`,
      ...readdirSync(`${protos}/smgate/v1`)
        .filter((name) => name.endsWith(".proto"))
        .map((name) => `smgate/v1/${name}`),
    ],
    { stdio: "inherit" },
  );
}

/** What the bundled libraries' licences ask to be passed on with them. */
function notices() {
  const read = (path) => readFileSync(`${here}node_modules/${path}`, "utf8");
  const header = (path) => /^(\/\/.*\n)+/.exec(read(path))[0].replace(/^\/\/ ?/gm, "");
  return [
    `Preact\n\n${read("preact/LICENSE")}`,
    `uPlot\n\n${read("uplot/LICENSE")}`,
    `Protobuf-ES\n\n${header("@bufbuild/protobuf/dist/esm/index.js")}`,
    `Protobuf-ES, varint.js\n\n${header("@bufbuild/protobuf/dist/esm/wire/varint.js")}`,
  ].join("\n\n");
}

generateTypes();
await build({
  absWorkingDir: here,
  entryPoints: { console: "src/main.tsx" },
  outdir: output,
  bundle: true,
  minify: true,
  format: "esm",
  charset: "utf8",
  legalComments: "none",
  target: ["chrome103", "firefox102", "safari16"],
  logLevel: "warning",
});
cpSync(`${here}static`, output, { recursive: true });
writeFileSync(`${output}/licenses.txt`, notices());
