import { posix } from "node:path";
import { mapInParallel } from "../../io/pacing/parallel.ts";
import { isDefined } from "../../model/collections.ts";
import type { InputFile, Job } from "../../model/job.ts";
import type { EpochSeconds } from "../../model/time.ts";
import { jobOfSteps, type StepOutput, type Steps } from "../../sites/launcher/steps.ts";
import type { ServiceContext } from "../context.ts";
import { inField } from "./fields.ts";
import { readImage, readInput, readOutput, withPrefix } from "./files.ts";
import { checkLayout } from "./layout.ts";
import type { Copier } from "./opened.ts";
import { readResources } from "./resources.ts";
import type { TesTask } from "./schema.ts";

export interface Translation {
  /** As it is to be shown. */
  readonly task: TesTask;
  readonly warnings: readonly string[];
  readonly job: Job;
  readonly campaign: string;
  readonly policy?: string;
}

/** Ours, Cromwell's two, and Sprocket's. */
const CAMPAIGN_TAGS = ["campaign", "root_workflow_id", "workflow_id", "crankshaft-task-group"];
const FILES_AT_ONCE = 16;

/** Stores the task's script and inline content as uploads, but only once all of it is found in order. */
export async function translate(
  asked: TesTask,
  owner: string,
  context: ServiceContext,
  copy: Copier,
): Promise<Translation> {
  const task = { ...asked, outputs: asked.outputs?.map(withPrefix) };
  const { configuration, uploads, now } = context;
  const sender = { owner, configuration };
  const each = <Item, Result>(
    items: readonly Item[] | undefined,
    read: (item: Item, index: number) => Promise<Result>,
  ) => mapInParallel((items ?? []).entries(), ([index, item]) => read(item, index), FILES_AT_ONCE);

  const { needs, shown, warnings } = await readResources(task, context);
  const given = await each(task.inputs, (input, index) => readInput(input, `inputs.${index}`, sender));
  const outputs = await each(task.outputs, (output, index) => readOutput(output, `outputs.${index}`, sender));
  const steps = await each(task.executors, async ({ image, command, env, ignore_error, ...paths }, index) => ({
    image: await inField(`executors.${index}.image`, () => readImage(image, sender)),
    command,
    ...Object.fromEntries(Object.entries(paths).map(([name, path]) => [name, path && posix.resolve(path)])),
    environment: env,
    mayFail: ignore_error,
  }));
  const volumes = (task.volumes ?? []).map((path) => posix.resolve(path));
  checkLayout({ steps, volumes, outputs, inputs: given });

  async function uploaded(text: string): Promise<InputFile["source"]> {
    const { id } = await uploads.receive(owner, [Buffer.from(text)]);
    return { kind: "local", path: String(await uploads.pathOf(owner, id)) };
  }

  /** The tracker would read a file by its path, later and unchecked. */
  async function secured(source: InputFile["source"]): Promise<InputFile["source"]> {
    if (owner === configuration.user || source.kind !== "local") return source;
    return { ...source, path: await copy(source.path, sender) };
  }

  // Cromwell lists a file once for each parameter that names it.
  const distinct = [...new Map(given.map((input) => [input.path, input])).values()];
  const inputs = await each(distinct, async ({ isFolder, ...input }) =>
    "content" in input
      ? { path: input.path, source: await uploaded(input.content) }
      : { ...input, source: await secured(input.source), isArchive: isFolder && owner !== configuration.user },
  );
  const isOperators = (index: number) =>
    Object.hasOwn(configuration.settings.service.images, task.executors[index]?.image ?? "");
  const safeSteps = await each(steps, async (step, index) =>
    isOperators(index) || typeof step.image === "string" ? step : { ...step, image: await secured(step.image) },
  );
  const { policy, ...requirements } = needs;
  const plan = { steps: safeSteps, inputs, outputs, volumes, usesGpus: Boolean(needs.gpus) };
  const { job, script } = jobOfSteps({ ...plan, ...forCromwell(task, outputs) });
  const executable = `${stepNameOf(task)}.sh`;
  const typed = task.inputs?.map((input, index) => ({ ...input, type: typeOf(given[index]?.isFolder) }));
  return {
    task: { ...task, inputs: typed, resources: shown },
    warnings,
    job: {
      ...job,
      ...requirements,
      name: task.name || undefined,
      executable,
      inputs: [...job.inputs, { name: executable, source: await uploaded(script) }],
    },
    campaign: campaignOf(task, now()),
    policy,
  };
}

/** Cromwell's script always succeeds, and leaves the exit code in the output `rc`. It makes its output folders itself. */
function forCromwell(task: TesTask, outputs: readonly StepOutput[]): Pick<Steps, "exitCodeFile" | "makesFolders"> {
  const exitCodeFile = outputs.find((_, index) => task.outputs?.[index]?.name === "rc")?.path;
  return exitCodeFile ? { exitCodeFile, makesFolders: true } : {};
}

export function typeOf(isFolder: boolean | undefined): "DIRECTORY" | "FILE" {
  return isFolder ? "DIRECTORY" : "FILE";
}

/** Jobs with one executable are expected to take about as long, so it is named without what numbers a step's shards. */
function stepNameOf({ name = "" }: TesTask): string {
  return /^[A-Za-z]\w{0,99}([.-][A-Za-z]\w{0,30}){0,3}/.exec(name)?.[0] ?? "task";
}

function campaignOf({ tags = {} }: TesTask, now: EpochSeconds): string {
  const values = new Map(Object.entries(tags).map(([key, value]) => [key.toLowerCase(), value]));
  const names = CAMPAIGN_TAGS.map((key) => values.get(key)?.match(/[\p{L}\p{N}].{0,99}/u)?.[0]);
  const name = names.find(isDefined) ?? `tes-${new Date(now * 1000).toISOString().slice(0, 10)}`;
  return name.replace(/[^\p{L}\p{N}._+-]/gu, "-");
}
