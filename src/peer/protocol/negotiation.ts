import { isDeepStrictEqual } from "node:util";
import { formatBytes, formatCount, formatDuration } from "../../model/format.ts";
import { type Role, UNLIMITED } from "../settings.ts";

/** Strongest first. */
export const AUTHENTICATIONS = ["signature", "token"] as const;
export type Authentication = (typeof AUTHENTICATIONS)[number];

export interface Limits {
  /** That have not ended, at any one time. */
  readonly jobs: number;
  /** Of one job. */
  readonly inputBytes: number;
  readonly wallSeconds: number;
}

/** A connection as one end sees it. `mirrored` gives the other end's view. */
export interface Terms {
  /** This end's own. */
  readonly role: Role;
  readonly heartbeatSeconds: number;
  readonly authentication: Authentication;
  /** On the jobs that this end takes. They mean nothing to a consumer. */
  readonly gives: Limits;
  /** On the jobs that this end sends. They mean nothing to a provider. */
  readonly gets: Limits;
}

/** All that one end would agree to. */
export interface Stance {
  /** A `peer` also settles for either half of its role. */
  readonly role: Role;
  readonly heartbeatSeconds: { readonly least: number; readonly preferred: number; readonly most: number };
  readonly authentications: readonly [Authentication, ...Authentication[]];
  readonly givesAtMost: Limits;
  readonly getsAtLeast: Limits;
}

/** Terms in it are as the one who answers sees them. */
export type Answer =
  | { readonly verdict: "accept" }
  | { readonly verdict: "counter"; readonly terms: Terms }
  | { readonly verdict: "refuse"; readonly reason: string };

export type Agreement = { readonly terms: Terms } | { readonly refusal: string };

const ALL_THERE_IS: Limits = { jobs: UNLIMITED, inputBytes: UNLIMITED, wallSeconds: UNLIMITED };

export function opposite(role: Role): Role {
  if (role === "peer") return role;
  return role === "consumer" ? "provider" : "consumer";
}

export function mirrored(terms: Terms): Terms {
  return { ...terms, role: opposite(terms.role), gives: terms.gets, gets: terms.gives };
}

export function isAcceptable(stance: Stance, terms: Terms): boolean {
  return isDeepStrictEqual(nearestAcceptable(stance, terms), terms);
}

/** What the end that did not open says to a proposal, which is as the opener sees it. It needs no memory. */
export function answerProposal(stance: Stance, proposal: Terms): Answer {
  const proposed = mirrored(proposal);
  const terms = nearestAcceptable(stance, proposed);
  if (!terms) return { verdict: "refuse", reason: `each would be the other's ${stance.role}` };
  return isDeepStrictEqual(terms, proposed) ? { verdict: "accept" } : { verdict: "counter", terms };
}

/** The opener's side. It ends in agreement, in a refusal, when neither gives way any more, or after `rounds`. */
export async function negotiate(
  stance: Stance,
  rounds: number,
  propose: (terms: Terms, round: number) => Answer | Promise<Answer>,
): Promise<Agreement> {
  let terms = openingTerms(stance, rounds);
  for (let round = 1; ; round++) {
    const answer = await propose(terms, round);
    if (answer.verdict === "accept") return { terms };
    if (answer.verdict === "refuse") return { refusal: answer.reason };
    const countered = mirrored(answer.terms);
    const next = nearestAcceptable(stance, countered);
    if (!next || isDeepStrictEqual(next, terms)) return { refusal: differences(terms, countered) };
    if (round >= rounds) {
      return { refusal: `no agreement in ${formatCount(rounds, "round")}: ${differences(terms, countered)}` };
    }
    terms = next;
  }
}

function openingTerms(stance: Stance, rounds: number): Terms {
  return {
    role: stance.role,
    heartbeatSeconds: stance.heartbeatSeconds.preferred,
    authentication: stance.authentications[0],
    gives: stance.givesAtMost,
    // Asking for everything brings the whole quota as a counter-proposal, which takes a second round to confirm.
    gets: rounds > 1 ? ALL_THERE_IS : stance.getsAtLeast,
  };
}

/** Changes each term as little as it can. Absent where the roles have nothing in common. */
function nearestAcceptable(stance: Stance, terms: Terms): Terms | undefined {
  const { heartbeatSeconds, authentications } = stance;
  const role = terms.role === "peer" ? stance.role : terms.role;
  if (stance.role !== "peer" && stance.role !== role) return undefined;
  return {
    role,
    heartbeatSeconds: Math.min(heartbeatSeconds.most, Math.max(heartbeatSeconds.least, terms.heartbeatSeconds)),
    authentication: authentications.includes(terms.authentication) ? terms.authentication : authentications[0],
    gives: role === "consumer" ? terms.gives : combined(terms.gives, stance.givesAtMost, Math.min),
    gets: role === "provider" ? terms.gets : combined(terms.gets, stance.getsAtLeast, Math.max),
  };
}

function combined(a: Limits, b: Limits, pick: (a: number, b: number) => number): Limits {
  return {
    jobs: pick(a.jobs, b.jobs),
    inputBytes: pick(a.inputBytes, b.inputBytes),
    wallSeconds: pick(a.wallSeconds, b.wallSeconds),
  };
}

/** In words that hold for both ends, since both show them. */
function differences(proposed: Terms, countered: Terms): string {
  const theirs = inWords(countered);
  return inWords(proposed)
    .flatMap((ours, index) => (ours === theirs[index] ? [] : `${ours} proposed, ${theirs[index]} in answer`))
    .join("; ");
}

function inWords({ role, heartbeatSeconds, authentication, gives, gets }: Terms): string[] {
  return [
    `the role of ${role}`,
    `a heartbeat every ${heartbeatSeconds} s`,
    `authentication by ${authentication}`,
    ...limitsInWords(gives),
    ...limitsInWords(gets),
  ];
}

export function limitsInWords({ jobs, inputBytes, wallSeconds }: Limits): string[] {
  const amount = (value: number, format: (value: number) => string) =>
    value === UNLIMITED ? "any amount" : format(value);
  return [
    jobs === UNLIMITED ? "any number of jobs" : formatCount(jobs, "job"),
    `${amount(inputBytes, formatBytes)} of input`,
    `${amount(wallSeconds, formatDuration)} of wall time`,
  ];
}
