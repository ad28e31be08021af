// Decides what the editor holds: an example, a draft or a link's kernel. The address always says which.
//
// The first edit of an example or a link makes a new draft, so opening something never replaces what was typed.

import { element, find } from "./dom.js";
import { Drafts, decode, encode } from "./drafts.js";
import { EXAMPLES } from "./examples.js";

const DRAFT = "draft=";
const LINK = "kernel=";
const UNSTORED = "The browser is not storing your drafts. Copy a link to keep one.";

/**
 * @typedef {object} Editor
 * @property {() => import("./drafts.js").Work} read
 * @property {(work: import("./drafts.js").Work, runs: boolean) => void} show
 * @property {(task: () => unknown) => void} enqueue
 */

const menu = find("example", HTMLSelectElement);
const notice = find("notice", HTMLElement);
const shareButton = find("share", HTMLButtonElement);
const deleteButton = find("delete", HTMLButtonElement);

export class Picker {
  #editor;
  #drafts = new Drafts(() => localStorage);
  /**
   * The draft in the editor. There is none while an example or a link is unedited.
   * @type {import("./drafts.js").Draft | undefined}
   */
  #draft;
  /** The part of the address that opens what the editor holds. */
  #place = "";
  /** Counts edits and choices, so that an example which arrives late replaces neither. */
  #turn = 0;

  /** @param {Editor} editor */
  constructor(editor) {
    this.#editor = editor;
    menu.addEventListener("change", () => this.open(menu.value));
    shareButton.addEventListener("click", () => this.#share());
    deleteButton.addEventListener("click", () => this.#delete());
    addEventListener("hashchange", () => this.open(location.hash.slice(1)));
    addEventListener("storage", () => this.#showMenu());
    addEventListener("beforeunload", (event) => {
      if (this.#drafts.hasUnstored) event.preventDefault();
    });
  }

  /**
   * Opens what an address names after its `#`. With nothing there, that is the latest draft or the first example.
   * @param {string} place
   */
  open(place) {
    this.#turn++;
    notice.textContent = "";
    const example = EXAMPLES.find(({ id }) => id === place);
    if (example) return this.#openExample(example);
    try {
      if (place.startsWith(LINK)) return this.#show(place, decode(place.slice(LINK.length)));
      if (place.startsWith(DRAFT)) return this.#openDraft(place.slice(DRAFT.length));
    } catch (error) {
      notice.textContent = /** @type {Error} */ (error).message;
    }
    const [latest] = this.#drafts.all();
    if (latest) this.#openDraft(latest.id);
    else this.#openExample(EXAMPLES[0]);
  }

  /** Keeps what the editor holds now. */
  noteEdit() {
    this.#turn++;
    this.#draft = this.#drafts.keep(this.#editor.read(), this.#draft);
    notice.textContent = this.#drafts.hasUnstored ? UNSTORED : "";
    this.#moveTo(DRAFT + this.#draft.id);
  }

  /** @param {string} id */
  #openDraft(id) {
    const draft = this.#drafts.find(id);
    if (!draft) throw new Error("That draft is not in this browser. “Copy link” gives an address that works anywhere.");
    this.#show(DRAFT + id, draft.work, draft);
  }

  /** @param {(typeof EXAMPLES)[0]} example */
  #openExample({ id, entry, grid, block, args }) {
    const turn = this.#turn;
    this.#editor.enqueue(async () => {
      const response = await fetch(`examples/${id}.cu`);
      if (!response.ok) throw new Error(`The example could not be fetched (${response.status}).`);
      const source = await response.text();
      const work = { source, entry, grid, block, shared: "0", floats: false, args: Object.entries(args) };
      if (turn === this.#turn) this.#show(id, work);
    });
  }

  /**
   * Only an example runs unasked: a stranger's kernel, or the draft that a reload was to get away from, may never end.
   * @param {string} place
   * @param {import("./drafts.js").Work} work
   * @param {import("./drafts.js").Draft} [draft]
   */
  #show(place, work, draft) {
    this.#draft = draft;
    const isExample = EXAMPLES.some(({ id }) => id === place);
    this.#editor.show(work, isExample);
    this.#moveTo(place);
  }

  /** @param {string} place */
  #moveTo(place) {
    this.#place = place;
    if (location.hash !== `#${place}`) history.replaceState(null, "", `#${place}`);
    this.#showMenu();
  }

  #showMenu() {
    const option = (/** @type {string} */ value, /** @type {string} */ title) => element("option", { value }, title);
    const examples = EXAMPLES.map(({ id, title }) => option(id, title));
    const drafts = this.#drafts.all().map((draft) => option(DRAFT + draft.id, titleOf(draft)));
    menu.replaceChildren(element("optgroup", { label: "Examples" }, ...examples));
    if (drafts.length > 0) menu.append(element("optgroup", { label: "Your drafts" }, ...drafts));
    if (this.#place.startsWith(LINK)) menu.append(option(this.#place, "From a link"));
    menu.value = this.#place;
    deleteButton.hidden = !this.#draft;
  }

  async #share() {
    try {
      history.replaceState(null, "", `#${LINK}${encode(this.#editor.read())}`);
    } catch (error) {
      notice.textContent = /** @type {Error} */ (error).message;
      return;
    }
    try {
      await navigator.clipboard.writeText(location.href);
      notice.textContent = "The link is copied.";
    } catch {
      notice.textContent = "The link is in the address bar.";
    }
  }

  #delete() {
    if (!this.#draft || !confirm(`Delete the draft “${titleOf(this.#draft)}”?`)) return;
    this.#drafts.remove(this.#draft.id);
    this.open("");
  }
}

/** @param {import("./drafts.js").Draft} draft */
function titleOf({ edited, work }) {
  const LONGEST_NAME = 24;
  const time = new Date(edited).toLocaleString(undefined, { dateStyle: "short", timeStyle: "short" });
  return `${work.entry.slice(0, LONGEST_NAME) || "kernel"}, ${time}`;
}
