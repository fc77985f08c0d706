// Times our arcinfo and rank beside ARC's, as whole processes, against scripted sites on loopback.
//   node --import tsx bench/discovery.ts [--full] [ROW...]

import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { temporaryFolder } from "../test/support/files.ts";
import { generateGrid, glue2Entries } from "../test/support/generated-grid.ts";
import { commandPath, run } from "../test/support/programs.ts";
import { scriptedUser, startScriptedArex } from "../test/support/scripted-arex.ts";
import { NEVER, startLdap, startSilentPort } from "../test/support/scripted-infosys.ts";
import { sideBySide, timed, withScope } from "./timing.ts";

const ARCS_COMMAND = "/usr/bin/arcinfo";
const LATENCY_MS = 50;
/** Where all sites answer, a deadline would only cut a slow machine short. */
const DEADLINE_SECONDS = { withSilentSites: 5, otherwise: 60 };
const JOB = "&(executable=/bin/true)(walltime=10)";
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

async function timeListing(command, env, expected, pattern = /^Computing service/gm) {
  const result = await timed(command, { env });
  const found = result.stdout.match(pattern)?.length ?? 0;
  if (found !== expected)
    throw new Error(`${command[0]} listed ${found} of ${expected}: ${result.stderr.slice(0, 1000)}`);
  return result;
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
  const rank = [process.execPath, commandPath("arcbroker"), "rank", ...args, "-e", JOB];
  const regular = newHome();
  await ours(regular);
  await timeListing(rank, regular, 1, /^ *1 /gm);

  const fresh = await sideBySide(silent > 0 ? 1 : 7, {
    first: () => ours(newHome()),
    cold() {
      rmSync(join(regular.ARCBROKER_HOME, "cache.db"));
      return ours(regular);
    },
    ...(isArcInstalled() && { arc: () => timeListing([ARCS_COMMAND, ...args], newHome(), sites - silent) }),
  });
  const cached = await sideBySide(7, {
    warm: () => ours(regular),
    rank: () => timeListing(rank, regular, 1, /^ *1 /gm),
  });
  return [fresh.first, fresh.cold, cached.warm, cached.rank, fresh.arc].map((figures) =>
    figures ? `${figures.seconds.toFixed(2)} s` : "not installed",
  );
}

/** A global installation of arcbroker may have taken the name. */
function isArcInstalled() {
  return existsSync(ARCS_COMMAND) && readFileSync(ARCS_COMMAND).subarray(1, 4).toString() === "ELF";
}

const { values, positionals } = parseArgs({ options: { full: { type: "boolean" } }, allowPositionals: true });
const chosen =
  positionals.length > 0
    ? positionals.map((row) => CASES[row - 1])
    : CASES.filter(({ isSlow }) => values.full || !isSlow);

// ARC's client has no cache, so it has one column.
console.log("| Discovery | First ever | Cold | Warm | Warm `rank` | ARC's `arcinfo` |\n|---|--:|--:|--:|--:|--:|");
for (const { protocol, sites, silent } of chosen) {
  const times = await withScope((scope) => measure({ protocol, sites, silent }, scope));
  console.log(
    `| ${sites} sites over ${protocol}${silent ? `, ${silent} of them silent` : ""} | ${times.join(" | ")} |`,
  );
}
const { node } = await sideBySide(7, { node: () => timed([process.execPath, "-e", "0"]) });
console.log(`\nNode alone starts in ${node.seconds.toFixed(2)} s.`);
