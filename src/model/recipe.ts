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
  readonly copies?: number;
  readonly flags?: JobFlags;
  /** Set by `readRecipe` where `array` picks rows: the whole table, by which a mended row is told from one that was left out. */
  readonly rows?: readonly TableRow[];
}
