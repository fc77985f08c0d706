import { openWorkspace } from "../../broker/workspace.ts";
import { pause } from "../../io/pacing/pause.ts";
import { formatDuration } from "../../model/format.ts";
import type { EpochSeconds } from "../../model/time.ts";
import type { SiteFigure } from "../../monitor/figures.ts";
import { defineCommand } from "../command.ts";
import { configure } from "../command-env.ts";
import { toggle } from "../flags/kinds.ts";
import { print, printJson } from "../output.ts";
import { formatTable } from "../table.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .options({
        watch: toggle(undefined, "Repeat at the probes' interval; with --json, one document a line"),
        cached: toggle(undefined, "Probe nothing, and show what a submission would see"),
      })
      .example("$0 probe", "Measure the links in [probes], ask the monitors, and show every figure")
      .example("$0 probe --watch", "Keep the link figures fresh without an agent"),

  async run(args, { signal }) {
    const { configuration, options } = await configure(args);
    const { monitoring, now, close } = await openWorkspace(configuration, options);
    try {
      for (;;) {
        const probes = args.cached ? [] : await monitoring.probe({ all: !args.watch, signal });
        const figures = withAges(await monitoring.figures({ fresh: !args.cached, signal }), now());
        if (!args.json) print(formatFigures(figures));
        else if (args.watch) print(JSON.stringify({ probes, figures }));
        else printJson({ probes, figures });
        if (!args.watch) return 0;
        await pause(configuration.settings.probes.interval, signal);
      }
    } finally {
      await close();
    }
  },
});

type AgedFigure = SiteFigure & { readonly ageSeconds: number };

function withAges(figures: readonly SiteFigure[], now: EpochSeconds): AgedFigure[] {
  return figures
    .map((figure) => ({ ...figure, ageSeconds: Math.max(0, Math.round(now - figure.measuredAt)) }))
    .sort((a, b) => a.site.localeCompare(b.site));
}

function formatFigures(figures: readonly AgedFigure[]): string {
  if (figures.length === 0) return "No figures; [[monitors]] and [probes] in settings.toml say where to get them";
  return formatTable(
    ["SITE", "FIGURE", "VALUE", "AGE", "SOURCE"],
    figures.map(({ site, figure, value, ageSeconds, source }) => [
      site,
      figure,
      Math.abs(value) < 100 ? Number(value.toPrecision(3)) : Math.round(value),
      formatDuration(ageSeconds),
      source,
    ]),
  );
}
