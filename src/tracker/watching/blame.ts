import { groupBy } from "../../model/collections.ts";
import { MINUTE } from "../../model/time.ts";
import { BlackHoles, type LiveJob, type Suspect } from "../../rank/host/black-holes.ts";
import type { Call } from "../call/call.ts";
import { PACKS_OF } from "../packs/making.ts";
import { lastAttempt, liveAttempt, type TaskRecord } from "../record/record.ts";
import type { Change } from "../record/repository.ts";
import { blamed } from "../record/transitions/ending.ts";

/** An outcome is stored just after its task, so another process's may be missing for a moment. */
const OUTCOME_LAG_SECONDS = MINUTE;

/** Says which sites are black holes for jobs like these, which have just ended. */
export async function warnOfBlackHoles(call: Call, changed: readonly TaskRecord[]): Promise<void> {
  const kinds = new Set(changed.filter((record) => lastAttempt(record)?.result).map(({ kind }) => kind));
  if (kinds.size === 0) return;
  const { blackHoles, live } = await evidenceOf(call);
  for (const suspect of blackHoles.suspects(() => live, call.now())) {
    if (suspect.owner === call.owner && kinds.has(suspect.kind) && suspect.succeedsAt) warnOf(call, suspect);
  }
}

/** Retries the tasks whose quick failure has proved to be their site's fault, and fails those at fault themselves. */
export async function settleBlame(call: Call, held: readonly TaskRecord[]): Promise<void> {
  const open = held.filter(({ delay }) => delay?.kind === "blame");
  if (open.length === 0) return;
  const { blackHoles, live, outcomes } = await evidenceOf(call);
  const now = call.now();
  const known = new Set(outcomes.map(({ taskId }) => taskId));
  const due = open.filter(
    ({ id, updatedAt, packing }) => packing || known.has(id) || now - updatedAt > OUTCOME_LAG_SECONDS,
  );
  const suspects = blackHoles.suspects(() => live, now);

  const changes: Change[] = [];
  for (const alike of groupBy(due, (record) => `${lastAttempt(record)?.site}\n${record.kind}`).values()) {
    const [first] = alike;
    if (!first) continue;
    const { owner, kind } = first;
    const site = lastAttempt(first)?.site ?? "";
    const blame = blackHoles.blame({ owner, kind, site }, live, now);
    const suspect = suspects.find((each) => each.site === site && each.owner === owner && each.kind === kind);
    if (suspect && blame !== "job") warnOf(call, suspect);
    if (blame === "unknown") continue;
    for (const record of alike) changes.push([record, (current) => blamed(current, site, blame)]);
  }
  await call.repository.change(changes);
}

function warnOf(call: Call, { site, succeedsAt }: Suspect): void {
  if (succeedsAt === undefined) {
    call.warn(
      "failing-quickly",
      `jobs fail at ${site} soon after they start; the next go elsewhere, to see whose fault it is`,
    );
  } else {
    call.warn("black-hole", `${site} is a black hole: it quickly fails jobs that succeed elsewhere, and is avoided`);
  }
}

export async function evidenceOf({ workload, repository }: Call) {
  const { outcomes, placed } = await workload.read(repository);
  const blackHoles = new BlackHoles();
  for (const outcome of outcomes) blackHoles.learn(outcome);
  const live = [...placed.values()].flatMap((record): LiveJob[] => {
    const { owner, kind, state } = record;
    const attempt = liveAttempt(record);
    if (!attempt || state === "doubtful") return [];
    const job = { owner, kind, site: attempt.site, startedAt: attempt.startedAt };
    // A pack will tell of its tasks' kind too, however long it has run itself.
    return record.pack ? [job, { ...job, kind: kind.slice(PACKS_OF.length), startedAt: undefined }] : [job];
  });
  return { blackHoles, live, outcomes };
}
