import { MEGABYTE, parseDuration, parseSize } from "../../io/text/quantities.ts";
import type { RerunReport } from "../../model/rerun.ts";
import { MINUTE } from "../../model/time.ts";
import { defineCommand } from "../command.ts";
import { withBroker } from "../command-env.ts";
import { connectionFlags, delegationFlags, jobListFlag } from "../flags/connection.ts";
import { policyFlag } from "../flags/descriptions.ts";
import { toggle, value } from "../flags/kinds.ts";
import { CAMPAIGN_ARGUMENT, requireCampaigns } from "../jobs/campaign.ts";
import { print, printError, printJson } from "../output.ts";
import { withProgress } from "../progress.ts";
import { formatRerun } from "../render/rerun.ts";

const ROWS_NAMED = 10;

export default defineCommand({
  options: (parser) =>
    parser
      .positional("campaign", { ...CAMPAIGN_ARGUMENT, demandOption: true })
      .options({
        time: value("walltime", "Give them this much time, such as 90 (minutes) or 2h"),
        memory: value(undefined, "Give them this much memory for each core, such as 4000 (MB) or 4GB"),
        "keep-files": toggle(undefined, "Use the job file and inputs as they were, not as they are now"),
        cancelled: toggle(undefined, "Run the cancelled jobs again too"),
        unconfirmed: toggle(undefined, "And those that were cleaned by force, although they may still be running"),
        outdated: toggle(undefined, "And those that finished on an earlier version of an input"),
        cause: value(undefined, "Only the jobs that failed so: time, memory, or words of a cause that status shows"),
        rows: value(undefined, "Only these rows, such as 7,20-29"),
        "from-start": toggle(undefined, "Give up their checkpoints"),
        preview: toggle(undefined, "Say what would be done, and change nothing"),
        ...policyFlag,
        ...jobListFlag,
        ...connectionFlags,
        ...delegationFlags,
      })
      .example("$0 rerun scan", "After mending the script, the job file or the table")
      .example("$0 rerun scan --time 4h --keep-files", "The same work, with more time"),

  run: (args, context) =>
    withBroker(args, context, async (env) => {
      const { campaign, keepFiles, cancelled, unconfirmed, preview } = args;
      const choice = { outdated: args.outdated, cause: args.cause, rows: args.rows, fromStart: args.fromStart };
      const wallSeconds = args.time === undefined ? undefined : parseDuration(args.time, MINUTE);
      const memoryMb = args.memory === undefined ? undefined : Math.ceil(parseSize(args.memory, MEGABYTE) / MEGABYTE);
      await requireCampaigns(campaign, env);
      const terms = { wallSeconds, memoryMb, keepFiles, cancelled, unconfirmed, preview, ...choice };
      const report = await withProgress(
        () => `Going through ${campaign}`,
        env.broker.rerun(campaign, { ...terms, policy: args.broker, signal: env.signal }),
      );
      const failed = report.changes.filter(({ failure }) => failure);
      for (const { name, id, row, failure } of failed.slice(0, ROWS_NAMED))
        printError(`${name ?? id ?? `row ${row}`}: ${failure?.message}`);
      if (failed.length > ROWS_NAMED) printError(`and ${failed.length - ROWS_NAMED} more`);
      if (args.json) printJson(documentOf(report));
      else print(...formatRerun(report, await requireCampaigns(campaign, env), terms));
      return failed.length > 0 ? 1 : 0;
    }),
});

function documentOf({ changes, outdated }: RerunReport): object {
  const documents = changes.map(({ id, uri, ...change }) => ({ id: uri ?? id, task: id, ...change }));
  const having = (...actions: string[]): object[] => documents.filter(({ action }) => actions.includes(action));
  return { jobs: having("rerun", "add"), mended: having("mend"), retired: having("retire"), outdated };
}
