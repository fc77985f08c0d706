import { createHash } from "node:crypto";
import { mkdir, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { saveStream, unlessMissing } from "../../io/files.ts";
import { BrokerError, hasCode, messageOf } from "../../model/errors.ts";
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
  missing(forwarded: ForwardedJob): Promise<number[]>;
  discard(ticket: string): Promise<void>;
  /** Removes what a crash left behind. */
  sweep(ticketsInUse: () => ReadonlySet<string>): Promise<void>;
}

export function createInbox(root: string): Inbox {
  const pathOf = (ticket: string, position: number): string => join(root, ticket, String(position));
  const storeFailure = (cause: unknown) =>
    new BrokerError("store-failed", `cannot use ${root}: ${messageOf(cause)}`, { cause });
  const fail = (cause: unknown) => Promise.reject(storeFailure(cause));
  const namesIn = async (folder: string): Promise<string[]> => (await unlessMissing(readdir(folder)).catch(fail)) ?? [];
  const discard = (ticket: string): Promise<void> =>
    rm(join(root, ticket), { recursive: true, force: true, maxRetries: 3 }).catch(fail);

  return {
    pathOf,
    discard,
    async receive({ ticket, job }, upload) {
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
      for (const ticket of tickets) if (!inUse.has(ticket)) await discard(ticket);
    },
  };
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
