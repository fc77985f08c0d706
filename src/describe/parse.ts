import { readTextFile } from "../io/disk/files.ts";
import { COMMENTS } from "../io/text/comments.ts";
import { MEGABYTE } from "../io/text/quantities.ts";
import { refuseMisspeltKeys } from "../io/text/suggest.ts";
import { withFields } from "../model/collections.ts";
import { BrokerError, type Warning } from "../model/errors.ts";
import type { Job } from "../model/job.ts";
import { type EpochSeconds, systemClock } from "../model/time.ts";
import { type Member, mayLackNames, unusedTable } from "./members.ts";
import { Source } from "./source.ts";
import { Expander } from "./xrsl/expand.ts";
import { readJob } from "./xrsl/read.ts";
import { parseSyntax } from "./xrsl/syntax.ts";

export const MAX_FILE_BYTES = 16 * MEGABYTE;
export const MAX_JOBS = 100_000;

export interface ParseOptions {
  /** For messages. */
  readonly file?: string;
  /** `server` is the xRSL that a site stores, in which bare times are seconds. */
  readonly dialect?: "user" | "server";
  /** Makes the text a template, which gives its jobs once for each member. See `arrayMembers`. */
  readonly members?: readonly Member[];
  /** What a deadline given as a duration counts from. */
  readonly now?: EpochSeconds;
  /** Only warns of a misspelt attribute or an undefined variable. For a text that is to be shown, and not submitted. */
  readonly lenient?: boolean;
}

export interface ParsedJobs {
  readonly jobs: readonly Job[];
  readonly warnings: readonly Warning[];
}

export async function readJobFile(file: string, options?: ParseOptions): Promise<ParsedJobs> {
  return parseJobs(await readTextFile(file, MAX_FILE_BYTES, COMMENTS.job), { file, ...options });
}

/** Reads xRSL, ADL or JSDL. It touches no file that the jobs name: `prepareJobs` does. */
export async function parseJobs(text: string, options: ParseOptions = {}): Promise<ParsedJobs> {
  refuseMisspeltKeys(Object.keys(options), ["file", "dialect", "members", "now", "lenient"], "parseJobs");
  const location = { file: options.file };
  if (text.length > MAX_FILE_BYTES) {
    throw new BrokerError("limit-exceeded", "the job description is larger than 16 MB", { location });
  }
  if (!text.trimStart().startsWith("<")) return parseXrsl(text, options);
  if (options.members) {
    throw new BrokerError("unsupported", "a job array needs xRSL, since ADL and JSDL have no variables", { location });
  }
  const { parseXmlJobs } = await import("./xml.ts");
  return parseXmlJobs(text, options.file);
}

function parseXrsl(text: string, options: ParseOptions): ParsedJobs {
  const { file, dialect, members, now = systemClock(), lenient = dialect === "server" } = options;
  const source = new Source(text, file, lenient);
  const request = parseSyntax(source);
  const expander = new Expander(source);
  const context = { source, now, isServerDialect: dialect === "server" };
  const jobs: Job[] = [];
  for (const member of members ?? [new Map<string, string>()]) {
    const read = () => expander.jobs(request, member).map((variants) => readJob(variants, context));
    for (const job of members ? asMember(member, read) : read()) jobs.push(job);
    if (jobs.length > MAX_JOBS) {
      throw source.error(0, `there are more than ${MAX_JOBS} jobs`, "submit them in parts", "limit-exceeded");
    }
  }
  if (members && !expander.hasUsedColumn && mayLackNames(members)) {
    source.refuse(0, "unused-table", () => unusedTable(members, "write a column's $(NAME) in the job"));
  }
  if (members && members.length > 1 && !expander.hasUsedGiven && !members[0]?.files) {
    source.warn(0, "identical-members", () => [
      "the members of the array are all the same job",
      "use $(INDEX) or a column's $(NAME)",
    ]);
  }
  return { jobs, warnings: source.warnings };
}

function asMember(member: Member, read: () => Job[]): Job[] {
  const parameters = Object.fromEntries(member);
  const withParameters = (job: Job): Job =>
    withFields(job, {
      parameters: { ...job.parameters, ...parameters },
      ...(job.alternatives && { alternatives: job.alternatives.map(withParameters) }),
    });
  try {
    return read().map(withParameters);
  } catch (error) {
    if (!(error instanceof BrokerError)) throw error;
    const { code, message, location, suggestion } = error;
    const place = member.size > 1 ? "row" : "member";
    throw new BrokerError(code, `${message} (in ${place} ${member.get("INDEX")})`, { location, suggestion });
  }
}
