// Builds the library for the browser into site/pkg. With --debug it builds faster and runs slower.

import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const WEB = fileURLToPath(new URL("..", import.meta.url));
const TARGET = "wasm32-unknown-unknown";

/**
 * Runs cargo, and returns what it wrote to standard output.
 * @param {string[]} args
 */
function cargo(args) {
  const run = spawnSync("cargo", args, {
    cwd: WEB,
    stdio: ["ignore", "pipe", "inherit"],
    encoding: "utf8",
    maxBuffer: 1 << 28,
  });
  if (run.status !== 0) {
    console.error(run.error ? `cannot run cargo: ${run.error.message}` : `cargo ${args[0]} failed`);
    process.exit(1);
  }
  return run.stdout;
}

const profile = process.argv.includes("--debug") ? "dev" : "release";
const options = ["--locked", "--profile", profile, "--message-format", "json-render-diagnostics"];
const messages = cargo(["build", "-p", "gpu-playground", "--target", TARGET, ...options]);
const files = messages.split("\n").flatMap((line) => (line ? (JSON.parse(line).filenames ?? []) : []));
const wasm = files.findLast((file) => file.endsWith(".wasm"));
cargo(["run", "--locked", "-p", "gpu-bindgen", "--", wasm, join(WEB, "site", "pkg")]);
