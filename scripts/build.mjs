import { build } from "./dist.mjs";

await build().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
