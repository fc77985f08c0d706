import { createReadStream } from "node:fs";
import { posix } from "node:path";
import { archiveOf } from "../../io/disk/archive.ts";
import { mapInParallel } from "../../io/pacing/parallel.ts";
import { covers } from "../../io/text/patterns.ts";
import type { Gathering, TaskSummary } from "../../model/campaign.ts";
import { byId, groupBy } from "../../model/collections.ts";
import { formatProblem } from "../../model/errors.ts";
import { formatCount, formatSome } from "../../model/format.ts";
import type { ParentOutput } from "../../model/job.ts";
import { idsOf, isFinal, shortIdOf } from "../../model/task.ts";
import type { Call } from "../call/call.ts";
import { answerOf } from "../call/site-client.ts";
import { basisOf } from "../campaigns/parents.ts";
import { snapshotPath, snapshotStream } from "../inputs/spool.ts";
import type { Snapshot, TaskRecord } from "../record/record.ts";
import { sourceKey, sourcesOf } from "../record/sources.ts";
import { type Gathered, PART } from "../record/transitions/depending.ts";
import { type FileSource, transferListed } from "../results/copy.ts";
import { fetchedFolders } from "../results/ledger.ts";
import { filesIn } from "../results/saved.ts";
import { sourceOf } from "../results/source.ts";
import { folderOf, objectionToGathering, parentsIn } from "./parent-sets.ts";

// Each parent's files go into the spool as it finishes, so that it can be cleaned. Once all have, they become one archive
// for each input, which is one upload however many they are, and keeps any name.

const NAMES_SHOWN = 3;

type Trouble = NonNullable<Gathered["trouble"]>;
/** A file, by its path among its parent's. */
type Part = readonly [path: string, snapshot: Snapshot];

/** What one input needs of one finished parent. */
interface Need {
  readonly source: ParentOutput;
  readonly parent: TaskSummary;
}

/** With its run, so that what an earlier run of the parent gave is not taken for it. */
function keyOf({ source, parent }: Need): string {
  return PART + JSON.stringify([parent.id, shortIdOf(parent), source.file]);
}

/** Looks at the task's sets as they now are, and fetches what they have newly to give. */
export async function gather(call: Call, child: TaskRecord, { sets, partial }: Gathering): Promise<Gathered> {
  const sources = sourcesOf(child.job).filter((source) => source.kind === "parent");
  const members: TaskSummary[][] = [];
  const needs: Need[][] = [];
  for (const set of sets) {
    const parents = await parentsIn(call, set);
    const own = new Map(sources.filter(({ parent }) => parent === set.ref).map((each) => [each.file, each]));
    const objection = own.size > 0 && objectionToGathering(set, parents);
    if (objection) return givenUp(formatProblem(objection));
    if (parents.length === 0) return givenUp(`"${set.ref}" no longer stands for any task`);
    members.push(parents);
    const finished = parents.filter(({ state }) => state === "finished");
    needs.push(...[...own.values()].map((source) => finished.map((parent) => ({ source, parent }))));
  }
  const parents = [...byId(members.flat()).values()];

  const parts = partsIn(child);
  const lacking = needs.flat().filter((need) => !parts.has(keyOf(need)));
  const { files, troubles } = await fetchParts(call, lacking, parts);
  const pressing = [...troubles].filter(([, { isFinal }]) => !(isFinal && partial));
  const awaits = [...idsOf(parents.filter(({ state }) => !isFinal(state))), ...pressing.map(([id]) => id)];
  const [, trouble] = pressing.find(([, { isFinal }]) => isFinal) ?? pressing[0] ?? [];
  if (awaits.length > 0) return { awaits, files, trouble };

  const isWanting = ({ id, state }: TaskSummary): boolean => state !== "finished" || troubles.has(id);
  const wanting = parents.filter(isWanting);
  if (wanting.length > 0) {
    const names = formatSome(
      wanting.map(({ name, id }) => name ?? id),
      NAMES_SHOWN,
    );
    const problem = `${wanting.length} of its ${formatCount(parents.length, "parent")} did not deliver (${names})`;
    if (!partial || members.some((set) => set.every(isWanting)))
      return givenUp(`${problem}; rerun them and repeat the command, or add --partial to do without them`, files);
    call.warn("partial-set", `${child.job.name ?? child.id} runs although ${problem}`);
  }
  return { awaits, files: await archivesOf(call, needs.flat(), parts), basis: basisOf(parents) };
}

