const WORKBOOK = /\.(xls[xmb]?|ods|numbers)$/i;

/** Handles a form in the page, in place of sending it. */
export function submitting(handle: (fields: FormData, form: HTMLFormElement) => unknown) {
  return (event: Event & { currentTarget: HTMLFormElement }): void => {
    event.preventDefault();
    handle(new FormData(event.currentTarget), event.currentTarget);
  };
}

/** A field that is blank gives nothing. */
export function textIn(fields: FormData, name: string): string | undefined {
  return String(fields.get(name) ?? "").trim() || undefined;
}

export function filesIn(fields: FormData, name: string): File[] {
  return fields.getAll(name).filter((file): file is File => file instanceof File && file.name !== "");
}

/** Puts back what a form held. */
export function refill(form: HTMLFormElement, fields: FormData): void {
  for (const field of form.querySelectorAll<HTMLInputElement>("[name]")) {
    if (field.type === "checkbox") field.checked = fields.has(field.name);
    else if (field.type !== "file") field.value = String(fields.get(field.name) ?? "");
    else {
      const chosen = new DataTransfer();
      for (const file of filesIn(fields, field.name)) chosen.items.add(file);
      field.files = chosen.files;
    }
  }
}

export function readBytes(file: File, most = file.size): Promise<ArrayBuffer> {
  return file
    .slice(0, most)
    .arrayBuffer()
    .catch((cause) => Promise.reject(new Error(`the file ${file.name} has changed; choose it again`, { cause })));
}

export async function readText(file: File): Promise<string> {
  if (WORKBOOK.test(file.name))
    throw new Error(`the file ${file.name} is a workbook; save its sheet as CSV, and choose that`);
  const bytes = await readBytes(file);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new Error(`the file ${file.name} is not UTF-8 text; save it as UTF-8`, { cause });
  }
}
