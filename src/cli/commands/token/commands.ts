import type { CatalogueEntry } from "../../catalogue.ts";

export const TOKEN_COMMANDS: readonly CatalogueEntry[] = [
  { usage: "issue [user]", summary: "Make a token, and print it once", load: () => import("./issue.ts") },
  { usage: "list", summary: "List the tokens that have been issued", load: () => import("./list.ts") },
  { usage: "revoke <token>", summary: "Revoke one token, or all of a user's", load: () => import("./revoke.ts") },
];
