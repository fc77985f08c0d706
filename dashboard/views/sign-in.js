import { adoptToken, hasToken, signOut, takeFarewell } from "../lib/api.js";
import { element, onSubmit, render } from "../lib/dom.js";
import { sentence } from "../lib/format.js";

/** What a header can carry. */
const TOKEN_FORM = /^[!-~]+$/;

/** Resolves once there is a token, asking for one if need be. */
export async function signIn() {
  element("sign-out").addEventListener("click", () => signOut());
  if (hasToken()) return;

  const [form, field, problem] = ["sign-in", "token", "sign-in-problem"].map(element);
  form.hidden = false;
  render(problem, takeFarewell());
  field.focus();
  await new Promise((resolve) => {
    onSubmit(form, () => {
      const token = field.value.trim();
      if (!TOKEN_FORM.test(token)) return render(problem, "A token is one word of letters, digits and punctuation.");
      adoptToken(token).then(resolve, (error) => render(problem, sentence(error)));
    });
  });
  form.remove();
}
