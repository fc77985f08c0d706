import { posix } from "node:path";
import { shellWord } from "../../io/text/shell.ts";
import { BrokerError } from "../../model/errors.ts";
import { formatCount } from "../../model/format.ts";
import type { Job } from "../../model/job.ts";
import type { EpochSeconds } from "../../model/time.ts";
import { executablePath, partsOfJobPath } from "../paths.ts";

/** Throws `refused`, or `invalid-input` for a path outside the job's directory, unless a plain shell can run the job. */
export function requireRunnable(job: Job, site: { name: string; slots?: number }, now: EpochSeconds): void {
  const refuse = (reason: string): never => {
    throw new BrokerError("refused", `${site.name} ${reason}`);
  };
  for (const { name, source } of job.inputs) {
    if (source.kind === "remote") refuse(`cannot fetch ${source.url}; download it, and name the file instead`);
    partsOfJobPath(name);
  }
  for (const { destination } of job.outputs) {
    if (destination) refuse(`cannot send an output to ${destination.url}; leave the destination empty to keep it`);
  }
  if ((job.cores ?? 1) > (site.slots ?? Number.POSITIVE_INFINITY)) {
    refuse(`has ${formatCount(site.slots ?? 0, "slot")}, and the job needs ${job.cores}`);
  }
  if ((job.notBefore ?? 0) > now) refuse("cannot hold a job until its start time");
  const variable = job.environment.find(([name]) => !/^[A-Za-z_]\w*$/.test(name));
  if (variable) refuse(`cannot set a variable named ${JSON.stringify(variable[0])}`);
}

/** The script that job-runner.sh runs for a job, with the job's directory as its home. */
export function writeProgram(job: Job): string {
  const [stdout, stderr] = [job.stdout, job.stderr].map(streamPath);
  const folders = [stdout, stderr].flatMap((path) => (path?.includes("/", 2) ? [posix.dirname(path)] : []));
  const redirections = [
    `<${shellWord(streamPath(job.stdin) ?? "/dev/null")}`,
    stdout ? `>${shellWord(stdout)}` : "",
    // Without a file of its own, standard error goes to the site's log of the job.
    stderr ? `2>${stderr === stdout ? "&1" : shellWord(stderr)}` : "",
  ];
  const command = job.executable ? [executablePath(job.executable, job), ...job.arguments] : ["true"];
  return [
    "cd || exit",
    ...folders.map((folder) => `mkdir -p ${shellWord(folder)} || exit`),
    ...job.environment.map(([name, value]) => `export ${name}=${shellWord(value)}`),
    `exec ${[...command.map(shellWord), ...redirections].join(" ")}`,
  ].join("\n");
}

function streamPath(name: string | undefined): string | undefined {
  return name && name !== "/dev/null" ? `./${partsOfJobPath(name).join("/")}` : undefined;
}
