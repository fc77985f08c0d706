// Times our arcinfo and rank beside ARC's, as whole processes, against scripted sites on loopback.
//   node --import tsx bench/discovery.ts [--full]

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { median } from "../src/model/collections.ts";
import { temporaryFolder } from "../test/support/files.ts";
import { generateGrid, glue2Entries } from "../test/support/generated-grid.ts";
import { commandPath, run } from "../test/support/programs.ts";
import { scriptedUser, startScriptedArex } from "../test/support/scripted-arex.ts";
import { NEVER, startLdap, startSilentPort } from "../test/support/scripted-infosys.ts";

const ARCS_COMMAND = "/usr/bin/arcinfo";
const LATENCY_MS = 50;
/** Where all sites answer, a deadline would only cut a slow machine short. */
const DEADLINE_SECONDS = { withSilentSites: 5, otherwise: 60 };
const LONGEST_RUN_SECONDS = 150;
const JOB = "&(executable=/bin/true)(walltime=10)";
const RUNS = { cold: 3, warm: 7 };
const CASES = [
  { protocol: "LDAP", sites: 40, silent: 0 },
  { protocol: "LDAP", sites: 40, silent: 2 },
  { protocol: "REST", sites: 40, silent: 0 },
  { protocol: "REST", sites: 40, silent: 2, isSlow: true },
  { protocol: "LDAP", sites: 400, silent: 0 },
  { protocol: "REST", sites: 400, silent: 0, isSlow: true },
];

/** Each starts one site, and gives its URL. */
const PROTOCOLS = {
  LDAP: {
    interfaceName: "org.nordugrid.ldapglue2",
    async start(scope, site, index, isSilent) {
      const host = `127.2.${Math.floor(index / 250)}.${(index % 250) + 1}`;
      const answer = isSilent ? NEVER : { entries: glue2Entries(site) };
      return `${(await startLdap(scope, () => answer, { host, latencyMs: LATENCY_MS })).url}/o=glue`;
    },
  },
  REST: {
    interfaceName: "org.nordugrid.arcrest",
    async start(scope, site, _index, isSilent) {
      if (isSilent) return `https://127.0.0.1:${await startSilentPort(scope)}/arex`;
      const arex = await startScriptedArex(scope, { slots: site.queues[0].slots });
      arex.latencyMs = LATENCY_MS;
      return arex.endpoint;
    },
  },
};

/** Seconds, or `undefined` if the command did not print `pattern` as often as expected, in time. */
async function timeListing(command, env, expected, pattern = /^Computing service/gm) {
  const start = performance.now();
  const limited = ["-u", "NODE_EXTRA_CA_CERTS", "timeout", "-s", "KILL", String(LONGEST_RUN_SECONDS), ...command];
  const { stdout } = await run("env", limited, { env });
  const seconds = (performance.now() - start) / 1000;
  return (stdout.match(pattern)?.length ?? 0) === expected ? seconds : undefined;
}

async function medianOf(runs, measureOnce) {
  const times = [];
  while (times.length < runs) {
    times.push(await measureOnce());
    if (times.at(-1) === undefined) return "incomplete";
    if (times.at(-1) > LONGEST_RUN_SECONDS / 10) break;
  }
  return `${median(times).toFixed(2)} s`;
}

async function measure({ protocol, sites, silent }, scope) {
  const { start, interfaceName } = PROTOCOLS[protocol];
  const urls = [];
  for (const [index, site] of generateGrid({ sites, queuesPerSite: 3 }).entries()) {
    urls.push(await start(scope, site, index, index < silent));
  }
  const deadline = silent > 0 ? DEADLINE_SECONDS.withSilentSites : DEADLINE_SECONDS.otherwise;
  const args = ["-t", String(deadline), "-I", interfaceName, ...urls.flatMap((url) => ["-c", url])];
  const { environment } = scriptedUser(scope);
  // ARC finds an authority only under the hash of its name.
  await run("sh", ["-c", 'for f in *.0; do cp "$f" "$(openssl x509 -hash -noout -in "$f").0"; done'], {
    cwd: environment.X509_CERT_DIR,
  });
  const newHome = () => {
    const HOME = temporaryFolder(scope, { ".arc/client.conf": "" });
    return { ...environment, HOME, ARCBROKER_HOME: join(HOME, "arcbroker") };
  };
  const ours = (env) => timeListing([process.execPath, commandPath("arcinfo"), ...args], env, sites - silent);
  const theirs = () => timeListing([ARCS_COMMAND, ...args], newHome(), sites - silent);

  const homes = [];
  const cold = await medianOf(RUNS.cold, () => ours(homes[homes.push(newHome()) - 1]));
  const warm = await medianOf(RUNS.warm, () => ours(homes.at(-1)));
  const rank = [process.execPath, commandPath("arcbroker"), "rank", ...args, "-e", JOB];
  const ranked = await medianOf(RUNS.warm, () => timeListing(rank, homes.at(-1), 1, /^ *1 /gm));
  return [cold, warm, ranked, isArcInstalled() ? await medianOf(RUNS.cold, theirs) : "not installed"];
}

/** A global installation of arcbroker may have taken the name. */
function isArcInstalled() {
  return existsSync(ARCS_COMMAND) && readFileSync(ARCS_COMMAND).subarray(1, 4).toString() === "ELF";
}

/** Prints a Markdown table of medians. ARC's client has no cache, so it has one column. */
export async function benchmarkDiscovery({ full = false } = {}) {
  console.log("| Discovery | Cold | Warm | Warm `rank` | ARC's `arcinfo` |\n|---|--:|--:|--:|--:|");
  for (const benchmarkCase of CASES.filter(({ isSlow }) => full || !isSlow)) {
    const cleanUps = [];
    try {
      const { protocol, sites, silent } = benchmarkCase;
      const times = await measure(benchmarkCase, { after: (cleanUp) => cleanUps.push(cleanUp) });
      console.log(
        `| ${sites} sites over ${protocol}${silent ? `, ${silent} of them silent` : ""} | ${times.join(" | ")} |`,
      );
    } finally {
      for (const cleanUp of cleanUps) await cleanUp();
    }
  }
  const bareStart = await medianOf(RUNS.warm, () => timeListing([process.execPath, "-e", "0"], {}, 0));
  console.log(`| A bare Node start | ${bareStart} | ${bareStart} | ${bareStart} | |`);
}

if (process.argv[1] === import.meta.filename) {
  await benchmarkDiscovery(parseArgs({ options: { full: { type: "boolean" } } }).values);
}
