// Turns the text of the launch's fields into numbers and bytes.

/** @typedef {import("./pkg/gpu.js").Param} Param */

const MAX_BYTES = 128 << 20;

const ARRAYS = {
  bool: Uint8Array,
  i8: Int8Array,
  u8: Uint8Array,
  i16: Int16Array,
  u16: Uint16Array,
  i32: Int32Array,
  u32: Uint32Array,
  i64: BigInt64Array,
  u64: BigUint64Array,
  f32: Float32Array,
  f64: Float64Array,
};

/**
 * A pointer's elements, or undefined if JavaScript has no array of them.
 * @param {Param} param
 * @param {Uint8Array} bytes
 */
export function elementsOf({ element = "" }, bytes) {
  if (!Object.hasOwn(ARRAYS, element)) return undefined;
  return new ARRAYS[/** @type {keyof ARRAYS} */ (element)](/** @type {ArrayBuffer} */ (bytes.buffer));
}

/**
 * Up to `most` whole numbers, separated by commas.
 * @param {string} name
 * @param {string} text
 * @param {number} most
 */
export function parseCounts(name, text, most) {
  const parts = text.split(",");
  if (parts.length > most || parts.some((part) => !/^\s*\d+\s*$/.test(part) || Number(part) >= 2 ** 32)) {
    throw new Error(`${name} takes ${most > 1 ? "one to three whole numbers" : "a whole number"}, not \`${text}\``);
  }
  return Uint32Array.from(parts, Number);
}

/**
 * The bytes that a pointer's text describes, and their width in pixels if they are an image.
 * @param {Param} param
 * @param {string} text
 */
export function parseBuffer(param, text) {
  const invalid = (/** @type {string} */ problem) => new Error(`parameter \`${param.name}\`: ${problem}`);
  const [, pattern, count] = /^(zeros|range|random):(\d+)$/.exec(text) ?? [];
  const [, width, height] = /^image:([1-9]\d{0,3})x([1-9]\d{0,3})$/.exec(text) ?? [];
  if (!pattern && !width)
    throw invalid(`a pointer takes zeros:N, range:N, random:N, image:WxH or null, not \`${text}\``);
  const size = pattern ? Number(count) * param.size : Number(width) * Number(height) * 4;
  if (size > MAX_BYTES) throw invalid(`a buffer holds at most ${MAX_BYTES >> 20} MiB here`);

  const bytes = new Uint8Array(size);
  if (pattern === "range" || pattern === "random") {
    const elements = elementsOf(param, bytes);
    if (!elements) throw invalid(`${pattern} cannot make a ${param.element}`);
    const isFloat = param.element?.startsWith("f");
    const convert = !isFloat && param.size === 8 ? BigInt : Number;
    const random = () => (isFloat ? Math.random() : Math.floor(Math.random() * 100));
    for (let index = 0; index < elements.length; index++)
      elements[index] = convert(pattern === "range" ? index : random());
  }
  return { bytes, width: width ? Number(width) : undefined };
}
