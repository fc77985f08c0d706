import type { CatalogueEntry } from "../../catalogue.ts";

/** The subcommands of `policy` that concern a VO's channel: the admin's first, then a member's. */
export const CHANNEL_COMMANDS: readonly CatalogueEntry[] = [
  { usage: "keygen <file>", summary: "Make a key that signs a VO's policies", load: () => import("./keygen.ts") },
  { usage: "publish <folder>", summary: "Check and sign a VO's policies", load: () => import("./publish.ts") },
  { usage: "subscribe <url> <key>", summary: "Follow a VO's policies", load: () => import("./subscribe.ts") },
  { usage: "unsubscribe <vo>", summary: "Forget a VO's policies", load: () => import("./unsubscribe.ts") },
  { usage: "channels", summary: "List the VOs that you follow", load: () => import("./channels.ts") },
  { usage: "update [vo]", summary: "Fetch a VO's newest policies now", load: () => import("./update.ts") },
  { usage: "pin <vo> [number]", summary: "Stay on one version of a VO's policies", load: () => import("./pin.ts") },
  { usage: "rollback <vo>", summary: "Go back one version, and stay there", load: () => import("./rollback.ts") },
  { usage: "unpin <vo>", summary: "Follow a VO's updates again", load: () => import("./unpin.ts") },
];