function givenUp(problem: string, files: Gathered["files"] = {}): Gathered {
  return { awaits: [], files, trouble: { problem, isFinal: true } };
}

/** By the keys of the needs that they meet. In the task's files, a line break and a path follow such a key. */
function partsIn({ files = {} }: TaskRecord): Map<string, Part[]> {
  const parts = Object.entries(files).flatMap(([key, file]) => {
    const [need = "", ...path] = key.split("\n");
    return key.startsWith(PART) && "digest" in file ? { need, part: [path.join("\n"), file] as const } : [];
  });
  return new Map([...groupBy(parts, ({ need }) => need)].map(([need, all]) => [need, all.map(({ part }) => part)]));
}

/** Adds to `parts`. */
async function fetchParts(call: Call, needs: readonly Need[], parts: Map<string, Part[]>) {
  const parents = needs.map(({ parent }) => parent);
  const records = byId(await call.repository.find({ ids: idsOf(parents) }));
  const copied = parents.filter(({ id }) => records.get(id)?.course.isCopied || !records.has(id));
  const folders = await fetchedFolders(call.home, copied);
  const files: Record<string, Snapshot> = {};
  const troubles = new Map<string, Trouble>();
  async function fetchPart(need: Need): Promise<void> {
    const found = await partsOf(call, need, records.get(need.parent.id), folders.get(need.parent.id));
    if ("problem" in found) return void troubles.set(need.parent.id, found);
    parts.set(keyOf(need), found);
    for (const [path, snapshot] of found) files[`${keyOf(need)}\n${path}`] = snapshot;
  }
  await mapInParallel(needs, fetchPart, call.settings.tracking.transfersPerSite);
  return { files, troubles };
}

async function partsOf(
  call: Call,
  { source: { file }, parent }: Need,
  record?: TaskRecord,
  folder?: string,
): Promise<Part[] | Trouble> {
  const name = `its parent ${parent.name ?? parent.id}`;
  const open = folder ? () => folderSource(folder) : record && (() => sourceOf(call, record));
  if (!open) {
    const remedy = `give the fetched files as an ordinary input, such as "out/*/${file}"`;
    return { isFinal: true, problem: `${name} was cleaned, and no fetched folder of it is known here; ${remedy}` };
  }
  const { value, failure } = await answerOf(open().then((source) => snapshotsOf(call, source, posix.normalize(file))));
  if (!failure) return value?.length ? value : { isFinal: true, problem: `${name} left no file ${file}` };
  const problem = `cannot fetch ${file} of ${name}: ${failure.message}`;
  call.warn("output-unavailable", problem);
  return { isFinal: false, problem };
}

async function folderSource(folder: string): Promise<FileSource> {
  return { files: await filesIn(folder), read: async (path) => createReadStream(posix.join(folder, path)) };
}

/** Of a file, a folder or a pattern. */
function snapshotsOf(call: Call, source: FileSource, wanted: string): Promise<Part[]> {
  return mapInParallel(
    source.files.filter(({ path }) => path === wanted || covers(wanted, path)),
    async (file): Promise<Part> => [
      file.path,
      await transferListed(source, file, (content) => snapshotStream(call, content), call.signal),
    ],
    1,
  );
}

/** By source key. */
async function archivesOf(
  call: Call,
  all: readonly Need[],
  parts: ReadonlyMap<string, readonly Part[]>,
): Promise<Record<string, Snapshot>> {
  const archives: Record<string, Snapshot> = {};
  for (const [key, needs] of groupBy(all, ({ source }) => sourceKey(source))) {
    const files = needs.flatMap((need) =>
      (parts.get(keyOf(need)) ?? []).map(([path, snapshot]) => ({
        name: `${folderOf(need.parent)}/${path}`,
        path: snapshotPath(call, snapshot),
        sizeBytes: snapshot.sizeBytes,
      })),
    );
    archives[key] = await snapshotStream(call, archiveOf(files));
  }
  return archives;
}
