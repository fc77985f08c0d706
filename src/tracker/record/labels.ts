import { hash } from "node:crypto";
import { inVersion } from "../../sites/uri.ts";
import {
  expiryOf,
  type Fingerprint,
  isInTransit,
  isUnplaced,
  lastAttempt,
  type Snapshot,
  type TaskRecord,
} from "./record.ts";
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
  | "unfetched"
  /** Followed by the campaign of a task whose results are only at its site, which will delete them. */
  | "perishable";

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
  const { owner, state, campaign, pack, packedIn } = record;
  const labels = new Set<string>();
  const add = (kind: LabelKind, ...values: readonly (string | undefined)[]): void => {
    for (const value of values) if (value !== undefined) labels.add(label(kind, owner, value));
  };
  for (const { uri } of [...record.attempts, ...(record.leftovers ?? [])]) add("uri", uri);
  for (const file of [record, record.mended].flatMap((work) => Object.values(work?.files ?? {})))
    add("content", digestOf(file));
  const { state: saved, streams = {} } = record.checkpoint ?? {};
  add("content", saved?.digest, ...Object.values(streams).map(digestOf));
  if (state === "waiting") for (const parent of record.awaits ?? []) add("awaits", parent);
  add("key", record.idempotencyKey);
  add("member", packedIn?.id, siteJobOf(record)?.attempt.packId);
  if (record.packing && isUnplaced(record)) add("unpacked", "", campaign);
  if (isInTransit(record) || record.stop || record.leftovers) add("unsettled", "");
  if (pack) {
    add("pack", pack.isSettled ? "settled" : "open");
  } else {
    add("name", record.job.name);
    add("campaign", campaign);
    if (isUnfetched(record)) add("unfetched", "");
    add("perishable", perishableIn(record));
  }
  return [...labels];
}

function digestOf(file: Snapshot | Fingerprint): string | undefined {
  return "digest" in file ? file.digest : undefined;
}

function isUnfetched({ state, brokering, course: { fetchedTo, fetchTrouble } }: TaskRecord): boolean {
  const isGivenUp = fetchTrouble && fetchTrouble.retryAt === undefined;
  return state === "finished" && brokering !== undefined && !fetchedTo && !isGivenUp;
}

function perishableIn(record: TaskRecord): string | undefined {
  const { isCopied, isSaved, fetchedTo } = record.course;
  const attempt = record.state === "finished" && !isCopied && !isSaved && !fetchedTo && lastAttempt(record);
  return attempt && expiryOf(attempt) ? record.campaign : undefined;
}

/** ARC's tools write a job's ID with the port, and people and other tools often leave it out. */
function withoutDefaultPort(uri: string): string {
  return uri.replace(/^(https:\/\/[^/]+):443(?=\/)/, "$1");
}

export function packLabels(owner: string): string[] {
  return [label("pack", owner, "open"), label("pack", owner, "settled")];
}
