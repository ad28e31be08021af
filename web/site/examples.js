/**
 * Each has its source in examples/ID.cu.
 * @type {{ id: string, title: string, entry: string, grid: string, block: string, args: Record<string, string> }[]}
 */
export const EXAMPLES = [
  {
    id: "mandelbrot",
    title: "Mandelbrot image",
    entry: "mandelbrot",
    grid: "48, 36",
    block: "16, 16",
    args: { image: "image:768x576", width: "768", height: "576", x: "-0.65", y: "0", span: "3.2" },
  },
  {
    id: "saxpy",
    title: "SAXPY",
    entry: "saxpy",
    grid: "4096",
    block: "256",
    args: { a: "2.5", x: "range:1048576", y: "range:1048576", n: "1048576" },
  },
  {
    id: "reduce",
    title: "Sum with warp shuffles",
    entry: "reduce<int>",
    grid: "16",
    block: "256",
    args: { values: "range:65536", total: "zeros:1", n: "65536" },
  },
  {
    id: "histogram",
    title: "Histogram with atomics",
    entry: "histogram",
    grid: "64",
    block: "256",
    args: { samples: "random:1048576", counts: "zeros:96", n: "1048576", group: "4" },
  },
  { id: "hello", title: "printf and assert", entry: "hello", grid: "2", block: "4", args: { first: "13" } },
];
