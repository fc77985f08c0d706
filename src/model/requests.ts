import type { Job } from "./job.ts";
import type { Recipe } from "./recipe.ts";
import type { TaskState } from "./task.ts";

// What a caller may ask of tasks, alike in the library's options and in the tracker.

/** How jobs that a campaign lacks are to join it. */
export interface Addition {
  /** Two commands that have found the same to be lacking have the same key, and add it once between them. */
  readonly key: string;
  /** For each job, the batch whose recipe it belongs to, or null if that is the one that comes with it. */
  readonly batches?: readonly (string | null)[];
  /** The IDs of the tasks whose places the jobs take. */
  readonly retires?: readonly string[];
}

export interface SubmitTerms {
  /** Lets the policy keep jobs in the client. By default it may only while an agent is alive. */
  readonly hold?: boolean;
  /** Repeating a call with the same key and owner returns the first call's tasks. With other jobs or files, it is a conflict. */
  readonly idempotencyKey?: string;
  /** Becomes `Task.collection`. */
  readonly collection?: string;
  /** The name under which the tasks are counted, with any that have it already. By default one is made up. */
  readonly campaign?: string;
  /** Held tasks are not sent once more than this many of the campaign have failed. By default, once ten have and none has finished. */
  readonly maxFailures?: number;
  /** Runs many of the jobs inside each site job: so many, or with `true` as many as suits them and the sites. */
  readonly pack?: boolean | number;
  /** How many cores each pack has, and fills with tasks. By default as many as suits the queues. It implies `pack`. */
  readonly packCores?: number;
  /** What the jobs were read from, as `readRecipe` gives it. Without one, `rerun` can read only their inputs again. */
  readonly recipe?: Recipe;
  /** Lets a job that gathers from many others run on those that have delivered, once none is under way. */
  readonly partial?: boolean;
  /** As `describe` gives it. */
  readonly addition?: Addition;
  /** Makes `decision` events list every target, as `rank` does, instead of the best few. */
  readonly explain?: boolean;
}

export interface TaskSearch {
  /** Task IDs, any URIs that the tasks ever had, or job names. Without it, all the owner's tasks. */
  readonly refs?: readonly string[];
  /** A campaign's name, or a pattern with `*` and `?`. */
  readonly campaign?: string;
  readonly states?: readonly TaskState[];
  /** Pages through the tasks, newest first: at most `limit`, older than the task whose ID is `before`. */
  readonly limit?: number;
  readonly before?: string;
  /** Asks the sites first, instead of reporting what was last heard. */
  readonly refresh?: boolean;
}

export interface ResubmitTerms {
  readonly where?: "same-site" | "other-site";
  /** Leaves the old job's files at its site. */
  readonly keep?: boolean;
  /** New descriptions by task ID, whose local inputs are read afresh. Other tasks keep the files that they had. */
  readonly jobs?: Readonly<Record<string, Job>>;
  /** In place of what the jobs ask for. */
  readonly wallSeconds?: number;
  readonly memoryMb?: number;
  /** Gives up the tasks' checkpoints. */
  readonly fromStart?: boolean;
}

export interface FetchTerms extends Pick<TaskSearch, "refs" | "campaign" | "states"> {
  /**
   * `current`, the default, keeps one folder for each finished task, under its job's name, and all else apart. `id` and
   * `name` are `arcget`'s: a folder for each ended job, under its site's ID for it or its name.
   */
  readonly layout?: "current" | "id" | "name";
  /** With `id` or `name`, writes into folders that exist. */
  readonly overwrite?: boolean;
  /** Leaves the jobs at their sites. Otherwise each is cleaned once all of it is on the disk, unless it is to be mended. */
  readonly keep?: boolean;
}

export interface WaitTerms extends Pick<SubmitTerms, "maxFailures"> {
  /** Sends the held tasks at once, whatever their policy would hold, and returns when no more can be sent. */
  readonly sendNow?: boolean;
}

export interface ForgetTerms {
  /** Goes ahead although tasks have not ended, or their results have not been fetched. */
  readonly discard?: boolean;
  /** Waits for no site to confirm a kill, and also forgets the tasks of sites that are silent. */
  readonly force?: boolean;
  /** Says what would be lost, and changes nothing. */
  readonly preview?: boolean;
}
