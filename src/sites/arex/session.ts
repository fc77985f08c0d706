import { pipeline, type Readable, Transform } from "node:stream";
import pLimit from "p-limit";
import { unlessMissing } from "../../io/disk/files.ts";
import { elementsAt } from "../../io/text/xml.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import { partsOfJobPath } from "../paths.ts";
import type { FilePart, SessionFile } from "../site.ts";
import { createTransferMeter, type OnTransfer, type Upload, uploadsOf, withContent } from "../transfers.ts";
import { GATE, gated } from "./gate.ts";
import type { RestApi } from "./rest.ts";

/** Fewer than the client's connections to a site, so that long uploads never hold up other requests. */
const PARALLEL_UPLOADS = 4;
const MAX_DEPTH = 64;
const MAX_ENTRIES = 1_000_000;

export interface SessionDirectories {
  upload(id: string, job: Job, options: { resumed?: boolean; signal?: AbortSignal }): Promise<void>;
  files(id: string, signal?: AbortSignal, within?: string): Promise<SessionFile[]>;
  read(id: string, path: string, signal?: AbortSignal, part?: FilePart): Promise<Readable>;
}

export function sessionPath(id: string, path: string): string {
  return `jobs/${id}/session/${partsOfJobPath(path).map(encodeURIComponent).join("/")}`;
}

export function createSessionDirectories(api: RestApi, onTransfer?: OnTransfer): SessionDirectories {
  const limit = pLimit(PARALLEL_UPLOADS);
  const beginUpload = createTransferMeter((bytes, seconds) => onTransfer?.(bytes, seconds, "upload"));
  const beginDownload = createTransferMeter((bytes, seconds) => onTransfer?.(bytes, seconds, "download"));

  async function put(id: string, upload: Upload, signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    const end = beginUpload();
    let sentBytes = 0;
    try {
      await withContent(upload, async ({ body, sizeBytes }) => {
        // A-REX learns from the length alone that a file is complete.
        const headers = { "content-length": String(sizeBytes) };
        await api.text(sessionPath(id, upload.name), { method: "PUT", headers, body, signal });
        sentBytes = sizeBytes;
      });
    } finally {
      end(sentBytes);
    }
  }

  return {
    async upload(id, job, { resumed, signal }) {
      const all = uploadsOf(gated(job));
      const uploads = resumed ? await unfinishedUploads(api, id, all, signal) : all;
      await allOrNone(uploads, (upload, linked) => limit(put, id, upload, linked), signal);
    },
    async files(id, signal, within) {
      return (await listTree(api, id, signal, within)).filter(({ path }) => path !== GATE);
    },
    async read(id, path, signal, part) {
      const file = sessionPath(id, path);
      const headers =
        typeof part === "number"
          ? await unlessMissing(rangeOfEnd(api, file, part, signal))
          : part && { range: `bytes=${part.start}-${part.start + part.bytes - 1}` };
      const reply = await unlessMissing(api.send(file, { headers, signal }));
      if (!reply) throw new BrokerError("not-found", `${api.host} has no file ${path} of job ${id}`);
      return counted(reply.stream(), beginDownload());
    },
  };
}

/** A-REX takes no range that counts from the end, so it is asked for the size first. */
async function rangeOfEnd(api: RestApi, file: string, lastBytes: number, signal?: AbortSignal) {
  const reply = await api.send(file, { method: "HEAD", signal });
  await reply.discard();
  const start = Number(reply.headers["content-length"]) - lastBytes;
  return start > 0 ? { range: `bytes=${start}-` } : undefined;
}

/** Sending a complete file again could overwrite it under a job that has started meanwhile. */
async function unfinishedUploads(api: RestApi, id: string, uploads: Upload[], signal?: AbortSignal): Promise<Upload[]> {
  const state = await api.text(`jobs/${id}/diagnose/status`, { signal });
  if (state.trim() === "") throw new BrokerError("bad-reply", `${api.host} sent no state of job ${id}`);
  if (!/^(PENDING:ACCEPTED|ACCEPTED|PREPARING)/.test(state)) return [];
  const complete = new Set((await api.diagnose(id, "input_status", signal))?.split("\n"));
  const unfinished = uploads.filter(({ name }) => !complete.has(`/${partsOfJobPath(name).join("/")}`));
  // PUT does not truncate what an earlier try left.
  const present = new Set((await listTree(api, id, signal)).map(({ path }) => path));
  for (const { name } of unfinished.filter(({ name }) => present.has(partsOfJobPath(name).join("/")))) {
    await api.text(sessionPath(id, name), { method: "DELETE", signal });
  }
  return unfinished;
}

/** At the first failure the others are stopped and waited for, so that none is under way when the caller reacts. */
async function allOrNone<Item>(
  items: readonly Item[],
  work: (item: Item, signal?: AbortSignal) => Promise<void>,
  signal?: AbortSignal,
): Promise<void> {
  const [only, another] = items;
  if (only && !another) return work(only, signal);
  const failure = new AbortController();
  const linked = signal ? AbortSignal.any([signal, failure.signal]) : failure.signal;
  await Promise.all(items.map((item) => work(item, linked).catch((error) => failure.abort(error))));
  failure.signal.throwIfAborted();
}

/** PROPFIND would need one request, but it follows links, stops at ten levels and does not escape names. */
async function listTree(api: RestApi, id: string, signal?: AbortSignal, within?: string): Promise<SessionFile[]> {
  let entries = 0;
  async function list(folder: readonly string[]): Promise<SessionFile[]> {
    const listing = await api.xml(`jobs/${id}/session/${folder.map(encodeURIComponent).join("/")}`, { signal });
    // Taken for an empty folder, a blank reply or a gateway's page would have the job cleaned with nothing fetched.
    if (listing?.name !== "list") throw new BrokerError("bad-reply", `${api.host} sent no list of job ${id}'s files`);
    entries += listing.children.length;
    if (folder.length > MAX_DEPTH || entries > MAX_ENTRIES) {
      const limits = `${MAX_ENTRIES} files or ${MAX_DEPTH} levels of folders`;
      throw new BrokerError("limit-exceeded", `job ${id} at ${api.host} has more than ${limits}`);
    }
    const files = elementsAt(listing, "file").map(({ text, attributes: { size = "" } }) => ({
      path: [...folder, checkedName(text, api.host)].join("/"),
      sizeBytes: /^\d+$/.test(size) ? Number(size) : undefined,
    }));
    const below = elementsAt(listing, "dir").map(async ({ text }) => list([...folder, checkedName(text, api.host)]));
    return [files, ...(await Promise.all(below))].flat();
  }
  return list(within === undefined ? [] : partsOfJobPath(within));
}

function checkedName(name: string, host: string): string {
  if (!/^\.{0,2}$|[/\0]/.test(name)) return name;
  throw new BrokerError("bad-reply", `${host} listed a file with the impossible name ${JSON.stringify(name)}`);
}

function counted(source: Readable, end: (bytes: number) => void): Readable {
  let bytes = 0;
  const counter = new Transform({
    transform(chunk: Buffer, _encoding, pass) {
      bytes += chunk.length;
      pass(null, chunk);
    },
  });
  return pipeline(source, counter, () => end(bytes));
}
