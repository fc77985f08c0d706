import assert from "node:assert/strict";
import { test } from "node:test";
import { cachedDataVersionTag } from "node:v8";
import { compileWasmForBriefUse } from "../../src/io/running/wasm.ts";

const EMPTY_MODULE = Buffer.from("\0asm\x01\0\0\0");

test("compiling for brief use leaves V8's flags as they were, so cached code is still accepted", () => {
  const tag = cachedDataVersionTag();
  assert.ok(compileWasmForBriefUse(EMPTY_MODULE) instanceof WebAssembly.Module);
  assert.equal(cachedDataVersionTag(), tag);
  assert.throws(() => compileWasmForBriefUse(Buffer.from("no module")), WebAssembly.CompileError);
  assert.equal(cachedDataVersionTag(), tag);
});
