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

export async function readText(file: File): Promise<string> {
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new Error(`${file.name} is not UTF-8 text; save it as UTF-8`, { cause });
  }
}
