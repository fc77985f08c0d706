import { requestJson, ServiceError, taskPath } from "../lib/api.js";
import { element, onClick, render, tag } from "../lib/dom.js";
import { placeOf, sentence } from "../lib/format.js";
import { keepFresh } from "../lib/refresher.js";
import { explanation } from "./decision.js";
import { showOutputs } from "./outputs.js";
import { age, badge, muted } from "./parts.js";

const FINAL_STATES = new Set(["finished", "failed", "cancelled", "blocked"]);
const HEADINGS = {
  place: "Why it went there",
  move: "Why it moved",
  hold: "Why it is held",
  reject: "Why no site took it",
};

/** The open task is in the page's address, so that a reload or a bookmark comes back to it. */
export function showTaskDetails({ onOpen, onClose }) {
  const [panel, story, actionProblem] = ["task", "task-story", "action-problem"].map(element);
  const outputs = showOutputs();
  let openId;

  async function refresh(signal) {
    if (!openId) return;
    const { task } = await requestJson(taskPath(openId), { signal });
    render(story, heading(task.job.name || task.id, task), tag("div", { class: "padded" }, account(task)));
    outputs.follow(task);
  }
  const { refreshNow, refreshSoon } = keepFresh(refresh, { everyMs: 5000, problem: element("task-problem") });

  function turnTo(id) {
    openId = id;
    panel.hidden = !id;
    history.replaceState(null, "", id ? `?${new URLSearchParams({ task: id })}` : location.pathname);
    render(story, id && heading(id));
    render(actionProblem);
    outputs.follow(undefined);
    refreshNow();
  }

  function open(id) {
    turnTo(id);
    onOpen(id);
    panel.focus();
  }

  function close() {
    onClose();
    turnTo(undefined);
  }

  async function cancel(id) {
    if (!confirm(`Cancel task ${id}? Its job will be stopped.`)) return;
    const failure = await requestCancel(id).then(() => "", sentence);
    if (id === openId) render(actionProblem, failure);
    refreshNow();
  }

  onClick(story, "close", close);
  onClick(story, "cancel", cancel);
  panel.addEventListener("keydown", ({ key }) => key === "Escape" && close());
  const linkedId = new URLSearchParams(location.search).get("task");
  if (linkedId) open(linkedId);
  return { open, refreshSoon };
}

async function requestCancel(id) {
  const { results } = await requestJson("tasks/cancel", { body: { refs: [id] } });
  if (results[0].failure) throw new ServiceError(results[0].failure);
}

function heading(title, task) {
  const canCancel = task && !FINAL_STATES.has(task.state);
  return tag(
    "div",
    { class: "bar" },
    tag("h2", {}, title),
    tag("span", { role: "status" }, task && badge(task.state)),
    canCancel &&
      tag("button", { type: "button", class: "danger", "data-key": "cancel", "data-cancel": task.id }, "Cancel task"),
    tag("button", { type: "button", "data-close": true }, "Close"),
  );
}

function account({ id, reason, attempts, decision, createdAt }) {
  return [
    tag("p", { class: "muted" }, tag("code", {}, id), " · submitted ", age(createdAt)),
    reason && tag("p", { "data-key": "reason" }, reason),
    attempts.length > 0 && [tag("h3", {}, "Attempts"), tag("ol", { class: "attempts" }, attempts.map(attemptItem))],
    decision && tag("h3", {}, HEADINGS[decision.action] ?? "The latest decision"),
    decision ? explanation(decision) : tag("p", { class: "muted" }, "No policy has decided on this task."),
  ];
}

function attemptItem(attempt) {
  const { submittedAt, reason, uri, status, endedAt, endReason } = attempt;
  const exit = status?.exitCode === undefined ? "" : `, exit code ${status.exitCode}`;
  const line = (label, ...text) => tag("p", {}, muted(`${label} `), text);
  return tag(
    "li",
    {},
    tag("p", { class: "spread" }, tag("b", {}, placeOf(attempt)), muted(age(submittedAt))),
    line("Sent:", reason),
    status &&
      line(
        "Site says:",
        status.state + exit,
        status.errors?.map((error) => `; ${error}`),
      ),
    endReason && line("Ended:", endReason, endedAt && muted(" · ", age(endedAt))),
    uri && tag("p", { class: "muted" }, tag("code", {}, uri)),
  );
}
