import { matchesWildcard } from "../../expression/wildcard.ts";
import { isPattern, type ParentSet, type TaskSummary } from "../../model/campaign.ts";
import { groupBy } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import { formatSome } from "../../model/format.ts";
import { type Call, requireSummaries } from "../call/call.ts";
import { membersOfSet } from "../campaigns/parents.ts";

/** As for the files of a folder that is an input. */
export const MAX_GATHERED = 20_000;
const NAMES_SHOWN = 5;
/** No campaign's name has a colon. */
const IN_CAMPAIGN = /^([^:*?]+):(.+)$/s;

type Parent = Pick<TaskSummary, "id" | "name">;

/**
 * The set that a pattern of names stands for, or `CAMPAIGN:PATTERN`, or a campaign's name. Absent where it has no task.
 * A pattern that matches in the batch means the batch's own campaign.
 */
export async function setNamed(call: Call, ref: string, batch: readonly TaskSummary[]): Promise<ParentSet | undefined> {
  const [, campaign, pattern = "*"] = IN_CAMPAIGN.exec(ref) ?? [ref, isPattern(ref) ? undefined : ref];
  const set = campaign ? { ref, campaign, pattern } : await setMatching(call, ref, batch);
  return set && (await parentsIn(call, set, batch)).length > 0 ? set : undefined;
}

async function setMatching(call: Call, pattern: string, batch: readonly TaskSummary[]): Promise<ParentSet | undefined> {
  const setIn = (campaign: string): ParentSet => ({ ref: pattern, campaign, pattern });
  const own = batch.find(({ name = "" }) => matchesWildcard(name, pattern));
  if (own) return setIn(own.campaign);
  const candidates = await requireSummaries(call).find({ owner: call.owner, search: pattern.replace(/[*?]/g, " ") });
  const sets = [...groupBy(candidates, ({ campaign }) => campaign)].flatMap(([campaign, tasks]) =>
    membersOfSet(setIn(campaign), tasks).length > 0 ? setIn(campaign) : [],
  );
  if (sets.length <= 1) return sets[0];
  const names = sets.map(({ campaign }) => campaign);
  throw new BrokerError(
    "invalid-input",
    `"${pattern}" matches jobs in the campaigns ${formatSome(names, NAMES_SHOWN)}`,
    {
      suggestion: `name one of them, as in "${names.at(-1)}:${pattern}"`,
    },
  );
}

/** As they now are, with those among `unstored`. */
export async function parentsIn(
  call: Call,
  set: ParentSet,
  unstored: readonly TaskSummary[] = [],
): Promise<TaskSummary[]> {
  const stored = await requireSummaries(call).find({ owner: call.owner, campaigns: [set.campaign] });
  return membersOfSet(set, [...stored, ...unstored.filter(({ campaign }) => campaign === set.campaign)]);
}

/** In the gathering job. */
export function folderOf({ id, name }: Parent): string {
  return name?.replace(/^\.|[/\0]/g, "_") || id;
}

/** Why the outputs of these parents cannot be gathered into one folder. */
export function objectionToGathering(
  { ref, campaign }: ParentSet,
  parents: readonly Parent[],
): BrokerError | undefined {
  if (parents.length > MAX_GATHERED) {
    const message = `"${ref}" stands for ${parents.length} tasks, and a job may gather from ${MAX_GATHERED}`;
    return new BrokerError("limit-exceeded", message, { suggestion: "gather them in two steps" });
  }
  const [name, alike] = [...groupBy(parents, folderOf)].find(([, { length }]) => length > 1) ?? [];
  if (!alike) return undefined;
  return new BrokerError(
    "invalid-input",
    `${alike.length} tasks of ${campaign} are named ${name}, so "${ref}" cannot keep their outputs apart`,
    {
      suggestion: "narrow the pattern, or submit them under another campaign, with $(INDEX) in their names",
    },
  );
}
