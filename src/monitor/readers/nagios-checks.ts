import * as v from "valibot";
import { parseJson } from "../../io/text/json.ts";
import { validate } from "../../io/text/validate.ts";
import { BrokerError } from "../../model/errors.ts";
import type { EpochSeconds } from "../../model/time.ts";
import { decimalIn } from "./reading.ts";

/** The last result of one host check or service check. */
export interface Check {
  readonly host: string;
  /** Absent for the check of the host itself. */
  readonly service?: string;
  /** Absent where the plugin could not tell. */
  readonly health?: number;
  readonly checkedAt: EpochSeconds;
  readonly performanceData: string;
}

type HealthByState = Readonly<Record<"host" | "service", Readonly<Record<number, number>>>>;

// Up, down and unreachable; OK, warning and critical. The two formats number them differently.
const FILE_HEALTH: HealthByState = { host: { 0: 1, 1: 0, 2: 0 }, service: { 0: 1, 1: 0.5, 2: 0 } };
const JSON_HEALTH: HealthByState = { host: { 2: 1, 4: 0, 8: 0 }, service: { 2: 1, 4: 0.5, 16: 0 } };

/** Reads status.dat or a reply of statusjson.cgi. Checks that have never run are left out. */
export function parseChecks(text: string): Check[] {
  const checks = text.trimStart().startsWith("{") ? checksInJson(text) : checksInStatusFile(text);
  return checks.filter((check) => check.checkedAt > 0);
}

function checksInStatusFile(text: string): Check[] {
  const checks: Check[] = [];
  for (const { kind, fields } of blocksIn(text)) {
    if (kind !== "hoststatus" && kind !== "servicestatus") continue;
    const state = decimalIn(fields.get("current_state")) ?? Number.NaN;
    checks.push({
      host: fields.get("host_name") ?? "",
      service: fields.get("service_description"),
      health: FILE_HEALTH[kind === "hoststatus" ? "host" : "service"][state],
      checkedAt: decimalIn(fields.get("last_check")) ?? 0,
      performanceData: fields.get("performance_data") ?? "",
    });
  }
  return checks;
}

function* blocksIn(text: string): Generator<{ kind: string; fields: ReadonlyMap<string, string> }> {
  let block: { kind: string; fields: Map<string, string> } | undefined;
  for (const [index, untrimmed] of text.split("\n").entries()) {
    const line = untrimmed.trim();
    if (line === "" || line.startsWith("#")) continue;
    if (!block) {
      const kind = /^(\w+) ?\{$/.exec(line)?.[1];
      if (!kind) throw new BrokerError("bad-reply", `line ${index + 1} is neither status.dat nor JSON`);
      block = { kind, fields: new Map() };
    } else if (line === "}") {
      yield block;
      block = undefined;
    } else {
      const equals = line.indexOf("=");
      block.fields.set(line.slice(0, equals), line.slice(equals + 1));
    }
  }
  // The missing part might hold the one critical check.
  if (block) throw new BrokerError("bad-reply", `status.dat ends inside a ${block.kind} block`);
}

const result = { status: v.number(), last_check: v.number(), perf_data: v.optional(v.string(), "") };
const hostSchema = v.object({ name: v.string(), ...result });
const serviceSchema = v.object({ host_name: v.string(), description: v.string(), ...result });
const outcomeSchema = v.object({ result: v.object({ type_code: v.number(), message: v.string() }) });
const replySchema = v.object({
  data: v.object({
    host: v.optional(hostSchema),
    service: v.optional(serviceSchema),
    hostlist: v.optional(v.record(v.string(), hostSchema), {}),
    servicelist: v.optional(v.record(v.string(), v.record(v.string(), serviceSchema)), {}),
  }),
});

function checksInJson(text: string): Check[] {
  const reply = parseJson(text);
  // The CGI reports its failures with status 200.
  const { type_code: errorCode, message } = validate(outcomeSchema, reply).result;
  if (errorCode !== 0) throw new BrokerError("refused", message);
  const { host, service, hostlist, servicelist } = validate(replySchema, reply).data;
  const hosts = host ? [host] : Object.values(hostlist);
  const services = service ? [service] : Object.values(servicelist).flatMap((byName) => Object.values(byName));
  return [...hosts, ...services].map((entry) => ({
    ...("name" in entry
      ? { host: entry.name, health: JSON_HEALTH.host[entry.status] }
      : { host: entry.host_name, service: entry.description, health: JSON_HEALTH.service[entry.status] }),
    checkedAt: entry.last_check / 1000,
    performanceData: entry.perf_data,
  }));
}

/** The value under `label` in a plugin's `load1=0.5;4;8 'free space'=20MB`, in the plugin's own unit. */
export function performanceValue(performanceData: string, label: string): number | undefined {
  // A semicolon should only start a threshold, but some plugins put one between their values.
  for (const [item] of performanceData.matchAll(/(?:'[^']*'|[^\s;])+/g)) {
    const prefix = [`${label}=`, `'${label.replaceAll("'", "''")}'=`].find((start) => item.startsWith(start));
    // Plugins print in their locale, and never group thousands.
    if (prefix) return decimalIn(/^-?[\d.,]+(?:e[-+]?\d+)?/i.exec(item.slice(prefix.length))?.[0].replace(",", "."));
  }
  return undefined;
}
