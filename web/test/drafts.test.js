import assert from "node:assert/strict";
import { after, beforeEach, test } from "node:test";
import { openChromium } from "../tools/chromium.js";

const { page: first, url, close } = await openChromium();
after(close);
const browser = /** @type {import("playwright-core").Browser} */ (first.context().browser());

const MINE = "// <b>é 😀</b> & %41 #\n__global__ void mine(int* p) { *p = 7; }";
const THEIRS = '// </textarea><img src=x onerror="document.title=1">\n__global__ void theirs(int* p) { *p = 8; }';

/** @typedef {import("playwright-core").Page} Page */
/** @type {import("playwright-core").BrowserContext} */
let context;

const settled = (/** @type {Page} */ page) => page.locator("body[data-state=ready]").waitFor();
const source = (/** @type {Page} */ page) => page.inputValue("#source");
const drafts = (/** @type {Page} */ page) => page.locator("optgroup[label='Your drafts'] option");

/** Opens a new tab. */
async function visit(address = `${url}#hello`) {
  const page = await context.newPage();
  await page.goto(address);
  await settled(page);
  return page;
}

/**
 * @param {Page} page
 * @param {string} text
 */
async function type(page, text) {
  await page.fill("#source", text);
  await settled(page);
}

/**
 * @param {Page} page
 * @param {string | null} value
 */
async function pick(page, value) {
  await page.selectOption("#example", value);
  await settled(page);
}

/** The text of each draft, the latest first. */
async function draftSources(/** @type {Page} */ page) {
  const sources = [];
  for (const option of await drafts(page).all()) {
    await pick(page, await option.getAttribute("value"));
    sources.push(await source(page));
  }
  return sources;
}

beforeEach(async () => {
  await context?.close();
  context = await browser.newContext();
  context.setDefaultTimeout(120_000);
  // Keeping text needs no device, and opening one is slow.
  await context.addInitScript(() => Reflect.deleteProperty(Navigator.prototype, "gpu"));
});

test("a draft outlasts a reload, an example and an edit of that example", async () => {
  const page = await visit();
  await type(page, MINE);
  await page.getByLabel("p", { exact: true }).fill("range:5");
  await page.fill("#grid", "3, 2");
  await page.check("#floats");
  await page.reload();
  await settled(page);
  assert.equal(await source(page), MINE);
  assert.equal(await page.getByLabel("p", { exact: true }).inputValue(), "range:5");
  assert.equal(await page.inputValue("#grid"), "3, 2");
  assert.ok(await page.isChecked("#floats"));

  await pick(page, "saxpy");
  assert.match(await source(page), /void saxpy/);
  await type(page, THEIRS);
  assert.deepEqual(await draftSources(page), [THEIRS, MINE]);

  page.once("dialog", (dialog) => dialog.accept());
  await page.click("#delete");
  assert.deepEqual(await draftSources(page), [THEIRS]);
});

test("a link carries the kernel as text, and replaces no draft", async () => {
  const page = await visit();
  await type(page, THEIRS);
  await page.fill("#block", "<img src=x>");
  await page.click("#share");
  await page.waitForURL(/#kernel=/);
  const link = page.url();
  await page.evaluate(() => localStorage.clear());
  await type(page, MINE);

  await page.goto(link);
  await page.locator("option", { hasText: "From a link" }).waitFor({ state: "attached" });
  await settled(page);
  assert.equal(await source(page), THEIRS);
  assert.equal(await page.inputValue("#block"), "<img src=x>");
  assert.equal(await page.locator("img").count(), 0);
  await page.fill("#block", "1");
  await settled(page);
  assert.deepEqual(await draftSources(page), [THEIRS, MINE]);

  await page.goto(link.slice(0, -9));
  await page.locator("#notice", { hasText: "cut short" }).waitFor();
  assert.equal(await drafts(page).count(), 2);
});

test("two tabs on one draft keep both their edits", async () => {
  const left = await visit();
  await type(left, "// both");
  const right = await visit(url);
  assert.equal(await source(right), "// both");
  await type(left, MINE);
  await type(right, THEIRS);
  assert.deepEqual(await draftSources(right), [THEIRS, MINE]);
});

test("an example that arrives late does not replace what was typed meanwhile", async () => {
  const page = await visit();
  const requested = new Promise((resolve) => page.route("**/saxpy.cu", resolve));
  await page.selectOption("#example", "saxpy");
  const route = await requested;
  await page.fill("#source", MINE);
  await route.continue();
  await settled(page);
  assert.equal(await source(page), MINE);
});

test("with no storage it says so, and keeps drafts while the tab lasts", async () => {
  const blocked = () => Object.defineProperty(window, "localStorage", { get: () => JSON.parse("blocked") });
  await context.addInitScript(blocked);
  const page = await visit();
  await type(page, MINE);
  assert.match(await page.innerText("#notice"), /not storing/);
  await pick(page, "saxpy");
  assert.deepEqual(await draftSources(page), [MINE]);
});
