/** A kind of job, with the way to estimate its run time. It has either `seconds` or `script`. */
export interface TaskType {
  readonly name: string;
  readonly description?: string;
  /** Matches jobs whose executable, or its last part, is this. It may hold `*` and `?`. */
  readonly executable?: string;
  /** Matches jobs that ask for all of these, each by name or by `name-version`. They may hold wildcards too. */
  readonly runtimeEnvironments?: readonly string[];
  /** On a core of speed 1. */
  readonly seconds?: number;
  /** The source of a module that exports `estimate(job, cpu)`. */
  readonly script?: string;
}

/** What finished jobs have shown of the estimator on one CPU type. */
export interface Refinement {
  /** Absent for sites that publish none. */
  readonly cpuType?: string;
  readonly runs: number;
  /** Run time, scaled to speed 1, over what the estimator gave for speed 1. */
  readonly factor: number;
}

export interface RegisteredTaskType extends TaskType {
  /** The owner who added it, or the VO whose bundle carries it. */
  readonly addedBy: string;
  readonly origin: "registry" | "channel";
  readonly refinements: readonly Refinement[];
}
