import { setFlagsFromString } from "node:v8";

/** TypeScript declares this only among the browser's types. */
declare const WebAssembly: { Module: new (code: Uint8Array) => object };
const { Module } = WebAssembly;

const OPTIMISING_FLAGS = ["wasm-lazy-compilation", "wasm-dynamic-tiering", "wasm-tier-up"];

export function compileWasm(code: Uint8Array): object {
  return new Module(code);
}

/**
 * For commands only, as V8's flags are the whole process's. V8 starts to optimise a module as soon as it runs, and Node
 * cannot exit before that is done, which takes longer than a short command's work.
 */
export function compileWasmForBriefUse(code: Uint8Array): object {
  setFlagsFromString(OPTIMISING_FLAGS.map((flag) => `--no-${flag}`).join(" "));
  try {
    return compileWasm(code);
  } finally {
    // While any flag is changed, V8 refuses all cached code, Node's own included.
    setFlagsFromString(OPTIMISING_FLAGS.map((flag) => `--${flag}`).join(" "));
  }
}
