import * as v from "valibot";
import { chunksOf, sumOf } from "../../../model/collections.ts";
import { BrokerError } from "../../../model/errors.ts";
import type { Job } from "../../../model/job.ts";
import type { TaskType } from "../../../model/task-type.ts";
import { openSandbox, type Sandbox } from "../../../sandbox/sandbox.ts";

export interface Cpu {
  /** The model that the site publishes. */
  readonly type?: string;
  readonly speed: number;
}

export interface Estimators {
  /** Seconds for each job on each CPU, as the type's own estimator has them. Throws `policy-failed`. */
  run(type: TaskType, jobs: readonly Job[], cpus: readonly Cpu[]): Promise<number[][]>;
  /** Throws if the script does not load, or has no `estimate`. */
  check(type: TaskType): Promise<void>;
  close(): Promise<void>;
}

/** Appended, so that the script's lines keep their numbers and a whole batch takes one message. */
const HARNESS = `
if (typeof estimate !== "function") throw new TypeError("the script must export a function named estimate");
export const estimateAll = (jobs, cpus) => jobs.map((job) => cpus.map((cpu) => estimate(job, cpu)));`;
const ESTIMATES_PER_CALL = 2000;
const MAX_SANDBOXES = 4;
const answerSchema = v.array(v.array(v.pipe(v.number(), v.gtValue(0))));

export function createEstimators(): Estimators {
  const idle = new Map<string, Sandbox>();

  async function runScript(name: string, script: string, jobs: readonly Job[], cpus: readonly Cpu[]) {
    const label = `task type "${name}"`;
    const key = label + script;
    const kept = idle.get(key);
    idle.delete(key);
    const sandbox = kept ?? (await openSandbox({ script: { label, file: `${name}.js`, source: script + HARNESS } }));
    try {
      const rows: number[][][] = [];
      for (const chunk of chunksOf(jobs, Math.ceil(ESTIMATES_PER_CALL / cpus.length))) {
        rows.push(checked(await sandbox.call("estimateAll", [chunk.map(visiblePartOf), cpus]), chunk.length, label));
      }
      if (idle.size < MAX_SANDBOXES && !idle.has(key)) idle.set(key, sandbox);
      return rows.flat();
    } finally {
      if (idle.get(key) !== sandbox) await sandbox.close();
    }
  }

  return {
    async run({ name, seconds = 0, script }, jobs, cpus) {
      if (script !== undefined) return runScript(name, script, jobs, cpus);
      const row = cpus.map(({ speed }) => seconds / speed);
      return jobs.map(() => row);
    },
    async check({ name, script }) {
      if (script !== undefined) await runScript(name, script, [], [{ speed: 1 }]);
    },
    async close() {
      await Promise.all([...idle.values()].map((sandbox) => sandbox.close()));
    },
  };
}

function checked(answer: unknown, jobs: number, label: string): number[][] {
  if (v.is(answerSchema, answer) && answer.length === jobs) return answer;
  throw new BrokerError("policy-failed", `${label}: estimate() must return a number of seconds above 0`, {
    suggestion: "check that the job has the parameters that it reads",
  });
}

function visiblePartOf({ parameters = {}, cores = 1, inputs }: Job): object {
  // A script that adds two parameters must get their sum, not their text joined.
  const typed = Object.entries(parameters).map(([name, text]) => [name, isNumeral(text) ? Number(text) : text]);
  return { parameters: Object.fromEntries(typed), cores, inputBytes: sumOf(inputs, ({ sizeBytes = 0 }) => sizeBytes) };
}

function isNumeral(text: string): boolean {
  return text.trim() !== "" && Number.isFinite(Number(text));
}
