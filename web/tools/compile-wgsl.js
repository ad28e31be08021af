// Has Chromium compile the .wgsl files that are given, or that are in the given folders.
// It prints each error as FILE:LINE:COLUMN, and exits with 1 if there was any.

import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { openChromium } from "./chromium.js";

/** @param {string} path */
function shadersAt(path) {
  if (!statSync(path).isDirectory()) return [path];
  const names = readdirSync(path, { recursive: true, encoding: "utf8" });
  return names.filter((name) => name.endsWith(".wgsl")).map((name) => join(path, name));
}

/**
 * Runs in the page.
 * @param {string} code
 */
async function errorsOf(code) {
  const page = /** @type {{ device?: GPUDevice }} */ (globalThis);
  page.device ??= await (await navigator.gpu.requestAdapter())?.requestDevice();
  if (!page.device) throw new Error("Chromium has no WebGPU adapter");
  const module = page.device.createShaderModule({ code });
  const errors = (await module.getCompilationInfo()).messages.filter((message) => message.type === "error");
  if (errors.length > 0) return errors.map((error) => `${error.lineNum}:${error.linePos}: ${error.message}`);
  return page.device.createComputePipelineAsync({ layout: "auto", compute: { module } }).then(
    () => [],
    (error) => [` ${error.message.trim()}`],
  );
}

// npm runs a script in its package's folder, and says where it was called from.
const paths = process.argv.slice(2).map((path) => resolve(process.env.INIT_CWD ?? "", path));
const files = paths.flatMap(shadersAt).sort();
if (files.length === 0) {
  console.error("usage: compile-wgsl FILE.wgsl|FOLDER...");
  process.exit(2);
}
const { page, close } = await openChromium();
let failed = 0;
for (const file of files) {
  const errors = await page.evaluate(errorsOf, readFileSync(file, "utf8"));
  errors.forEach((error) => console.log(`${file}:${error}`));
  failed += Number(errors.length > 0);
}
await close();
console.log(`${files.length - failed} compiled, ${failed} failed`);
process.exitCode = Number(failed > 0);
