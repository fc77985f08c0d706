import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAttempt } from "../../lib/attempt.ts";
import { refill, submitting } from "../../lib/forms.ts";
import { LONG_REST_MS, usePolled } from "../../lib/polling.ts";
import { ask, ServiceError } from "../../lib/service.ts";
import { Problem } from "../../parts/basics.tsx";
import { DescriptionField, pointAt } from "../../parts/description.tsx";
import { Confirmation } from "./confirmation.tsx";
import { type Checked, check } from "./request.ts";

const EXAMPLE = `&(executable="fit.sh")(arguments=$(INDEX))
 (jobname="fit-" # $(INDEX))
 (stdout="out.txt")(stderr="err.txt")
 (walltime="30 min")`;

/** What the user had entered when they left the view. */
let draft: FormData | undefined;

export function Submit() {
  const attempt = useAttempt();
  const { data: offered } = usePolled((signal) => ask("GET /policies", {}, { signal }), "", LONG_REST_MS);
  const [checked, setChecked] = useState<Checked>();
  const ref = useRef<HTMLFormElement>(null);
  // Again once there are policies to choose from.
  useLayoutEffect(() => void (ref.current && draft && refill(ref.current, draft)), [offered === undefined]);
  /** It lasts until the form is edited, so that trying again after a lost reply submits nothing twice. */
  const key = useRef(crypto.randomUUID());

  function noteEdit({ currentTarget }: { currentTarget: HTMLFormElement }): void {
    draft = new FormData(currentTarget);
    key.current = crypto.randomUUID();
  }

  async function review(fields: FormData, form: HTMLFormElement): Promise<void> {
    try {
      setChecked(await check(fields));
    } catch (error) {
      if (error instanceof ServiceError) pointAt(form, error.location);
      throw error;
    }
  }

  function forgetDraft(): void {
    draft = undefined;
  }

  return (
    <>
      <form
        ref={ref}
        class="panel form columns"
        onInput={noteEdit}
        onSubmit={submitting((...given) => attempt.run(() => review(...given)))}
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
          <button type="submit" class="primary" aria-haspopup="dialog" aria-disabled={attempt.isBusy}>
            {attempt.isBusy ? "Checking…" : "Submit…"}
          </button>
        </div>
      </form>
      {checked && (
        <Confirmation
          {...checked}
          idempotencyKey={key.current}
          onSubmitted={forgetDraft}
          onClose={() => setChecked(undefined)}
        />
      )}
    </>
  );
}
