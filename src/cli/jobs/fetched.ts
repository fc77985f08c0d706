import { dirname } from "node:path";
import { formatCount } from "../../model/format.ts";
import type { Task } from "../../model/task.ts";
import { briefIfFinished } from "../../tracker/record/view.ts";
import { print } from "../output.ts";
import type { JobResult } from "./report.ts";

/** What a wait remembers of the results that it has fetched. Those that went well are only counted, unless each is to be reported. */
export class FetchedResults {
  readonly #results = new Map<string, JobResult | undefined>();
  readonly #countsByPlace = new Map<string, number>();

  constructor(private readonly reportsEach: boolean) {}

  add(results: readonly JobResult[]): void {
    for (const { task, details, failure, isApart, isCleaned } of results) {
      const isKept = this.reportsEach || failure || task.state !== "finished";
      this.#results.set(
        task.id,
        isKept ? { task: briefIfFinished(task), details, failure, isApart, isCleaned } : undefined,
      );
      if (!details || !("directory" in details)) continue;
      const place = `${isApart ? "Kept apart" : "Results stored"} under ${dirname(String(details.directory))}`;
      this.#countsByPlace.set(place, (this.#countsByPlace.get(place) ?? 0) + 1);
    }
  }

  has(id: string): boolean {
    return this.#results.has(id);
  }

  /** A fetch has seen the task later than the wait has, or else has cleaned it away. */
  resultOf(task: Task): JobResult {
    const isOutOfDate = this.has(task.id) && task.state !== "finished";
    return this.#results.get(task.id) ?? { task: isOutOfDate ? { ...task, state: "finished" } : task };
  }

  printWhere(): void {
    for (const [place, count] of this.#countsByPlace) print(`${place}: ${formatCount(count, "job")}`);
  }
}
