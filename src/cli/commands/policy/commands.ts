import type { CatalogueEntry } from "../../catalogue.ts";
import { CHANNEL_COMMANDS } from "./channel-commands.ts";

export const POLICY_COMMANDS: readonly CatalogueEntry[] = [
  { usage: "list", summary: "List the policies that you can use", load: () => import("./list.ts") },
  { usage: "show <policy>", summary: "Show a policy's parameters, or its script", load: () => import("./show.ts") },
  { usage: "new <name>", summary: "Start a policy, with test cases", load: () => import("./new.ts") },
  {
    usage: "copy <policy> <name>",
    summary: "Write a policy out as one script of your own",
    load: () => import("./copy.ts"),
  },
  { usage: "check <policy>", summary: "Run a policy on a sample grid", load: () => import("./check.ts") },
  { usage: "test <policy> [cases]", summary: "Run a policy's test cases", load: () => import("./test.ts") },
  ...CHANNEL_COMMANDS,
];
