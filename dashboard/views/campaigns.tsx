import type { Campaign } from "../../src/model/campaign.ts";
import type { AvoidedSite } from "../../src/model/decision.ts";
import { formatSome } from "../../src/model/format.ts";
import { address } from "../lib/address.ts";
import { explainCause, formatAmount } from "../lib/format.ts";
import { useAvoided } from "../lib/grid.ts";
import { usePolled } from "../lib/polling.ts";
import { ask } from "../lib/service.ts";
import { isWorking, stagesIn } from "../lib/states.ts";
import { Age, Legend, Link, Staleness, StateBar } from "../parts/basics.tsx";
import { offsetAmong, PAGE_SIZE, Pager, Search } from "../parts/listing.tsx";
import { outlookOf, percentFinished, Standing } from "./campaign/outlook.tsx";

const SITES_NAMED = 4;

export function Campaigns() {
  const { search } = address.value;
  const polled = usePolled((signal) => ask("GET /campaigns", {}, { signal }));
  const avoided = useAvoided();
  const all = polled.data?.campaigns;
  const matching = (all ?? [])
    .filter(({ name }) => name.toLowerCase().includes(search?.toLowerCase() ?? ""))
    .sort((a, b) => Number(a.endedAt !== undefined) - Number(b.endedAt !== undefined));
  const offset = offsetAmong(matching.length);

  return (
    <>
      <div class="title">
        <h1>Campaigns</h1>
        <Search label="Find a campaign" />
        <Link class="button primary" to={{ view: "submit" }}>
          New campaign
        </Link>
      </div>
      <Staleness of={polled} />
      {avoided.map(({ site, message }) => (
        <p key={site + message} class="callout" data-tone="bad">
          <b>{site} is avoided.</b> The {message}.
        </p>
      ))}
      <div class="panel">
        <ul class="campaigns" aria-label="Campaigns">
          {matching.slice(offset, offset + PAGE_SIZE).map((campaign) => (
            <Row key={campaign.name} campaign={campaign} avoided={avoided} />
          ))}
        </ul>
        {all?.length === 0 && <p class="empty">No campaigns yet. Every batch that you submit appears here.</p>}
        {search && (
          <p class="empty">
            {matching.length === 0 && "No campaign has that in its name. "}
            <Link to={{ view: "tasks", search }}>Look for “{search}” among all tasks</Link>
          </p>
        )}
        <Pager total={matching.length} />
      </div>
    </>
  );
}

function Row({ campaign, avoided }: { campaign: Campaign; avoided: readonly AvoidedSite[] }) {
  const { name, total, createdAt, endedAt, counts, sites, mainCause } = campaign;
  const isAvoided = (site: string): boolean => avoided.some((each) => each.site === site);
  const working = Object.keys(sites).filter((site) => isWorking(sites[site]) && !isAvoided(site));
  const { headline, detail } = outlookOf(campaign);
  return (
    <li>
      <div>
        <div class="heading">
          <h2>
            <Link to={{ campaign: name }}>{name}</Link>
          </h2>
          <Standing campaign={campaign} />
        </div>
        <p class="muted">
          {formatAmount(total, "task")}, submitted <Age at={createdAt} />
        </p>
      </div>
      <div class="course">
        <p class="gauge">
          <StateBar counts={counts} />
          <b>{percentFinished(campaign)}</b>
        </p>
        <Legend items={stagesIn(counts)} />
        {endedAt === undefined && working.length > 0 && (
          <p class="muted">Working at {formatSome(working, SITES_NAMED)}</p>
        )}
        {mainCause && <p class="bad">Most failures: {explainCause(mainCause)}</p>}
      </div>
      <p class="outlook">
        <b>{headline}</b> <span class="muted">{detail}</span>
      </p>
    </li>
  );
}
