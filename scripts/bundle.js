// Bundles the commands, the library and their worker programs into dist/.
import { copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import * as esbuild from "esbuild";
import { noticesFor } from "./notices.js";

const { bin, dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

const bundledFiles = [];

async function build(options) {
  const { metafile } = await esbuild.build({ ...options, metafile: true });
  bundledFiles.push(...Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs)));
}

rmSync("dist", { recursive: true, force: true });
const forNode = {
  outdir: "dist",
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  logLevel: "warning",
};
const withPackages = {
  ...forNode,
  // Only these are installed with the package; what the bundle holds is among the devDependencies.
  external: Object.keys(dependencies),
  alias: { "whatwg-url": "./scripts/no-ldap-client.js" },
  // Less to read at each start. Names stay, for the sake of stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
};

await build({
  ...withPackages,
  entryPoints: { index: "src/index.ts" },
  // Each dynamic import becomes a chunk, so a program loads only the packages that it uses.
  splitting: true,
  // Bundled CommonJS packages still call require() for Node's own modules.
  banner: {
    js: 'import { createRequire as createBundleRequire } from "node:module"; const require = createBundleRequire(import.meta.url);',
  },
});

// All commands are one function expression, which src/cli/launch.ts runs through V8's code cache.
await build({
  ...withPackages,
  entryPoints: { commands: "src/cli/main.ts" },
  format: "cjs",
  external: [...withPackages.external, "./node-forge.cjs"],
  alias: {
    ...withPackages.alias,
    "node-forge": "./node-forge.cjs",
    "string-width": "./scripts/ascii-width.js",
    undici: "./scripts/undici-core.cjs",
  },
  inject: ["scripts/brief-wasm.js"],
  define: { "import.meta.url": "bundleUrl" },
  supported: { "dynamic-import": false },
  logOverride: { "empty-import-meta": "silent" },
  banner: { js: '(function (module, require, bundleUrl) { "use strict";' },
  footer: { js: "})" },
});
// One letter beyond ASCII would double the text in memory, and make it slow to read. esbuild leaves those in patterns.
const escaped = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
writeFileSync("dist/commands.js", readFileSync("dist/commands.js", "utf8").replace(/[^\0-\x7f]/g, escaped));
// A sixth of the commands' bundle, and needed only for PKCS#12 files.
await build({
  ...withPackages,
  entryPoints: { "node-forge": "node-forge" },
  format: "cjs",
  outExtension: { ".js": ".cjs" },
});
await build({ ...forNode, entryPoints: Object.keys(bin).map((name) => `src/cli/bin/${name}.ts`) });

// The sandbox's thread is one file, which starts sooner than several chunks would.
await build({ ...withPackages, entryPoints: { "sandbox-worker": "src/sandbox/worker.ts" } });
copyFileSync(new URL(import.meta.resolve("@jitl/quickjs-wasmfile-release-sync/wasm")), "dist/quickjs.wasm");
copyFileSync("src/tools/plugin/arcbroker_plugin.py", "dist/arcbroker_plugin.py");
copyFileSync("src/sites/shell/job-runner.sh", "dist/job-runner.sh");
for (const name of ["launcher", "run", "results", "checkpoint", "pack", "steps"]) {
  copyFileSync(`src/sites/launcher/${name}.sh`, `dist/${name}.sh`);
}
copyFileSync("src/sites/ssh/slurm-runner.sh", "dist/slurm-runner.sh");
copyFileSync("src/predict/launch/open-mpi.sh", "dist/open-mpi.sh");

// Each program that runs inside QuickJS is an expression, whose value is its default export.
await build({
  entryPoints: {
    "sandbox-prelude": "src/sandbox/guest/prelude.ts",
    "policy-engine": "src/rank/guest/main.ts",
    "policy-expressions": "src/rank/guest/expressions.ts",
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

await build({
  entryPoints: ["main.tsx", "main.css", "index.html", "icon.svg"].map((name) => `dashboard/${name}`),
  outdir: "dist/dashboard",
  bundle: true,
  format: "esm",
  minify: true,
  loader: { ".html": "copy", ".svg": "copy" },
  logLevel: "warning",
});

writeFileSync("dist/THIRD-PARTY-NOTICES.txt", noticesFor(bundledFiles));
