import * as v from "valibot";
import { isWebAddress } from "../../io/download.ts";
import { parseJson } from "../../io/json.ts";
import { validate } from "../../io/validate.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Sample } from "../forecast.ts";
import type { PrometheusQuery, PrometheusSettings } from "../settings.ts";
import { readDocumentText } from "./document.ts";
import { nameMatcher } from "./names.ts";
import { combineSamples, decimalIn, type ReadContext, type Reading } from "./reading.ts";

const BAD_QUERY_STATUSES = [400, 422];

const pointSchema = v.tuple([v.number(), v.string()]);
const replySchema = v.object({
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
  const from = queryAddress(settings.from, query);
  const reply = parseJson(await readDocumentText({ ...settings, from }, context, BAD_QUERY_STATUSES));
  if (v.is(failureSchema, reply)) throw new BrokerError("refused", reply.error);
  const series = validate(replySchema, reply).data.result.flatMap(({ metric, value, values }) => {
    const name = metric[settings.label];
    const sample = newestSample(value ? [value] : values);
    return typeof name === "string" && sample ? [{ name, sample }] : [];
  });
  return Object.entries(settings.sites).flatMap(([site, patterns]) => {
    const isWanted = nameMatcher(patterns);
    const samples = series.filter(({ name }) => isWanted(name)).map(({ sample }) => sample);
    return combineSamples(samples, { site, figure, ...method }, context.oldestUsable);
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
