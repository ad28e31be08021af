// Shows CUDA or WGSL with line numbers and colours.

import { element } from "./dom.js";

/** @param {string} list */
const words = (list) => String.raw`\b(?:${list.replaceAll(" ", "|")})\b`;

const KINDS = {
  comment: String.raw`//.*|/\*[^]*?(?:\*/|$)`,
  literal: String.raw`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\b\d(?:[eEpP][-+]|[\w.])*|${words("true false nullptr")}`,
  special: String.raw`[#@]\w+|\b__\w+|${words("threadIdx blockIdx blockDim gridDim warpSize")}`,
  keyword: words(
    "alias break case class const constexpr continue continuing default do else enum extern fn for if inline let loop " +
      "namespace operator override return sizeof static struct switch template typedef typename union using var " +
      "volatile while",
  ),
  type: words(
    String.raw`auto void bool signed unsigned size_t array atomic ptr [iuf](?:16|32|64) vec[234]\w? ` +
      "u?(?:char|short|int|long)[1-4]? (?:float|double|half)[1-4]?",
  ),
};
const TOKEN = new RegExp(
  Object.entries(KINDS)
    .map(([kind, pattern]) => `(?<${kind}>${pattern})`)
    .join("|") + String.raw`|\w+|[^]`,
  "g",
);

/**
 * @param {HTMLElement} target
 * @param {string} text
 * @param {{ line: number, message: string }[]} errors
 */
export function showListing(target, text, errors = []) {
  const listing = document.createDocumentFragment();
  const newLine = () => {
    const line = listing.appendChild(element("span", { className: "line" }));
    line.dataset.line = String(listing.childNodes.length);
    return line;
  };
  let line = newLine();
  for (const token of text.matchAll(TOKEN)) {
    const className = Object.keys(KINDS).find((kind) => token.groups?.[kind]);
    for (const [index, part] of token[0].split("\n").entries()) {
      if (index > 0) line = newLine();
      line.append(className ? element("span", { className }, part) : part);
    }
  }
  listing.normalize();
  for (const { line, message } of errors) {
    const failed = listing.children[line - 1];
    if (!(failed instanceof HTMLElement)) continue;
    failed.classList.add("failed");
    failed.dataset.message ??= message.replace(/^error: /, "");
  }
  target.replaceChildren(listing);
}
