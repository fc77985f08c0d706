import { useEffect, useRef, useState } from "preact/hooks";
import type { StateCounts, TaskSummary } from "../../../src/model/campaign.ts";
import { byId, groupBy, sortedBy } from "../../../src/model/collections.ts";
import { idsOf, TASK_STATES } from "../../../src/model/task.ts";
import { address, pageNumber } from "../../lib/address.ts";
import { useAttempt } from "../../lib/attempt.ts";
import { formatAmount, formatNumber, nameOf } from "../../lib/format.ts";
import { allMatching, MOST_LISTED } from "../../lib/matching.ts";
import { usePolled } from "../../lib/polling.ts";
import { ask } from "../../lib/service.ts";
import { countIn } from "../../lib/states.ts";
import { Panel, Problem, Staleness } from "../../parts/basics.tsx";
import { offsetAmong, PAGE_SIZE, Pager, Search } from "../../parts/listing.tsx";
import { Actions, type TaskFilter, uncleaned } from "./actions.tsx";
import { Filters, focusFilters } from "./filters.tsx";
import { type Row, TaskTable } from "./table.tsx";

/** Some tasks by their IDs, or all that match. */
type Selection = ReadonlyMap<string, TaskSummary> | "all";

const NONE: Selection = new Map();

/** Of the campaign in the address, or of all. Only one page is ever fetched, so their number does not matter. */
export function TaskList() {
  const { campaign, state, site, cause, search } = address.value;
  const filter = {
    campaign,
    site,
    cause,
    search,
    states: state ? TASK_STATES.filter((each) => each === state) : undefined,
  };
  const page = pageNumber();
  const view = JSON.stringify([filter, page]);
  const focused = useRef<{ view: string; id: string } | undefined>(undefined);
  const polled = usePolled((signal) => {
    const isHeld = focused.current?.view === view && document.activeElement?.closest(".tasks tbody, dialog");
    return loadPage(filter, page, isHeld ? focused.current?.id : undefined, signal);
  }, view);
  const { rows = [], counts = {}, cleaned = {}, total = 0, filter: shown } = polled.data ?? {};
  const [selection, setSelection] = useState(NONE);
  useEffect(() => setSelection(NONE), [JSON.stringify(filter)]);

  const picking = useAttempt();

  function select(some: readonly TaskSummary[], isSelected: boolean): void {
    const among = (tasks: Iterable<TaskSummary>): void => {
      const next = byId([...tasks]);
      for (const row of some) isSelected ? next.set(row.id, row) : next.delete(row.id);
      setSelection(next);
    };
    if (selection !== "all") among(selection.values());
    else void picking.run(async () => among(await listed(filter, total)));
  }
  /** The bar that has the focus goes with the selection, once a dialog over it has closed. */
  function clear(): void {
    setSelection(NONE);
    requestAnimationFrame(focusFilters);
  }
  const size = selection === "all" ? total : selection.size;
  const [sole] = selection !== "all" && size === 1 ? selection.values() : [];
  const isOutdated = JSON.stringify(shown) !== JSON.stringify(filter);

  return (
    <Panel title="Tasks" aside={<Search label="Find by name, parameter, ID or URI" />}>
      <Filters counts={counts} />
      <Staleness of={polled} />
      <Problem>{picking.problem}</Problem>
      <div class="task-page" aria-busy={isOutdated}>
        {rows.length > 0 && (
          <TaskTable
            rows={rows}
            isSelected={(id) => selection === "all" || selection.has(id)}
            onSelect={select}
            onFocus={(id) => {
              focused.current = { view, id };
            }}
          />
        )}
        {shown && rows.length === 0 && <p class="empty">{whyEmpty(shown)}</p>}
      </div>
      {size > 0 && !isOutdated && (
        <div class="selection">
          <b role="status">{formatAmount(size, "task")} selected</b>
          <button type="button" class="link" onClick={size < total ? () => setSelection("all") : clear}>
            {size < total ? `Select all ${formatNumber(total)}` : "Select none"}
          </button>
          <Actions
            label="The selected tasks"
            tasks={selection === "all" ? filter : { campaign, ids: [...selection.keys()] }}
            counts={selection === "all" ? uncleaned({ counts, cleaned }) : countsOf(selection, rows)}
            one={sole && { name: nameOf(sole), isPinned: sole.isPinned }}
            onStarted={clear}
          />
        </div>
      )}
      <Pager total={total} />
    </Panel>
  );
}

async function listed(filter: TaskFilter, total: number): Promise<TaskSummary[]> {
  if (total <= MOST_LISTED) return allMatching(filter);
  throw new Error(`single tasks can be left out of ${formatNumber(MOST_LISTED)} at most, so narrow the list first`);
}

/** The task with `heldId` has the focus, and stays until the focus leaves it, even if it no longer belongs here. */
async function loadPage(filter: TaskFilter, page: number, heldId: string | undefined, signal: AbortSignal) {
  const { counts, cleaned } = await ask("GET /summaries/counts", { ...filter, states: undefined }, { signal });
  const total = countIn(counts, filter.states);
  const newestFirst = filter.campaign === undefined;
  const find = async (query: TaskFilter & { offset?: number }) =>
    (await ask("GET /summaries", { ...query, newestFirst, limit: PAGE_SIZE }, { signal })).summaries;

  const found = total > 0 ? await find({ ...filter, offset: offsetAmong(total, page) }) : [];
  const held = heldId && !idsOf(found).includes(heldId) ? await find({ ids: [heldId] }) : [];
  const ordered = sortedBy([...found, ...held], ({ id }) => id);
  return {
    filter,
    counts,
    cleaned,
    total,
    rows: await withProgress(newestFirst ? ordered.reverse() : ordered, signal),
  };
}

async function withProgress(summaries: readonly TaskSummary[], signal: AbortSignal): Promise<Row[]> {
  const refs = idsOf(summaries.filter(({ state }) => state === "running"));
  const running = byId(refs.length > 0 ? (await ask("GET /tasks", { refs }, { signal })).tasks : []);
  return summaries.map((summary) => ({ ...summary, fractionDone: running.get(summary.id)?.fractionDone }));
}

/** Those on show are counted as they are now, and the others as they were when they were selected. */
function countsOf(selected: ReadonlyMap<string, TaskSummary>, rows: readonly TaskSummary[]): StateCounts {
  const current = byId(rows);
  const tasks = [...selected.values()]
    .map((task) => current.get(task.id) ?? task)
    .filter(({ isCleaned }) => !isCleaned);
  return Object.fromEntries([...groupBy(tasks, ({ state }) => state)].map(([state, { length }]) => [state, length]));
}

function whyEmpty({ states, site, cause, search }: TaskFilter): string {
  if (search) return `No task here has “${search}” in its name or its parameters.`;
  return states || site || cause
    ? "No task meets these conditions."
    : "No tasks yet. They appear here as you submit them.";
}
