import { BrokerError } from "../../../model/errors.ts";
import { formatBytes, formatCount } from "../../../model/format.ts";
import { type CopyReport, copy } from "../../../storage/copy.ts";
import { collectingFailure, DEFAULT_PARALLEL } from "../../../storage/tree.ts";
import { defineCommand } from "../../command.ts";
import { chosen, connectionFlags } from "../../flags/connection.ts";
import { figure, toggle } from "../../flags/kinds.ts";
import { print } from "../../output.ts";
import { withProgress } from "../../progress.ts";
import { report, URLS, withPlaces } from "./places.ts";

const MAX_PARALLEL = 64;

export default defineCommand({
  options: (parser) =>
    parser
      .positional("paths", { ...URLS, describe: "The sources, then the target: paths, https:// or davs://" })
      .options({
        recursive: toggle("r", "Copy folders, with all that is in them"),
        force: toggle("f", "Overwrite files that exist"),
        "skip-existing": toggle("n", "Pass over files that exist, and so resume a copy"),
        parallel: figure(undefined, `How many files to copy at once (${DEFAULT_PARALLEL})`),
        ...connectionFlags,
      })
      .example("$0 cp -r inputs https://se.example.org/vo/", "Upload a folder into another")
      .example("$0 cp https://se.example.org/vo/result.root .", "Download a file"),

  async run(args, { signal }) {
    const { paths, parallel = DEFAULT_PARALLEL } = args;
    if (!Number.isInteger(parallel) || parallel > MAX_PARALLEL) {
      throw new BrokerError("invalid-input", `--parallel takes a whole number from 1 to ${MAX_PARALLEL}`);
    }
    const options = {
      into: /\/(\?.*)?$/.test(paths.at(-1) ?? ""),
      recursive: !!args.recursive,
      onExisting: chosen(args, { force: "overwrite", "skip-existing": "skip" }) ?? "fail",
      parallel,
      signal,
    } as const;
    const done: CopyReport = { files: 0, bytes: 0, skipped: 0, planned: { files: 0, bytes: 0 }, failures: [] };
    await withPlaces(args, { texts: paths, instead: "arccp", signal }, async (places) => {
      const [sources, target] = [places.slice(0, -1), places.at(-1)];
      if (!target || sources.length === 0 || !places.some(({ isRemote }) => isRemote)) {
        throw new BrokerError("invalid-input", "name a source and a target, of which at least one is a URL");
      }
      await withProgress(
        () => progressOf(done),
        collectingFailure(done.failures, target, copy(sources, target, options, done)),
      );
    });
    const { files, bytes, skipped, failures } = done;
    const summary = `Copied ${formatCount(files, "file")}, ${formatBytes(bytes)}${skipped ? `; skipped ${skipped}` : ""}`;
    if (!args.json && (files + skipped > 0 || failures.length === 0)) print(summary);
    return report(args, failures, { files, bytes, skipped });
  },
});

function progressOf({ files, bytes, planned }: CopyReport): string {
  if (planned.files === 0) return "Listing";
  return `Copied ${files} of ${formatCount(planned.files, "file")}, ${formatBytes(bytes)} of ${formatBytes(planned.bytes)}`;
}
