import type { Readable } from "node:stream";
import type { Failure } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import type { SiteSelection } from "../../model/selection.ts";
import type { Target } from "../../model/target.ts";
import type { Task } from "../../model/task.ts";
import type { LiveProgress, SessionFile } from "../../sites/site.ts";

/** The provider's own broker, acting under its own credentials. */
export interface Backend {
  readonly policy: string;
  /** Of the sites that are ours to offer, those that admit us. */
  ownTargets(): Promise<readonly Target[]>;
  tasksOf(peer: string): PeerTasks;
}

/** The tasks that are run for one consumer. Each has the consumer's ID for the job as its `collection`. */
export interface PeerTasks {
  /** Makes one task for a key, however often it is called. */
  submit(job: Job, request: { key: string; id: string; selection: SiteSelection }): Promise<Task | undefined>;
  submitted(key: string): Promise<Task | undefined>;
  /** Leaves out those that do not exist. */
  get(ids: readonly string[], options?: { refresh: boolean }): Promise<readonly Task[]>;
  act(
    action: "cancel" | "clean" | "resume",
    ids: readonly string[],
  ): Promise<readonly { readonly task: Task; readonly failure?: Failure }[]>;
  /** Of the task's latest job, from its site. */
  progress(task: Task): Promise<LiveProgress>;
  files(id: string): Promise<readonly SessionFile[]>;
  read(id: string, path: string): Promise<Readable>;
  log(id: string): Promise<Readable>;
}
