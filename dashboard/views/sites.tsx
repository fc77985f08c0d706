import type { Discovery } from "../../src/broker/broker.ts";
import { sumOf } from "../../src/model/collections.ts";
import type { Target } from "../../src/model/target.ts";
import { formatAmount, formatNumber, placeOf, sentence } from "../lib/format.ts";
import { avoidanceOf, type Condition, troubleOf, useAvoided, useDiscovery } from "../lib/grid.ts";
import { Age, Badge, Gauge, Panel, Staleness, useNow } from "../parts/basics.tsx";

const STALE_SECONDS = 600;
const NEARLY_FULL = 0.9;
const OPEN: Condition = { label: "open", tone: "good" };

export const NO_QUEUES =
  "The service offers you no queues. Its own machine and SSH sites are closed to users unless the operator sets allowLocalSites.";

export function Sites() {
  const polled = useDiscovery();
  const avoided = useAvoided();
  const { targets = [], failures = [] } = polled.data ?? {};
  return (
    <Panel title="Queues" aside={polled.data && <p class="muted">{summaryOf(polled.data)}</p>}>
      <Staleness of={polled} />
      <table class="queues" aria-label="Queues">
        <thead>
          <tr>
            <th scope="col">Queue</th>
            <th scope="col">State</th>
            <th scope="col">Slots in use</th>
            <th scope="col" class="number">
              Waiting
            </th>
            <th scope="col" class="number">
              Speed
            </th>
            <th scope="col">Monitors</th>
            <th scope="col" class="number">
              Published
            </th>
          </tr>
        </thead>
        <tbody>
          {targets.map((target) => (
            <Queue
              key={target.id}
              target={target}
              condition={avoidanceOf(target.site, avoided) ?? troubleOf(target) ?? OPEN}
            />
          ))}
          {failures.map(({ source, code, message }) => (
            <tr key={source}>
              <th scope="row">{source}</th>
              <td>
                <Badge tone="bad">{code}</Badge>
              </td>
              <td colSpan={5} class="muted">
                {message}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {polled.data && targets.length + failures.length === 0 && <p class="empty">{NO_QUEUES}</p>}
    </Panel>
  );
}

function summaryOf({ targets, failures }: Discovery): string {
  const total = (field: "freeSlots" | "totalSlots") => formatNumber(sumOf(targets, (target) => target[field] ?? 0));
  const facts = [
    `${formatAmount(targets.length, "queue")} at ${formatAmount(new Set(targets.map(({ site }) => site)).size, "site")}`,
    `${total("freeSlots")} of ${total("totalSlots")} slots free`,
    failures.length > 0 && `${formatAmount(failures.length, "source")} silent`,
  ];
  return facts.filter(Boolean).join(" · ");
}

function Queue({ target, condition }: { target: Target; condition: Condition }) {
  const readings = Object.entries(target.figures).flatMap(([name, figure]) => (figure ? { name, ...figure } : []));
  return (
    <tr>
      <th scope="row">
        {placeOf(target)}
        {condition.reason && <small>{sentence(condition.reason)}</small>}
      </th>
      <td>
        <Badge tone={condition.tone}>{condition.label}</Badge>
      </td>
      <td data-label="Slots in use">
        <Load {...target} />
      </td>
      <td data-label="Waiting" class="number">
        {formatNumber(target.waitingJobs)}
      </td>
      <td data-label="Speed" class="number">
        {formatNumber(target.speed)}
      </td>
      <td data-label="Monitors">
        {readings.map(({ name, value, measuredAt, source }) => (
          <p key={name} title={`from ${source}`}>
            <span class="muted">{name}</span> {formatNumber(value)} <Freshness at={measuredAt} />
          </p>
        ))}
        {readings.length === 0 && "–"}
      </td>
      <td data-label="Published" class="number">
        <Freshness at={target.publishedAt} />
      </td>
    </tr>
  );
}

function Load({ totalSlots = 0, freeSlots, runningJobs }: Target) {
  const used = freeSlots === undefined ? runningJobs : totalSlots - freeSlots;
  if (totalSlots === 0 || used === undefined) return <span class="muted">not published</span>;
  return (
    <Gauge fraction={used / totalSlots} tone={used / totalSlots >= NEARLY_FULL ? "warning" : "busy"}>
      {formatNumber(used)} of {formatNumber(totalSlots)}
    </Gauge>
  );
}

function Freshness({ at }: { at: number }) {
  return (
    <span class="muted">
      {useNow() - at > STALE_SECONDS && <Badge tone="warning">stale</Badge>} <Age at={at} />
    </span>
  );
}
