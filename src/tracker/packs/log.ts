import { dirname } from "node:path";
import { readBytes, unlessMissing } from "../../io/disk/files.ts";
import { MEGABYTE } from "../../io/text/quantities.ts";
import { isFinal } from "../../model/task.ts";
import { readPackLog } from "../../sites/launcher/manifest.ts";
import { PACK_LOG } from "../../sites/launcher/pack.ts";
import type { Call } from "../call/call.ts";
import type { SiteJob } from "../record/site-job.ts";
import type { PackLog } from "../record/transitions/packing.ts";
import { transferListed } from "../results/copy.ts";

const MAX_LOG_BYTES = MEGABYTE;

/** Absent where it cannot be had now. The last reading decides which tasks run again, so it is checked against the listing. */
export async function logOf(call: Call, { record: pack, attempt, uri }: SiteJob): Promise<PackLog | undefined> {
  const hasEnded = isFinal(pack.state);
  const mayBeSentOn = !pack.job.pinned || (pack.stop && pack.stop.purpose !== "cancel");
  if (!hasEnded && (pack.state !== "running" || mayBeSentOn)) return undefined;
  const read = (content: AsyncIterable<Buffer>): Promise<Buffer> => readBytes(content, MAX_LOG_BYTES, PACK_LOG);
  const { value, failure } = await call.sites.ask(attempt, async (site) => {
    if (!hasEnded) return read(await site.read(uri, PACK_LOG, call.signal));
    const files = (await unlessMissing(site.files(uri, call.signal, dirname(PACK_LOG)))) ?? [];
    const listed = files.find(({ path }) => path === PACK_LOG);
    return listed
      ? transferListed({ files, read: (path) => site.read(uri, path, call.signal) }, listed, read, call.signal)
      : "";
  });
  if (!failure) return readPackLog(String(value));
  if (!hasEnded) return undefined;
  call.warn("pack-unreadable", `cannot learn how the tasks of a pack at ${attempt.site} ended: ${failure.message}`);
  const hasGivenUp = call.now() - (attempt.endedAt ?? 0) >= call.settings.tracking.giveUpAfter;
  return hasGivenUp ? new Map() : undefined;
}
