import type { Campaign } from "../../model/campaign.ts";
import { groupBy, sumOf } from "../../model/collections.ts";
import { formatCount, formatSome } from "../../model/format.ts";
import type { RerunChange, RerunReport, RerunTerms } from "../../model/rerun.ts";

const NAMED = 10;

export function formatRerun(
  { changes, outdated }: RerunReport,
  campaigns: readonly Campaign[],
  terms: RerunTerms,
): string[] {
  const done = changes.filter(({ failure }) => !failure);
  const having = (wanted: RerunChange["action"]): RerunChange[] => done.filter(({ action }) => action === wanted);
  const nameOf = ({ name, row }: RerunChange): string => name ?? `row ${row}`;
  const rowsOf = (some: readonly RerunChange[]): string => formatSome(some.map(nameOf), NAMED);
  const goingOn = done.filter(({ goesOnAfter }) => goesOnAfter);
  const cancelled = sumOf(
    campaigns,
    ({ counts, stopping = {} }) => (counts.cancelled ?? 0) + sumOf(Object.values(stopping), Number),
  );
  const [again, mended, added, retired] = [having("rerun"), having("mend"), having("add"), having("retire")];
  const counts = {
    "run again": again.length,
    added: added.length || undefined,
    "given today's files": mended.length || undefined,
    "set apart": retired.length || undefined,
  };
  const parts = Object.entries(counts).flatMap(([what, count]) => (count === undefined ? [] : `${what}: ${count}`));
  return [
    ...(changes.length === 0 ? [`No job has failed${terms.rows ? " in those rows" : ""}.`] : formatEdits(done, terms)),
    goingOn.length > 0 &&
      `Going on from a checkpoint: ${formatSome(
        goingOn.map((change) => `${nameOf(change)} after segment ${change.goesOnAfter}`),
        NAMED,
      )}`,
    ...[...groupBy(done, ({ startsOver }) => startsOver)].map(
      ([why, some]) => why !== undefined && `Starting over, as ${why}: ${rowsOf(some)}`,
    ),
    added.length > 0 && `New rows: ${rowsOf(added)}`,
    retired.length > 0 &&
      `Rows that are gone, whose tasks are stopped and whose results are kept apart: ${rowsOf(retired)}`,
    outdated > 0 && `Finished on an earlier version of an input, and left so: ${formatCount(outdated, "task")}`,
    cancelled > 0 &&
      !terms.cancelled &&
      `Cancelled or being stopped, and left so without --cancelled: ${formatCount(cancelled, "task")}`,
    [`Jobs processed: ${changes.length}`, ...parts].join(", "),
    terms.preview && "That was a preview, and nothing has changed.",
  ].filter((line) => typeof line === "string");
}

function formatEdits(changes: readonly RerunChange[], { keepFiles }: RerunTerms): string[] {
  const files = formatSome([...new Set(changes.flatMap(({ changedInputs = [] }) => changedInputs))], NAMED);
  if (keepFiles) return [files ? `Changed since, and sent as they were: ${files}` : "No input has changed."];
  const values = changes.flatMap(({ row, changedValues = {} }) =>
    Object.entries(changedValues).map(([name, value]) => `${name}=${value} in row ${row}`),
  );
  const fields = new Set(changes.flatMap(({ changedFields = [] }) => changedFields));
  return [
    files ? `Changed inputs: ${files}` : "No input has changed.",
    ...(values.length > 0 ? [`Changed parameters: ${formatSome(values, NAMED)}`] : []),
    ...(fields.size > 0 ? [`Changed in the description: ${[...fields].join(", ")}`] : []),
  ];
}
