import { tmpdir } from "node:os";

// What ARC's HTCondor back end does to a job, where nodes do not share the front end's disk.

const event = (kind, text) => `${kind} (001.000.000) 2030-01-01 00:00:00 ${text}\n...\n`;
const SITES_FILES = ["log", "condorjob.jdl", "condorjob.sh"];

export const EVENTS = {
  submitted: event("000", "Job submitted from host: <127.0.0.1>"),
  executing: event("040", "Finished transferring input files") + event("001", "Job executing on host: <127.0.0.1>"),
  held: (reason, code) => event("012", `Job was held.\n\t${reason}\n\tCode ${code} Subcode 0`),
};

export function logEvent(job, text) {
  job.files.set("log", Buffer.concat([job.files.get("log") ?? Buffer.alloc(0), Buffer.from(text)]));
}

/** A `run` that works on a copy of the job's folder, of which only some files come back, and only if it ends by itself. */
export function onCondorNode(run) {
  return async (job, signal) => {
    logEvent(job, EVENTS.executing);
    const files = new Map([...job.files, ["condorjob.jdl", Buffer.from("Queue\n")]]);
    const environment = { ...job.environment, _CONDOR_SCRATCH_DIR: tmpdir() };
    const result = await run(Object.assign(Object.create(job), { files, environment }), signal);
    const comesBack = !signal.aborted && !result?.failure && (job.cores === 1 || job.cores === job.coresPerNode);
    const declared = [job.stdout, job.stderr, ...job.outputs];
    const isReturned = ([name]) => declared.includes(name) && !name.includes("/") && !SITES_FILES.includes(name);
    const written = [...files, ...Object.entries(result?.files ?? {})];
    return { ...result, files: Object.fromEntries(comesBack ? written.filter(isReturned) : []) };
  };
}
