// Bundles the commands, the library and their worker programs into dist/.
import { copyFileSync, readFileSync, rmSync } from "node:fs";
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

// The sandbox's thread is one file, which starts sooner than several chunks would.
await build({
  entryPoints: { "sandbox-worker": "src/sandbox/worker.ts" },
  outdir: "dist",
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  logLevel: "warning",
});
copyFileSync(new URL(import.meta.resolve("@jitl/quickjs-wasmfile-release-sync/wasm")), "dist/quickjs.wasm");
copyFileSync("src/submit/shell/job-runner.sh", "dist/job-runner.sh");
copyFileSync("src/submit/ssh/slurm-runner.sh", "dist/slurm-runner.sh");
copyFileSync("src/predict/launch/open-mpi.sh", "dist/open-mpi.sh");

// Each program that runs inside QuickJS is an expression, whose value is its default export.
await build({
  entryPoints: {
    "sandbox-prelude": "src/sandbox/guest/prelude.ts",
    "policy-engine": "src/schedule/engine/main.ts",
    "policy-expressions": "src/schedule/engine/expressions.ts",
  },
  outdir: "dist",
  bundle: true,
  format: "iife",
  globalName: "program",
  // QuickJS parses these at every start.
  minify: true,
  target: "es2023",
  banner: { js: '(() => { "use strict";' },
  footer: { js: "return program.default; })()" },
  logLevel: "warning",
});
