// Runs a model from a file. Its outputs stay on the device until a person opens one.

import { element, find } from "./dom.js";
import init, { Device, Model } from "./pkg/gpu.js";

const MOST_ELEMENTS = 1 << 26;
const MOST_SHOWN = 256;
/** @type {Map<string, (index: number) => number>} */
const FILLS = new Map([
  ["zeros", () => 0],
  ["ones", () => 1],
  ["range", (/** @type {number} */ index) => index],
  ["random", () => Math.random()],
]);

const [args, outputs, problem, timing] = ["args", "outputs", "problem", "timing"].map((id) => find(id, HTMLElement));
const file = find("file", HTMLInputElement);
const button = find("run", HTMLButtonElement);

/** @type {{ device: Device, model: Model } | undefined} */
let loaded;
/** @type {string[]} */
let outputNames = [];
let queue = Promise.resolve();
let waiting = 0;

/**
 * Runs tasks one after another, and shows what they throw.
 * @param {() => unknown} task
 */
function enqueue(task) {
  document.body.dataset.state = "busy";
  waiting++;
  queue = queue
    .then(() => void (problem.textContent = ""))
    .then(task)
    .catch((/** @type {Error} */ error) => void (problem.textContent = error.message))
    .then(() => {
      if (--waiting === 0) document.body.dataset.state = "ready";
    });
}

/**
 * A cache starts empty, and any other axis of any size with one element.
 * @param {Model["inputs"][number]} port
 */
function suggestion({ name, type, shape }) {
  const free = (/** @type {number} */ axis) => (name.startsWith("past") && axis > 0 ? 0 : 1);
  const sizes = shape.map((size, axis) => (typeof size === "number" ? size : free(axis)));
  return `${sizes.join("x")} ${type.includes("float") ? "random" : "ones"}`.trim();
}

async function load() {
  const chosen = file.files?.[0];
  if (!chosen) return;
  const device = loaded?.device ?? (await Device.open());
  const model = new Model(device, new Uint8Array(await chosen.arrayBuffer()));
  loaded?.model.free();
  loaded = { device, model };
  outputNames = [];
  const field = (/** @type {Model["inputs"][number]} */ port) => {
    const input = element("input", { name: port.name, ariaLabel: port.name, value: suggestion(port) });
    return element("label", {}, element("span", {}, `${port.name}: ${port.type}[${port.shape.join(", ")}]`), input);
  };
  args.replaceChildren(...model.inputs.map(field));
  outputs.replaceChildren();
  timing.textContent = "";
  button.disabled = false;
}

/**
 * @param {Model} model
 * @param {string} name
 * @param {string} text
 */
function pass(model, name, text) {
  if (text.startsWith("output:")) {
    const index = outputNames.indexOf(text.slice("output:".length));
    if (index < 0) throw new Error(`${name}: the last run has no such output`);
    return model.passOutput(name, index);
  }
  const [, sizes = "", elements = ""] = /^(?:(\d+(?:x\d+)*)\s+)?(.*)$/.exec(text) ?? [];
  const shape = sizes ? sizes.split("x").map(Number) : [];
  const length = shape.reduce((product, size) => product * size, 1);
  if ([length, ...shape].some((size) => size > MOST_ELEMENTS))
    throw new Error(`${name}: the most is ${MOST_ELEMENTS} elements`);
  const fill = FILLS.get(elements);
  const numbers = fill
    ? Float64Array.from({ length }, (_, index) => fill(index))
    : Float64Array.from(elements.split(","), parseFloat);
  if (numbers.length !== length || numbers.some(Number.isNaN))
    throw new Error(`${name}: write a shape, and then ${[...FILLS.keys()].join(", ")} or ${length} numbers`);
  model.pass(name, Uint32Array.from(shape), numbers);
}

async function run() {
  if (!loaded) return;
  const { device, model } = loaded;
  model.clear();
  for (const input of args.querySelectorAll("input")) pass(model, input.name, input.value.trim());
  const start = performance.now();
  const results = await model.run();
  await device.sync();
  timing.textContent = `${(performance.now() - start).toFixed(1)} ms`;
  outputNames = results.map(({ name }) => name);
  const shown = results.map(({ name, type, shape }, index) => {
    const numbers = element("pre");
    const details = element("details", {}, element("summary", {}, `${name}: ${type}[${shape.join(", ")}]`), numbers);
    const show = async () => {
      const all = await model.read(index);
      const first = Array.from(all.subarray(0, MOST_SHOWN), (number) => Number(number.toPrecision(7)));
      numbers.textContent = first.join(" ") + (all.length > MOST_SHOWN ? " ..." : "");
    };
    details.addEventListener("toggle", () => enqueue(() => details.isConnected && show()), { once: true });
    return details;
  });
  outputs.replaceChildren(...shown);
}

file.addEventListener("change", () => enqueue(load));
find("launch", HTMLFormElement).addEventListener("submit", (event) => {
  event.preventDefault();
  enqueue(run);
});
enqueue(() => init());
