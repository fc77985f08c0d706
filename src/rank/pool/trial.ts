import { failureOf, type Warning } from "../../model/errors.ts";
import type { Outcome } from "../../model/history.ts";
import { createJob, type Job } from "../../model/job.ts";
import { createTarget, type Target } from "../../model/target.ts";
import { HOUR, MINUTE } from "../../model/time.ts";
import type { LoadedPolicy } from "../../policy/catalogue.ts";
import { createScheduler } from "../host/create-scheduler.ts";
import { describePolicy, type PolicyDescription } from "../host/open-policy.ts";
import type { PlacedJob, ScheduledJob, Scheduler } from "../scheduler.ts";

export interface Trial extends PolicyDescription {
  readonly warnings: readonly Warning[];
}

const NOW = 1_800_000_000;

/**
 * Runs every hook of a script on a small made-up grid, and throws where it fails. A failure only on a site that
 * publishes next to nothing is a warning, since the author's grid may have no such site.
 */
export async function tryPolicy(policy: LoadedPolicy): Promise<Trial> {
  const description = await describePolicy(policy);
  const { mandatory = [], optional = [] } = description.declaration.figures ?? {};
  const scheduler = await createScheduler(policy);
  try {
    const described = [1, 2, 4].map((size) => describedTarget(size, [...mandatory, ...optional]));
    await exercise(scheduler, described);
    const warnings = await exercise(scheduler, [...described, bareTarget("bare", mandatory)]).then(
      () => [],
      (error) => {
        const message = `${failureOf(error).message} (on a site that publishes no load, speed or optional figures)`;
        return [{ code: "policy-fragile", message }];
      },
    );
    return { ...description, warnings };
  } finally {
    await scheduler.close();
  }
}

async function exercise(scheduler: Scheduler, targets: readonly Target[]): Promise<void> {
  const placed = targets.map(
    ({ id }, index): PlacedJob => ({
      ...sampleJob(`earlier-${index}`, { wallSeconds: HOUR }),
      targetId: id,
      placedAt: NOW - HOUR,
      startedAt: index === 1 ? NOW - MINUTE : undefined,
      movable: true,
    }),
  );
  const outcomes = targets.map(({ site, queue }): Outcome => {
    const times = { endedAt: NOW - HOUR, waitSeconds: MINUTE, transferSeconds: 1, runSeconds: HOUR };
    return { taskId: site, owner: "user", kind: "sample", cores: 1, site, queue, result: "finished", ...times };
  });
  const arrivals = [
    sampleJob("short", { wallSeconds: MINUTE, memoryMb: 500 }),
    sampleJob("wide", { wallSeconds: 10 * HOUR, memoryMb: 2000, cores: 4 }),
  ];
  for (const hasAgent of [false, true]) {
    scheduler.reset();
    scheduler.learn({ targets, placed, outcomes });
    await scheduler.decide({ now: NOW, arrivals, mayHold: hasAgent, mayMove: hasAgent, listed: targets.length });
  }
}

function sampleJob(name: string, fields: Partial<Job>): ScheduledJob {
  const job = createJob({ name, executable: "sample", ...fields });
  return { id: name, job, owner: "user", kind: "sample", createdAt: NOW - HOUR };
}

function bareTarget(name: string, figureNames: readonly string[]): Target {
  const figures = Object.fromEntries(
    figureNames.map((figure) => [figure, { value: 1, measuredAt: NOW, source: name }]),
  );
  const site = `${name}.example.org`;
  return createTarget({ site, queue: "main", endpoint: `local://${name}`, source: name, fetchedAt: NOW, figures });
}

/** The smallest is full. */
function describedTarget(size: number, figureNames: readonly string[]): Target {
  const node = { nodes: size, cores: 8, memoryMb: 16_384 * size, architecture: "x86_64", cpuMhz: 2000 + 100 * size };
  return {
    ...bareTarget(`size-${size}`, figureNames),
    totalSlots: 8 * size,
    freeSlots: 8 * (size - 1),
    runningJobs: 8,
    waitingJobs: size === 1 ? 5 : 0,
    preparingJobs: 0,
    speed: size,
    nodeTypes: [{ ...node, benchmarks: { specint2000: 1000 * size } }],
    limits: { maxWallSeconds: 24 * HOUR * size },
    freeDiskMb: 100_000,
    utcOffsetHours: size,
  };
}
