// Keeps the page in step with the source: each pause in typing translates it, and Run runs it.

import { parseCounts } from "./data.js";
import { element, find } from "./dom.js";
import { showListing } from "./listing.js";
import { Picker } from "./picker.js";
import init, { Launch, Source } from "./pkg/gpu.js";
import { runKernel } from "./run.js";

const FILE = "kernel.cu";
const PAUSE_MS = 250;

const [entry, grid, block, shared, floats] = ["entry", "grid", "block", "shared", "floats"].map((id) =>
  find(id, HTMLInputElement),
);
const [listing, wgsl, problem, outputs, timing, args, entries] = [
  "listing",
  "wgsl",
  "problem",
  "outputs",
  "timing",
  "args",
  "entries",
].map((id) => find(id, HTMLElement));
const editor = find("source", HTMLTextAreaElement);
const form = find("launch", HTMLFormElement);

/**
 * The text of each argument, kept by name so that it survives edits of the signature.
 * @type {Map<string, string>}
 */
let values = new Map();
let shownParams = "";
let queue = Promise.resolve();
let [waiting, edits] = [0, 0];

/**
 * Runs tasks one after another, and shows what they throw.
 * @param {() => unknown} task
 */
function enqueue(task) {
  document.body.dataset.state = "busy";
  waiting++;
  queue = queue
    .then(task)
    .catch(showProblem)
    .then(() => {
      if (--waiting === 0) document.body.dataset.state = "ready";
    });
}

/** @param {Error & { diagnostics?: { file: string, line: number, message: string }[] }} error */
function showProblem(error) {
  const isCrash = error instanceof WebAssembly.RuntimeError || error instanceof RangeError;
  problem.textContent = isCrash ? `The compiler stopped (${error.message}). Reload the page to go on.` : error.message;
  timing.textContent = "";
  showListing(
    listing,
    editor.value,
    error.diagnostics?.filter(({ file }) => file === FILE),
  );
}

/** @param {import("./pkg/gpu.js").Param[]} params */
function showFields(params) {
  const field = (/** @type {typeof params[0]} */ { name, type, element: pointee }) => {
    if (!values.has(name)) values.set(name, pointee ? "zeros:1024" : "0");
    const input = element("input", {
      value: values.get(name),
      ariaLabel: name,
      oninput: () => values.set(name, input.value),
    });
    return element("label", {}, element("span", { title: type }, name, element("small", {}, type)), input);
  };
  // Replacing a field would take the focus from it.
  if (shownParams !== JSON.stringify(params)) args.replaceChildren(...params.map(field));
  shownParams = JSON.stringify(params);
}

/** @param {Source} source */
function chooseEntry(source) {
  const names = source.entries();
  if (names.length === 0) throw new Error("The source defines no __global__ function.");
  entries.replaceChildren(...names.map((value) => element("option", { value })));
  const stem = (/** @type {string} */ name) => name.split("<")[0].trim();
  if (document.activeElement !== entry && !names.map(stem).includes(stem(entry.value))) entry.value = names[0];
  return entry.value;
}

/** @param {number} time */
const milliseconds = (time) => `${time.toFixed(time < 100 ? 1 : 0)} ms`;

/** @param {boolean} runs */
async function translate(runs) {
  problem.textContent = "";
  outputs.classList.add("stale");
  wgsl.replaceChildren();
  showListing(listing, editor.value);
  const source = new Source(FILE, new TextEncoder().encode(editor.value), floats.checked);
  try {
    const name = chooseEntry(source);
    const params = source.params(name);
    showFields(params);
    const [bytes] = parseCounts("shared bytes", shared.value, 1);
    const launch = new Launch(parseCounts("grid", grid.value, 3), parseCounts("block", block.value, 3), bytes);
    const start = performance.now();
    const text = source.wgsl(name, launch);
    timing.textContent = `translated in ${milliseconds(performance.now() - start)}`;
    showListing(wgsl, text.trimEnd());
    if (!runs) return;

    outputs.replaceChildren();
    outputs.classList.remove("stale");
    const given = params.map(
      (param) => /** @type {[typeof param, string]} */ ([param, values.get(param.name)?.trim()]),
    );
    const elapsed = await runKernel(source, name, launch, given, (output) => outputs.append(output));
    timing.textContent += ` · ran in ${milliseconds(elapsed)}`;
  } finally {
    source.free();
  }
}

function translateAfterPause() {
  const edit = ++edits;
  const pause = new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  enqueue(() => pause.then(() => (edit === edits ? translate(false) : undefined)));
}

function run() {
  edits++;
  enqueue(() => translate(true));
}

/** @returns {import("./drafts.js").Work} */
function readWork() {
  return {
    source: editor.value,
    entry: entry.value,
    grid: grid.value,
    block: block.value,
    shared: shared.value,
    floats: floats.checked,
    args: [...values],
  };
}

/**
 * @param {import("./drafts.js").Work} work
 * @param {boolean} runs
 */
function showWork(work, runs) {
  editor.value = work.source;
  entry.value = work.entry;
  grid.value = work.grid;
  block.value = work.block;
  shared.value = work.shared;
  floats.checked = work.floats;
  values = new Map(work.args);
  shownParams = "";
  args.replaceChildren();
  showListing(listing, editor.value);
  edits++;
  enqueue(() => {
    outputs.replaceChildren();
    return translate(runs);
  });
}

const picker = new Picker({ read: readWork, show: showWork, enqueue });

editor.addEventListener("input", () => {
  picker.noteEdit();
  showListing(listing, editor.value);
  translateAfterPause();
});
form.addEventListener("input", () => {
  picker.noteEdit();
  translateAfterPause();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  run();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  run();
});

const tabs = document.querySelectorAll("[role=tab]");
for (const chosen of tabs) {
  chosen.addEventListener("click", () => {
    for (const tab of tabs) {
      tab.ariaSelected = String(tab === chosen);
      find(tab.getAttribute("aria-controls") ?? "", HTMLElement).hidden = tab !== chosen;
    }
  });
}

enqueue(() => init());
picker.open(location.hash.slice(1));
