// Stands in for the constructor with which undici compiles its HTTP parser in the commands.
export { compileWasmForBriefUse as "WebAssembly.Module" } from "../src/io/running/wasm.ts";
