// Runs conformance cases in Chromium for tests/suite. Each line of input is a job, and gets a line of output.

import { createInterface } from "node:readline";
import { openChromium } from "../tools/chromium.js";

/**
 * @typedef {object} Arg
 * @property {number[] | null} buffer
 * @property {number[] | null} bytes
 * @property {string | null} text
 * @property {number | null} alias The position of the argument whose buffer it looks into.
 * @property {number} offset
 *
 * @typedef {object} Job
 * @property {string} name
 * @property {number[]} text
 * @property {[string, string][]} defines
 * @property {string} entry
 * @property {number[]} grid
 * @property {number[]} block
 * @property {number} shared
 * @property {Arg[]} args
 * @property {[string, number[]][]} symbols
 */

/**
 * Runs in the page.
 * @param {string} line
 */
async function run(line) {
  const /** @type {Job} */ job = JSON.parse(line);
  const /** @type {typeof import("../site/pkg/gpu.js")} */ gpu = await import(`${location.origin}/pkg/gpu.js`);
  await gpu.default();
  const page = /** @type {{ device?: import("../site/pkg/gpu.js").Device }} */ (globalThis);
  try {
    const device = (page.device ??= await gpu.Device.open());
    const source = new gpu.Source(job.name, new Uint8Array(job.text), false);
    job.defines.forEach(([name, value]) => source.define(name, value));
    const kernel = await device.compile(source, job.entry);
    job.symbols.forEach(([name, bytes]) => kernel.set(name, new Uint8Array(bytes)));
    const buffers = job.args.map((arg) => arg.buffer && device.upload(new Uint8Array(arg.buffer)));
    for (const [position, arg] of job.args.entries()) {
      const buffer = buffers[arg.alias ?? position];
      if (buffer) kernel.passBuffer(buffer, arg.offset);
      else if (arg.bytes) kernel.passBytes(new Uint8Array(arg.bytes));
      else if (arg.text) kernel.passText(arg.text);
      else kernel.passNull();
    }
    kernel.launch(new gpu.Launch(new Uint32Array(job.grid), new Uint32Array(job.block), job.shared));
    await device.sync();
    const contents = await Promise.all(buffers.flatMap((buffer) => buffer?.read() ?? []));
    return JSON.stringify({ buffers: contents.map((bytes) => [...bytes]), printed: device.takePrinted() });
  } catch (error) {
    // Anything but the library's own errors, such as a panic, is a crash and no refusal.
    if (!(error instanceof Error && "lost" in error)) throw error;
    if (error.lost) delete page.device;
    return JSON.stringify({ error: error.message });
  }
}

const { page, close } = await openChromium();
page.on("console", (message) => message.text().includes("panicked") && console.error(message.text()));
for await (const line of createInterface({ input: process.stdin })) {
  try {
    console.log(await page.evaluate(run, line));
  } catch (crash) {
    console.log(JSON.stringify({ crash: String(crash) }));
    await page.reload();
  }
}
await close();
