// Times how long a hostile policy runs before it is stopped, from the start of its sandbox.
//   node --import tsx bench/sandbox.ts
import { policyFromSource } from "../src/policy/catalogue.ts";
import { createScheduler } from "../src/rank/host/create-scheduler.ts";
import { HOSTILE_SCRIPTS, scriptOf } from "../test/support/hostile-scripts.ts";
import { arrivals, decideAfresh, site } from "../test/support/scheduling.ts";

/** Prints a Markdown table. */
export async function benchmarkSandbox() {
  console.log("| Script | Time | CPU time | Result |\n|---|--:|--:|---|");
  for (const [kind, body] of [["an honest one", ""], ...HOSTILE_SCRIPTS]) {
    const [start, startCpu] = [performance.now(), process.cpuUsage()];
    const scheduler = await createScheduler(
      await policyFromSource({ name: "p", origin: "user", file: "p.js", source: scriptOf(body) }),
    );
    const result = await decideAfresh(scheduler, { targets: [site("a")] }, arrivals(1)).then(
      () => "placed",
      ({ message }) => message,
    );
    await scheduler.close();
    const { user, system } = process.cpuUsage(startCpu);
    const times = [(performance.now() - start) / 1000, (user + system) / 1e6].map(
      (seconds) => `${seconds.toFixed(2)} s`,
    );
    console.log(`| ${kind} | ${times.join(" | ")} | ${result} |`);
  }
}

if (process.argv[1] === import.meta.filename) await benchmarkSandbox();
