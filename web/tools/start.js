// Builds the playground and serves it, on the port that PORT names or on 8080.

import "./build.js";
import { serve } from "./serve.js";

try {
  const { url } = await serve(Number(process.env.PORT ?? 8080));
  console.log(`The playground is at ${url}`);
} catch (error) {
  console.error(`cannot serve the playground: ${/** @type {Error} */ (error).message}; PORT picks another port`);
  process.exitCode = 1;
}
