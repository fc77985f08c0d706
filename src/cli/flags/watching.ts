import { resolve } from "node:path";
import { connectionFlags, delegationFlags } from "./connection.ts";
import { toggle, value } from "./kinds.ts";

export const goingAwayFlags = {
  detach: toggle(undefined, "Look after the jobs in the background, with a log in a file"),
  notify: value(undefined, "A shell command to run when the campaign ends, pauses or needs a new credential"),
} as const;

export function isWatched(args: { wait?: boolean; fetch?: string; detach?: boolean; notify?: string }): boolean {
  return Boolean(args.wait || args.detach) || args.fetch !== undefined || args.notify !== undefined;
}

/** Those of a watcher's options that were given, in a form that means the same to a process in any folder. */
export function lastingOptionsOf(args: object): string[] {
  const given = (names: readonly string[]): [string, unknown][] =>
    Object.entries(args).filter(([name, it]) => names.includes(name) && it !== undefined && it !== false);
  return [
    ...given(["interval", "timeout", "debug", "max-failures"]).flatMap(([name, it]) => [`--${name}`, String(it)]),
    ...given(["fetch", "joblist", "conffile"]).flatMap(([name, it]) => [`--${name}`, resolve(String(it))]),
    ...given(["notify"]).map(([name, it]) => `--${name}=${it}`),
    ...given(Object.keys({ ...connectionFlags, ...delegationFlags })).map(([name]) => `--${name}`),
  ];
}
