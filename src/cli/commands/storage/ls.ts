import { matchesOf, type Search, searchFor } from "../../../storage/patterns.ts";
import { type Found, requireEntry, walk } from "../../../storage/tree.ts";
import { defineCommand } from "../../command.ts";
import { connectionFlags } from "../../flags/connection.ts";
import { toggle } from "../../flags/kinds.ts";
import { print } from "../../output.ts";
import { forEachUrl, report, URLS } from "./places.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("urls", URLS)
      .options({
        long: toggle("l", "Show sizes in bytes, and times of change"),
        recursive: toggle("r", "List the folders below as well"),
        ...connectionFlags,
      })
      .example("$0 ls -l https://se.example.org/vo/results", "List a folder")
      .example("$0 ls 'https://se.example.org/vo/run*/*.root'", "List what a pattern matches"),

  async run(args, { signal }) {
    const listed: Found[][] = [];
    const failures = await forEachUrl(args, { signal, instead: "arcls" }, async (_, text, placeOf) => {
      const search = await searchFor(text, placeOf);
      const { found, isInFolder } = await entriesOf(search, Boolean(args.recursive));
      listed.push(found);
      const heading = args.urls.length > 1 && isInFolder ? [`${search.top.address}:`] : [];
      const lines = [...heading, ...found.map(args.long ? longLine : nameOf)];
      if (!args.json && lines.length > 0) print(lines.join("\n"));
    });
    const entries = listed.flat().map(({ place, path, name, ...facts }) => ({
      url: place.address,
      path: path.join("/"),
      ...facts,
    }));
    return report(args, failures, { entries });
  },
});

async function entriesOf({ top, pattern }: Search, deep: boolean): Promise<{ found: Found[]; isInFolder: boolean }> {
  if (pattern !== undefined)
    return { found: await matchesOf(top, pattern, ...(deep ? [`${pattern}/**/*`] : [])), isInFolder: true };
  const entry = await requireEntry(top);
  const found = entry.isFolder ? await walk(top, deep) : [{ ...entry, place: top, path: [entry.name] }];
  return { found, isInFolder: entry.isFolder };
}

/** A line break in a name must not look like another file. */
function nameOf({ path, isFolder }: Found): string {
  return path.join("/").replaceAll("\n", "\uFFFD") + (isFolder ? "/" : "");
}

function longLine(found: Found): string {
  // Swedish is the locale that writes local time in ISO's order.
  const time = found.modifiedAt === undefined ? "" : new Date(found.modifiedAt * 1000).toLocaleString("sv");
  return `${String(found.sizeBytes ?? "-").padStart(13)}  ${time.padEnd(19)}  ${nameOf(found)}`;
}
