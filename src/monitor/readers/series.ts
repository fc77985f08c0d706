import { resolve } from "node:path";
import { readTextFile } from "../../io/disk/files.ts";
import { runProgram } from "../../io/running/program.ts";
import { groupBy } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import { forecast, type Sample } from "../forecast.ts";
import type { SeriesOrigin } from "../settings.ts";
import { decimalIn, LATEST_EPOCH_SECONDS, type ReadContext, type Reading } from "./reading.ts";

const MAX_SERIES_BYTES = 8 * 2 ** 20;
/** In 1973. Anything smaller is a row number or a date. */
const EARLIEST_EPOCH_SECONDS = 1e8;
/** What sensors write when a measurement fails. */
const MISSED_MEASUREMENT = /^(-?(nan|inf)?|n\/?a|null|u)$/i;

export async function readSeries(
  origin: SeriesOrigin,
  { site, figure, scale }: { site: string; figure: string; scale: number },
  context: ReadContext,
): Promise<Reading[]> {
  const next = forecast(parseSeries(await textOf(origin, context), origin.series));
  return next ? [{ site, figure, value: next.value * scale, measuredAt: next.measuredAt }] : [];
}

async function textOf({ file, command }: SeriesOrigin, { directory, signal }: ReadContext): Promise<string> {
  if (!command) return readTextFile(resolve(directory, file ?? ""), MAX_SERIES_BYTES);
  const { output, failure } = await runProgram(command, { directory, signal, maxBytes: MAX_SERIES_BYTES });
  if (failure) throw new BrokerError("unreachable", failure);
  return output;
}

/**
 * Reads lines of `time value`. As in the Network Weather Service's own filters, words after the numbers name the
 * series of that line and of the unnamed lines below it, and a line that starts with no number is a heading.
 */
export function parseSeries(text: string, wantedName?: string): Sample[] {
  const named: { name: string; sample: Sample }[] = [];
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const fields = fieldsOf(line.trim());
    if (!/^[-+]?\d/.test(fields[0] ?? "") || MISSED_MEASUREMENT.test(fields[1] ?? "")) continue;
    const words = fields.slice(2).filter((field) => field !== "" && decimalIn(field) === undefined);
    named.push({ name: words.join(" ") || (named.at(-1)?.name ?? ""), sample: sampleOf(fields, line, index + 1) });
  }
  const byName = groupBy(named, ({ name }) => name);
  if (wantedName === undefined && byName.size > 1) {
    const names = [...byName.keys()].slice(0, 3).map((name) => JSON.stringify(name));
    throw new BrokerError("invalid-input", `it holds several series, among them ${names.join(", ")}`, {
      suggestion: "choose one with the key series",
    });
  }
  return (wantedName === undefined ? named : (byName.get(wantedName) ?? [])).map(({ sample }) => sample);
}

/** Only the separator that follows the time separates, so that the value `3,5` is not taken for 3. */
function fieldsOf(line: string): string[] {
  const [content = ""] = line.split("#", 1);
  const separator = /^[^\s,;]*\s*([,;])/.exec(content)?.[1];
  return content.split(separator ?? /\s+/).map((field) => field.trim().replace(/^"(.*)"$/, "$1"));
}

function sampleOf([timeText, valueText, nextText]: readonly string[], line: string, lineNumber: number): Sample {
  const refuse = (problem: string): never => {
    throw new BrokerError("invalid-input", `line ${lineNumber}: ${problem}`);
  };
  const at = decimalIn(timeText) ?? Number.NaN;
  if (!(at >= EARLIEST_EPOCH_SECONDS && at < LATEST_EPOCH_SECONDS))
    refuse(`"${timeText}" is not a time in seconds since 1970`);
  const value = decimalIn(valueText) ?? refuse(`"${valueText}" is not a number such as 93.5`);
  if (/^\d+$/.test(nextText ?? "") && Number.isInteger(value) && line.includes(`${valueText},${nextText}`)) {
    refuse(`"${valueText},${nextText}" may be one number or two; write ${valueText}.0 or ${valueText}.${nextText}`);
  }
  return [at, value];
}
