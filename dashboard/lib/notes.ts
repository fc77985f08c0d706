import { signal } from "@preact/signals";

/** What this tab knows of a bulk action, and the service does not. */
interface Note {
  /** Of its one task. */
  readonly name?: string;
  readonly isHidden?: boolean;
}

const KEY = "arcbroker.notes";

/** By the action's ID. They outlast a reload. */
export const notes = signal<Readonly<Record<string, Note>>>(JSON.parse(sessionStorage.getItem(KEY) ?? "{}"));

export function noteOn(id: string, note: Note): void {
  notes.value = { ...notes.value, [id]: { ...notes.value[id], ...note } };
  sessionStorage.setItem(KEY, JSON.stringify(notes.value));
}
