import { groupBy } from "../../model/collections.ts";
import type { Notification } from "../../model/job.ts";
import { invalid } from "../source.ts";

const STATES_BY_FLAG = new Map([
  ["b", "PREPARING"],
  ["q", "INLRMS"],
  ["f", "FINISHING"],
  ["e", "FINISHED"],
  ["d", "DELETED"],
  ["c", "CANCELING"],
]);

/** Each request is `[flags] address…`; those for one address are merged. */
export function readNotifications(requests: readonly string[]): Notification[] {
  const byEmail = groupBy(requests.flatMap(readRequest), ({ email }) => email);
  return Array.from(byEmail, ([email, group]) => ({
    email,
    states: [...new Set(group.flatMap(({ states }) => states))],
  }));
}

function readRequest(request: string): Notification[] {
  const words = request.trim().split(/\s+/);
  const flags = words[0]?.includes("@") ? "be" : (words.shift() ?? "");
  if (words.length === 0 || !words.every((word) => word.includes("@"))) {
    throw invalid(`"${request}" is not flags followed by addresses`, 'write it like "be me@example.org"');
  }
  const states = Array.from(new Set(flags), (flag) => {
    const state = STATES_BY_FLAG.get(flag);
    if (!state) throw invalid(`unknown flag "${flag}"`, `the flags are ${[...STATES_BY_FLAG.keys()].join(", ")}`);
    return state;
  });
  return words.map((email) => ({ email, states }));
}

export function formatNotification({ email, states }: Notification): string {
  const flags = states.map((state) => [...STATES_BY_FLAG].find(([, name]) => name === state)?.[0] ?? "");
  return `${flags.join("")} ${email}`.trim();
}
