import type { BrokerEvent } from "../model/events.ts";
import { TASK_STATES, type TaskState } from "../model/task.ts";

export type TaskCounts = Readonly<Partial<Record<TaskState, number>>>;

export interface Metrics {
  countRequest(operation: string, status: number, seconds: number): void;
  countEvent(event: BrokerEvent): void;
  /** The whole service's figures, in Prometheus's text format. They name no user. */
  format(): string;
}

const BUCKET_SECONDS = [0.005, 0.025, 0.1, 0.5, 2.5, 10, 60];

/** By all that follows the family's name: a suffix, labels or both. No label holds a user's text. */
type Samples = Map<string, number>;

export function createMetrics(): Metrics {
  const requests: Samples = new Map();
  const decisions: Samples = new Map();
  const changes: Samples = new Map();
  const durations = new Map<string, { readonly buckets: number[]; count: number; seconds: number }>();
  const increment = (samples: Samples, key: string): void => void samples.set(key, (samples.get(key) ?? 0) + 1);

  function* durationSamples(): Generator<[string, number]> {
    for (const [operation, { buckets, count, seconds }] of durations) {
      const label = `operation="${operation}"`;
      for (const [index, bound] of BUCKET_SECONDS.entries())
        yield [`_bucket{${label},le="${bound}"}`, buckets[index] ?? 0];
      yield [`_bucket{${label},le="+Inf"}`, count];
      yield [`_sum{${label}}`, seconds];
      yield [`_count{${label}}`, count];
    }
  }

  return {
    countRequest(operation, status, seconds) {
      increment(requests, `{operation="${operation}",code="${status}"}`);
      const histogram = durations.get(operation) ?? { buckets: [], count: 0, seconds: 0 };
      durations.set(operation, histogram);
      histogram.count++;
      histogram.seconds += seconds;
      for (const [index, bound] of BUCKET_SECONDS.entries()) {
        if (seconds <= bound) histogram.buckets[index] = (histogram.buckets[index] ?? 0) + 1;
      }
    },
    countEvent(event) {
      if (event.type === "decision") increment(decisions, `{action="${event.decision.action}"}`);
      if (event.type === "task" && event.task.state !== event.previousState) {
        increment(changes, `{state="${event.task.state}"}`);
      }
    },
    format() {
      const { user, system } = process.cpuUsage();
      return [
        family("arcbroker_http_requests_total", "counter", "Requests answered.", requests),
        family("arcbroker_http_request_duration_seconds", "histogram", "Time to answer.", durationSamples()),
        family("arcbroker_decisions_total", "counter", "Decisions on tasks.", decisions),
        family("arcbroker_task_transitions_total", "counter", "Times that a task entered a state.", changes),
        family("process_cpu_seconds_total", "counter", "CPU time used.", [["", (user + system) / 1e6]]),
        family("process_resident_memory_bytes", "gauge", "Resident memory.", residentBytes()),
        family("process_start_time_seconds", "gauge", "Start time.", [["", performance.timeOrigin / 1000]]),
      ].join("");
    },
  };
}

/** On Linux, Node reads this from /proc, which a host may hide. */
function residentBytes(): [string, number][] {
  try {
    return [["", process.memoryUsage.rss()]];
  } catch {
    return [];
  }
}

export function formatTaskCounts(owners: readonly TaskCounts[]): string {
  const samples = TASK_STATES.map((state): [string, number] => [
    `{state="${state}"}`,
    owners.reduce((sum, counts) => sum + (counts[state] ?? 0), 0),
  ]);
  return family("arcbroker_tasks", "gauge", "Tasks in each state.", samples);
}

function family(name: string, type: string, help: string, samples: Iterable<readonly [string, number]>): string {
  const lines = Array.from(samples, ([rest, value]) => `${name}${rest} ${value}\n`);
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join("")}`;
}
