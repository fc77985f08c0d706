import type { SourceLocation } from "../../src/model/errors.ts";

export function DescriptionField({ example }: { example: string }) {
  return (
    <label class="field description">
      Job description, in xRSL, ADL or JSDL
      <textarea name="description" rows={8} required spellcheck={false} placeholder={example} />
    </label>
  );
}

/** Puts the caret at a mistake, if that is in the form's description. */
export function pointAt(form: HTMLFormElement, { file, line = 1, column = 1 }: SourceLocation = {}): void {
  const field = form.querySelector("textarea");
  if (!field || file !== "description") return;
  const offset = field.value.split("\n", line - 1).reduce((sum, text) => sum + text.length + 1, column - 1);
  field.focus();
  field.setSelectionRange(offset, offset);
}
