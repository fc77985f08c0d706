import * as v from "valibot";
import { durationSchema } from "../io/text/quantities.ts";

const text = v.pipe(v.string(), v.nonEmpty("must not be empty"));
const finite = v.pipe(v.number(), v.finite());
const port = v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(65_535));
const seconds = (fallback: string) => v.optional(durationSchema, fallback);
const figureName = v.pipe(v.string(), v.regex(/^[a-z]\w*$/i, "a figure's name is made of letters, digits and _"));
const siteName = text;
const pointer = v.pipe(v.string(), v.regex(/^(\/|$)/, 'must be a JSON Pointer, such as "/load/last"'));

/** By site, the monitor's own names for the parts of that site. */
const namesBySite = v.record(
  siteName,
  v.pipe(
    v.union([text, v.array(text)], 'must be a name or a list of names; quote a site with dots, as in "ce.example.org"'),
    v.transform((names) => [names].flat()),
  ),
);

const combination = v.picklist(["mean", "sum", "min", "max"]);
const method = { combine: v.optional(combination, "mean"), scale: v.optional(finite, 1) };

/** Lets a bare string stand for a table that has only `key`. */
function shorthand<Schema extends v.GenericSchema>(key: string, schema: Schema) {
  return v.pipe(
    v.unknown(),
    v.transform((value): unknown => (typeof value === "string" ? { [key]: value } : value)),
    schema,
  );
}

function address(...schemes: readonly string[]) {
  const isUsable = (from: string): boolean => {
    if (!from.includes("://")) return !/^[\w.-]+:\d+$/.test(from);
    const url = URL.canParse(from) ? new URL(from) : undefined;
    return url !== undefined && schemes.includes(url.protocol.slice(0, -1)) && url.username + url.password === "";
  };
  const kinds = schemes.map((scheme) => `${scheme}://`).join(" or ");
  return v.pipe(text, v.check(isUsable, `must be a file's path, or a ${kinds} address without a password in it`));
}

const common = { name: v.optional(text), maxAge: seconds("15 min"), cacheFor: seconds("30 s") };

const documentEntries = {
  ...common,
  from: address("http", "https"),
  login: v.optional(
    v.union(
      [v.strictObject({ user: text, passwordFile: text }), v.strictObject({ tokenFile: text })],
      "must have user and passwordFile, or tokenFile",
    ),
  ),
  sites: namesBySite,
};

const ganglia = v.strictObject({
  type: v.literal("ganglia"),
  ...documentEntries,
  from: address("tcp", "http", "https"),
  request: v.optional(v.pipe(text, v.regex(/^\/.*$/, 'must be one line, such as "/?filter=summary"'))),
});

const nagios = v.strictObject({
  type: v.literal("nagios"),
  ...documentEntries,
  // Checks are often scheduled an hour apart.
  maxAge: seconds("90 min"),
  figures: v.optional(
    v.record(figureName, shorthand("label", v.strictObject({ label: text, service: v.optional(text), ...method }))),
    {},
  ),
});

const prometheusQuery = shorthand("query", v.strictObject({ query: text, ...method }));
const prometheus = v.strictObject({
  type: v.literal("prometheus"),
  ...documentEntries,
  label: v.optional(text, "instance"),
  figures: v.record(figureName, prometheusQuery),
});

const json = v.strictObject({
  type: v.literal("json"),
  ...documentEntries,
  records: v.optional(pointer, ""),
  key: v.optional(pointer, "/name"),
  time: v.optional(pointer, "/time"),
  figures: v.record(figureName, shorthand("path", v.strictObject({ path: pointer, ...method }))),
});

const seriesOrigin = shorthand(
  "file",
  v.pipe(
    v.strictObject({
      file: v.optional(text),
      command: v.optional(v.tupleWithRest([text], v.string(), "must be a list: the program, then its arguments")),
      series: v.optional(text),
    }),
    v.check(({ file, command }) => !file !== !command, "must have either file or command"),
  ),
);
const series = v.strictObject({
  type: v.literal("series"),
  ...common,
  figure: figureName,
  scale: method.scale,
  sites: v.record(siteName, seriesOrigin),
});

const constant = v.strictObject({
  type: v.literal("constant"),
  sites: v.record(siteName, v.record(figureName, finite)),
});

const probedSite = shorthand(
  "site",
  v.strictObject({
    site: siteName,
    host: v.optional(text),
    port: v.optional(port),
    latencyPort: v.optional(port),
    bandwidth: v.optional(v.boolean(), true),
  }),
);

const WHOLE_SECONDS = "must be a whole number of seconds from 1 to 60";
const probes = v.strictObject({
  sites: v.optional(v.array(probedSite), []),
  port: v.optional(port, 5201),
  latencyPort: v.optional(port, 443),
  length: v.pipe(seconds("1 s"), v.integer(WHOLE_SECONDS), v.minValue(1, WHOLE_SECONDS), v.maxValue(60, WHOLE_SECONDS)),
  interval: v.pipe(seconds("60 s"), v.minValue(1, "must be at least 1 s")),
});

const monitoring = v.strictObject({
  deadline: v.pipe(seconds("1 s"), v.gtValue(0, "must be above 0"), v.maxValue(600, "must be at most 10 min")),
  linkMaxAge: seconds("6 h"),
});

export const monitorSettingsEntries = {
  monitors: v.optional(v.array(v.variant("type", [ganglia, nagios, prometheus, json, series, constant])), []),
  monitoring: v.optional(monitoring, {}),
  probes: v.optional(probes, {}),
};

export type MonitoringSettings = v.InferOutput<v.ObjectSchema<typeof monitorSettingsEntries, undefined>>;
export type MonitorSettings = MonitoringSettings["monitors"][number];
export type DocumentSettings = Pick<v.InferOutput<typeof json>, "from" | "login">;
export type GangliaSettings = v.InferOutput<typeof ganglia>;
export type NagiosSettings = v.InferOutput<typeof nagios>;
export type PrometheusSettings = v.InferOutput<typeof prometheus>;
export type PrometheusQuery = v.InferOutput<typeof prometheusQuery>;
export type JsonSettings = v.InferOutput<typeof json>;
export type SeriesOrigin = v.InferOutput<typeof seriesOrigin>;
export type Combination = v.InferOutput<typeof combination>;
export type ProbeSettings = v.InferOutput<typeof probes>;
export type ProbedSite = v.InferOutput<typeof probedSite>;
