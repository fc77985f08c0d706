import { useEffect, useRef, useState } from "preact/hooks";
import { describeError } from "../lib/format.ts";
import { submitting, textIn } from "../lib/forms.ts";
import { signIn, takeFarewell } from "../lib/service.ts";
import { Problem } from "../parts/basics.tsx";
import { Brand } from "./masthead.tsx";

/** What a header can carry. */
const TOKEN_FORM = /^[!-~]+$/;

export function SignIn() {
  const [problem, setProblem] = useState(takeFarewell);
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => field.current?.focus(), []);

  function enter(fields: FormData): void {
    const token = textIn(fields, "token") ?? "";
    if (TOKEN_FORM.test(token)) signIn(token).catch((error) => setProblem(describeError(error)));
    else setProblem("A token is one word of letters, digits and punctuation.");
  }

  return (
    <main>
      <form class="panel form sign-in" onSubmit={submitting(enter)}>
        <Brand />
        <h1>Sign in</h1>
        <p id="token-hint" class="muted">
          The operator makes your token with <code>arcbroker token issue</code>. It is kept in this tab only.
        </p>
        <label class="field">
          Token
          <input
            ref={field}
            name="token"
            type="password"
            required
            autocomplete="current-password"
            aria-describedby="token-hint"
          />
        </label>
        <Problem>{problem}</Problem>
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
    </main>
  );
}
