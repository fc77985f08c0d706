import { hash } from "node:crypto";
import { readdir } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { readTextFile, unlessMissing } from "../io/disk/files.ts";
import { packagePath } from "../io/disk/package.ts";
import { COMMENTS } from "../io/text/comments.ts";
import { didYouMean } from "../io/text/suggest.ts";
import { BrokerError, type Warn } from "../model/errors.ts";
import { type Clock, systemClock } from "../model/time.ts";
import { importsOf, MAX_SCRIPT_BYTES, refusePrivateImports } from "./imports.ts";
import type { ParameterValues } from "./policy.ts";
import type { PolicySettings } from "./settings.ts";
import { type PolicySpec, parsePolicySpec } from "./spec.ts";

export interface PolicySource {
  readonly name: string;
  readonly origin: "shipped" | "user" | "file" | "channel";
  /** A path, or for a VO's script the name by which errors refer to it. */
  readonly file: string;
  readonly source: string;
  /** Values that replace the script's defaults, the strongest last. */
  readonly presets?: readonly ParameterValues[];
  /** What followed the colon, which is stronger still. */
  readonly argumentText?: string;
}

/** A script and all that it needs to run, as plain data. It has not been run yet. */
export interface LoadedPolicy extends PolicySource {
  readonly hash: string;
  /** What it imports: sources by specifier. */
  readonly modules: Readonly<Record<string, string>>;
}

export interface CatalogueOptions {
  readonly home: string;
  /** Where a relative path starts. */
  readonly directory?: string;
  readonly settings?: PolicySettings;
  readonly now?: Clock;
  readonly warn?: Warn;
  readonly signal?: AbortSignal;
  /** A look for a VO's updates that is more recent than this stands. */
  readonly recheckSeconds?: number;
}

export type CatalogueEntry = Pick<PolicySource, "name" | "origin" | "file">;

/** Finds `name`, `vo/name` or `./script.js`, each with or without `:arguments`. */
export async function loadPolicy(specText: string, options: CatalogueOptions): Promise<LoadedPolicy> {
  const spec = parsePolicySpec(specText);
  const { presets = [], ...found } = await find(spec, options);
  const usual = Object.entries(options.settings?.policies ?? {})
    .filter(([name]) => name.toLowerCase() === found.name.toLowerCase())
    .map(([, values]) => values);
  return policyFromSource({ ...found, presets: [...presets, ...usual], argumentText: spec.argumentText });
}

export async function policyFromSource(policy: PolicySource): Promise<LoadedPolicy> {
  if (policy.origin !== "shipped") refusePrivateImports(policy.source, policy.file);
  return { ...policy, hash: hash("sha256", policy.source), modules: await importsOf(policy.source) };
}

/** The user's own scripts, then the shipped ones that they do not replace. */
export async function listPolicies(home: string): Promise<CatalogueEntry[]> {
  const [own, shipped] = await Promise.all([
    scriptsIn(userPolicyFolder(home), "user"),
    scriptsIn(packagePath("policies"), "shipped"),
  ]);
  const replaced = new Set(own.map(({ name }) => name.toLowerCase()));
  return [...own, ...shipped.filter(({ name }) => !replaced.has(name.toLowerCase()))];
}

export function userPolicyFolder(home: string): string {
  return join(home, "policies");
}

async function find(spec: PolicySpec, options: CatalogueOptions): Promise<PolicySource> {
  if (spec.kind === "channel") {
    const { subscribedPolicy } = await import("./channels/subscribed.ts");
    const { now = systemClock, warn = () => {} } = options;
    const { name, source, parameters } = await subscribedPolicy(spec.vo, spec.name, { ...options, now, warn });
    return { name, origin: "channel", file: `${name}.js`, source, presets: [parameters] };
  }
  if (spec.kind === "file" && /\.m?ts$/i.test(spec.path)) {
    const suggestion = "compile it to JavaScript first";
    throw new BrokerError("unsupported", `${spec.path} is TypeScript, which the sandbox cannot run`, { suggestion });
  }
  const entry: CatalogueEntry =
    spec.kind === "file"
      ? { name: nameOf(spec.path), origin: "file", file: resolve(options.directory ?? "", spec.path) }
      : await entryNamed(spec.name, options.home);
  return { ...entry, source: await readTextFile(entry.file, MAX_SCRIPT_BYTES, COMMENTS.script) };
}

async function entryNamed(wanted: string, home: string): Promise<CatalogueEntry> {
  const entries = await listPolicies(home);
  const entry =
    entries.find(({ name }) => name === wanted) ??
    entries.find(({ name }) => name.toLowerCase() === wanted.toLowerCase());
  if (entry) return entry;
  if (wanted.toLowerCase() === "pythonbroker") {
    const suggestion = 'policies are JavaScript here; start one with "arcbroker policy new"';
    throw new BrokerError("unsupported", "ARC's Python brokers cannot be run", { suggestion });
  }
  const { subscribedPolicies } = await import("./channels/subscribed.ts");
  const names = [...entries, ...(await subscribedPolicies(home))].map(({ name }) => name);
  const halfNamed = names.filter((name) => name.toLowerCase().split("/").includes(wanted.toLowerCase()));
  const suggestion =
    halfNamed.length > 0
      ? `write ${halfNamed.join(" or ")}`
      : (didYouMean(wanted, names) ?? `the policies are ${names.join(", ")}`);
  throw new BrokerError("not-found", `there is no policy named "${wanted}"`, { suggestion });
}

async function scriptsIn(folder: string, origin: CatalogueEntry["origin"]): Promise<CatalogueEntry[]> {
  const files = (await unlessMissing(readdir(folder))) ?? [];
  return files
    .filter((file) => !file.startsWith(".") && nameOf(file) !== file)
    .map((file) => ({ name: nameOf(file), origin, file: join(folder, file) }))
    .sort((a, b) => (a.name.toLowerCase() < b.name.toLowerCase() ? -1 : 1));
}

function nameOf(path: string): string {
  return basename(path).replace(/\.m?js$/i, "");
}
