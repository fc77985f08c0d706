import { chunksOf } from "../../model/collections.ts";
import { DAY, MINUTE } from "../../model/time.ts";
import type { CreatedJob } from "../../sites/site.ts";
import { uriKey } from "../../sites/uri.ts";
import type { Call } from "../call/call.ts";
import { perSite, type SiteAddress } from "../call/site-client.ts";
import { uriLabels } from "../record/labels.ts";
import type { Leftover, TaskRecord } from "../record/record.ts";
import { nextTry } from "../record/transitions/rules.ts";

const URIS_PER_QUERY = 2_000;
/** By then a site has either acted on a request or dropped it. */
const REQUEST_LIFE_SECONDS = 10 * MINUTE;
/** By then a site has removed the job itself. */
const LEFTOVER_LIFE_SECONDS = 7 * DAY;

/** Of these URIs, those that a task of the owner has or had, as `uriKey` spells them. */
export async function trackedUris({ repository, owner }: Call, uris: readonly string[]): Promise<ReadonlySet<string>> {
  const tracked = new Set<string>();
  for (const chunk of chunksOf(uris, URIS_PER_QUERY)) {
    const jobs = chunk.map((uri) => ({ uri, labels: uriLabels(owner, uri) }));
    const inUse = await repository.labelsInUse(jobs.flatMap(({ labels }) => labels));
    for (const { uri, labels } of jobs) if (labels.some((label) => inUse.has(label))) tracked.add(uriKey(uri));
  }
  return tracked;
}

/** Absent where the site gave no answer. */
export async function findByMarkers(
  call: Call,
  address: SiteAddress,
  markers: readonly string[],
): Promise<ReadonlyMap<string, CreatedJob> | undefined> {
  const { value } = await call.sites.ask(address, async (site) => {
    const tracked = await trackedUris(call, await site.list(call.signal));
    return site.find(markers, (uri) => tracked.has(uriKey(uri)), call.signal);
  });
  return value;
}

/** Removes the tasks' leftovers from their sites. What cannot be settled now is tried again after a pause. */
export async function removeLeftovers(call: Call, records: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const untidy = records.filter(({ leftovers }) => leftovers);
  const all = untidy.flatMap(({ leftovers = [] }) => leftovers.map((attempt) => ({ attempt })));
  const settled = new Set(
    await perSite(all, (address, group) =>
      removeAtSite(
        call,
        address,
        group.map(({ attempt }) => attempt),
      ),
    ),
  );
  const now = call.now();
  const tidied = (record: TaskRecord): TaskRecord => {
    const open = record.leftovers?.filter(
      ({ marker, since }) => !settled.has(marker) && now - since < LEFTOVER_LIFE_SECONDS,
    );
    return open?.length
      ? { ...record, leftovers: open, tidyAt: nextTry(call, open.at(-1)?.since) }
      : { ...record, leftovers: undefined, tidyAt: undefined };
  };
  return call.repository.change(untidy.map((record) => [record, tidied]));
}

/** Gives the markers of the leftovers that are now known not to exist. */
async function removeAtSite(call: Call, address: SiteAddress, leftovers: readonly Leftover[]): Promise<string[]> {
  const unnamed = leftovers.filter(({ uri }) => uri === undefined).map(({ marker }) => marker);
  const found = unnamed.length > 0 ? await findByMarkers(call, address, unnamed) : undefined;
  const jobs = leftovers.flatMap(({ marker, uri = found?.get(marker)?.uri }) =>
    uri === undefined ? [] : { attempt: address, marker, uri },
  );
  // An orphan still waits for its uploads, and some sites clean only what has ended.
  const orphans = jobs.filter(({ marker }) => found?.has(marker));
  await call.sites.act("kill", orphans);
  const failures = await call.sites.act("clean", jobs);
  const removed = jobs.filter(({ uri }) => (failures.get(uri)?.code ?? "not-found") === "not-found");
  const neverMade = leftovers.filter(
    ({ uri, marker, since }) => !uri && found?.has(marker) === false && call.now() - since > REQUEST_LIFE_SECONDS,
  );
  return [...removed, ...neverMade].map(({ marker }) => marker);
}
