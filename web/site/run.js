// Runs one launch on the browser's device.

import { parseBuffer } from "./data.js";
import { bufferOutput, printedOutput } from "./outputs.js";
import { Device } from "./pkg/gpu.js";

/** @type {Device | undefined} */
let device;

/**
 * Hands `show` each output, and returns the milliseconds from the launch to its completion.
 * @param {import("./pkg/gpu.js").Source} source
 * @param {string} entry
 * @param {import("./pkg/gpu.js").Launch} launch
 * @param {[import("./pkg/gpu.js").Param, string][]} args
 * @param {(output: HTMLElement) => void} show
 */
export async function runKernel(source, entry, launch, args, show) {
  const gpu = (device ??= await Device.open());
  const kernel = await gpu.compile(source, entry);
  const buffers = [];
  try {
    for (const [param, text] of args) {
      if (!param.element) kernel.passText(text);
      else if (text === "null") kernel.passNull();
      else {
        const { bytes, width } = parseBuffer(param, text);
        const buffer = gpu.upload(bytes);
        buffers.push({ param, buffer, width });
        kernel.passBuffer(buffer, 0);
      }
    }
    kernel.prepare(launch);
    await gpu.sync();
    const start = performance.now();
    kernel.launch(launch);
    await gpu.sync();
    const elapsed = performance.now() - start;
    for (const { param, buffer, width } of buffers)
      if (param.writable) show(bufferOutput(param, await buffer.read(), width));
    return elapsed;
  } catch (error) {
    if (error instanceof Error && "lost" in error && error.lost) device = undefined;
    throw error;
  } finally {
    const printed = gpu.takePrinted();
    if (printed) show(printedOutput(printed));
    kernel.free();
    buffers.forEach(({ buffer }) => buffer.free());
  }
}
