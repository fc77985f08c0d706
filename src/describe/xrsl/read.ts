import { didYouMean } from "../../io/text/suggest.ts";
import { groupBy, isDefined, withoutUndefined } from "../../model/collections.ts";
import { createJob, type Job } from "../../model/job.ts";
import { invalid, located } from "../source.ts";
import { ATTRIBUTES, type Attribute, type ReadContext } from "./attributes.ts";
import type { Variants } from "./expand.ts";
import type { Field } from "./field.ts";

/** What to use in place of the names of Globus RSL and of early ARC, which have no effect. */
const REPLACEMENTS = new Map([
  ["cluster", "(requirements=\"HOSTNAME = 'name'\") or arcsub -C"],
  ["maxcputime", "cputime"],
  ["maxwalltime", "walltime"],
  ["maxtime", "walltime"],
  ["maxmemory", "memory"],
  ["minmemory", "memory"],
  ["hostcount", "count and countpernode"],
  ["label", "jobname"],
  ["filestagein", "inputfiles"],
  ["filestageout", "outputfiles"],
]);

export function readJob(variants: Variants, context: ReadContext): Job {
  const [main = createJob(), ...alternatives] = variants.map((fields) => readVariant(fields, context));
  return alternatives.length > 0 ? { ...main, alternatives } : main;
}

function readVariant(fields: readonly Field[], context: ReadContext): Job {
  const byName = groupBy(fields.filter(asksForSomething), ({ name }) => name);
  for (const [name, [first]] of byName) {
    if (first && !ATTRIBUTES.has(name) && !context.isServerDialect) warnOfUnknown(first, context);
  }
  const job = createJob();
  for (const [name, attribute] of ATTRIBUTES) {
    const occurrences = byName.get(name);
    if (!occurrences) continue;
    const changes = readAttribute(name, attribute, occurrences, job, context);
    Object.assign(job, Object.values(changes).every(isDefined) ? changes : withoutUndefined(changes));
  }
  return job;
}

/** Generated files leave what they do not need empty. An empty cell of a table, though, is more likely a slip. */
function asksForSomething({ name, values, columns }: Field): boolean {
  return values.length !== 1 || values[0] !== "" || columns !== undefined || name === "arguments";
}

function readAttribute(
  name: string,
  attribute: Attribute,
  fields: readonly Field[],
  job: Job,
  context: ReadContext,
): Partial<Job> {
  let [current] = fields;
  const each = <Value>(read: (field: Field) => Value): Value[] =>
    fields.map((field, index) => {
      current = field;
      if (attribute.once && index > 0) throw invalid("is given twice", "remove one of them");
      const { operators = ["="] } = attribute;
      if (!operators.includes(field.operator)) {
        throw invalid(`cannot be compared with ${field.operator}`, `use ${operators.join(" or ")}`);
      }
      return read(field);
    });
  const { source, isServerDialect, now } = context;
  return located(
    () => (current?.columns ? `${name}, from the column ${current.columns.join(" and ")}` : name),
    () => source.locate(current?.offset ?? 0),
    () => attribute.read({ source, isServerDialect, now, job, each }),
  );
}

function warnOfUnknown({ name, offset }: Field, { source }: ReadContext): void {
  source.warn(offset, "unknown-attribute", () => [
    `the attribute ${name} has no effect`,
    REPLACEMENTS.has(name)
      ? `use ${REPLACEMENTS.get(name)}`
      : didYouMean(name, [...ATTRIBUTES.keys(), "rsl_substitution"]),
  ]);
}
