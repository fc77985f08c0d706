import { loadClientConf } from "../../config/client-conf.ts";
import { proxyPath } from "../../credentials/lookup.ts";
import { describeProxy, type ProxyDescription, removeProxy, writeProxy } from "../../credentials/proxy.ts";
import { loadUserCertificate } from "../../credentials/user-certificate.ts";
import { parseDuration } from "../../io/quantities.ts";
import { formatDuration } from "../../model/format.ts";
import { type EpochSeconds, HOUR, systemClock } from "../../model/time.ts";
import { defineCommand } from "../command.ts";
import { toggle, value } from "../flags/kinds.ts";
import { print, printJson, printWarning } from "../output.ts";
import { readPassPhrase } from "../pass-phrase.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .options({
        cert: value("C", "Your certificate: PEM, or .p12 with its key"),
        key: value("K", "Your private key, as PEM"),
        proxy: value("P", "The proxy file"),
        lifetime: { ...value(undefined, "A bare number is hours"), default: "12 h" },
        bits: { type: "number", default: 2048, choices: [2048, 3072, 4096], describe: "The size of the proxy's key" },
        info: toggle("I", "Show the proxy; exit with 1 if it has expired"),
        remove: { ...toggle("r", "Delete the proxy"), conflicts: "info" },
      })
      .example("$0 proxy", "Make a proxy from ~/.globus/usercert.pem and userkey.pem")
      .example("$0 proxy -C me.p12 --lifetime 2d", "Make one from a browser's export")
      .example("$0 proxy -I", "Show whose it is and how long it lasts"),

  async run(args, { signal }) {
    const environment = process.env;
    const clientConf = await loadClientConf({ path: args.conffile, environment, warn: printWarning });
    const path = args.proxy ?? proxyPath({ environment, clientConf });
    if (args.remove) {
      await removeProxy(path);
      if (args.json) printJson({ removed: path });
      return 0;
    }
    if (!args.info) {
      const options = { path, lifetimeSeconds: parseDuration(args.lifetime, HOUR), keyBits: args.bits };
      const files = { certificatePath: args.cert, keyPath: args.key };
      const signer = await loadUserCertificate(files, { environment, clientConf }, (file) =>
        readPassPhrase(file, signal),
      );
      await writeProxy(signer, options, systemClock());
    }
    const now = systemClock();
    const proxy = await describeProxy(path, now);
    if (args.json) printJson(proxy);
    else print(...(args.info ? details(proxy, now) : announcement(proxy)));
    return proxy.expiresAt > now ? 0 : 1;
  },
});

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
