import { type Campaign, type Stragglers, secondsSoFar } from "../../../src/model/campaign.ts";
import { formatDuration } from "../../../src/model/format.ts";
import { address } from "../../lib/address.ts";
import { formatAmount, formatClock, formatNumber, nameOf, sentence } from "../../lib/format.ts";
import { usePolled } from "../../lib/polling.ts";
import { ask, now } from "../../lib/service.ts";
import { countIn, stagesIn } from "../../lib/states.ts";
import { Age, Legend, Link, Panel, Staleness, StateBar } from "../../parts/basics.tsx";
import { Actions, uncleaned } from "../tasks/actions.tsx";
import { TaskList } from "../tasks/list.tsx";
import { Failures } from "./failures.tsx";
import { Forget } from "./forget.tsx";
import { Mend } from "./mend.tsx";
import { outlookOf, percentFinished, Standing } from "./outlook.tsx";
import { Plot } from "./plot.tsx";
import { CampaignSites } from "./sites.tsx";
import { Usage } from "./usage.tsx";

const EXPIRY_REST_MS = 300_000;

export function CampaignPage({ name }: { name: string }) {
  const polled = usePolled(async (signal) => {
    const [progress, counted] = await Promise.all([
      ask("GET /progress", { campaign: name }, { signal }),
      ask("GET /summaries/counts", { campaign: name }, { signal }),
    ]);
    return { ...progress, kept: uncleaned(counted), cleaned: countIn(counted.cleaned) };
  });
  const { campaign, points = [], kept = {}, cleaned = 0 } = polled.data ?? {};

  return (
    <>
      <div class="title">
        <div>
          <h1>{name}</h1> {campaign && <Standing campaign={campaign} />}
          {campaign && (
            <p class="muted">
              {formatAmount(campaign.total, "task")}, submitted <Age at={campaign.createdAt} />
              {cleaned > 0 && `; ${formatNumber(cleaned)} cleaned`}
            </p>
          )}
        </div>
        <div class="actions">
          {campaign && <Mend campaign={name} />}
          <Actions label="The whole campaign" tasks={{ campaign: name }} counts={kept} sparesCancelled />
          {campaign && <Forget campaign={name} />}
        </div>
      </div>
      <Staleness of={polled} />
      {campaign?.paused && (
        <p class="callout" data-tone="warning">
          <b>Paused.</b> {sentence(campaign.paused)} Mending it, or running the failed tasks again, lifts the pause.
        </p>
      )}
      {campaign?.stragglers && <StragglerNote {...campaign.stragglers} />}
      {Boolean(kept.finished) && <Expiry name={name} />}
      {campaign && (
        <>
          <Summary campaign={campaign} />
          <div class="pair">
            <Panel title="Progress over time">
              <Plot campaign={campaign} points={points} />
            </Panel>
            <CampaignSites campaign={campaign} />
          </div>
          {campaign.mainCause !== undefined && <Failures campaign={campaign} />}
          {campaign.usage && <Usage campaign={name} usage={campaign.usage} hasEnded={campaign.endedAt !== undefined} />}
          <TaskList />
        </>
      )}
    </>
  );
}

/** Only the full report on a campaign has this, and that may ask the sites, so it is fetched seldom. */
function Expiry({ name }: { name: string }) {
  const { data } = usePolled((signal) => ask("GET /campaigns", { campaign: name }, { signal }), "", EXPIRY_REST_MS);
  const expiresAt = data?.campaigns[0]?.expiresAt;
  if (expiresAt === undefined) return null;
  return (
    <p class="callout" data-tone="plain">
      Sites delete results from {formatClock(expiresAt)} on, so download them before then.
    </p>
  );
}

function StragglerNote({ count, usualSeconds, examples }: Stragglers) {
  return (
    <p class="callout" data-tone="warning">
      {formatAmount(count, "task")} {count === 1 ? "has" : "have"} run far longer than the usual{" "}
      {formatDuration(usualSeconds)}:
      {examples.map((task, index) => (
        <span key={task.id}>
          {index > 0 && ","} <Link to={{ ...address.value, task: task.id }}>{nameOf(task)}</Link> (
          {formatDuration(secondsSoFar(task, now()) ?? 0)})
        </span>
      ))}
    </p>
  );
}

function Summary({ campaign }: { campaign: Campaign }) {
  const { counts, total } = campaign;
  const { headline, detail } = outlookOf(campaign);
  return (
    <section class="panel summary" aria-label="How far it is">
      <div class="headlines">
        <p>
          <b>{percentFinished(campaign)}</b>{" "}
          <span class="muted">
            {formatNumber(counts.finished ?? 0)} of {formatNumber(total)} finished
          </span>
        </p>
        <p>
          <b>{headline}</b> <span class="muted">{detail}</span>
        </p>
      </div>
      <StateBar counts={counts} />
      <Legend items={stagesIn(counts)} />
    </section>
  );
}
