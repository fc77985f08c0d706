import { type AttemptRecord, lastAttempt, type TaskRecord } from "./record.ts";

/** A task together with the job that it has, or last had, at a site. */
export interface Presence {
  readonly record: TaskRecord;
  readonly attempt: AttemptRecord;
  readonly uri: string;
}

export function presenceOf(record: TaskRecord): Presence | undefined {
  const attempt = lastAttempt(record);
  return attempt?.uri === undefined || attempt.discarded ? undefined : { record, attempt, uri: attempt.uri };
}

export function presencesOf(records: readonly TaskRecord[]): Presence[] {
  return records.flatMap((record) => presenceOf(record) ?? []);
}

export function livePresencesOf(records: readonly TaskRecord[]): Presence[] {
  return presencesOf(records).filter(({ attempt }) => attempt.endedAt === undefined);
}

export function urisOf(presences: readonly Pick<Presence, "uri">[]): string[] {
  return presences.map(({ uri }) => uri);
}
