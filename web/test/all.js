// Tests the playground as it was last built, and runs the conformance cases, in headless Chromium.

import { spawnSync } from "node:child_process";

const env = { ...process.env, GPU_TEST_BROWSER: "1" };
for (const [command, ...args] of [
  [process.execPath, "--test", "test/playground.test.js", "test/drafts.test.js"],
  ["cargo", "test", "--workspace", "--locked", "--test", "conformance", "--", "--test-threads=1", "chromium::"],
]) {
  const { status } = spawnSync(command, args, { cwd: new URL("..", import.meta.url), env, stdio: "inherit" });
  if (status !== 0) process.exit(1);
}
