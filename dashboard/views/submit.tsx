import { useRef } from "preact/hooks";
import { go } from "../lib/address.ts";
import { useAttempt } from "../lib/attempt.ts";
import { filesIn, readText, submitting, textIn } from "../lib/forms.ts";
import { LONG_REST_MS, usePolled } from "../lib/polling.ts";
import { ask } from "../lib/service.ts";
import { Problem } from "../parts/basics.tsx";
import { DescriptionField, pointAt } from "../parts/description.tsx";

const EXAMPLE = `&(executable="fit.sh")(arguments=$(INDEX))
 (jobname="fit-" # $(INDEX))
 (stdout="out.txt")(stderr="err.txt")
 (walltime="30 min")`;

export function Submit() {
  const attempt = useAttempt();
  const { data: offered } = usePolled((signal) => ask("GET /policies", {}, { signal }), "", LONG_REST_MS);
  /** It lasts until the form is edited, so that trying again after a lost reply submits nothing twice. */
  const key = useRef<string | undefined>(undefined);
  const forgetKey = (): void => {
    key.current = undefined;
  };

  async function submit(fields: FormData, form: HTMLFormElement): Promise<void> {
    key.current ??= crypto.randomUUID();
    const headers = { "idempotency-key": key.current };
    const { tasks } = await ask("POST /tasks", await requestOf(fields), { headers }).catch((error) => {
      pointAt(form, error.location);
      throw error;
    });
    go({ campaign: tasks[0]?.campaign });
  }

  return (
    <form
      class="panel form columns"
      onInput={forgetKey}
      onSubmit={submitting((...given) => attempt.run(() => submit(...given)))}
    >
      <DescriptionField example={EXAMPLE} />
      <div class="form">
        <label class="field">
          Name of the campaign
          <input name="campaign" spellcheck={false} placeholder="Made up, if you give none" />
        </label>
        <label class="field">
          Range of <code>$(INDEX)</code>, for an array
          <input name="array" spellcheck={false} placeholder="1-1000" />
        </label>
        <label class="field">
          Table of parameters
          <input name="parameters" type="file" accept=".csv,.tsv,.txt" />
          <small>A CSV file gives one task for each row. Its first row names the variables.</small>
        </label>
        <label class="field">
          Input files
          <input name="files" type="file" multiple />
          <small>The program, and every other local file that the description names.</small>
        </label>
        <label class="field">
          Policy
          <select name="policy">
            <option value="">The default{offered && `, ${offered.default}`}</option>
            {offered?.policies.map(({ name }) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
        <label class="choice">
          <input name="pack" type="checkbox" /> Pack short tasks, many to each site job
        </label>
        <Problem>{attempt.problem}</Problem>
        <button type="submit" class="primary" aria-disabled={attempt.isBusy}>
          {attempt.isBusy ? "Submitting…" : "Submit"}
        </button>
      </div>
    </form>
  );
}

async function requestOf(fields: FormData) {
  const [parameters] = await Promise.all(filesIn(fields, "parameters").map(readText));
  const files = [];
  for (const bytes of filesIn(fields, "files")) {
    files.push({ path: bytes.name, upload: (await ask("POST /uploads", {}, { bytes })).id });
  }
  const [campaign, array, policy] = ["campaign", "array", "policy"].map((name) => textIn(fields, name));
  const description = String(fields.get("description"));
  return { description, campaign, array, parameters, files, policy, pack: fields.has("pack") || undefined };
}
