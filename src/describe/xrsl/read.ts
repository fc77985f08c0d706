import { groupBy, isDefined, withoutUndefined } from "../../model/collections.ts";
import { createJob, type Job } from "../../model/job.ts";
import { invalid, located } from "../source.ts";
import { ATTRIBUTES, type Attribute, type ReadContext } from "./attributes.ts";
import { checkCells, keepingCells } from "./cells.ts";
import type { Variants } from "./expand.ts";
import { columnsIn, type Field } from "./field.ts";
import { reportUnknown } from "./unknown.ts";

export function readJob(variants: Variants, context: ReadContext): Job {
  const [main = createJob(), ...alternatives] = variants.map((fields) => readVariant(fields, context));
  return alternatives.length > 0 ? { ...main, alternatives } : main;
}

function readVariant(fields: readonly Field[], context: ReadContext): Job {
  const byName = groupBy(fields.filter(asksForSomething), ({ name }) => name);
  for (const [name, [first]] of byName) {
    if (first && !ATTRIBUTES.has(name) && !context.isServerDialect) reportUnknown(first, context.source);
  }
  const job = createJob();
  for (const [name, attribute] of ATTRIBUTES) {
    const occurrences = byName.get(name);
    if (!occurrences) continue;
    const changes = readAttribute(name, attribute, occurrences, job, context);
    Object.assign(job, Object.values(changes).every(isDefined) ? changes : withoutUndefined(changes));
  }
  return Object.assign(job, keepingCells(job, fields));
}

/** Generated files leave what they do not need empty. An empty cell of a table, though, is more likely a slip. */
function asksForSomething({ name, values, pieces }: Field): boolean {
  return values.length !== 1 || values[0] !== "" || pieces !== undefined || name === "arguments";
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
      checkCells(field);
      return read(field);
    });
  const { source, isServerDialect, now } = context;
  return located(
    () => (current?.pieces ? `${name}, from the column ${columnsIn(current).join(" and ")}` : name),
    () => source.locate(current?.offset ?? 0),
    () => attribute.read({ source, isServerDialect, now, job, each }),
  );
}
