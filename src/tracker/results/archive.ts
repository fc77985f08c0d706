import { once } from "node:events";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { MEGABYTE } from "../../io/text/quantities.ts";
import type { TaskSummary } from "../../model/campaign.ts";
import { byId, chunksOf } from "../../model/collections.ts";
import { messageOf } from "../../model/errors.ts";
import { isFinal } from "../../model/task.ts";
import { partsOfJobPath } from "../../sites/paths.ts";
import type { SessionFile } from "../../sites/site.ts";
import type { Call } from "../call/call.ts";
import { requireSummaries } from "../call/call.ts";
import type { TaskRecord } from "../record/record.ts";
import type { SummaryFilter } from "../record/store/store.ts";
import { type FileSource, transferListed } from "./copy.ts";
import { atSite, filesOf } from "./source.ts";

interface Available {
  readonly path: string;
  readonly sizeBytes: number;
  /** It fails, unless it is of that size. */
  readonly content: Iterable<Buffer> | AsyncIterable<Buffer>;
}

/** A file, or a task's whole folder, that is not to be had. */
interface Missing {
  readonly path: string;
  readonly problem: string;
}

export type ResultFile = Available | Missing;

/** A file goes through two steps: one ahead of its turn, beside others, and one when its turn has come. */
type Pending = () => Promise<Ready>;
type Ready = () => Promise<ResultFile>;

const TASKS_PER_PAGE = 200;
/** Files up to this size are fetched ahead of their turn, as asking for one takes longer than sending it. */
const SMALL_BYTES = MEGABYTE / 4;
const MAX_NAME_LENGTH = 50;

/** The files of the tasks that match, oldest first, each under `CAMPAIGN/TASK/`. Only a few are in memory at a time. */
export async function* resultsOf(call: Call, filter: SummaryFilter): AsyncGenerator<ResultFile> {
  const ahead = { concurrency: call.settings.tracking.transfersPerSite };
  const files: AsyncIterable<Ready> = Readable.from(tasksMatching(call, filter))
    .flatMap(({ summary, record }) => pendingFilesOf(call, summary, record), ahead)
    .map((prepare: Pending) => prepare(), ahead);
  for await (const open of files) yield open();
}

async function* tasksMatching(call: Call, filter: SummaryFilter) {
  const summaries = requireSummaries(call);
  for (const ids of chunksOf(await summaries.ids(filter), TASKS_PER_PAGE)) {
    const records = byId(await call.repository.find({ ids }));
    for (const summary of await summaries.find({ owner: call.owner, ids })) {
      yield { summary, record: records.get(summary.id) };
    }
  }
}

async function pendingFilesOf(call: Call, summary: TaskSummary, record?: TaskRecord): Promise<Pending[]> {
  const folder = folderOf(summary);
  const missing = (problem: string): Pending[] => [async () => async () => ({ path: folder, problem })];
  if (!record) return missing("it has been cleaned away");
  if (!isFinal(record.state)) return missing(`it is still ${record.state}`);
  try {
    const listed = await filesOf(call, record);
    const source = {
      files: listed,
      read: (path: string) => atSite(call, record, (site, uri) => site.read(uri, path, call.signal)),
    };
    return source.files.map((file) => pending(call, source, file, [folder, ...partsOfJobPath(file.path)].join("/")));
  } catch (error) {
    call.signal?.throwIfAborted();
    return missing(messageOf(error));
  }
}

function pending({ signal }: Call, source: FileSource, file: SessionFile, path: string): Pending {
  const { sizeBytes } = file;
  const isSmall = sizeBytes !== undefined && sizeBytes <= SMALL_BYTES;
  async function fetch(): Promise<ResultFile> {
    if (sizeBytes === undefined) return { path, problem: "its site does not give its size" };
    try {
      return { path, sizeBytes, content: await transferListed(source, file, isSmall ? whole : begun, signal) };
    } catch (error) {
      signal?.throwIfAborted();
      return { path, problem: messageOf(error) };
    }
  }
  return async () => {
    const fetched = isSmall ? await fetch() : undefined;
    return async () => fetched ?? fetch();
  };
}

async function whole(chunks: AsyncIterable<Buffer>): Promise<Available["content"]> {
  return [await buffer(Readable.from(chunks))];
}

/** A file that cannot be read at all fails here, while it can still be left out. */
async function begun(chunks: AsyncIterable<Buffer>): Promise<Available["content"]> {
  const stream = Readable.from(chunks, { objectMode: false });
  await once(stream, "readable");
  return stream;
}

/** The members of an array share a name, and a campaign may hold several arrays, so only the ID sets each apart. */
function folderOf({ campaign, name = "", id }: TaskSummary): string {
  const words = [...name.replace(/[^\p{L}\p{N}_.=+-]+/gu, "_").replace(/^[.-]+/, "")].slice(0, MAX_NAME_LENGTH);
  return `${campaign}/${words.length > 0 ? `${words.join("")}.` : ""}${id}`;
}
