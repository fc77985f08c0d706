import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { commandPath, run } from "../../test/support/programs.ts";

export const HOSTS = ["ce1.grid.test", "ce2.grid.test", "ce3.grid.test"];

/** The only way in which ARC's client brokers by load between named sites. Ours takes the same flags. */
export const SITE_FLAGS = [
  ...HOSTS.flatMap((host) => ["-c", `ldap://${host}:2135/o=glue`]),
  "-S",
  "org.nordugrid.arcrest",
];

const folders = [];
process.on("exit", () => {
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
});

/** A user of one client, `ours` or `arc`, with a job list and a state folder of their own. */
export function clientOf(kind, files = {}) {
  const folder = mkdtempSync(join(tmpdir(), "arcbroker-bench-"));
  folders.push(folder);
  for (const [name, content] of Object.entries({ "client.conf": "", ...files }))
    writeFileSync(join(folder, name), content);
  const commandLine = (name, ...args) => [
    ...["env", "-u", "NODE_EXTRA_CA_CERTS", `ARCBROKER_HOME=${folder}`],
    ...(kind === "ours" ? [process.execPath, commandPath(name)] : [`/usr/bin/${name}`]),
    ...args,
    ...["-z", join(folder, "client.conf")],
  ];
  return {
    folder,
    commandLine,
    /** Runs a command, and throws unless it succeeds. */
    async time(name, ...args) {
      const [usage, began] = [join(folder, "usage"), performance.now()];
      const line = commandLine(name, ...args, "-j", join(folder, "jobs.dat"));
      const { status, stdout, stderr } = await run("/usr/bin/time", ["-f", "%M", "-o", usage, ...line], {
        cwd: folder,
      });
      const seconds = (performance.now() - began) / 1000;
      if (status !== 0) throw new Error(`${kind} ${name} exited ${status}: ${stderr.slice(0, 1000)}`);
      return { seconds, stdout, peakMb: Math.round(Number(readFileSync(usage, "utf8")) / 1024) };
    },
  };
}
