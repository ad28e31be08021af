import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, beforeEach, test } from "node:test";
import { fileURLToPath } from "node:url";
import { EXAMPLES } from "../site/examples.js";
import { openChromium } from "../tools/chromium.js";

const { page, url, close } = await openChromium();
page.setDefaultTimeout(120_000);
after(close);

const settled = () => page.locator("body[data-state=ready]").waitFor();
const text = (/** @type {string} */ selector) => page.locator(selector).innerText();

async function run() {
  await page.click("#run");
  await settled();
}

/** @param {string} example */
async function open(example) {
  await page.selectOption("#example", example);
  await settled();
}

/**
 * @param {string} source
 * @param {Record<string, string>} fields
 */
async function edit(source, fields = {}) {
  await page.fill("#source", source);
  await settled();
  for (const [name, value] of Object.entries(fields)) await page.getByLabel(name, { exact: true }).fill(value);
  await settled();
}

/** Runs in the page. */
async function countDown() {
  const /** @type {typeof import("../site/pkg/gpu.js")} */ gpu = await import(`${location.origin}/pkg/gpu.js`);
  const device = await gpu.Device.open();
  const text = "__global__ void k(int* x) { x[blockIdx.x] += gridDim.x; }";
  const kernel = await device.compile(new gpu.Source("k.cu", new TextEncoder().encode(text), false), "k");
  const [x, largest] = [device.upload(new Uint8Array(16)), new gpu.Launch(Uint32Array.of(4), Uint32Array.of(1), 0)];
  kernel.passBuffer(x, 0);
  kernel.countDown(largest, 3, 10);
  const counts = [...new Int32Array((await x.read()).buffer)];
  try {
    kernel.countDown(largest, 3, 1e9);
  } catch (refusal) {
    return { counts, refusal: String(refusal) };
  }
  return { counts, refusal: "" };
}

/**
 * Runs in the page.
 * @param {number[]} integers
 */
async function convertToFloats(integers) {
  const /** @type {typeof import("../site/pkg/gpu.js")} */ gpu = await import(`${location.origin}/pkg/gpu.js`);
  const device = await gpu.Device.open();
  const text = "__global__ void k(unsigned* x) { x[threadIdx.x] = __float_as_uint(float(x[threadIdx.x])); }";
  const kernel = await device.compile(new gpu.Source("k.cu", new TextEncoder().encode(text), false), "k");
  const x = device.upload(new Uint8Array(Uint32Array.from(integers).buffer));
  kernel.passBuffer(x, 0);
  kernel.launch(new gpu.Launch(Uint32Array.of(1), Uint32Array.of(integers.length), 0));
  return [...new Float32Array((await x.read()).buffer)];
}

beforeEach(async () => {
  await page.goto(`${url}blank`);
  await page.evaluate(() => localStorage.clear());
  await page.goto(`${url}#saxpy`);
  await settled();
});

test("every example runs", async () => {
  for (const { id } of EXAMPLES) {
    await open(id);
    assert.equal(await text("#problem"), "", id);
    assert.match(await text("#timing"), /ran in \d/, id);
    assert.match((await page.textContent("#wgsl")) ?? "", /@compute/, id);
  }
});

test("results are right", async () => {
  assert.match(await text("#outputs .values"), /^0\s+3\.5\s+7\s+10\.5/);
  await open("reduce");
  assert.equal(await text("#outputs .values"), String((65536 * 65535) / 2));
  await open("hello");
  assert.match(await text("#outputs pre"), /block 1, thread 3/);
});

test("the image is drawn", async () => {
  await open("mandelbrot");
  const pixels = await page.locator("#outputs canvas.image").evaluate((/** @type {HTMLCanvasElement} */ canvas) => {
    const at = (/** @type {number} */ x, /** @type {number} */ y) => canvas.getContext("2d")?.getImageData(x, y, 1, 1);
    return [at(canvas.width * 0.6, canvas.height / 2), at(0, 0)].map((pixel) => [...(pixel?.data ?? [])]);
  });
  assert.deepEqual(pixels[0], [0, 0, 0, 255]);
  assert.notDeepEqual(pixels[1], pixels[0]);
});

