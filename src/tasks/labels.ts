import { hash } from "node:crypto";
import { isDefined } from "../model/collections.ts";
import { inVersion } from "../sites/uri.ts";
import { isInTransit, type TaskRecord } from "./record.ts";
import { siteJobOf } from "./site-job.ts";

type LabelKind =
  | "uri"
  | "name"
  | "key"
  | "campaign"
  /** Followed by the ID of a parent that the task waits for. */
  | "awaits"
  /** Followed by the digest of a snapshot that the task uses. */
  | "content"
  /** It is held until it is put in a pack. With a value, that is its campaign. */
  | "unpacked"
  /** Followed by `open` for a pack whose tasks have yet to hear how it ended, and otherwise by `settled`. */
  | "pack"
  /** Followed by the ID of a pack that it is in, or that has its files. */
  | "member"
  /** It has work that some call began and did not end. */
  | "unsettled"
  /** It has finished, and no agent has fetched its outputs. */
  | "unfetched";

/** Hashed, so that a label is short and plain whatever the user called the job. */
export function label(kind: LabelKind, owner: string, value = ""): string {
  const text = JSON.stringify([owner, kind === "uri" ? withoutDefaultPort(value) : value]);
  return `${kind}:${hash("sha256", text, "base64url").slice(0, 22)}`;
}

/** Those under which a task that has this job may be stored. */
export function uriLabels(owner: string, uri: string): string[] {
  return [...new Set([inVersion(uri, "1.0"), inVersion(uri, "1.1")])].map((spelling) => label("uri", owner, spelling));
}

export function labelsOf(record: TaskRecord): string[] {
  const { owner } = record;
  const labels = (kind: LabelKind, values: readonly (string | undefined)[]): string[] =>
    [...new Set(values)].filter(isDefined).map((value) => label(kind, owner, value));
  const uris = [...record.attempts, ...(record.leftovers ?? [])].map(({ uri }) => uri && withoutDefaultPort(uri));
  const digests = Object.values(record.files ?? {}).map((file) => ("digest" in file ? file.digest : undefined));
  const isUnfetched = record.state === "finished" && record.brokering && !record.pack && !record.fetchedTo;
  return [
    ...labels("uri", uris),
    ...labels("name", record.pack ? [] : [record.job.name]),
    ...labels("campaign", record.pack ? [] : [record.campaign]),
    ...labels("key", [record.idempotencyKey]),
    ...labels("awaits", record.state === "waiting" ? (record.awaits ?? []) : []),
    ...labels("unpacked", record.state === "held" && record.packing && !record.packedIn ? ["", record.campaign] : []),
    ...labels("pack", record.pack ? [record.pack.isSettled ? "settled" : "open"] : []),
    ...labels("member", [record.packedIn?.id, siteJobOf(record)?.attempt.packId]),
    ...labels("content", digests),
    ...(isInTransit(record) || record.stop || record.leftovers ? [label("unsettled", owner)] : []),
    ...(isUnfetched && !record.fetchTrouble?.isGivenUp ? [label("unfetched", owner)] : []),
  ];
}

/** ARC's tools write a job's ID with the port, and people and other tools often leave it out. */
function withoutDefaultPort(uri: string): string {
  return uri.replace(/^(https:\/\/[^/]+):443(?=\/)/, "$1");
}

export function packLabels(owner: string): string[] {
  return [label("pack", owner, "open"), label("pack", owner, "settled")];
}
