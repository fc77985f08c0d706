import type { Campaign, StateCounts } from "../../../src/model/campaign.ts";
import { formatAmount, sentence } from "../../lib/format.ts";
import { avoidanceOf, type Condition, troubleOf, useAvoided, useDiscovery } from "../../lib/grid.ts";
import { countIn, isWorking, STAGES, stagesIn } from "../../lib/states.ts";
import { Badge, Legend, Panel } from "../../parts/basics.tsx";
import { FilterLink } from "../tasks/filters.tsx";

/** The sites that have the campaign's tasks and, while it lasts, those that are kept from having any. */
export function CampaignSites({ campaign: { sites, endedAt } }: { campaign: Campaign }) {
  const avoided = useAvoided();
  const { targets = [], failures = [] } = useDiscovery().data ?? {};
  const troubles = new Map<string, Condition | undefined>();
  if (endedAt === undefined) {
    for (const { source, message } of failures)
      troubles.set(hostOf(source), { label: "silent", tone: "bad", reason: message });
    for (const { site } of targets) {
      const queues = targets.filter((target) => target.site === site).map(troubleOf);
      troubles.set(site, queues.every(Boolean) ? queues[0] : undefined);
    }
    for (const { site } of avoided) troubles.set(site, avoidanceOf(site, avoided));
  }
  const counts = new Map(Object.entries(sites));
  const troubled = [...troubles].flatMap(([site, trouble]) => (trouble ? site : []));
  const first = troubled.filter((site) => avoidanceOf(site, avoided));
  const rows = [...new Set([first, [...counts.keys()], troubled].flatMap((names) => names.toSorted()))].map((site) => {
    const here = counts.get(site) ?? {};
    return { site, here, condition: troubles.get(site) ?? activityOf(here) };
  });
  const working = rows.filter(({ condition }) => condition?.label === "working").length;

  return (
    <Panel title="Sites" aside={endedAt === undefined && <p class="muted">{formatAmount(working, "site")} working</p>}>
      <ul class="campaign-sites">
        {rows.map(({ site, here, condition }) => (
          <li key={site}>
            <p class="spread">
              <FilterLink only={{ site }}>{site}</FilterLink>
              {condition && <Badge tone={condition.tone}>{condition.label}</Badge>}
            </p>
            <Legend items={stagesIn(here)} />
            {condition?.reason && <p class="muted">{sentence(condition.reason)}</p>}
          </li>
        ))}
      </ul>
      {rows.length === 0 && <p class="empty">No site has had a task yet.</p>}
    </Panel>
  );
}

function activityOf(counts: StateCounts): Condition | undefined {
  if (counts.doubtful) return { label: "doubtful", tone: "warning", reason: "it has long said nothing of some jobs" };
  if (isWorking(counts)) return { label: "working", tone: "good" };
  return countIn(counts, STAGES.queued.states) > 0 ? { label: "jobs are queued", tone: "warning" } : undefined;
}

function hostOf(source: string): string {
  return (URL.canParse(source) && new URL(source).hostname) || source;
}
