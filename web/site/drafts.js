// Keeps what a person has typed: in the browser's storage, and in links.

/**
 * All that can be typed on the page.
 * @typedef {object} Work
 * @property {string} source
 * @property {string} entry
 * @property {string} grid
 * @property {string} block
 * @property {string} shared
 * @property {boolean} floats
 * @property {[string, string][]} args
 */

/** @typedef {{ id: string, edited: number, work: Work }} Draft */

const KEY_PREFIX = "gpu-playground-draft:";
/** Browsers stop at about 2 MB. */
const LONGEST_LINK = 1_000_000;

/**
 * Checks what came from storage or from a link, and keeps only the known fields.
 * @param {any} found
 * @returns {Work}
 */
function checked({ source, entry, grid, block, shared, floats, args }) {
  const isText = (/** @type {unknown} */ value) => typeof value === "string";
  const isPair = (/** @type {unknown[]} */ pair) => pair.length === 2 && pair.every(isText);
  if (![source, entry, grid, block, shared].every(isText) || !args.every(isPair)) throw new TypeError("not a kernel");
  return { source, entry, grid, block, shared, floats: floats === true, args };
}

/**
 * The work as text that a link can carry: JSON in base64url.
 * @param {Work} work
 */
export function encode(work) {
  const bytes = new TextEncoder().encode(JSON.stringify(work));
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  if (base64.length > LONGEST_LINK) throw new Error("This kernel is too long for a link.");
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** @param {string} text */
export function decode(text) {
  try {
    const bytes = Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (byte) => byte.charCodeAt(0));
    return checked(JSON.parse(new TextDecoder().decode(bytes)));
  } catch {
    throw new Error("The link is damaged or was cut short.");
  }
}

/** One tab's view of the drafts. Each has a key of its own, so that tabs do not write over each other's. */
export class Drafts {
  #storage;
  /**
   * Drafts that the storage had no room for. They last as long as the tab.
   * @type {Map<string, Draft>}
   */
  #unstored = new Map();

  /** @param {() => Storage} storage Even reaching it throws where the person has blocked it. */
  constructor(storage) {
    this.#storage = storage;
  }

  /**
   * @param {string} id
   * @returns {Draft | undefined}
   */
  find(id) {
    if (this.#unstored.has(id)) return this.#unstored.get(id);
    try {
      const { edited, work } = JSON.parse(this.#storage().getItem(KEY_PREFIX + id) ?? "");
      return { id, edited: Number(edited), work: checked(work) };
    } catch {
      return undefined;
    }
  }

  /** The latest comes first. */
  all() {
    const ids = new Set([...this.#storedIds(), ...this.#unstored.keys()]);
    return [...ids].flatMap((id) => this.find(id) ?? []).sort((a, b) => b.edited - a.edited);
  }

  /**
   * Keeps `work` in place of the draft that it was edited from. It becomes a new draft if there is none, or if
   * another tab has changed that one since.
   * @param {Work} work
   * @param {Draft | undefined} earlier
   */
  keep(work, earlier) {
    const isUnchanged = earlier && JSON.stringify(this.find(earlier.id)?.work) === JSON.stringify(earlier.work);
    const id = isUnchanged ? earlier.id : crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
    const draft = { id, edited: Date.now(), work: checked(work) };
    try {
      this.#storage().setItem(KEY_PREFIX + id, JSON.stringify({ edited: draft.edited, work: draft.work }));
      this.#unstored.delete(id);
    } catch {
      this.#unstored.set(id, draft);
    }
    return draft;
  }

  /** @param {string} id */
  remove(id) {
    this.#unstored.delete(id);
    if (this.find(id)) this.#storage().removeItem(KEY_PREFIX + id);
  }

  /** Whether closing the tab would lose something. */
  get hasUnstored() {
    return this.#unstored.size > 0;
  }

  #storedIds() {
    try {
      const keys = Object.keys(this.#storage()).filter((key) => key.startsWith(KEY_PREFIX));
      return keys.map((key) => key.slice(KEY_PREFIX.length));
    } catch {
      return [];
    }
  }
}
