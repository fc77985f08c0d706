import { loadClientConf } from "../../config/client-conf.ts";
import { createGridClient } from "../../credentials/grid-client.ts";
import { type Lookup, proxyPath } from "../../credentials/lookup.ts";
import { describeProxy, type ProxyDescription, removeProxy, writeProxy } from "../../credentials/proxy.ts";
import { findTrust } from "../../credentials/trust.ts";
import { loadUserCertificate } from "../../credentials/user-certificate.ts";
import { fetchAttributes, type VomsOptions, type VomsRequest, vomsRequests } from "../../credentials/voms-client.ts";
import { readVomses } from "../../credentials/vomses.ts";
import { mapInParallel } from "../../io/pacing/parallel.ts";
import { parseDuration } from "../../io/text/quantities.ts";
import { formatDuration } from "../../model/format.ts";
import { type EpochSeconds, HOUR, MINUTE, systemClock } from "../../model/time.ts";
import { defineCommand } from "../command.ts";
import { repeatable, toggle, value } from "../flags/kinds.ts";
import { print, printJson, printWarning } from "../output.ts";
import { readPassPhrase } from "../pass-phrase.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .options({
        cert: value("C", "Your certificate: PEM, or .p12 with its key"),
        key: value("K", "Your private key, as PEM"),
        proxy: value("P", "The proxy file"),
        voms: repeatable("S", "A VO whose attributes to get: VO or VO:FQAN"),
        vomses: value("V", "The file or folder that names VOMS servers"),
        lifetime: { ...value(undefined, "A bare number is hours"), default: "12 h" },
        bits: { type: "number", default: 2048, choices: [2048, 3072, 4096], describe: "The size of the proxy's key" },
        info: toggle("I", "Show the proxy; exit with 1 if it has expired"),
        remove: { ...toggle("r", "Delete the proxy"), conflicts: "info" },
      })
      .example("$0 proxy", "Make a proxy from ~/.globus/usercert.pem and userkey.pem")
      .example("$0 proxy -S atlas:/atlas/Role=production", "Make one with a VO's role")
      .example("$0 proxy -C me.p12 --lifetime 2d", "Make one from a browser's export")
      .example("$0 proxy -I", "Show whose it is and how long it lasts"),

  async run(args, { signal }) {
    const environment = process.env;
    const clientConf = await loadClientConf({ path: args.conffile, environment, warn: printWarning });
    const lookup = { environment, clientConf, warn: printWarning };
    const path = args.proxy ?? proxyPath(lookup);
    if (args.remove) {
      await removeProxy(path);
      if (args.json) printJson({ removed: path });
      return 0;
    }
    const lifetimeSeconds = parseDuration(args.lifetime, HOUR);
    if (!args.info) {
      const wanted = args.voms ?? clientConf.defaultVoms;
      const requests = wanted && vomsRequests(wanted, await readVomses(args.vomses, lookup));
      const files = { certificatePath: args.cert, keyPath: args.key };
      const signer = await loadUserCertificate(files, lookup, (file) => readPassPhrase(file, signal));
      const asking = { lifetimeSeconds, timeoutSeconds: args.timeout ?? clientConf.timeoutSeconds, signal };
      const attributesFor = requests && ((proxy: string) => askServers(requests, proxy, lookup, asking));
      await writeProxy(signer, { path, lifetimeSeconds, keyBits: args.bits, attributesFor }, systemClock());
    }
    const now = systemClock();
    const proxy = await describeProxy(path, now);
    if (!args.info) warnIfShortened(proxy, lifetimeSeconds, now);
    if (args.json) printJson(proxy);
    else print(...(args.info ? details(proxy, now) : announcement(proxy)));
    return proxy.expiresAt > now ? 0 : 1;
  },
});

async function askServers(
  requests: readonly VomsRequest[],
  proxy: string,
  lookup: Lookup,
  { timeoutSeconds, ...options }: Omit<VomsOptions, "client"> & { readonly timeoutSeconds?: number },
): Promise<Buffer[]> {
  const client = createGridClient({ credentials: { proxy }, trust: findTrust(lookup), timeoutSeconds });
  const ask = (request: VomsRequest) => fetchAttributes(request, { ...options, client, warn: printWarning });
  return mapInParallel(requests, ask).finally(() => client.close());
}

function warnIfShortened(proxy: ProxyDescription, lifetimeSeconds: number, now: EpochSeconds): void {
  // Time has passed since it was made, and a server's clock may be behind.
  const isShort = (until: EpochSeconds, wanted: EpochSeconds): boolean => until < wanted - 10 * MINUTE;
  if (isShort(proxy.expiresAt, now + lifetimeSeconds)) {
    printWarning({
      message: `the proxy lasts only ${formatDuration(proxy.secondsLeft)}, as your certificate ends then`,
    });
  }
  for (const { vo, expiresAt } of proxy.memberships.filter((each) => isShort(each.expiresAt, proxy.expiresAt))) {
    printWarning({ message: `${vo} gives its attributes for only ${formatDuration(expiresAt - now)}` });
  }
}

function announcement({ identity, expiresAt }: ProxyDescription): string[] {
  // Swedish is the locale that writes local time as arcproxy does.
  const until = new Date(expiresAt * 1000).toLocaleString("sv");
  return [`Your identity: ${identity}`, "Proxy generation succeeded", `Your proxy is valid until: ${until}`];
}

function details(proxy: ProxyDescription, now: EpochSeconds): string[] {
  const timeLeft = (expiresAt: EpochSeconds): string => (expiresAt > now ? formatDuration(expiresAt - now) : "expired");
  return [
    `Subject: ${proxy.subject}`,
    `Issuer: ${proxy.issuer}`,
    `Identity: ${proxy.identity}`,
    `Time left for proxy: ${timeLeft(proxy.expiresAt)}`,
    `Proxy path: ${proxy.path}`,
    `Proxy type: ${proxy.limited ? "limited" : "full rights"}`,
    ...(proxy.keyBits ? [`Proxy key length: ${proxy.keyBits}`] : []),
    ...proxy.memberships.flatMap(({ vo, fqans, expiresAt }) => [
      `VO: ${vo}`,
      ...fqans.map((fqan) => `  Attribute: ${fqan}`),
      `  Time left: ${timeLeft(expiresAt)}`,
    ]),
  ];
}
