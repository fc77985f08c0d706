import { existsSync } from "node:fs";
import { access, constants, realpath } from "node:fs/promises";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { choosePolicy } from "../../broker/brokering.ts";
import { storeAddress } from "../../broker/tracking.ts";
import type { Workspace } from "../../broker/workspace.ts";
import type { Environment } from "../../io/disk/home.ts";
import { packagePath } from "../../io/disk/package.ts";
import { shellWord } from "../../io/text/shell.ts";
import { sumOf } from "../../model/collections.ts";
import { formatCount } from "../../model/format.ts";
import { openStore } from "../../tracker/record/store/open.ts";
import { examine, type Finding, ok, problem, warning } from "./finding.ts";

/** Runs the script, so the sandbox is tried too. */
export async function examinePolicy({ configuration, schedulers }: Workspace): Promise<readonly Finding[]> {
  const remedy = "mend it, or choose one that `arcbroker policy list` shows";
  return examine("policy", remedy, async () => {
    const { spec, origin } = choosePolicy(undefined, configuration);
    const findings = await examine("policy", remedy, () => schedulers.withScheduler(spec, async () => []));
    const chosen = `${spec}, from ${origin}`;
    if (findings.length === 0) return [ok("policy", chosen)];
    return findings.map((finding) => ({ ...finding, message: `${chosen}: ${finding.message}` }));
  });
}

export function examineStore(workspace: Workspace): Promise<readonly Finding[]> {
  return examine("store", "check tracking.store in the settings, or move the damaged file away", async () => {
    const address = storeAddress(workspace);
    const isFile = address.startsWith("/");
    const barred = isFile ? await firstUnwritable([address, dirname(address)]) : undefined;
    if (barred) return [problem("store", `${barred} cannot be written`, "mend its permissions, or set ARCBROKER_HOME")];
    const store = openStore(address);
    const counts = await store.count(workspace.configuration.user).finally(() => store.close());
    // A database's URL may hold a password.
    const name = isFile ? address : "the PostgreSQL database";
    return [ok("store", `${name} holds ${formatCount(sumOf(Object.values(counts), Number), "task")} of yours`)];
  });
}

async function firstUnwritable(paths: readonly string[]): Promise<string | undefined> {
  for (const path of paths.map(nearestExisting)) {
    if (!(await permits(path, constants.W_OK))) return path;
  }
  return undefined;
}

function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(path));
}

export async function examineCommands({ PATH = "" }: Environment): Promise<readonly Finding[]> {
  const found = await programsOnPath("arcsub", PATH);
  const [first] = found;
  const ours = found.find(({ isOurs }) => isOurs);
  const other = found.find(({ isOurs }) => !isOurs);
  if (!first) {
    const remedy = "run `npm install --global`, and put the bin folder under `npm prefix --global` on PATH";
    return [warning("commands", "no arcsub is on PATH", remedy)];
  }
  if (first.isOurs) return [ok("commands", `arcsub is ours, ${first.path}${other ? `, before ${other.path}` : ""}`)];
  const ways = "use `arcbroker sub`, or give ARC's client our policies with `arcbroker plugin install`";
  const remedy = ours ? `put ${shellWord(dirname(ours.path))} earlier on PATH, ${ways}` : ways;
  return [warning("commands", `arcsub is ${first.path}, which is not this arcbroker's`, remedy)];
}

async function programsOnPath(name: string, searchPath: string): Promise<{ path: string; isOurs: boolean }[]> {
  const own = await realpath(packagePath("dist"));
  const programs = [];
  for (const path of searchPath.split(delimiter).map((folder) => resolve(join(folder, name)))) {
    if (!(await permits(path, constants.X_OK))) continue;
    const real = await realpath(path);
    programs.push({ path, isOurs: dirname(real) === own && basename(real) === `${name}.js` });
  }
  return programs;
}

function permits(path: string, mode: number): Promise<boolean> {
  return access(path, mode).then(
    () => true,
    () => false,
  );
}
