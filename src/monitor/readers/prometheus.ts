import * as v from "valibot";
import { isWebAddress } from "../../io/net/download.ts";
import { parseJson } from "../../io/text/json.ts";
import { validate } from "../../io/text/validate.ts";
import { BrokerError, failureOf } from "../../model/errors.ts";
import type { Sample } from "../forecast.ts";
import type { PrometheusQuery, PrometheusSettings } from "../settings.ts";
import { readDocumentText } from "./document.ts";
import { nameMatcher } from "./names.ts";
import { combineSamples, decimalIn, type ReadContext, type Reading } from "./reading.ts";

const pointSchema = v.tuple([v.number(), v.string()]);
const replySchema = v.object({
  warnings: v.optional(v.array(v.string()), []),
  data: v.object({
    resultType: v.picklist(["vector", "matrix"], "the query must give a vector or a matrix, whose labels name sites"),
    result: v.array(
      v.object({
        metric: v.record(v.string(), v.string()),
        value: v.optional(pointSchema),
        values: v.optional(v.array(pointSchema), []),
      }),
    ),
  }),
});
const failureSchema = v.object({ status: v.literal("error"), error: v.string() });

export async function readPrometheus(
  settings: PrometheusSettings,
  { figure, query, ...method }: PrometheusQuery & { readonly figure: string },
  context: ReadContext,
): Promise<Reading[]> {
  const series = await seriesOf(settings, query, context).catch((cause) => {
    const { code, message } = failureOf(cause);
    throw new BrokerError(code, `the query ${query} failed: ${message}`, { cause });
  });
  return Object.entries(settings.sites).flatMap(([site, patterns]) => {
    const isWanted = nameMatcher(patterns);
    const samples = series.filter(({ name }) => isWanted(name)).map(({ sample }) => sample);
    return combineSamples(samples, { site, figure, ...method }, context.oldestUsable);
  });
}

async function seriesOf(
  settings: PrometheusSettings,
  query: string,
  context: ReadContext,
): Promise<{ name: string; sample: Sample }[]> {
  const reply = parseJson(await readDocumentText({ ...settings, from: queryAddress(settings.from, query) }, context));
  if (v.is(failureSchema, reply)) throw new BrokerError("refused", reply.error);
  const { data, warnings } = validate(replySchema, reply);
  for (const warning of warnings)
    context.warn({ code: "monitor-warned", message: `Prometheus warns of the query ${query}: ${warning}` });
  if (data.result.length === 0)
    throw new BrokerError("not-found", "it matches no series", { suggestion: "check the metric's name" });
  if (data.result.every(({ metric }) => metric[settings.label] === undefined)) {
    throw new BrokerError("not-found", `its series have no label ${settings.label}`, {
      suggestion: "set label to one that names sites",
    });
  }
  return data.result.flatMap(({ metric, value, values }) => {
    const name = metric[settings.label];
    const sample = newestSample(value ? [value] : values);
    return typeof name === "string" && sample ? [{ name, sample }] : [];
  });
}

function queryAddress(from: string, query: string): string {
  if (!isWebAddress(from)) return from;
  const url = new URL(from);
  url.pathname = `${url.pathname.replace(/\/(api\/v1\/query)?$/, "")}/api/v1/query`;
  url.searchParams.set("query", query);
  return url.href;
}

/** Points come oldest first. `NaN` and `+Inf` are legal values, and no figures. */
function newestSample(points: readonly (readonly [number, string])[]): Sample | undefined {
  for (const [at, text] of points.toReversed()) {
    const value = decimalIn(text);
    if (value !== undefined) return [at, value];
  }
  return undefined;
}
