import { BrokerError } from "../../../model/errors.ts";
import { removeTree, requireEntry } from "../../../storage/tree.ts";
import { defineCommand } from "../../command.ts";
import { connectionFlags } from "../../flags/connection.ts";
import { toggle } from "../../flags/kinds.ts";
import { withProgress } from "../../progress.ts";
import { forEachUrl, report, URLS } from "./places.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("urls", URLS)
      .options({
        recursive: toggle("r", "Delete folders, with all that is in them"),
        force: toggle("f", "Pass over what does not exist"),
        ...connectionFlags,
      })
      .example("$0 rm -r https://se.example.org/vo/scratch", "Delete a folder"),

  async run(args, { signal }) {
    const removed: string[] = [];
    const failures = await forEachUrl(args, { signal, instead: "arcrm" }, async (place) => {
      if (!place.parent()) throw new BrokerError("invalid-input", `${place.address} is a server's root, and stays`);
      const entry = await (args.force ? place.stat() : requireEntry(place));
      if (!entry) return;
      if (entry.isFolder && !args.recursive) {
        throw new BrokerError("invalid-input", `${place.address} is a folder`, { suggestion: "delete it with -r" });
      }
      await withProgress(() => `Deleting ${place.address}`, entry.isFolder ? removeTree(place) : place.remove(entry));
      removed.push(place.address);
    });
    return report(args, failures, { removed });
  },
});
