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
    const [text = ""] = await Promise.all(filesIn(fields, "credential").map(readText));
    await ask("PUT /credentials", text.includes("-----BEGIN") ? { proxy: text } : { token: text.trim() });
    refreshAll();
  }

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
      <button type="submit" class="primary" aria-disabled={attempt.isBusy}>
        Give it to the service
      </button>
    </form>
  );
}
