import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname } from "node:path";

const SITE = new URL("../site/", import.meta.url);
const TYPES = new Map([
  [".html", "text/html; charset=utf-8"],
  [".css", "text/css"],
  [".js", "text/javascript"],
  [".cu", "text/plain; charset=utf-8"],
  [".wasm", "application/wasm"],
]);

/**
 * Serves site/ to this machine alone. Port 0 is any that is free.
 * @param {number} port
 */
export async function serve(port) {
  const server = createServer(async (request, response) => {
    const path = (request.url ?? "/").split("?")[0].replace(/\/$/, "/index.html");
    const type = /^(\/[\w-]+)+\.\w+$/.test(path) && TYPES.get(extname(path));
    const body = type && (await readFile(new URL(`.${path}`, SITE)).catch(() => undefined));
    if (type && body) response.writeHead(200, { "Content-Type": type, "Cache-Control": "no-cache" }).end(body);
    else response.writeHead(404, { "Content-Type": "text/plain" }).end("There is no such file.");
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { server, url: `http://127.0.0.1:${address.port}/` };
}
