import { hash } from "node:crypto";
import { measureInput } from "../../io/disk/measure.ts";
import { mapInParallel } from "../../io/pacing/parallel.ts";
import type { Job } from "../../model/job.ts";
import { sourcesOf } from "../record/sources.ts";

/** Equal for two batches that ask for the same work on the same content, wherever their input files lie. */
export async function digestOfBatch(jobs: readonly Job[], signal?: AbortSignal): Promise<string> {
  const paths = new Set(jobs.flatMap(sourcesOf).flatMap((source) => (source.kind === "local" ? source.path : [])));
  const read = async (path: string) => [path, await measureInput(path, signal)] as const;
  const contents = new Map(await mapInParallel(paths, read, 16));
  const canonical = (key: string, value: Record<string, string> | null): unknown => {
    if (value === null || typeof value !== "object" || Array.isArray(value)) return value;
    if (key === "source" && value.kind === "local") return contents.get(value.path ?? "")?.digest;
    return Object.fromEntries(Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1)));
  };
  return hash("sha256", jobs.map((job) => hash("sha256", JSON.stringify(job, canonical))).join(""), "base64url");
}
