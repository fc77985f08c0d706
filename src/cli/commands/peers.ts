import { didYouMean } from "../../io/text/suggest.ts";
import { BrokerError } from "../../model/errors.ts";
import { formatCount, formatDuration } from "../../model/format.ts";
import { type EpochSeconds, systemClock } from "../../model/time.ts";
import { type Network, openNetwork, type Peer } from "../../peer/network.ts";
import { limitsInWords } from "../../peer/protocol/negotiation.ts";
import { connectTo, type PeerReport, reportOn } from "../../peer/report.ts";
import { defineCommand } from "../command.ts";
import { configure } from "../command-env.ts";
import { toggle } from "../flags/kinds.ts";
import { print, printError, printJson } from "../output.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("names", { type: "string", array: true, describe: "The peers to show; all unless given" })
      .options({
        connect: toggle(undefined, "Open each connection now, and fetch what providers offer"),
        close: toggle(undefined, "Close each connection; it opens again when either side next needs it"),
      })
      .example("$0 peers", "Show what is known of each peer, and contact none")
      .example("$0 peers --connect beta", "Try the settings for one peer"),

  async run(args, { signal }) {
    const { configuration } = await configure(args);
    if (Object.keys(configuration.settings.peers).length === 0) {
      if (args.json) printJson({ peers: [] });
      else print("No peers; [peers.NAME] in settings.toml lists them");
      return 0;
    }
    const network = await openNetwork({ ...configuration, now: systemClock });
    try {
      const peers = chosen(network, args.names ?? []);
      if (args.close) await Promise.all(peers.map(({ client }) => client.close("its operator asked")));
      const callable = args.connect ? peers.filter(({ settings }) => settings.url) : [];
      const failures = await Promise.all(callable.map((peer) => connectTo(peer, signal)));
      const reports = peers.map((peer) => reportOn(peer, network));
      if (args.json) printJson({ name: network.own.name, peers: reports });
      else print(...reports.flatMap((report) => formatReport(report, network.now())));
      for (const failure of failures) if (failure) printError(failure.message);
      return failures.some(Boolean) ? 1 : 0;
    } finally {
      await network.close();
    }
  },
});

function chosen({ peers }: Network, names: readonly string[]): Peer[] {
  return (names.length > 0 ? names : [...peers.keys()]).map((name) => {
    const peer = peers.get(name);
    if (peer) return peer;
    throw new BrokerError("not-found", `the settings list no peer named ${name}`, {
      suggestion: didYouMean(name, peers.keys()),
    });
  });
}

function formatReport(report: PeerReport, now: EpochSeconds): string[] {
  const { name, role, state, url, reason, heardAt, heartbeatSeconds, authentication, gives, gets, provider } = report;
  const ago = (time: EpochSeconds): string => `${formatDuration(Math.max(0, now - time))} ago`;
  const turnaround = provider?.meanTurnaroundSeconds;
  const facts = {
    Address: url,
    Reason: reason,
    "Last heard": heardAt && ago(heardAt),
    Terms: heartbeatSeconds && `a heartbeat every ${heartbeatSeconds} s, authentication by ${authentication}`,
    "We allow it": gives && `${limitsInWords(gives).join(", ")}; it has ${formatCount(report.jobs, "job")} here`,
    "It allows us": gets && limitsInWords(gets).join(", "),
    Offers:
      provider &&
      `${formatCount(provider.targets, "target")} with ${formatCount(provider.slots, "slot")}, ${ago(provider.receivedAt)}`,
    Policy: provider?.policy,
    "Parallel jobs": provider && (provider.takesParallelJobs ? "yes" : "no"),
    "Job count": provider && String(provider.jobCount),
    "Mean turnaround": turnaround !== undefined && formatDuration(turnaround),
  };
  const lines = Object.entries(facts).flatMap(([label, text]) => (text ? `  ${label}: ${text}` : []));
  return [`${name} (${role}): ${state}`, ...lines];
}
