import type { Campaign, TaskSummary } from "../../model/campaign.ts";
import type { Warn } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import type { FindFiles, Recipe } from "../../model/recipe.ts";
import type { TaskSearch } from "../../model/requests.ts";
import type { RerunTerms } from "../../model/rerun.ts";
import type { Task } from "../../model/task.ts";
import type { Revision, StepResult } from "./revision.ts";
/** What a rerun needs of whoever has the tasks: this process's tracker, or a service. */
export interface CampaignHolder {
  /** Asks the sites first. */
  campaigns(name: string): Promise<readonly Campaign[]>;
  /** With the retired tasks. */
  summaries(campaign: string): Promise<readonly TaskSummary[]>;
  tasks(search: TaskSearch): Promise<readonly Task[]>;
  wait(ids: readonly string[]): Promise<readonly Task[]>;
  /** By the IDs of their batches. */
  recipes(campaign: string): Promise<ReadonlyMap<string, Recipe>>;
  revise(revision: Revision): Promise<readonly StepResult[]>;
}

/** Where a batch's files are now. */
export interface BatchReading {
  /** Without one, the tasks keep their descriptions. */
  readonly recipe?: Recipe;
  /** The stored descriptions name the inputs' originals, which can be read again even so. */
  readonly hasOriginals?: boolean;
  /** The recipe is for this once, and the stored one stays. */
  readonly isPassing?: boolean;
  pathOf(path: string): string | undefined;
  prepare(jobs: readonly Job[]): Promise<readonly Job[]>;
}

export interface Rerunning extends RerunTerms {
  /** Gives nothing for a batch whose tasks are to keep all their files. */
  readingOf(batch: string, stored: Recipe | undefined): Promise<BatchReading | undefined>;
  /** Absent where no storage may be listed, and no file here looked for. */
  readonly find?: FindFiles;
  readonly signal?: AbortSignal;
  readonly warn: Warn;
}
