// Bundles the commands, the library and their worker programs into dist/.
import { readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";

const { bin } = JSON.parse(readFileSync("package.json", "utf8"));

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: {
    index: "src/index.ts",
    ...Object.fromEntries(Object.keys(bin).map((name) => [name, `src/cli/bin/${name}.ts`])),
  },
  outdir: "dist",
  bundle: true,
  // Each dynamic import becomes a chunk, so a command loads only the packages that it uses.
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  external: ["libsql", "pg"],
  // Bundled CommonJS packages still call require() for Node's own modules.
  banner: {
    js: 'import { createRequire as createBundleRequire } from "node:module"; const require = createBundleRequire(import.meta.url);',
  },
  logLevel: "warning",
});