test("an error is shown at its line, and its text stays text", async () => {
  await edit('__global__ void k(int* p) {\n  *p = 1;\n  static_assert(false, "<b>bold</b>");\n}');
  assert.equal(await page.getAttribute("#listing .failed", "data-line"), "3");
  assert.match(await text("#problem"), /kernel\.cu:3.*<b>bold<\/b>/);
  assert.equal(await page.locator("b").count(), 0);
});

test("bad arguments and failed assertions are explained", async () => {
  const source = "#include <assert.h>\n__global__ void k(int* p, int v) {\n  assert(v != 5);\n  *p = v;\n}";
  for (const [fields, cause] of /** @type {[Record<string, string>, RegExp][]} */ ([
    [{ grid: "1", block: "1", p: "zeros:1", v: "1.5" }, /`v`.*not an integer/],
    [{ v: "5" }, /v != 5/],
    [{ v: "6", block: "2000" }, /1024 threads/],
    [{ block: "1", p: "zeros:9999999999" }, /`p`.*at most/],
  ])) {
    await edit(source, fields);
    await run();
    assert.match(await text("#problem"), cause);
  }
  await edit(source, { p: "zeros:1" });
  await run();
  assert.equal(await text("#outputs .values"), "6");
});

test("without WebGPU it says so, and still translates", async () => {
  // The script stays with the page, which the other tests share.
  await page.addInitScript(() => location.search === "?bare" && Reflect.deleteProperty(Navigator.prototype, "gpu"));
  await page.goto(`${url}?bare`);
  await settled();
  assert.match(await text("#problem"), /no WebGPU adapter/);
  assert.match((await page.textContent("#wgsl")) ?? "", /@compute/);
});

test("a graph loops on the device, with a grid that it reads there", async () => {
  const { counts, refusal } = await page.evaluate(countDown);
  assert.deepEqual(counts, [6, 5, 3, 0]);
  assert.match(refusal, /lower the limit/);
});

test("a model runs from a file, and takes its own cache back on the device", async () => {
  const path = (/** @type {string} */ name) =>
    fileURLToPath(new URL(`../../tests/onnx/models/${name}`, import.meta.url));
  /** @type {Record<"inputs" | "outputs", { name: string, shape: number[], values: number[] }[]>[]} */
  const steps = JSON.parse(readFileSync(path("decoder.json"), "utf8"));
  await page.goto(new URL("model.html", url).href);
  await page.setInputFiles("#file", path("decoder.onnx"));
  await settled();
  for (const [step, { inputs, outputs }] of steps.slice(0, 2).entries()) {
    for (const { name, shape, values } of inputs) {
      const written = `${shape.join("x")} ${values.join(",") || "zeros"}`;
      const isCache = name.startsWith("past") && step > 0;
      await page
        .getByLabel(name, { exact: true })
        .fill(isCache ? `output:${name.replace("past", "present")}` : written);
    }
    await run();
    assert.equal(await text("#problem"), "");
    await page.locator("summary").first().click();
    await page.locator("details pre:not(:empty)").waitFor();
    const ours = (await text("details[open] pre")).split(" ").map(Number);
    assert.equal(ours.length, outputs[0].values.length);
    for (const [at, value] of ours.entries()) assert.ok(Math.abs(value - outputs[0].values[at]) < 1e-4, `at ${at}`);
  }
});

test("an unsigned integer converts to the nearest float", async () => {
  const aroundTies = [0x7f, 0x80, 0x81, 0x17f, 0x180, 0x181].map((low) => 0xc0000000 + low);
  const integers = [0, 1, 2 ** 24 + 1, 2 ** 31 - 1, 2 ** 31, 2 ** 32 - 1, ...aroundTies];
  assert.deepEqual(await page.evaluate(convertToFloats, integers), integers.map(Math.fround));
});
