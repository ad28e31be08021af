import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { serve } from "./serve.js";

function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const paths = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    folders.map((at) => join(at, name)),
  );
  const path = process.env.CHROMIUM ?? paths.find((path) => existsSync(path));
  if (!path) throw new Error("there is no chromium on PATH; install it, or set CHROMIUM to its path");
  return path;
}

/** Serves site/ and starts headless Chromium with a blank page, which is at that origin and so has WebGPU. */
export async function openChromium() {
  const browser = await chromium.launch({ executablePath: findChromium(), args: ["--enable-unsafe-webgpu"] });
  const { server, url } = await serve(0);
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.goto(`${url}blank`);
  const close = async () => {
    await browser.close();
    server.close();
  };
  return { page, url, close };
}
