import { basename } from "node:path";
import { BrokerError } from "../../model/errors.ts";
import { splitPolicyList } from "../../simulate/policy-list.ts";
import { COMPARISON_HEADINGS, comparisonRow } from "../../simulate/report/comparison.ts";
import { checkReportPath, renderReport, saveReport } from "../../simulate/report/report.ts";
import { loadScenario } from "../../simulate/scenario/load.ts";
import { simulate } from "../../simulate/simulate.ts";
import { defineCommand } from "../command.ts";
import { toggle, value } from "../flags/kinds.ts";
import { print, printJson } from "../output.ts";
import { formatTable } from "../table.ts";
import { catalogueOptions } from "./policy/policy-argument.ts";

const USUAL_POLICIES = "earliest-finish,earliest-start,arc-fastestqueue-batch,lower-bound";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("scenario", { type: "string", demandOption: true, describe: "A scenario file, in JSON" })
      .options({
        policy: {
          alias: ["b", "broker"],
          type: "string",
          array: true,
          requiresArg: true,
          default: [USUAL_POLICIES],
          defaultDescription: USUAL_POLICIES,
          describe: "Policies to compare, separated by commas",
        },
        "one-shot": toggle(undefined, "Neither hold nor move jobs, as with plain arcsub"),
        seed: { type: "number", requiresArg: true, default: 1, describe: "For every random choice" },
        report: value(undefined, "Also write a page of plots to this HTML file"),
        backfilling: toggle(undefined, "Have the sites do EASY backfilling"),
        "fair-share": toggle(undefined, "Have the sites serve first the users who have lately used the least"),
        "submit-delay": value(undefined, "How long a job takes to reach a queue"),
        "cancel-delay": value(undefined, "How long a cancellation takes"),
        "local-load": { type: "number", requiresArg: true, describe: "Share of each site that its own users take" },
        brokers: { type: "number", requiresArg: true, describe: "Deal the jobs out to this many independent brokers" },
      })
      .example("$0 simulate examples/scenario.json --report report.html", "Compare the default with ARC's broker")
      .example("$0 simulate grid.json --policy earliest-finish,./mine.js --one-shot", "Try a script of your own")
      .example("$0 simulate grid.json --policy edf:slack=1,edf:slack=4 --json", "Compare two values of a parameter"),

  async run(args, { signal }) {
    const { scenario: file, seed, oneShot, report, backfilling, submitDelay, cancelDelay, localLoad, brokers } = args;
    const specs = args.policy.flatMap(splitPolicyList);
    if (specs.length === 0) throw new BrokerError("invalid-input", "--policy names no policy");
    if (!Number.isSafeInteger(seed)) throw new BrokerError("invalid-input", "--seed must be a whole number");

    if (report) await checkReportPath(report);

    const catalogue = await catalogueOptions(args);
    const overrides = { backfilling, fairShare: args.fairShare, submitDelay, cancelDelay, localLoad, brokers };
    const scenario = await loadScenario(file, { seed, overrides, warn: catalogue.warn });

    const results = await simulate(scenario, specs, { ...catalogue, seed, oneShot, signal });

    if (args.json) printJson(results.map(({ policy, metrics }) => ({ policy, ...metrics })));
    else print(formatTable(COMPARISON_HEADINGS, results.map(comparisonRow)));
    if (report) await saveReport(report, renderReport(basename(file), scenario, results, { seed, oneShot }));
    return 0;
  },
});
