import type { ClientConf } from "../../config/client-conf.ts";
import { systemClock } from "../../model/time.ts";
import { defineCommand } from "../command.ts";
import { withBroker } from "../command-env.ts";
import { connectionFlags } from "../flags/connection.ts";
import { toggle } from "../flags/kinds.ts";
import { clusterFlag, interfaceFlags, selectionOf, siteFlags } from "../flags/sites.ts";
import { print, printError, printJson } from "../output.ts";
import { withProgress } from "../progress.ts";
import { formatSites } from "../render/targets.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("sites", { type: "string", array: true, describe: "As -C" })
      .options({
        ...siteFlags,
        ...clusterFlag,
        ...interfaceFlags,
        ...connectionFlags,
        long: toggle("l", "Show limits, node types, software, monitor figures and what was cleaned"),
        fresh: toggle(undefined, "Ask the sites again, whatever is cached"),
        "list-configured-services": toggle("L", "List the sites and registries of client.conf"),
      })
      .example("arcinfo -l ce.example.org", "All that is known of one site")
      .example("arcinfo -Y example.org", "The load of every site in a registry"),

  run: (args, context) =>
    withBroker(args, context, async ({ broker, clientConf, signal }) => {
      if (args.listConfiguredServices) return listServices(clientConf, args.json);
      const selection = selectionOf({ ...args, cluster: [...(args.cluster ?? []), ...(args.sites ?? [])] });
      const discovery = broker.discover({ ...selection, fresh: args.fresh, signal });
      const { targets, failures } = await withProgress(() => "Asking the sites", discovery);

      if (args.json) printJson({ targets, failures });
      else for (const line of formatSites(targets, systemClock(), args.long ?? false)) print(line);
      for (const { source, message } of failures) printError(`${source}: ${message}`);
      if (targets.length === 0 && failures.length === 0) printError("no queue that takes jobs over REST was found");
      return targets.length > 0 && failures.length === 0 ? 0 : 1;
    }),
});

function listServices({ aliases }: ClientConf, json = false): number {
  const services = [...aliases].map(([alias, service]) => ({ alias, ...service }));
  const linesOf = (wanted: string): string[] =>
    services
      .filter(({ kind }) => kind === wanted)
      .map(({ alias, url, interfaceName }) => `  ${alias}: ${url}${interfaceName ? ` (${interfaceName})` : ""}`);
  if (json) printJson({ services });
  else
    print("Configured registries:", ...linesOf("registry"), "Configured computing elements:", ...linesOf("computing"));
  return 0;
}
