import { useEffect, useRef, useState } from "preact/hooks";
import { groupBy } from "../../src/model/collections.ts";
import type { Decision } from "../../src/model/decision.ts";
import type { Warning } from "../../src/model/errors.ts";
import { describeError, formatAmount, formatNumber } from "../lib/format.ts";
import { submitting, textIn } from "../lib/forms.ts";
import { useDiscovery } from "../lib/grid.ts";
import { LONG_REST_MS, usePolled } from "../lib/polling.ts";
import { ask, type ServiceError } from "../lib/service.ts";
import { Problem, Staleness, Warnings } from "../parts/basics.tsx";
import { destinationOf, Explanation } from "../parts/decision.tsx";
import { DescriptionField, pointAt } from "../parts/description.tsx";
import { NO_QUEUES } from "./sites.tsx";

interface Answer {
  readonly policy: string;
  readonly decisions?: readonly Decision[];
  readonly warnings?: readonly Warning[];
  readonly error?: ServiceError;
}

interface Comparison {
  readonly verdict?: string;
  readonly problem?: string;
  readonly answers?: readonly Answer[];
}

/** ARC's own broker, which the service's default is first compared with. */
const RIVAL = "FastestQueue";

export function Compare() {
  const [{ verdict, problem, answers = [] }, show] = useState<Comparison>({});
  const running = useRef<AbortController | undefined>(undefined);
  const hasNoQueues = useDiscovery().data?.targets.length === 0;
  useEffect(() => () => running.current?.abort(), []);

  /** Answers to another question than the form now asks would mislead. */
  function withdraw(): void {
    running.current?.abort();
    show(verdict ? { verdict: "The form has changed. Compare again to see what that does." } : {});
  }

  /** One policy after another, as each may need a sandbox of its own on the server. */
  async function compare(fields: FormData, form: HTMLFormElement): Promise<void> {
    running.current?.abort();
    running.current = new AbortController();
    const { signal } = running.current;
    const description = String(fields.get("description"));
    const policies = new Set([...fields.getAll("policy").map(String), textIn(fields, "other") ?? []].flat());
    if (policies.size === 0) return show({ problem: "Choose at least one policy." });
    let got: readonly Answer[] = [];
    for (const policy of policies) {
      show({ verdict: `Asking ${policy}…`, answers: got });
      const reply = await ask("POST /rank", { description, policy }, { signal }).catch((error) => ({ error }));
      if (signal.aborted) return;
      if ("error" in reply && reply.error.location?.file === "description") {
        pointAt(form, reply.error.location);
        return show({ problem: describeError(reply.error) });
      }
      got = [...got, { policy, ...reply }];
    }
    show({ verdict: verdictOn(got), answers: got });
  }

  return (
    <>
      <p class="muted lead">See where each policy would send a job now. Nothing is submitted.</p>
      {hasNoQueues && (
        <p class="callout" data-tone="warning">
          {NO_QUEUES}
        </p>
      )}
      <form class="panel form columns" onInput={withdraw} onSubmit={submitting(compare)}>
        <DescriptionField example={'&(executable=/bin/echo)(walltime="2 h")(memory=1000)'} />
        <div class="form">
          <Policies />
          <label class="field">
            Another, as <code>name:arguments</code>
            <input name="other" spellcheck={false} />
          </label>
          <Problem>{problem}</Problem>
          <button type="submit" class="primary">
            Compare
          </button>
        </div>
      </form>
      <p class="verdict" role="status">
        {verdict}
      </p>
      <div class="comparison">
        {answers.map((answer) => (
          <Card key={answer.policy} {...answer} />
        ))}
      </div>
    </>
  );
}

/** The default comes first. It may have arguments, and then is not among the others. */
function Policies() {
  const polled = usePolled((signal) => ask("GET /policies", {}, { signal }), "", LONG_REST_MS);
  const { default: usual, policies = [] } = polled.data ?? {};
  const descriptions = new Map(policies.map(({ name, description }) => [name, description]));
  return (
    <fieldset>
      <legend>Policies</legend>
      <Staleness of={polled} />
      <div class="policies">
        {[...new Set([usual ?? [], ...descriptions.keys()].flat())].map((name) => (
          <label key={name} class="choice">
            <input
              type="checkbox"
              aria-label={name}
              name="policy"
              value={name}
              defaultChecked={name === usual || name === RIVAL}
            />
            <span>
              {name} <small>{descriptions.get(name)}</small>
            </span>
          </label>
        ))}
      </div>
    </fieldset>
  );
}

function verdictOn(answers: readonly Answer[]): string {
  const outcomes = answers.flatMap(({ decisions }) => (decisions ? [decisions.map(outcomeOf)] : []));
  const areAlike = (lists: readonly string[][]): boolean => new Set(lists.map((list) => list.join("\n"))).size === 1;
  if (outcomes.length === 0) return "No policy could answer.";
  if (outcomes.length === 1) return "One policy answered. Choose another to compare it with.";
  const subject = `The ${outcomes.length} policies that answered`;
  if (areAlike(outcomes)) return `${subject} agree.`;
  const haveOneSpread = areAlike(outcomes.map((list) => list.toSorted()));
  return haveOneSpread ? `${subject} send as many jobs to each place, in another order.` : `${subject} differ.`;
}

function outcomeOf(decision: Decision): string {
  return destinationOf(decision) ?? (decision.action === "hold" ? "held for now" : "no queue");
}

function Card({ policy, decisions = [], warnings, error }: Answer) {
  const [first, second] = decisions;
  const spread = [...groupBy(decisions, outcomeOf)].sort(([, a], [, b]) => b.length - a.length);
  return (
    <article class="panel" aria-label={policy}>
      <h2>{policy}</h2>
      {error && <p class="problem">{describeError(error)}</p>}
      {spread.map(([place, { length }]) => (
        <p key={place} class="outcome">
          {second ? `${formatAmount(length, "job")}: ${place}` : place}
        </p>
      ))}
      {second && <h3>The first of {formatNumber(decisions.length)}</h3>}
      {first && <Explanation decision={first} />}
      <Warnings of={warnings} />
    </article>
  );
}
