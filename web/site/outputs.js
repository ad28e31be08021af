// Shows what a launch left in its buffers, and what it printed.

import { elementsOf } from "./data.js";
import { element } from "./dom.js";

const VALUES_SHOWN = 40;

/**
 * @param {string} title
 * @param {string} detail
 * @param {Node[]} content
 */
const section = (title, detail, ...content) =>
  element("section", {}, element("h3", {}, title, element("small", {}, detail)), ...content);

/** @param {string} text */
export const printedOutput = (text) => section("printf", "", element("pre", {}, text));

/**
 * @param {import("./pkg/gpu.js").Param} param
 * @param {Uint8Array} bytes
 * @param {number | undefined} width In pixels, if the bytes are an RGBA image.
 */
export function bufferOutput(param, bytes, width) {
  if (width) {
    const pixels = new ImageData(new Uint8ClampedArray(bytes), width);
    const canvas = element("canvas", { className: "image", width, height: pixels.height });
    canvas.getContext("2d")?.putImageData(pixels, 0, 0);
    return section(param.name, `${width} × ${pixels.height}`, canvas);
  }
  const elements = elementsOf(param, bytes) ?? bytes;
  const format = (/** @type {number | bigint} */ value) =>
    String(param.element === "f32" && !Number.isInteger(value) ? Number(Number(value).toPrecision(7)) : value);
  const cells = [...elements.subarray(0, VALUES_SHOWN)].map((value) => element("span", {}, format(value)));
  const isLong = elements.length > VALUES_SHOWN;
  const what = `${elements.length.toLocaleString("en")} × ${elements === bytes ? "byte" : param.element}`;
  const values = element("div", { className: "values" }, ...cells);
  return isLong
    ? section(param.name, `${what}; the first ${VALUES_SHOWN} are listed`, plot(elements), values)
    : section(param.name, what, values);
}

/**
 * Bars from zero. Where there are more elements than columns, a bar spans the extremes of several.
 * @param {ArrayLike<number | bigint>} elements
 */
function plot(elements) {
  const [width, height, margin] = [1200, 440, 24];
  const bars = Array.from({ length: Math.min(elements.length, 240) }, () => ({ low: 0, high: 0 }));
  for (let index = 0; index < elements.length; index++) {
    const [bar, value] = [bars[Math.floor((index * bars.length) / elements.length)], Number(elements[index])];
    if (Number.isFinite(value)) [bar.low, bar.high] = [Math.min(bar.low, value), Math.max(bar.high, value)];
  }
  const [low, high] = [Math.min(...bars.map((bar) => bar.low)), Math.max(...bars.map((bar) => bar.high))];
  const [step, scale] = [(width - 2 * margin) / bars.length, (height - 2 * margin) / (high - low || 1)];

  const canvas = element("canvas", { width, height, title: `from ${low} to ${high}` });
  const pen = canvas.getContext("2d");
  if (!pen) return canvas;
  pen.fillStyle = "#2fae80";
  for (const [index, bar] of bars.entries()) {
    pen.fillRect(
      margin + index * step,
      margin + (high - bar.high) * scale,
      step * 0.8,
      (bar.high - bar.low) * scale || 1,
    );
  }
  return canvas;
}
