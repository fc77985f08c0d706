import { useState } from "preact/hooks";
import { groupBy } from "../../../src/model/collections.ts";
import { formatSome } from "../../../src/model/format.ts";
import type { Recipe } from "../../../src/model/recipe.ts";
import type { RerunChange, RerunReport } from "../../../src/model/rerun.ts";
import type { ReplyOf, RequestOf } from "../../../src/serve/api/operations.ts";
import { useAttempt } from "../../lib/attempt.ts";
import { formatAmount } from "../../lib/format.ts";
import { filesIn, readText, submitting, textIn } from "../../lib/forms.ts";
import { refreshAll } from "../../lib/polling.ts";
import { ask } from "../../lib/service.ts";
import { DialogButtons, Problem, Warnings } from "../../parts/basics.tsx";
import { Dialog } from "../../parts/dialog.tsx";
import { upload } from "../submit/request.ts";

type Recipes = Readonly<Record<string, Recipe>>;

const NAMED = 8;
const EFFECTS: Record<RerunChange["action"], string> = {
  rerun: "To run again",
  mend: "To take the new files before they are sent",
  add: "To be added, for new rows",
  retire: "To be stopped and set apart, as their rows are gone",
};

/** What `arcbroker rerun` does, with files that the user chooses here. */
export function Mend({ campaign }: { campaign: string }) {
  const [recipes, setRecipes] = useState<Recipes>();
  const attempt = useAttempt();
  const open = async () => setRecipes((await ask("GET /campaigns/recipes", { campaign })).recipes);
  return (
    <>
      <button type="button" aria-haspopup="dialog" onClick={() => attempt.run(open)}>
        Mend…
      </button>
      <Problem>{attempt.problem}</Problem>
      {recipes && <MendForm campaign={campaign} recipes={recipes} onClose={() => setRecipes(undefined)} />}
    </>
  );
}

function MendForm({ campaign, recipes, onClose }: { campaign: string; recipes: Recipes; onClose: () => void }) {
  const attempt = useAttempt();
  const batches = Object.keys(recipes).sort();
  const [batch, setBatch] = useState(batches.at(-1));
  const [plan, setPlan] = useState<{ request: RequestOf<"rerun">; report: ReplyOf<"rerun"> }>();

  async function preview(fields: FormData): Promise<void> {
    const [parameters] = await Promise.all(filesIn(fields, "parameters").map(readText));
    const files = await upload(filesIn(fields, "files"));
    const request = { campaign, batch, description: textIn(fields, "description"), parameters, files };
    setPlan({
      request,
      report: await ask("POST /campaigns/rerun", { ...request, preview: true }).catch(explainMissing),
    });
  }

  async function carryOut(request: RequestOf<"rerun">): Promise<void> {
    const { changes } = await ask("POST /campaigns/rerun", request);
    refreshAll();
    setPlan(undefined);
    const failures = changes.flatMap((change) =>
      change.failure ? `${labelOf(change)}: ${change.failure.message}` : [],
    );
    if (failures.length > 0) throw new Error(formatSome(failures, NAMED));
    onClose();
  }

  const ready = plan?.report.changes.length ? plan.request : undefined;
  return (
    <Dialog kind="question" label={`Mend ${campaign}`} onDismiss={onClose}>
      <form
        class="form"
        onInput={() => setPlan(undefined)}
        onSubmit={submitting((fields) => attempt.run(() => (ready ? carryOut(ready) : preview(fields))))}
      >
        <h2>Mend {campaign}</h2>
        {batches.length > 1 && (
          <label class="field">
            Batch, the oldest first
            <select value={batch} onInput={({ currentTarget }) => setBatch(currentTarget.value)}>
              {batches.map((id) => (
                <option key={id}>{id}</option>
              ))}
            </select>
          </label>
        )}
        <label class="field">
          Job description
          <textarea
            key={batch}
            name="description"
            rows={5}
            required
            spellcheck={false}
            defaultValue={recipes[batch ?? ""]?.texts?.[0]}
          />
        </label>
        <label class="field">
          Table of parameters, if it has changed
          <input name="parameters" type="file" accept=".csv,.tsv,.txt" />
        </label>
        <label class="field">
          Input files, mended or not
          <input name="files" type="file" multiple />
        </label>
        <div class="form" role="status">
          {plan && <Plan {...plan.report} />}
        </div>
        <Problem>{attempt.problem}</Problem>
        <DialogButtons isBusy={attempt.isBusy} onClose={onClose}>
          {ready ? "Do that" : "Show what would change"}
        </DialogButtons>
      </form>
    </Dialog>
  );
}

function Plan({ changes, outdated, warnings }: RerunReport & Pick<ReplyOf<"rerun">, "warnings">) {
  return (
    <>
      {changes.length === 0 && <p>Nothing would change.</p>}
      {[...groupBy(changes, ({ action }) => action)].map(([action, some]) => (
        <p key={action}>
          <b>
            {EFFECTS[action]}: {formatAmount(some.length, "task")}.
          </b>{" "}
          {formatSome(some.map(labelOf), NAMED)}
        </p>
      ))}
      {outdated > 0 && (
        <p>{formatAmount(outdated, "task")} finished with an earlier version of an input, and will stay so.</p>
      )}
      <Warnings of={warnings} />
    </>
  );
}

function labelOf({ name, row }: RerunChange): string {
  return name ?? `row ${row}`;
}

function explainMissing(error: Error): never {
  const [, path] = /the input (.+) is not among the request's files/.exec(error.message) ?? [];
  throw path ? new Error(`the description names ${path}; add it under Input files`) : error;
}
