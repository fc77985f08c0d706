import { checkPlatform, hostOf } from "../../src/predict/platform-file.ts";
import { predict } from "../../src/predict/predict.ts";
import { parseTrace } from "../../src/predict/trace/parse.ts";

export const ignoreWarnings = () => {};

/** A platform from the JSON of its file, in which every host states its cores. */
export function platformOf(document) {
  const file = checkPlatform(document);
  return { ...file, hosts: file.hosts.map((entry) => hostOf(entry, entry.cores)) };
}

/** The JSON for machines m1, m2… with these free cores. `linkOf(i, j)` gives a link's figures, or nothing. */
export function machines(cores, linkOf = () => ({ latencyMs: 4, bandwidthMBps: 12 })) {
  const numbers = cores.map((_, index) => index + 1);
  return {
    hosts: numbers.map((number) => ({ name: `m${number}`, cores: cores[number - 1] })),
    links: numbers.flatMap((one) =>
      numbers.slice(one).flatMap((other) => {
        const link = linkOf(one, other);
        return link ? [{ between: [`m${one}`, `m${other}`], ...link }] : [];
      }),
    ),
  };
}

/** The text of a trace in which each rank does its events, separated by semicolons, between init and finalize. */
export function traceText(...ranks) {
  const linesOf = (events, rank) =>
    ["init", ...events.split(";").filter(Boolean), "finalize"].map((event) => `${rank} ${event.trim()}\n`);
  return ranks.flatMap(linesOf).join("");
}

export function parse(text, warn = ignoreWarnings) {
  return parseTrace("t", [{ path: "t", text }], warn);
}

export function candidatesOn(document, trace, options = {}) {
  return predict([trace], platformOf(document), { warn: ignoreWarnings, ...options });
}

export function processesOf({ allocation }) {
  return Object.fromEntries(allocation.map(({ host, processes }) => [host.name, processes]));
}
