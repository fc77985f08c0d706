import { useState } from "preact/hooks";
import { secondsSoFar, type TaskSummary } from "../../../src/model/campaign.ts";
import { formatDuration } from "../../../src/model/format.ts";
import { address } from "../../lib/address.ts";
import { explainCause, nameOf, parametersOf } from "../../lib/format.ts";
import { now } from "../../lib/service.ts";
import { toneOf } from "../../lib/states.ts";
import { Age, Badge, Gauge, Link } from "../../parts/basics.tsx";

export interface Row extends TaskSummary {
  readonly fractionDone?: number;
}

interface Props {
  readonly rows: readonly Row[];
  isSelected(id: string): boolean;
  onSelect(rows: readonly Row[], isSelected: boolean): void;
  onFocus(id: string): void;
}

/** Tab stops at one row only, and the arrow keys lead to the others. */
export function TaskTable({ rows, isSelected, onSelect, onFocus }: Props) {
  const [lastFocusedId, setLastFocusedId] = useState<string>();
  const stop = rows.find(({ id }) => id === lastFocusedId) ?? rows[0];
  const isOfCampaign = address.value.campaign !== undefined;
  const selected = rows.filter(({ id }) => isSelected(id)).length;

  function noteFocus(id: string): void {
    setLastFocusedId(id);
    onFocus(id);
  }

  return (
    <table class="tasks" aria-label="Tasks">
      <thead>
        <tr>
          <td class="pick">
            <input
              type="checkbox"
              aria-label="Select the tasks on this page"
              checked={selected === rows.length}
              indeterminate={selected > 0 && selected < rows.length}
              onChange={({ currentTarget }) => onSelect(rows, currentTarget.checked)}
            />
          </td>
          <th scope="col" class="row number">
            Row
          </th>
          <th scope="col" class="name">
            Task
          </th>
          {!isOfCampaign && <th scope="col">Campaign</th>}
          <th scope="col">State</th>
          <th scope="col">Site</th>
          <th scope="col">Progress or cause</th>
          <th scope="col" class="number">
            Attempts
          </th>
          <th scope="col" class="number">
            {isOfCampaign ? "Run time" : "Submitted"}
          </th>
        </tr>
      </thead>
      <tbody onKeyDown={stepWithArrows}>
        {rows.map((task) => {
          const { id, row, campaign, state, site, attempts, createdAt } = task;
          const tabIndex = task === stop ? 0 : -1;
          return (
            <tr key={id} data-task={id} data-selected={isSelected(id)} onFocusIn={() => noteFocus(id)}>
              <td class="pick">
                <input
                  type="checkbox"
                  tabIndex={tabIndex}
                  aria-label={`Select ${nameOf(task)}`}
                  checked={isSelected(id)}
                  onChange={({ currentTarget }) => onSelect([task], currentTarget.checked)}
                />
              </td>
              <td class="row number muted">{row}</td>
              <th scope="row" class="name">
                <Link to={{ ...address.value, task: id }} tabIndex={tabIndex}>
                  {nameOf(task)}
                </Link>{" "}
                <code class="muted">{parametersOf(task)}</code>
              </th>
              {!isOfCampaign && (
                <td class="detail">
                  <Link to={{ campaign }} tabIndex={tabIndex} class="quiet">
                    {campaign}
                  </Link>
                </td>
              )}
              <td class="state">
                <Badge tone={toneOf(state)}>{state}</Badge>
              </td>
              <td class="detail site">{site}</td>
              <td class="detail muted">
                <Course {...task} />
              </td>
              <td class="number extra">{attempts ?? (site && <span class="muted">1</span>)}</td>
              <td class="number extra muted">{isOfCampaign ? runTimeOf(task) : <Age at={createdAt} />}</td>
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}

function Course({ fractionDone, segment, cause, isPinned, isCleaned }: Row) {
  const notes = [
    segment && `segment ${segment}`,
    cause && explainCause(cause),
    isPinned && "pinned",
    isCleaned && "cleaned",
  ]
    .filter(Boolean)
    .join(" · ");
  if (fractionDone === undefined) return notes || null;
  return (
    <Gauge fraction={fractionDone} tone="busy">
      {Math.floor(100 * fractionDone)}% {notes}
    </Gauge>
  );
}

function runTimeOf(task: TaskSummary): string {
  const seconds = secondsSoFar(task, now());
  return seconds === undefined ? "" : formatDuration(seconds);
}

function stepWithArrows(event: KeyboardEvent): void {
  const cell = event.target instanceof Element ? event.target.closest<HTMLTableCellElement>("td, th") : null;
  const row = cell?.parentElement;
  const neighbour = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  if (!cell || !neighbour) return;
  event.preventDefault();
  neighbour.children[cell.cellIndex]?.querySelector<HTMLElement>("a, input")?.focus();
}
