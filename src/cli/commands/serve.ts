import { resolve } from "node:path";
import { chooseSites, namesSites } from "../../broker/brokering.ts";
import { withoutUndefined } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import { serve } from "../../serve/service.ts";
import { defineCommand } from "../command.ts";
import { configure } from "../command-env.ts";
import { value } from "../flags/kinds.ts";
import { selectionOf, siteFlags } from "../flags/sites.ts";
import { print, printJson } from "../output.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .options({
        port: value(undefined, "The port to listen on; 0 for any free one"),
        host: value(undefined, "The address to listen on. Any but loopback needs TLS"),
        certificate: value(undefined, "The server's certificate and chain, in PEM"),
        key: value(undefined, "Its private key, in PEM"),
        "computing-element": siteFlags["computing-element"],
        registry: siteFlags.registry,
      })
      .example("$0 serve --port 8470 -Y example.org", "Offer a registry's sites on this machine")
      .example("$0 serve --host :: --certificate host.pem --key host.key", "Offer the configured sites to others"),

  async run(args, { signal }) {
    const { configuration, options, warn } = await configure(args);
    const { sites, registries } = chooseSites(selectionOf(args), configuration);
    const service = {
      ...configuration.settings.service,
      ...withoutUndefined({
        host: args.host,
        port: args.port === undefined ? undefined : portOf(args.port),
        certificate: args.certificate && resolve(args.certificate),
        key: args.key && resolve(args.key),
      }),
      ...(namesSites({ sites, registries }) && { sites: [...(sites ?? [])], registries: [...(registries ?? [])] }),
    };
    const onListening = (url: string): void => (args.json ? printJson({ url }) : print(`Listening on ${url}`));
    const settings = { ...configuration.settings, service };
    await serve({ ...configuration, settings }, { broker: options, warn, onListening, signal });
    return 0;
  },
});

function portOf(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new BrokerError("invalid-input", `a port is a number from 0 to 65535, not "${text}"`);
}
