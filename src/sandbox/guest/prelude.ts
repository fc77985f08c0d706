// Runs inside QuickJS, before the script.
import type { Controls, Harness } from "../protocol.ts";
import { replaceDate, replaceRandom } from "./determinism.ts";

type Exports = Parameters<Harness>[0];

/** Leaving QuickJS costs as much as dozens of small calls within it. */
const CALLS_PER_REPORT = 128;

/** Returns a function that takes the script's exports, and gives the function that answers requests. */
export default function prelude(
  reportCalls: (calls: number) => void,
  harness: Harness = (script) => script,
): (script: Exports) => (request: string) => string {
  const { parse, stringify } = JSON;
  let unreported = 0;
  const controls: Controls = {
    setClock: replaceDate(),
    seed: replaceRandom(),
    countCalls(calls) {
      unreported += calls;
      if (unreported < CALLS_PER_REPORT) return;
      reportCalls(unreported);
      unreported = 0;
    },
  };

  return (script) => {
    const methods = harness(script, controls);
    return (request) => {
      const [name, args]: [string, unknown[]] = parse(request);
      const method: unknown = Reflect.get(methods, name);
      if (typeof method !== "function") throw new TypeError(`it exports no function as "${name}"`);
      const result: unknown = method(...args);
      if (result instanceof Promise) throw new TypeError("it returned a promise, but scripts must be synchronous");
      return stringify({ result });
    };
  };
}
