import { requestJson } from "../lib/api.js";
import { element, onSubmit, render, tag } from "../lib/dom.js";
import { formatCount, formatNumber, sentence } from "../lib/format.js";
import { destinationOf, explanation } from "./decision.js";

/** ARC's own broker, which the service's default is first compared with. */
const RIVAL = "FastestQueue";
const RETRY_MS = 5000;

export function showComparison() {
  let running;
  onSubmit(element("compare-form"), () => {
    running?.abort();
    running = new AbortController();
    compare(element("description").value, chosenPolicies(), running.signal);
  });
  listPolicies();
}

async function listPolicies() {
  try {
    render(element("policies"), choices(await requestJson("policies")));
  } catch (error) {
    render(element("policies"), tag("p", { class: "warning" }, sentence(error)));
    setTimeout(listPolicies, RETRY_MS);
  }
}

/** The default comes first. It may have arguments, and then is not among the others. */
function choices({ default: usual, policies }) {
  const descriptions = new Map(policies.map(({ name, description }) => [name, description]));
  return [...new Set([usual, ...descriptions.keys()])].map((name) => {
    const box = tag("input", { type: "checkbox", value: name, checked: name === usual || name === RIVAL });
    return tag("label", { title: descriptions.get(name) }, box, name);
  });
}

function chosenPolicies() {
  const ticked = [...element("policies").querySelectorAll(":checked")].map(({ value }) => value);
  return [...new Set([...ticked, element("other-policy").value.trim()])].filter(Boolean);
}

/** One policy after another, as each may need a sandbox of its own on the server. */
async function compare(description, policies, signal) {
  const [problem, verdict, cards] = ["compare-problem", "verdict", "comparison"].map(element);
  render(problem, policies.length === 0 && "Choose at least one policy.");
  render(cards);
  const results = [];
  for (const policy of policies) {
    render(verdict, `Asking ${policy}…`);
    const reply = await requestJson("rank", { body: { description, policy }, signal }).catch((error) => ({ error }));
    if (signal.aborted) return;
    if (reply.error?.location?.file === "description") {
      render(verdict);
      render(problem, located(reply.error));
      pointAt(reply.error.location);
      return;
    }
    results.push({ policy, ...reply });
    render(cards, results.map(card));
  }
  render(verdict, verdictOn(results));
}

function located({ message, location }) {
  return location?.line ? `Line ${location.line}: ${message}` : sentence({ message });
}

function pointAt({ line = 1, column = 1 }) {
  const field = element("description");
  const linesBefore = field.value.split("\n", line - 1);
  const offset = linesBefore.reduce((sum, text) => sum + text.length + 1, column - 1);
  field.focus();
  field.setSelectionRange(offset, offset);
}

function verdictOn(results) {
  const outcomes = results.filter(({ error }) => !error).map(({ decisions }) => decisions.map(outcomeOf).join("\n"));
  if (outcomes.length < 2) return `${outcomes.length} of ${results.length} answered.`;
  return `The ${outcomes.length} policies that answered ${new Set(outcomes).size === 1 ? "agree" : "differ"}.`;
}

function outcomeOf(decision) {
  return destinationOf(decision) ?? (decision.action === "hold" ? "held for now" : "no queue");
}

function card({ policy, decisions, warnings = [], error }) {
  return tag(
    "article",
    { "data-key": policy, "aria-label": policy },
    tag("h3", {}, policy),
    error ? tag("p", { class: "problem" }, sentence(error)) : outcome(decisions),
    warnings.map((warning) => tag("p", { class: "warning" }, located(warning))),
  );
}

function outcome(decisions) {
  if (decisions.length === 1)
    return [tag("p", { class: "outcome" }, outcomeOf(decisions[0])), explanation(decisions[0])];
  const spread = [...Map.groupBy(decisions, outcomeOf)].sort(([, a], [, b]) => b.length - a.length);
  return [
    spread.map(([place, { length }]) => tag("p", { class: "outcome" }, `${formatCount(length, "job")}: ${place}`)),
    decisions.length > 0 && [
      tag("h4", {}, `The first of ${formatNumber(decisions.length)}`),
      explanation(decisions[0]),
    ],
  ];
}
