import { shellWord } from "../../io/text/shell.ts";
import type { Job } from "../../model/job.ts";
import { imagePath, launcherFunctions, starting, unpacking, variablesOf } from "./script.ts";
import { argumentsOf } from "./verbatim.ts";
// Scripts for a copy of a job's folder on the user's own machine.

/** To be run in that folder. `archives` are paths, by the names of their inputs. */
export function unpackingScript({ inputs }: Job, archives: ReadonlyMap<string, string>): string {
  const steps = inputs.flatMap((input) =>
    input.unpackTo ? unpacking(shellWord(archives.get(input.name) ?? ""), input) : [],
  );
  return [launcherFunctions(), 'mkdir -p "$arc_own"', ...steps, ""].join("\n");
}

/** Starts the program as the launcher does. `isExpanded` where the site puts arguments between double quotes, as A-REX does. */
export function replicaScript(job: Job, isExpanded: boolean): string {
  const { container, stdin = "/dev/null", stdout, stderr } = job;
  const { words, passed } = argumentsOf(job);
  const quoted = passed.map(isExpanded ? (text) => `"${text.replaceAll('"', '\\"')}"` : shellWord);
  const steps = starting(job, {
    image: container && imagePath(container),
    variables: variablesOf(job),
    words,
    streams: { stdin, stdout, stderr },
  });
  return [
    '#!/bin/sh\n# The last lines are the job. Those before them are what a node starts it with.\ncd "$(dirname "$0")" || exit',
    launcherFunctions(),
    'trap - HUP INT TERM XCPU USR1\narc_mark=ARCBROKER_RUN=$$\nmkdir -p "$arc_own"\nexport HOME="$arc_top"\n',
    // The arguments may name the job's variables.
    ...steps.toSpliced(-1, 0, `set -- ${quoted.join(" ")}`),
    "",
  ].join("\n");
}
