import { isWebAddress } from "../../io/net/download.ts";
import { groupBy } from "../../model/collections.ts";
import type { EpochSeconds } from "../../model/time.ts";
import type { Sample } from "../forecast.ts";
import type { NagiosSettings } from "../settings.ts";
import { readDocumentText } from "./document.ts";
import { type Check, parseChecks, performanceValue } from "./nagios-checks.ts";
import { nameMatcher } from "./names.ts";
import { combineSamples, preferUsable, type ReadContext, type Reading } from "./reading.ts";

export async function readNagios(settings: NagiosSettings, context: ReadContext): Promise<Reading[]> {
  const documents = await Promise.all(
    addressesToAsk(settings.from).map((from) => readDocumentText({ ...settings, from }, context)),
  );
  const checks = documents.flatMap(parseChecks);
  const checksByHost = [...groupBy(checks, (check) => check.host)];
  return Object.entries(settings.sites).flatMap(([site, patterns]) => {
    const selected = [...new Set(patterns.flatMap((pattern) => selectChecks(checksByHost, pattern)))];
    const measured = Object.entries(settings.figures).flatMap(([figure, { service, label, ...method }]) =>
      combineSamples(performanceSamples(selected, service, label), { site, figure, ...method }, context.oldestUsable),
    );
    return [...healthReading(site, selected, context.oldestUsable), ...measured];
  });
}

/** The CGI lists hosts and services separately. A query of the user's own is sent alone. */
function addressesToAsk(from: string): string[] {
  if (!isWebAddress(from) || !new URL(from).pathname.endsWith(".cgi")) return [from];
  const ownQuery = new URL(from).searchParams.get("query");
  return (ownQuery ? [ownQuery] : ["hostlist", "servicelist"]).map((query) => {
    const url = new URL(from);
    url.searchParams.set("query", query);
    url.searchParams.set("details", "true");
    // It would turn states into words.
    url.searchParams.delete("formatoptions");
    return url.href;
  });
}

/** `host` takes the host's check and all its services; `host/service` takes only those services. */
function selectChecks(checksByHost: readonly (readonly [string, readonly Check[]])[], pattern: string): Check[] {
  const [host = "", ...serviceParts] = pattern.split("/");
  const isHost = nameMatcher([host]);
  const checks = checksByHost.flatMap(([name, checks]) => (isHost(name) ? checks : []));
  return serviceParts.length > 0 ? checksOfService(checks, serviceParts.join("/")) : checks;
}

function checksOfService(checks: readonly Check[], pattern: string): Check[] {
  const isService = nameMatcher([pattern]);
  return checks.filter(({ service }) => service !== undefined && isService(service));
}

function healthReading(site: string, checks: readonly Check[], oldestUsable: EpochSeconds): Reading[] {
  const readings = checks.flatMap(({ health, checkedAt }) =>
    health === undefined ? [] : [{ site, figure: "health", value: health, measuredAt: checkedAt }],
  );
  return preferUsable(readings, (reading) => reading.measuredAt, oldestUsable)
    .toSorted((a, b) => a.value - b.value || b.measuredAt - a.measuredAt)
    .slice(0, 1);
}

function performanceSamples(checks: readonly Check[], service: string | undefined, label: string): Sample[] {
  return (service === undefined ? checks : checksOfService(checks, service)).flatMap((check) => {
    const value = performanceValue(check.performanceData, label);
    return value === undefined ? [] : [[check.checkedAt, value]];
  });
}
