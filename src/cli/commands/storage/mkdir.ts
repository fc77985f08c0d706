import { makeFolders } from "../../../storage/tree.ts";
import { defineCommand } from "../../command.ts";
import { connectionFlags } from "../../flags/connection.ts";
import { toggle } from "../../flags/kinds.ts";
import { forEachUrl, report, URLS } from "./places.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("urls", URLS)
      .options({
        parents: toggle("p", "Accepted from habit: missing folders above are always made"),
        ...connectionFlags,
      })
      .example("$0 mkdir https://se.example.org/vo/results/run7", "Make a folder, unless it exists"),

  async run(args, { signal }) {
    const folders: string[] = [];
    const failures = await forEachUrl(args, { signal, instead: "arcmkdir" }, async (place) => {
      await makeFolders(place);
      folders.push(place.address);
    });
    return report(args, failures, { folders });
  },
});
