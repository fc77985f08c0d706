import { arrayMembers } from "../../describe/array.ts";
import { readJobFile } from "../../describe/parse.ts";
import { reportJob } from "../../describe/report.ts";
import { summariseJob } from "../../describe/summary.ts";
import { failureOf } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import { defineCommand } from "../command.ts";
import { toggle, value } from "../flags/kinds.ts";
import { print, printJson, printWarning } from "../output.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("file", { type: "string", demandOption: true, describe: "A job file in xRSL, ADL or JSDL" })
      .options({
        server: toggle(undefined, "Read xRSL as a site stores it, with bare times in seconds"),
        array: value(undefined, "Repeat the job for each $(INDEX), as in 1-100"),
        parameters: value(undefined, "Repeat the job for each row of a CSV file"),
      })
      .example("$0 parse job.xrsl", "Check a file, and show what it asks for")
      .example("$0 parse sweep.xrsl --parameters runs.csv --json", "Show every job of an array"),

  async run({ file, server, array, parameters, json }) {
    try {
      const members = await arrayMembers({ range: array, parametersFile: parameters });
      const { jobs, warnings } = await readJobFile(file, {
        dialect: server ? "server" : "user",
        members,
        lenient: true,
      });
      warnings.forEach(printWarning);
      if (json) printJson({ jobs: jobs.map(reportJob) });
      else print(jobs.flatMap((job, index) => formatJob(`Job ${index + 1}`, job)).join("\n\n"));
      return 0;
    } catch (error) {
      if (json) printJson({ error: failureOf(error).message });
      throw error;
    }
  },
});

function formatJob(title: string, job: Job): string[] {
  const lines = summariseJob(job).map(([label, text]) => `  ${label.padEnd(20)} ${text}`);
  const alternatives = (job.alternatives ?? []).flatMap((other, index) =>
    formatJob(`${title}, alternative ${index + 1}`, other),
  );
  return [[title, ...lines].join("\n"), ...alternatives];
}
