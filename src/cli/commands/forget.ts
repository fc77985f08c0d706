import { type ForgetReport, lossesOf } from "../../model/campaign.ts";
import { BrokerError } from "../../model/errors.ts";
import { formatCount } from "../../model/format.ts";
import { defineCommand } from "../command.ts";
import { type CommandEnv, withBroker } from "../command-env.ts";
import { confirm } from "../confirm.ts";
import { connectionFlags, jobListFlag } from "../flags/connection.ts";
import { toggle } from "../flags/kinds.ts";
import { CAMPAIGN_ARGUMENT, requireCampaigns } from "../jobs/campaign.ts";
import { print, printError, printJson } from "../output.ts";
import { withProgress } from "../progress.ts";

const FAILURES_NAMED = 10;

export default defineCommand({
  options: (parser) =>
    parser
      .positional("campaign", { ...CAMPAIGN_ARGUMENT, demandOption: true })
      .options({
        yes: toggle("y", "Do not ask, although tasks are under way or results are unfetched"),
        force: toggle("f", "Also forget jobs that their sites do not stop, or say nothing of"),
        ...jobListFlag,
        ...connectionFlags,
      })
      .example("$0 forget scan", "Stop it, and delete all of it but the results that you have fetched"),

  run: (args, context) =>
    withBroker(args, context, async (env) => {
      const names = (await requireCampaigns(args.campaign, env)).map(({ name }) => name);
      const agreed = new Set<string>();
      for (const name of names) if (args.yes || (await agreesToLosses(name, env))) agreed.add(name);

      const campaigns = [];
      for (const name of names) {
        const report = await forget(name, { discard: agreed.has(name), force: args.force }, env);
        campaigns.push({ name, ...report });
        printOutcome(name, report, args.json);
      }
      if (args.json) printJson({ campaigns });
      return campaigns.some(({ left }) => left.length > 0) ? 1 : 0;
    }),
});

/** False where there are none. A no ends the command. */
async function agreesToLosses(name: string, { broker, signal }: CommandEnv): Promise<boolean> {
  const losses = lossesOf(await broker.forget(name, { preview: true, signal }));
  if (!losses) return false;
  if (await confirm(`${name} has ${losses}. Forget it all the same?`, signal)) return true;
  throw new BrokerError("conflict", "nothing was forgotten", {
    suggestion: `arcbroker wait ${name} --fetch DIR brings the results, and --yes does without them`,
  });
}

async function forget(
  campaign: string,
  terms: { discard: boolean; force?: boolean },
  { broker, jobList, signal }: CommandEnv,
): Promise<ForgetReport> {
  const tasks = await broker.tasks({ campaign, signal });
  const report = await withProgress(() => `Forgetting ${campaign}`, broker.forget(campaign, { ...terms, signal }));
  const left = new Set(report.left.map(({ task }) => task));
  await jobList.remove(tasks.filter(({ id }) => !left.has(id)));
  return report;
}

function printOutcome(name: string, { total, left }: ForgetReport, isQuiet?: boolean): void {
  for (const { task, failure } of left.slice(0, FAILURES_NAMED)) printError(`${task}: ${failure.message}`);
  if (left.length > 0)
    printError(`${name} still has ${formatCount(left.length, "task")}; try again later, or with --force`);
  else if (!isQuiet) print(`Forgot ${name}, with ${formatCount(total, "task")}`);
}
