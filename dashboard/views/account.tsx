import { useAttempt } from "../lib/attempt.ts";
import { formatClock } from "../lib/format.ts";
import { filesIn, readText, submitting } from "../lib/forms.ts";
import { refreshAll } from "../lib/polling.ts";
import { ask } from "../lib/service.ts";
import { Problem } from "../parts/basics.tsx";
import { useAccount } from "./masthead.tsx";

export function Account() {
  const account = useAccount();
  const attempt = useAttempt();
  const { subject, expiresAt } = account?.identity ?? {};

  async function leave(fields: FormData): Promise<void> {
    for (const file of filesIn(fields, "credential")) await ask("PUT /credentials", await credentialIn(file));
    refreshAll();
  }
  const withdraw = () => ask("DELETE /credentials", {}).then(refreshAll);

  return (
    <form class="panel form narrow" onSubmit={submitting((fields) => attempt.run(() => leave(fields)))}>
      <p role="status">
        {account &&
          !account.identity &&
          "The service has no grid credential of yours, and needs one to reach ARC sites."}
        {account?.identity && `The service has your credential${subject ? ` as ${subject}` : ""}.`}
        {expiresAt !== undefined && ` It lasts until ${formatClock(expiresAt)}.`}
      </p>
      <label class="field">
        A proxy file or a token file
        <input name="credential" type="file" required />
        <small>
          The whole file goes to the service, with a proxy's key. The commands delegate a proxy without sending its key.
        </small>
      </label>
      <Problem>{attempt.problem}</Problem>
      <div class="actions">
        <button type="submit" class="primary" aria-disabled={attempt.isBusy}>
          Give it to the service
        </button>
        {account?.identity && (
          <button type="button" class="danger" onClick={() => attempt.run(withdraw)}>
            Withdraw what it has
          </button>
        )}
      </div>
    </form>
  );
}

/** The service takes any word for a token, as some issuers' are opaque, and it would replace a good credential. */
async function credentialIn(file: File): Promise<{ proxy: string } | { token: string }> {
  const text = (await readText(file)).trim();
  if (text.includes("-----BEGIN")) return { proxy: `${text}\n` };
  if (/^eyJ[\w-]+\.[\w-]+\.[\w-]*$/.test(text)) return { token: text };
  throw new Error(`the file ${file.name} holds neither a proxy nor a grid token, so nothing was changed`);
}
