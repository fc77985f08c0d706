import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "../../test/support/files.ts";
import { timed } from "../timing.ts";

export const HOSTS = ["ce1.grid.test", "ce2.grid.test", "ce3.grid.test"];

/** The only way in which ARC's client brokers by load between named sites. Ours takes the same flags. */
export const SITE_FLAGS = [
  ...HOSTS.flatMap((host) => ["-c", `ldap://${host}:2135/o=glue`]),
  "-S",
  "org.nordugrid.arcrest",
];

const TOMORROW = new Date(Date.now() + 86_400_000).toISOString().replace(/\.\d+/, "");
/** The sites share the machine with the clients, so jobs that ran would slow whichever client came next. */
export const NOT_BEFORE_TOMORROW = `(starttime="${TOMORROW}")`;

const folders = [];
process.on("exit", () => {
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
});

/** A user of one client, `ours`, `arc` (ARC 6's) or `arc7`, with a job list and a state folder of their own. */
export function clientOf(kind, files = {}, checkout = ROOT) {
  const folder = mkdtempSync(join(tmpdir(), "arcbroker-bench-"));
  folders.push(folder);
  for (const [name, content] of Object.entries({ "client.conf": "", ...files }))
    writeFileSync(join(folder, name), content);
  const commandLine = (name, ...args) => [
    ...["env", "-u", "NODE_EXTRA_CA_CERTS", `ARCBROKER_HOME=${folder}`],
    ...(kind === "ours" ? [process.execPath, join(checkout, "dist", `${name}.js`)] : [`/usr/bin/${name}`]),
    ...args,
    ...["-z", join(folder, "client.conf")],
  ];
  return {
    folder,
    commandLine,
    /** Runs a command, and throws unless it succeeds. */
    async time(name, ...args) {
      const line = commandLine(name, ...args, "-j", join(folder, "jobs.dat"));
      const result = await timed(line, { cwd: folder, enter: kind === "arc7" ? ["arc7"] : [] });
      if (result.status !== 0)
        throw new Error(`${kind} ${name} exited ${result.status}: ${result.stderr.slice(0, 1000)}`);
      return result;
    },
  };
}
