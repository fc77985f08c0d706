import { spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { shellWord } from "../../../src/io/text/shell.ts";
import { elementsAt, textAt } from "../../../src/io/text/xml.ts";
import { systemClock } from "../../../src/model/time.ts";
import { EVENTS, logEvent, onCondorNode } from "./condor.ts";

export const CANCELLED = "Job is canceled by external request";

/** The life of A-REX's jobs, from ACCEPTED through a first-come-first-served batch system to FINISHED. */
export function createBatch(options) {
  const jobs = new Map();
  const waiting = new Set();
  const running = new Set();
  const runs = new Map();
  let isPaused = false;
  const isCondor = options.batchSystem === "condor";
  const run = isCondor ? onCondorNode(options.run) : options.run;

  function dispatch() {
    for (const job of waiting) {
      if (isPaused || usedSlots() + job.cores > options.slots) return;
      waiting.delete(job);
      void execute(job);
    }
  }

  const usedSlots = () => [...running].reduce((sum, { cores }) => sum + cores, 0);

  async function execute(job) {
    const count = runs.get(job.marker) ?? { started: 0, completed: 0 };
    runs.set(job.marker, count);
    count.started++;
    running.add(job);
    Object.assign(job, { startedAt: systemClock(), stopper: new AbortController() });
    const streams = options.sharesSession && !isCondor ? [job.stdout, job.stderr].filter(Boolean) : [];
    for (const name of streams) job.files.set(name, Buffer.alloc(0));
    options.onRun?.("start", job);

    const result = await Promise.resolve(run(job, job.stopper.signal)).catch((error) => {
      if (!job.stopper.signal.aborted) throw error;
      return { failure: CANCELLED };
    });
    conclude(job, count, result);
    options.onRun?.("end", job);
  }

  function conclude(job, count, result) {
    const { exitCode = result?.failure ? undefined : 0, files = {} } = result ?? {};
    for (const [name, content] of Object.entries(files)) job.files.set(name, Buffer.from(content));
    if (exitCode === 0) count.completed++;
    running.delete(job);
    if (job.publishedState === "OTHER") return dispatch();
    const failure = result?.failure ?? (exitCode ? `LRMS error: (${exitCode}) Job failed` : undefined);
    job.exitCode = exitCode;
    end(job, job.stopper.signal.aborted ? CANCELLED : failure);
  }

  function end(job, failure) {
    waiting.delete(job);
    Object.assign(job, { state: "FINISHED", endedAt: systemClock(), failure });
    const isKept = (name) =>
      [job.stdout, job.stderr, ...job.outputs].some(
        (kept) => kept === "/" || `${name}/`.startsWith(`${kept}/`.replace("//", "/")),
      );
    for (const name of job.files.keys()) if (!isKept(name)) job.files.delete(name);
    if (job.isToBeCleaned) jobs.delete(job.id);
    dispatch();
  }

  function advance(job) {
    if (job.state !== "PREPARING" || !job.uploads.every((name) => job.complete.has(name))) return;
    job.state = "INLRMS";
    if (isCondor) logEvent(job, EVENTS.submitted);
    waiting.add(job);
    dispatch();
  }

  return {
    jobs,
    runs,
    load: () => ({ usedSlots: usedSlots(), runningJobs: running.size, waitingJobs: waiting.size }),
    isRunning: (job) => running.has(job),
    add(job) {
      jobs.set(job.id, job);
      if (job.dryRun) end(job, "Job has dryrun requested. Job skipped.");
      advance(job);
    },
    completeUpload(job, name) {
      job.complete.add(name);
      advance(job);
    },
    kill(job) {
      if (job.publishedState === "OTHER") job.publishedState = undefined;
      if (running.has(job)) {
        job.state = "CANCELING";
        job.stopper.abort();
      } else if (job.state !== "FINISHED") end(job, CANCELLED);
    },
    /** As `condor_hold` does: the job's processes end, and it stays in the queue until it is killed. */
    hold(job, reason, code = 1) {
      logEvent(job, EVENTS.held(reason, code));
      job.publishedState = "OTHER";
      waiting.delete(job);
      job.stopper?.abort();
    },
    clean(job) {
      job.isToBeCleaned = true;
      if (job.state === "FINISHED") jobs.delete(job.id);
    },
    restart(job) {
      if (!job.failure || job.reruns-- <= 0) return false;
      Object.assign(job, { state: "PREPARING", failure: undefined, exitCode: undefined, endedAt: undefined });
      advance(job);
      return true;
    },
    /** What A-REX does ten minutes after it has taken a job up. */
    expireUploads(afterSeconds = 0) {
      for (const job of jobs.values()) {
        const missing = job.uploads.find((name) => !job.complete.has(name));
        if (job.state === "PREPARING" && systemClock() - job.submittedAt >= afterSeconds)
          end(job, `User file: /${missing} - Timeout waiting`);
      }
    },
    pause(paused = true) {
      isPaused = paused;
      dispatch();
    },
    stop() {
      isPaused = true;
      for (const job of running) job.stopper.abort();
    },
  };
}

/** Reads an ADL `ActivityDescription`. */
export function readJob(element, owner, version) {
  const [application] = elementsAt(element, "Application");
  const pairs = elementsAt(application, "Environment").map((pair) => [
    textAt(pair, "Name"),
    textAt(pair, "Value") ?? "",
  ]);
  const environment = Object.fromEntries(pairs);
  const inputs = elementsAt(element, "DataStaging", "InputFile");
  const namesOf = (files) => files.map((file) => textAt(file, "Name"));
  return {
    id: randomBytes(version === 6 ? 27 : 6).toString("hex"),
    owner,
    description: serialise(element),
    name: textAt(element, "ActivityIdentification", "Name"),
    marker: environment.ARCBROKER_ATTEMPT,
    executable: textAt(application, "Executable", "Path"),
    arguments: elementsAt(application, "Executable", "Argument").map(({ text }) => text),
    environment,
    stdin: textAt(application, "Input"),
    stdout: textAt(application, "Output"),
    stderr: textAt(application, "Error"),
    reruns: Number(textAt(application, "Rerun") ?? 0),
    dryRun: textAt(application, "DryRun") === "true",
    queue: textAt(element, "Resources", "QueueName"),
    cores: Number(textAt(element, "Resources", "SlotRequirement", "NumberOfSlots") ?? 1),
    coresPerNode: Number(textAt(element, "Resources", "SlotRequirement", "SlotsPerHost")),
    wallSeconds: Number(textAt(element, "Resources", "WallTime")) || undefined,
    delegationId: textAt(element, "DataStaging", "DelegationID"),
    uploads: namesOf(inputs.filter((file) => elementsAt(file, "Source").length === 0)),
    outputs: namesOf(elementsAt(element, "DataStaging", "OutputFile")),
    state: "PREPARING",
    submittedAt: systemClock(),
    files: new Map(),
    complete: new Set(),
  };
}

function serialise({ name, text, children }) {
  const content = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;") + children.map(serialise).join("");
  return `<${name}>${content}</${name}>`;
}

/** A `run` that only takes time, and writes the job's marker to its standard output and to each output file. */
export function pretendFor(seconds) {
  return async (job, signal) => {
    await sleep(1000 * (typeof seconds === "function" ? seconds(job) : seconds), undefined, { signal });
    const names = [job.stdout, ...job.outputs].filter(
      (name) => name && name !== job.stderr && !/\/$|^\.arcbroker-(archive|manifest)$/.test(name),
    );
    return { files: Object.fromEntries(names.map((name) => [name, `${job.marker}\n`])) };
  };
}

/** A `run` that really runs the job's program. */
export async function runForReal(job, signal) {
  const folder = mkdtempSync(join(tmpdir(), "arcbroker-arex-"));
  for (const [name, content] of job.files) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content, { mode: 0o700 });
  }
  const streams = [job.stdin, job.stdout, job.stderr].map((name) => shellWord(name ?? "/dev/null"));
  const program = job.executable.startsWith("/") ? job.executable : `./${job.executable}`;
  const script = `exec "$@" <${streams[0]} >>${streams[1]} 2>>${streams[2]}`;
  const env = { PATH: process.env.PATH, ...job.environment };
  const child = spawn("sh", ["-c", script, "sh", program, ...job.arguments], { cwd: folder, env, detached: true });
  const collect = () => {
    for (const name of readdirSync(folder, { recursive: true })) {
      const path = join(folder, name);
      if (statSync(path, { throwIfNoEntry: false })?.isFile()) job.files.set(name, readFileSync(path));
    }
  };
  const stop = () => process.kill(-child.pid, "SIGKILL");
  const watcher = setInterval(() => {
    try {
      collect();
    } catch (error) {
      // A running job may remove a file between the listing and the reading.
      if (error.code !== "ENOENT") throw error;
    }
  }, 100);
  signal.addEventListener("abort", stop);
  const [exitCode] = await once(child, "exit");
  signal.removeEventListener("abort", stop);
  clearInterval(watcher);
  // As a batch system does, for whatever the job left running.
  spawnSync("sh", ["-c", `kill -KILL -${child.pid}`]);
  collect();
  rmSync(folder, { recursive: true, force: true });
  return exitCode === null ? { failure: "LRMS error: (265) Job failed" } : { exitCode };
}
