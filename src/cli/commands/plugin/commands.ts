import type { CatalogueEntry } from "../../catalogue.ts";

export const PLUGIN_COMMANDS: readonly CatalogueEntry[] = [
  { usage: "install", summary: "Install the plugin, and say how to use it", load: () => import("./install.ts") },
  { usage: "advise", summary: "Answer the plugin, which starts this itself", load: () => import("./advise.ts") },
];
