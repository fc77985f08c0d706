import type { Campaign, FailureGroup, TaskSummary } from "../../../src/model/campaign.ts";
import { groupBy, sumOf } from "../../../src/model/collections.ts";
import { formatSome } from "../../../src/model/format.ts";
import { address } from "../../lib/address.ts";
import { explainCause, formatAmount, formatNumber, nameOf, parametersOf, sentence } from "../../lib/format.ts";
import { LONG_REST_MS, usePolled } from "../../lib/polling.ts";
import { ask } from "../../lib/service.ts";
import { countIn, STAGES } from "../../lib/states.ts";
import { Link, Panel } from "../../parts/basics.tsx";
import { readable } from "../task/text.ts";
import { Actions, uncleaned } from "../tasks/actions.tsx";
import { FilterLink } from "../tasks/filters.tsx";

const SITES_NAMED = 3;

export function Failures({ campaign: { name, counts, failures = [] } }: { campaign: Campaign }) {
  const failed = countIn(counts, STAGES.failed.states);
  const unlisted = failed - sumOf(failures, ({ count }) => count);
  // This has the service fetch and store the error output. The causes do not wait for it, as a site may be slow.
  const unread = failures.flatMap(({ cause, examples }) => (examples.some(isUnread) ? cause : []));
  usePolled(
    async (signal) => unread.length > 0 && ask("GET /campaigns", { campaign: name }, { signal }),
    unread,
    LONG_REST_MS,
  );
  return (
    <Panel title="Failures" aside={<p class="muted">{formatAmount(failed, "task")}, by cause</p>}>
      <ul class="failures">
        {failures.map((group) => (
          <Cause key={group.cause} campaign={name} group={group} />
        ))}
      </ul>
      {unlisted > 0 && (
        <p class="empty">
          <FilterLink only={{ state: "failed" }}>{formatNumber(unlisted)} more failed for other causes.</FilterLink>
        </p>
      )}
    </Panel>
  );
}

function Cause({ campaign, group: { cause, count, sites, examples } }: { campaign: string; group: FailureGroup }) {
  const tasks = { campaign, cause, states: STAGES.failed.states };
  const { data: counted } = usePolled((signal) => ask("GET /summaries/counts", tasks, { signal }), count, LONG_REST_MS);
  const distinct = [...groupBy(examples, ({ errorTail }) => errorTail).values()].flatMap(([first]) =>
    first?.errorTail ? first : [],
  );
  const shown = distinct.length > 0 ? distinct : examples.slice(0, 1);
  return (
    <li>
      <div>
        <h3>{sentence(explainCause(cause)).replace(/\.$/, "")}</h3>
        <p class="muted">
          <FilterLink only={{ cause }}>{formatAmount(count, "task")}</FilterLink>
          {sites.length > 0 && ` at ${formatSome(sites, SITES_NAMED)}`}
        </p>
        <Actions
          label={`The tasks that failed by ${cause}`}
          tasks={tasks}
          counts={counted ? uncleaned(counted) : {}}
          only="rerun"
        />
      </div>
      <div class="form">
        {shown.map((example) => (
          <figure key={example.id}>
            <figcaption class="muted">
              {captionFor(example)} <Link to={{ ...address.value, task: example.id }}>{nameOf(example)}</Link>{" "}
              <code>{parametersOf(example)}</code>
            </figcaption>
            {example.errorTail && <pre class="terminal">{readable(example.errorTail)}</pre>}
          </figure>
        ))}
      </div>
    </li>
  );
}

function isUnread({ errorTail, state, site, isCleaned }: TaskSummary): boolean {
  return errorTail === undefined && state === "failed" && site !== undefined && !isCleaned;
}

function captionFor(example: TaskSummary): string {
  if (isUnread(example)) return "The site has yet to send the error output of";
  return example.errorTail ? "The end of the error output of" : "There is no error output from";
}
