import { posix } from "node:path";
import { shellWord } from "../../io/text/shell.ts";
import { isDefined } from "../../model/collections.ts";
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
  const variable = job.environment.find(([name]) => !isVariableName(name));
  if (variable) refuse(`cannot set a variable named ${JSON.stringify(variable[0])}`);
}

export function isVariableName(name: string): boolean {
  return /^[A-Za-z_]\w*$/.test(name);
}

/** The script that job-runner.sh runs for a job, with the job's directory as its home. */
export function writeProgram(job: Job): string {
  const { folders, redirections } = shellStreams({ ...job, stdin: job.stdin ?? "/dev/null" });
  const command = job.executable ? [executablePath(job.executable, job), ...job.arguments] : ["true"];
  return [
    "cd || exit",
    ...folders.map((folder) => `mkdir -p ${folder} || exit`),
    ...job.environment.map(([name, value]) => `export ${name}=${shellWord(value)}`),
    `exec ${[...command.map(shellWord), ...redirections].join(" ")}`,
  ].join("\n");
}

export type Streams = Pick<Job, "stdin" | "stdout" | "stderr">;

/** As words of the shell: the files that the streams are written to, the folders that those need, and how to open all. */
export function shellStreams(streams: Streams): Record<"files" | "folders" | "redirections", string[]> {
  const [stdout, stderr] = [streams.stdout, streams.stderr].map(streamPath);
  const files = [stdout, stderr].filter(isDefined);
  return {
    files: files.map(shellWord),
    folders: files.filter((path) => path.includes("/", 2)).map((path) => shellWord(posix.dirname(path))),
    redirections: [
      streams.stdin && `<${shellWord(streamPath(streams.stdin) ?? "/dev/null")}`,
      stdout && `>${shellWord(stdout)}`,
      // Without a file of its own, standard error goes to the site's log of the job.
      stderr && `2>${stderr === stdout ? "&1" : shellWord(stderr)}`,
    ].flatMap((word) => word || []),
  };
}

function streamPath(name: string | undefined): string | undefined {
  return name && name !== "/dev/null" ? `./${partsOfJobPath(name).join("/")}` : undefined;
}
