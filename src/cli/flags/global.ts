import { figure, toggle, value } from "./kinds.ts";

/** What every command takes. */
export const GLOBAL_FLAGS = {
  json: toggle(undefined, "Print one JSON document"),
  conffile: value("z", "ARC's client.conf"),
  timeout: figure("t", "Seconds to wait for a service"),
  debug: value("d", "ERROR hides warnings; INFO tells more"),
} as const;

/** Makes yargs read a command line as ARC does. */
export const PARSING = { "greedy-arrays": false, "parse-positional-numbers": false, "boolean-negation": false };
