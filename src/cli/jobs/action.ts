import type { Broker, CallOptions } from "../../broker/broker.ts";
import { idsOf, type Task, type TaskResult } from "../../model/task.ts";
import { defineCommand } from "../command.ts";
import { withBroker } from "../command-env.ts";
import { reportNoJobs, reportResults, succeeded, warnOfSkipped } from "./report.ts";
import { jobsAtSiteFlag, selectJobs, withJobSelection } from "./selection.ts";

export interface JobAction {
  readonly example: readonly [command: string, meaning: string];
  /** For the closing line: `Jobs processed: 2, renewed: 2`. */
  readonly done: string;
  appliesTo(task: Task): boolean;
  act(broker: Broker, refs: readonly string[], options: CallOptions): Promise<readonly TaskResult[]>;
}

/** A command that does one thing to each chosen job. */
export function defineJobAction({ example, done, appliesTo, act }: JobAction) {
  return defineCommand({
    options: (parser) =>
      withJobSelection(parser)
        .options(jobsAtSiteFlag)
        .example(...example),

    run: (args, context) =>
      withBroker(args, context, async (env) => {
        const { tasks } = await selectJobs(args, env);
        if (tasks.length === 0) return reportNoJobs(args);
        warnOfSkipped(tasks.filter((task) => !appliesTo(task)));
        const results = await act(env.broker, idsOf(tasks.filter(appliesTo)), { signal: env.signal });
        return reportResults(args, results, { [done]: succeeded(results).length });
      }),
  });
}
