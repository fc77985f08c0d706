import { requestJson } from "../lib/api.js";
import { element, onClick, onSubmit, render, tag } from "../lib/dom.js";
import { formatNumber } from "../lib/format.js";
import { keepFresh } from "../lib/refresher.js";
import { age, badge, gauge, muted, STATE_TONES, wideRow } from "./parts.js";

const PAGE_SIZE = 20;
const COLUMNS = 6;
/** Progress comes with no event. */
const PROGRESS_MS = 5000;

/** Only one page is ever fetched or drawn, so the number of tasks does not matter. */
export function showTaskList({ onChoose }) {
  const [rows, search] = ["task-rows", "query"].map(element);
  /** `cursors` has the last ID of each newer page. */
  let wanted = { state: "", ref: "", cursors: [] };
  let shown;
  let openId;

  async function refresh(signal) {
    const view = wanted;
    const [page, { counts }] = await Promise.all([fetchPage(view, signal), requestJson("counts", { signal })]);
    shown = { ...view, ...page, counts };
    draw(shown, openId);
  }
  const { refreshNow, refreshSoon } = keepFresh(refresh, { everyMs: PROGRESS_MS, problem: element("tasks-problem") });

  function turnTo(changes) {
    wanted = { ...wanted, cursors: [], ...changes };
    refreshNow();
  }

  onClick(rows, "task", onChoose);
  rows.addEventListener("keydown", stepWithArrows);
  onClick(element("states"), "state", (state) => turnTo({ state }));
  onSubmit(element("search"), () => turnTo({ ref: search.value.trim(), state: "" }));
  search.addEventListener("input", () => search.value === "" && turnTo({ ref: "" }));
  element("older").addEventListener("click", () => shown?.next && turnTo({ cursors: [...shown.cursors, shown.next] }));
  element("newer").addEventListener("click", () => turnTo({ cursors: wanted.cursors.slice(0, -1) }));

  function mark(id) {
    openId = id;
    if (shown) draw(shown, openId);
  }

  return {
    refreshSoon,
    mark,
    returnFocus() {
      (rows.querySelector("[aria-current] button") ?? element("tasks")).focus();
      mark(undefined);
    },
  };
}

async function fetchPage({ state, ref, cursors }, signal) {
  // The one beyond the page shows whether there are older ones.
  const query = { states: state, refs: ref, before: cursors.at(-1), limit: PAGE_SIZE + 1 };
  const { tasks: found } = await requestJson("tasks", { query, signal });
  const tasks = found.slice(0, PAGE_SIZE);
  const next = found.length > PAGE_SIZE ? tasks.at(-1).id : undefined;
  return { tasks: await withFocusedTask(tasks, signal), next };
}

/** The row that has the focus stays until the focus leaves it, even if new tasks push it off the page. */
async function withFocusedTask(tasks, signal) {
  const focusedId = document.activeElement.closest("[data-task]")?.dataset.task;
  if (!focusedId || tasks.some(({ id }) => id === focusedId)) return tasks;
  const { tasks: focused } = await requestJson("tasks", { query: { refs: focusedId, limit: 1 }, signal });
  return [...tasks, ...focused].sort((a, b) => (a.id < b.id ? 1 : -1));
}

function stepWithArrows(event) {
  const row = event.target.closest("tr");
  const neighbour = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
  if (!neighbour) return;
  event.preventDefault();
  neighbour.querySelector("button").focus();
}

function draw(view, openId) {
  const { tasks, cursors, next } = view;
  const rows = tasks.map((task) => taskRow(task, task.id === openId));
  render(element("task-rows"), rows.length > 0 ? rows : wideRow(COLUMNS, whyEmpty(view)));
  render(element("states"), stateFilters(view));
  render(element("page"), `Page ${cursors.length + 1}`, view.ref && ` of the tasks known as ${view.ref}`);
  // A button that is really disabled would drop the focus.
  element("newer").ariaDisabled = String(cursors.length === 0);
  element("older").ariaDisabled = String(!next);
}

function whyEmpty({ state, ref, cursors }) {
  if (cursors.length > 0) return "No older tasks.";
  if (ref) return `No ${state || "such"} task is known. Give a whole ID or name, or any URI that the task has had.`;
  return state ? `No task is ${state}.` : "No tasks yet. They appear here as you submit them.";
}

function stateFilters({ counts, state: chosen }) {
  const filter = (state, count) =>
    tag(
      "button",
      { type: "button", "data-key": state, "data-state": state, "aria-pressed": String(state === chosen) },
      `${state || "all"} `,
      tag("b", {}, formatNumber(count)),
    );
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const focused = document.activeElement.dataset.state;
  const states = [...STATE_TONES.keys()].filter((state) => counts[state] || state === chosen || state === focused);
  return [filter("", total), states.map((state) => filter(state, counts[state] ?? 0))];
}

function taskRow({ id, job, state, attempts, fractionDone, createdAt }, isOpen) {
  const name = job.name || id;
  const percent = `${Math.floor(100 * fractionDone)} %`;
  return tag(
    "tr",
    { "data-key": id, "data-task": id, "aria-current": isOpen && "true" },
    tag("th", { scope: "row" }, tag("button", { type: "button", class: "link", title: name }, name)),
    tag("td", {}, badge(state)),
    tag("td", {}, attempts.at(-1)?.site ?? muted("–")),
    tag("td", {}, fractionDone === undefined ? muted("–") : gauge(fractionDone, percent, STATE_TONES.get(state))),
    tag("td", { class: "number" }, attempts.length > 1 ? tag("b", {}, attempts.length - 1) : muted(0)),
    tag("td", { class: "number muted" }, age(createdAt, "")),
  );
}
