import { readdir, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { unlessMissing } from "../io/disk/files.ts";
import { BrokerError } from "../model/errors.ts";
import { formatBytes } from "../model/format.ts";
import { HOUR } from "../model/time.ts";
import { BLOCK_BYTES, snapshotPath, snapshotStream } from "../tracker/inputs/spool.ts";

interface Upload {
  /** The SHA-256 of the content, in hexadecimal. */
  readonly id: string;
  readonly sizeBytes: number;
}

/** Files that wait for the submission which names them. The tracker then takes a copy of its own. */
export interface Uploads {
  receive(owner: string, content: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<Upload>;
  /** Absent where the owner has no such upload, or no longer. */
  pathOf(owner: string, id: string): Promise<string | undefined>;
  /** Removes those that have expired. */
  sweep(): Promise<void>;
}

const LIFETIME_MS = 6 * HOUR * 1000;

export function openUploads(home: string, quotaBytes: number): Uploads {
  const spoolDirectory = join(home, "service", "uploads");
  const fileOf = (owner: string, digest: string): string =>
    snapshotPath({ spoolDirectory, owner }, { digest, sizeBytes: 0 });
  const usages = new Map<string, Promise<Usage>>();

  function usageIn(folder: string): Promise<Usage> {
    const usage = usages.get(folder) ?? measure(folder);
    usages.set(folder, usage);
    return usage;
  }

  return {
    async receive(owner, content) {
      const usage = await usageIn(dirname(fileOf(owner, "any")));
      let charged = 0;
      const charge = (bytes: number): void => {
        charged += bytes;
        usage.bytes += bytes;
        if (usage.bytes <= quotaBytes) return;
        throw new BrokerError("limit-exceeded", `your uploads of the last 6 hours pass ${formatBytes(quotaBytes)}`, {
          suggestion: "give large inputs as URLs, which the site fetches by itself",
        });
      };
      async function* metered(): AsyncGenerator<Buffer> {
        charge(BLOCK_BYTES);
        for await (const chunk of content) {
          charge(chunk.length);
          yield chunk;
        }
      }
      try {
        const { digest: id, sizeBytes } = await snapshotStream({ spoolDirectory, owner }, metered());
        if (!usage.files.has(id)) charged = 0;
        usage.files.set(id, BLOCK_BYTES + sizeBytes);
        return { id, sizeBytes };
      } finally {
        usage.bytes -= charged;
      }
    },
    async pathOf(owner, id) {
      const path = fileOf(owner, id);
      return (await usageIn(dirname(path))).files.has(id) ? path : undefined;
    },
    async sweep() {
      for (const name of (await unlessMissing(readdir(spoolDirectory))) ?? []) {
        const folder = join(spoolDirectory, name);
        await removeExpired(folder, await usageIn(folder));
      }
    },
  };
}

interface Usage {
  /** Including uploads under way. */
  bytes: number;
  /** What each finished upload counts for. */
  readonly files: Map<string, number>;
}

async function measure(folder: string): Promise<Usage> {
  const usage: Usage = { bytes: 0, files: new Map() };
  for (const name of (await unlessMissing(readdir(folder))) ?? []) {
    const bytes = BLOCK_BYTES + ((await unlessMissing(stat(join(folder, name))))?.size ?? 0);
    usage.files.set(name, bytes);
    usage.bytes += bytes;
  }
  return usage;
}

async function removeExpired(folder: string, usage: Usage): Promise<void> {
  for (const [name, bytes] of usage.files) {
    const stats = await unlessMissing(stat(join(folder, name)));
    if (stats && Date.now() - stats.mtimeMs < LIFETIME_MS) continue;
    usage.files.delete(name);
    usage.bytes -= bytes;
    await rm(join(folder, name), { force: true });
  }
}
