import type { Argv } from "yargs";
import type { GlobalArguments } from "../command.ts";
import { connectionFlags, delegationFlags, jobListFlag } from "./connection.ts";
import { descriptionFlags, policyFlag } from "./descriptions.ts";
import { count, toggle, value } from "./kinds.ts";
import { clusterFlag, interfaceFlags, siteFlags } from "./sites.ts";
import { goingAwayFlags } from "./watching.ts";

export const maxFailuresFlag = {
  "max-failures": count(undefined, "Send no more of a watched campaign once more than this many have failed"),
} as const;

/** The flags of `arcsub`, all of which `rank` takes too, so that one word turns a submission into a preview. */
export function withBrokeringFlags(parser: Argv<GlobalArguments>) {
  return parser.positional("files", { type: "string", array: true, describe: "Job files: xRSL, ADL or JSDL" }).options({
    ...siteFlags,
    ...clusterFlag,
    ...interfaceFlags,
    ...policyFlag,
    ...descriptionFlags,
    ...jobListFlag,
    ...connectionFlags,
    ...delegationFlags,
    fresh: toggle(undefined, "Ask the sites again, whatever is cached"),
    explain: toggle(undefined, "Show how the queues ranked, and why others were rejected"),
    long: toggle("l", "Explain each job of a batch in full"),
    dumpdescription: toggle("x", "Print what would be sent, and submit nothing"),
    "jobids-to-file": value("o", "Append the job IDs to this file"),
    parsable: { ...toggle(undefined, "Print only the job IDs, one on each line"), conflicts: "json" },
    campaign: value(undefined, "The name by which status, wait and rerun know these jobs"),
    again: toggle(undefined, "Add the jobs to their campaign even if it has them already"),
    partial: toggle(undefined, "Let a job that gathers run without the parents that did not deliver"),
    ...maxFailuresFlag,
    pack: {
      ...value(undefined, "Run many short jobs inside each site job; a number after it says how many"),
      requiresArg: false,
    },
    "pack-cores": count(undefined, "As --pack, with this many cores for each pack to fill with tasks"),
    hold: toggle(undefined, "Let the policy keep jobs here even if no agent is running yet"),
    wait: toggle(undefined, "Look after the jobs until they end; exit 0 if all finished"),
    fetch: value(undefined, "As --wait, and fetch each job's outputs into a folder under this one"),
    ...goingAwayFlags,
  });
}

export type BrokeringArguments = Awaited<ReturnType<ReturnType<typeof withBrokeringFlags>["parse"]>>;
