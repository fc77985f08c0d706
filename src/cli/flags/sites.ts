import type { InferredOptionTypes } from "yargs";
import { didYouMean } from "../../io/text/suggest.ts";
import { BrokerError } from "../../model/errors.ts";
import type { InformationInterface, SiteSelection } from "../../model/selection.ts";
import { repeatable, toggle, value } from "./kinds.ts";

export const siteFlags = {
  "computing-element": repeatable("C", "A site: host, URL, alias, file:RECORDING, local:NAME or ssh://HOST"),
  registry: repeatable("Y", "An ARCHERY or EGIIS registry of sites"),
  index: repeatable("g", "As -Y"),
  rejectdiscovery: repeatable("R", "A site to leave out"),
} as const;

/** ARC 6's older name for `-C`. `arcresub` gives the letter another meaning. */
export const clusterFlag = { cluster: repeatable("c", "As -C") } as const;

export const interfaceFlags = {
  "info-endpoint-type": value("Q", "How to query sites: arcrest, ldap.glue2, ldap.nordugrid, or NONE for no brokering"),
  infointerface: value("I", "As -Q, by the interface's full name"),
  "submission-endpoint-type": value("T", "How to submit: arcrest"),
  submissioninterface: value("S", "As -T, by the interface's full name"),
  direct: toggle(undefined, "As -Q NONE"),
} as const;

export type SiteArguments = Partial<InferredOptionTypes<typeof siteFlags & typeof clusterFlag & typeof interfaceFlags>>;

export function selectionOf(args: SiteArguments): SiteSelection {
  const submission = args["submission-endpoint-type"] ?? args.submissioninterface;
  if (submission !== undefined && interfaceNamed(submission) !== "arcrest") {
    throw new BrokerError("unsupported", `jobs cannot be submitted over ${submission}`, { suggestion: "use arcrest" });
  }
  const information = args.direct ? "none" : (args["info-endpoint-type"] ?? args.infointerface);
  return {
    sites: [...(args["computing-element"] ?? []), ...(args.cluster ?? [])],
    registries: [...(args.registry ?? []), ...(args.index ?? [])],
    exclude: args.rejectdiscovery ?? [],
    informationInterface: information === undefined ? undefined : interfaceNamed(information),
  };
}

const INTERFACES = new Map<string, InformationInterface>([
  ["arcrest", "arcrest"],
  ["ldap.glue2", "ldapglue2"],
  ["ldapglue2", "ldapglue2"],
  ["ldap.nordugrid", "ldapng"],
  ["ldapng", "ldapng"],
  ["none", "none"],
]);

function interfaceNamed(typed: string): InformationInterface {
  const name = typed.toLowerCase().replace(/^org\.nordugrid\./, "");
  const found = INTERFACES.get(name);
  if (found) return found;
  if (/emies|gridftp|internal/.test(name)) {
    throw new BrokerError("unsupported", `the interface ${typed} is not supported`, {
      suggestion: "use arcrest, which ARC 6 and 7 share",
    });
  }
  throw new BrokerError("invalid-input", `unknown interface ${typed}`, {
    suggestion: didYouMean(name, INTERFACES.keys()),
  });
}
