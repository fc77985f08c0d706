import { createHash, hash } from "node:crypto";
import { link, mkdir, readdir, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { saveStream, unlessMissing } from "../../io/disk/files.ts";
import { BrokerError, hasCode, messageOf } from "../../model/errors.ts";
import { HOUR } from "../../model/time.ts";
import { MIN_SHARED_BYTES } from "../../sites/transfers.ts";
import type { ForwardedJob } from "./register.ts";

export interface Upload {
  /** Among the job's inputs. */
  readonly position: number;
  readonly digest: string;
  readonly content: AsyncIterable<Buffer>;
}

/** Holds consumers' input files, under names of our own: no path that a peer sent ever touches the disk. */
export interface Inbox {
  pathOf(ticket: string, position: number): string;
  /** The file appears whole and as announced, or not at all. */
  receive(forwarded: ForwardedJob, upload: Upload): Promise<void>;
  /** Gives the job those of these inputs that the same user of that peer has sent lately. */
  reuse(forwarded: ForwardedJob, inputs: readonly Omit<Upload, "content">[]): Promise<void>;
  missing(forwarded: ForwardedJob): Promise<number[]>;
  discard(ticket: string): Promise<void>;
  /** Removes what a crash left behind. */
  sweep(ticketsInUse: () => ReadonlySet<string>): Promise<void>;
}

const SHARED = "shared";
const SHARED_LIFE_MS = 6 * HOUR * 1000;

export function createInbox(root: string): Inbox {
  const pathOf = (ticket: string, position: number): string => join(root, ticket, String(position));
  const sharedPath = ({ peer, account }: ForwardedJob, digest: string): string =>
    join(root, SHARED, hash("sha256", `${peer} ${account} ${digest}`));
  const storeFailure = (cause: unknown) =>
    new BrokerError("store-failed", `cannot use ${root}: ${messageOf(cause)}`, { cause });
  const fail = (cause: unknown) => Promise.reject(storeFailure(cause));
  const namesIn = async (folder: string): Promise<string[]> => (await unlessMissing(readdir(folder)).catch(fail)) ?? [];
  const discard = (ticket: string): Promise<void> =>
    rm(join(root, ticket), { recursive: true, force: true, maxRetries: 3 }).catch(fail);

  return {
    pathOf,
    discard,
    async receive(forwarded, upload) {
      const { ticket, job } = forwarded;
      const input = job.inputs[upload.position];
      if (input?.source.kind !== "local") throw new BrokerError("invalid-input", "the job has no such input to upload");
      try {
        await mkdir(join(root, ticket), { recursive: true, mode: 0o700 });
        const content = checked(upload, input.name, input.sizeBytes ?? 0);
        await saveStream(content, join(root, ticket), () => String(upload.position), { mode: 0o600 });
      } catch (cause) {
        if (cause instanceof BrokerError) throw cause;
        if (hasCode(cause, "ECONNRESET")) throw new BrokerError("unreachable", "the upload broke off", { cause });
        throw storeFailure(cause);
      }
      if ((input.sizeBytes ?? 0) < MIN_SHARED_BYTES) return;
      await linkIfPossible(pathOf(ticket, upload.position), sharedPath(forwarded, upload.digest));
    },
    async reuse(forwarded, inputs) {
      for (const { position, digest } of inputs) {
        const path = sharedPath(forwarded, digest);
        const size = (await unlessMissing(stat(path)))?.size;
        if (size === undefined || size !== forwarded.job.inputs[position]?.sizeBytes) continue;
        await linkIfPossible(path, pathOf(forwarded.ticket, position));
      }
    },
    async missing({ ticket, job }) {
      const present = new Set(await namesIn(join(root, ticket)));
      return job.inputs.flatMap(({ source }, position) =>
        source.kind === "local" && !present.has(String(position)) ? position : [],
      );
    },
    async sweep(ticketsInUse) {
      const tickets = await namesIn(root);
      const inUse = ticketsInUse();
      for (const ticket of tickets) if (ticket !== SHARED && !inUse.has(ticket)) await discard(ticket);
      for (const name of await namesIn(join(root, SHARED))) {
        // Each new link to a file sets this time.
        const usedMs = (await unlessMissing(stat(join(root, SHARED, name))))?.ctimeMs ?? 0;
        if (Date.now() - usedMs > SHARED_LIFE_MS) await discard(join(SHARED, name));
      }
    },
  };
}

/** Where it fails, the consumer only sends the file again. */
async function linkIfPossible(path: string, name: string): Promise<void> {
  await mkdir(dirname(name), { recursive: true, mode: 0o700 })
    .then(() => link(path, name))
    .catch(() => {});
}

async function* checked({ content, digest }: Upload, name: string, announcedBytes: number): AsyncGenerator<Buffer> {
  const actual = createHash("sha256");
  let sizeBytes = 0;
  for await (const chunk of content) {
    sizeBytes += chunk.length;
    if (sizeBytes > announcedBytes) throw new BrokerError("invalid-input", `${name} is larger than was announced`);
    actual.update(chunk);
    yield chunk;
  }
  if (actual.digest("hex") !== digest) throw new BrokerError("refused", `${name} changed on its way`);
}
