// The thread that one script runs in.
import { parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../model/errors.ts";
import { loadHarness, ScriptFault, startQuickJs } from "./interpreter.ts";
import type { Reply, Script, WorkerSetup } from "./protocol.ts";

const setup: WorkerSetup = workerData;
const loadScript = loadHarness(await startQuickJs(setup), setup);

parentPort?.once("message", (script: Script) =>
  respond(() => {
    const answer = loadScript(script);
    parentPort?.on("message", (request: string) => respond(() => answer(request)));
    return "{}";
  }),
);

function respond(runScript: () => string): void {
  Atomics.store(setup.signals.running, 0, 1);
  const reply = attempt(runScript);
  Atomics.store(setup.signals.running, 0, 0);
  parentPort?.postMessage(reply);
}

function attempt(runScript: () => string): Reply {
  try {
    return { json: runScript() };
  } catch (error) {
    return { fault: error instanceof ScriptFault ? error.fault : { kind: "crash", message: messageOf(error) } };
  }
}
