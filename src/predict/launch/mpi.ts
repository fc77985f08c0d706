import type { Seat } from "../placement/placement.ts";

/** How to start things on one host. Its fields that are shell text come from the user's own files. */
export interface LaunchHost {
  readonly name: string;
  /** The words that run a shell command on it. Absent for the machine that the launch starts on. */
  readonly reach?: readonly string[];
  /** There, for the launch's working directory to be made in. */
  readonly folder: string;
  /** Absolute, or relative to the working directory. */
  readonly program: string;
  /** The names of the files to copy into the working directory. */
  readonly staged: readonly string[];
  /** Shell text to put before what starts on a node; `$ARCBROKER_NODE` and `$ARCBROKER_CORES` describe that node. */
  readonly startCommand?: string;
}

export interface LaunchPlan {
  /** One for each rank. */
  readonly seats: readonly Seat[];
  /** With one host, the script runs on that host as an ordinary job, and needs no `reach` or `folder`. */
  readonly hosts: readonly LaunchHost[];
  readonly arguments: readonly string[];
  /** Shell text in place of the usual command. */
  readonly command?: string;
}

/** Text by file name. */
export type LaunchFiles = Readonly<Record<string, string>>;

export const LAUNCH_SCRIPT = "launch.sh";
/** Where a launch over several hosts leaves the files that the ranks wrote, in a folder for each host. */
export const RESULTS_FOLDER = "results";

/** An MPI implementation's way of starting one program on several machines. */
export interface Mpi {
  /** The files that say where each rank runs, for a user who starts the program by hand. */
  placementFiles(seats: readonly Seat[]): LaunchFiles;
  /**
   * All that it takes to run the plan, from a directory that also holds the staged files. Among them is
   * `LAUNCH_SCRIPT`, which ends with the program's status and leaves nothing behind on any host, however it ends.
   */
  launchFiles(plan: LaunchPlan): LaunchFiles;
}
