import { formatDuration } from "../../model/format.ts";
import type { Task } from "../../model/task.ts";
import { defineCommand } from "../command.ts";
import { withBroker } from "../command-env.ts";
import { jobListFlag } from "../flags/connection.ts";
import { tasksNamed } from "../jobs/selection.ts";
import { print, printJson } from "../output.ts";
import { formatLocalTime } from "../render/status.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("job", { type: "string", describe: "Any URI that the task ever had, its ID or its name" })
      .options(jobListFlag)
      .example("arcbroker history OLD-URI", "Where that job has been, and why")
      .example("arcbroker history", "The same for every job"),

  run: (args, context) =>
    withBroker(args, context, async (env) => {
      const tasks = await (args.job === undefined ? env.jobList.allTasks() : tasksNamed(args.job, env));
      if (!args.json) for (const task of tasks) print(formatHistory(task));
      else
        printJson({
          jobs: tasks.map(({ id, job, state, segment, secondsSoFar, attempts }) => ({
            task: id,
            name: job.name,
            state,
            segment,
            secondsSoFar,
            attempts,
          })),
        });
      return 0;
    }),
});

function formatHistory({ id, job, state, reason, segment, secondsSoFar = 0, attempts }: Task): string {
  const steps = attempts.flatMap(({ site, queue, uri, submittedAt, reason, endedAt, endReason, segment }) => [
    `  ${formatLocalTime(submittedAt)}  ${segment ? `segment ${segment} ` : ""}to ${queue ? `${site}/${queue}` : site}: ${reason}`,
    ...(uri ? [`${" ".repeat(23)}${uri}`] : []),
    ...(endedAt && endReason ? [`  ${formatLocalTime(endedAt)}  left: ${endReason}`] : []),
  ]);
  const heading = `Task ${id}${job.name ? ` (${job.name})` : ""}: ${state}${reason ? `, ${reason}` : ""}`;
  const progress = segment ? [`  Segment ${segment}, ${formatDuration(secondsSoFar)} so far`] : [];
  return [heading, ...progress, ...steps, ""].join("\n");
}
