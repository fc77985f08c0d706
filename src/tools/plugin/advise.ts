import { choosePolicy } from "../../broker/brokering.ts";
import type { Configuration } from "../../broker/configuration.ts";
import { createConnections } from "../../broker/connections.ts";
import { createGrid } from "../../broker/grid.ts";
import type { BrokerOptions } from "../../broker/options.ts";
import { openTracking } from "../../broker/tracking.ts";
import { openWorkspace } from "../../broker/workspace.ts";
import { prepareJobs } from "../../describe/prepare.ts";
import type { Decision } from "../../model/decision.ts";
import { type Failure, failureOf } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import type { Target } from "../../model/target.ts";
import { withCall } from "../../tracker/call/call.ts";
import type { Advisor } from "../../tracker/placing/decide.ts";
import { adviseOn } from "../../tracker/placing/decide.ts";
import { targetIdOf } from "../../tracker/record/transitions/placing.ts";
import { type Answer, jobIn, parseQuestion, type Question } from "./protocol.ts";
import { type SurveyOptions, startSurvey } from "./survey.ts";

export interface Advice {
  readonly number: number;
  readonly job: Job;
  readonly decision: Decision;
  readonly targets: readonly Target[];
}

/** One run of ARC's client. */
export interface Consultation extends SurveyOptions {
  /** The value of its `-b`. */
  readonly broker: string;
  /** Lines of JSON, which end when it does. */
  questions(): AsyncIterable<string>;
  /** Hears of each job before ARC has the answer, so that the explanation comes before ARC's own line. */
  explain(advice: Advice | Failure): void;
  answer(answer: Answer): void;
}

/** Answers the plugin's questions. A job that cannot be read gets no site; any other fault ends the run. */
export async function advise(
  configuration: Configuration,
  options: BrokerOptions,
  consultation: Consultation,
): Promise<void> {
  // ARC can send nothing to local and SSH sites.
  const workspace = { ...(await openWorkspace(configuration, options)), siteKinds: [] };
  const connections = createConnections(workspace);
  const tracking = openTracking(workspace);
  try {
    const { user: owner, directory } = configuration;
    const grid = createGrid({ owner, connection: await connections.forCall({}) }, workspace);
    const survey = startSurvey(grid, consultation);
    const policy = choosePolicy(consultation.broker, configuration).spec;
    const answerAll = async (ask: Advisor): Promise<void> => {
      for await (const line of consultation.questions()) {
        const question = parseQuestion(line);
        const { number } = question.job;
        const [targets, job] = await Promise.all([survey(question), readJob(question, directory).catch(failureOf)]);
        const advice =
          "code" in job ? job : { number, job, targets, decision: await ask(`arc-${number}`, job, targets) };
        consultation.explain(advice);
        consultation.answer({
          ranked: "decision" in advice ? advice.decision.ranked.map(targetIdOf) : [],
          hosts: [...new Set(targets.map(({ site }) => site))],
        });
      }
    };
    await withCall(tracking.services, { owner, grid, signal: consultation.signal }, (call) =>
      adviseOn(call, policy, answerAll),
    );
  } finally {
    await Promise.all([connections.close(), tracking.close()]);
    await workspace.close();
  }
}

async function readJob(question: Question, directory: string): Promise<Job> {
  const job = await jobIn(question);
  const [prepared = job] = await prepareJobs([job], directory);
  return prepared;
}
