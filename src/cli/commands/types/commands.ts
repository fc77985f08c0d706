import type { CatalogueEntry } from "../../catalogue.ts";

export const TYPE_COMMANDS: readonly CatalogueEntry[] = [
  { usage: "add <name>", summary: "Add or replace a task type", load: () => import("./add.ts") },
  { usage: "list", summary: "List the task types", load: () => import("./list.ts") },
  { usage: "show <name>", summary: "Show a type, and what its finished jobs taught", load: () => import("./show.ts") },
  { usage: "remove <name>", summary: "Remove a task type", load: () => import("./remove.ts") },
];
