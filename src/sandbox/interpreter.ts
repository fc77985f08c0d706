import { readFileSync } from "node:fs";
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSContext,
  type QuickJSHandle,
  RELEASE_SYNC,
} from "quickjs-emscripten";
import { packagePath } from "../io/disk/package.ts";
import { compileWasm, compileWasmForBriefUse } from "../io/running/wasm.ts";
import type { Fault, Script, WorkerSetup } from "./protocol.ts";

/** TypeScript declares this only among the browser's types. */
declare const WebAssembly: {
  Memory: new (pages: { initial: number; maximum: number }) => object;
};

const PAGES_PER_MB = 16;
/** What the WebAssembly module was built to start with. */
const INITIAL_MEMORY_MB = 16;
/** Small enough that QuickJS notices a runaway recursion before the thread's own stack runs out. */
const STACK_BYTES = 256 * 1024;
const MAX_REPLY_CHARACTERS = 16 * 1024 * 1024;
const MAX_ERROR_CHARACTERS = 64 * 1024;

/** The script threw, or QuickJS stopped it. */
export class ScriptFault extends Error {
  constructor(readonly fault: Fault) {
    super(fault.message);
  }
}

/** Nothing here is ever disposed of: after a crash that would abort, and ending the worker frees it all. */
export async function startQuickJs({ memoryMb, signals, isBrief }: WorkerSetup): Promise<QuickJSContext> {
  // QuickJS's own memory limit does not count large allocations, so the cap is on the memory that it lives in.
  const wasmMemory = new WebAssembly.Memory({
    initial: INITIAL_MEMORY_MB * PAGES_PER_MB,
    maximum: memoryMb * PAGES_PER_MB,
  });
  const compile = isBrief ? compileWasmForBriefUse : compileWasm;
  const wasmModule = compile(readFileSync(packagePath("dist", "quickjs.wasm")));
  const silent = { wasmMemory, printErr: () => {} };
  const quickJs = await newQuickJSWASMModuleFromVariant(
    newVariant(RELEASE_SYNC, { wasmMemory, wasmModule, emscriptenModule: silent }),
  );
  const runtime = quickJs.newRuntime();
  runtime.setMaxStackSize(STACK_BYTES);
  runtime.setInterruptHandler(() => Atomics.load(signals.interrupt, 0) === 1);
  return runtime.newContext();
}

/** Passes a request to the script and gives its reply, both as JSON. */
type Answer = (request: string) => string;

/** Loads our own programs, and returns the function that evaluates the script beside them. */
export function loadHarness(
  context: QuickJSContext,
  { harnessPath, signals }: WorkerSetup,
): (script: Script) => Answer {
  const loadProgram = (path: string): QuickJSHandle =>
    unwrap(context, context.evalCode(readFileSync(path, "utf8"), "arcbroker", { type: "global", strict: true }));
  const reportCalls = context.newFunction("reportCalls", (calls) => {
    Atomics.add(signals.calls, 0, context.getNumber(calls));
  });
  const harness = harnessPath ? loadProgram(harnessPath) : context.undefined;
  const connect = call(context, loadProgram(packagePath("dist", "sandbox-prelude.js")), reportCalls, harness);

  return (script) => {
    const answer = call(context, connect, evaluate(context, script));
    return (request) => {
      const reply = context.newString(request).consume((text) => call(context, answer, text));
      const json = reply.consume((text) => stringOf(context, text, MAX_REPLY_CHARACTERS));
      if (json === undefined) throw new ScriptFault({ kind: "thrown", message: "its answer is larger than 16 MB" });
      return json;
    };
  };
}

/** Gives the script's exports. */
function evaluate(context: QuickJSContext, script: Script): QuickJSHandle {
  const modules = new Map(Object.entries(script.modules ?? {}));
  context.runtime.setModuleLoader((name) => modules.get(name) ?? { error: new Error(`it cannot import "${name}"`) });
  const loaded = context.getPromiseState(
    unwrap(context, context.evalCode(script.source, script.file, { type: "module" })),
  );
  if (loaded.type === "rejected") throw new ScriptFault(faultOf(context, loaded.error));
  if (loaded.type === "pending") {
    throw new ScriptFault({ kind: "thrown", message: "it uses await, but scripts must be synchronous" });
  }
  return loaded.value;
}

function call(context: QuickJSContext, callee: QuickJSHandle, ...args: QuickJSHandle[]): QuickJSHandle {
  return unwrap(context, context.callFunction(callee, context.undefined, ...args));
}

function unwrap(context: QuickJSContext, outcome: ReturnType<QuickJSContext["evalCode"]>): QuickJSHandle {
  if (outcome.error) throw new ScriptFault(outcome.error.consume((error) => faultOf(context, error)));
  return outcome.value;
}

function faultOf(context: QuickJSContext, thrown: QuickJSHandle): Fault {
  // With no memory left to build an error, QuickJS throws null.
  if (context.sameValue(thrown, context.null)) return { kind: "memory", message: "out of memory" };
  if (context.typeof(thrown) !== "object") {
    return { kind: "thrown", message: stringOf(context, thrown, MAX_ERROR_CHARACTERS) ?? "it threw a non-error" };
  }
  const [name, message = "it threw an error with no readable message", stack] = ["name", "message", "stack"].map(
    (key) => context.getProp(thrown, key).consume((value) => stringOf(context, value, MAX_ERROR_CHARACTERS)),
  );
  if (name === "InternalError" && message === "out of memory") return { kind: "memory", message, stack };
  return { kind: "thrown", message: name === "SyntaxError" ? `syntax error: ${message}` : message, stack };
}

/** Measures the string first, so that a huge one is never copied out. */
function stringOf(context: QuickJSContext, value: QuickJSHandle, maxCharacters: number): string | undefined {
  if (context.typeof(value) !== "string") return undefined;
  const characters = context.getProp(value, "length").consume(context.getNumber);
  return characters > maxCharacters ? undefined : context.getString(value);
}
