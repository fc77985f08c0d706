import type { EpochSeconds } from "./time.ts";

/** The cells of one row of a table, by the names of their columns. */
export type TableRow = Readonly<Record<string, string>>;

/** As `arcsub`'s flags of the same names. Each beats the attribute of its meaning, but requirements and files add up. */
export interface JobFlags {
  readonly cores?: string;
  readonly memory?: string;
  readonly time?: string;
  readonly gpus?: string;
  readonly container?: string;
  readonly input?: readonly string[];
  readonly output?: readonly string[];
  readonly require?: readonly string[];
  readonly rank?: string;
  readonly taskType?: string;
  readonly deadline?: string;
  readonly pin?: boolean;
  readonly dryrun?: boolean;
  readonly checkpoint?: readonly string[];
  readonly checkpointSignal?: string;
  readonly checkpointGrace?: string;
  readonly maxSegments?: string;
  readonly maxTime?: string;
  readonly maxMemory?: string;
}

/** What a batch was read from. It is stored with the batch, so that a rerun can read the same files again. */
export interface Recipe {
  /** Where its paths start, in full. A recipe that came to a service as text has none. */
  readonly directory?: string;
  /** Job files, descriptions and scripts, whose jobs come in this order. */
  readonly files?: readonly string[];
  readonly texts?: readonly string[];
  readonly scripts?: readonly string[];
  /** Such as `1-100`. With a table, it picks rows by their number. */
  readonly array?: string;
  /** The path of a table, or else its text. */
  readonly parameters?: string;
  readonly table?: string;
  /** A pattern or folder, here or in storage, or a file that lists paths and URLs. Its files are shared out among the jobs. */
  readonly split?: string;
  /** How many of those files each job gets, or how much of them, such as `5GB`. By default one. */
  readonly perJob?: string;
  readonly copies?: number;
  readonly flags?: JobFlags;
  /** Set by `readRecipe` where `array` picks rows: the whole table, by which a mended row is told from one that was left out. */
  readonly rows?: readonly TableRow[];
  /** Set as it is read: the address from which the split files have their names, unless a list gave them. */
  readonly root?: string;
  /** Set as it is read: of the job files' texts. */
  readonly digest?: string;
}

export interface FoundFile {
  /** Below the folder at which the search began. */
  readonly path: string;
  /** A full path, or a URL. */
  readonly location: string;
  /** The path of a copy on this machine, for a URL that no site could fetch. */
  readonly copy?: string;
  readonly sizeBytes?: number;
  readonly modifiedAt?: EpochSeconds;
}

/** A-REX drops a line end from a URL, takes a `?` for the start of a query, and its transfers crash on what is not ASCII. */
export function sitesCanFetch(url: string): boolean {
  return !/^(http|dav)s?:[^?]*(%(0a|0d|3f|[89a-f][\da-f])|\P{ASCII})/iu.test(url);
}

export interface FoundFiles {
  /** The location of the folder at which the search began. Absent where a single file was named. */
  readonly folder?: string;
  /** At least one, by name. */
  readonly files: readonly FoundFile[];
}

/** The files that a full path or a URL stands for: itself, those in its folder, or those that its pattern matches. */
export type FindFiles = (location: string) => Promise<FoundFiles>;
