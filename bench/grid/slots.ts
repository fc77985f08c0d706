// How much of a small site's slot time does work, from the first start to the last end, under `arcsub --wait` and under
// ARC's client. The clients take turns, and the two sites run side by side. Arguments set the number of runs, and
// choose one batch by its number of jobs, so that several grids can share the work.
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { sumOf } from "../../src/model/collections.ts";
import { clientOf } from "./clients.ts";

const SITES = { "ce4.grid.test": "Slurm, 20 jobs a user", "ce5.grid.test": "HTCondor" };
const BATCHES = [
  { jobs: 40, seconds: 20 },
  { jobs: 20, seconds: 90 },
];
const CHOSEN = BATCHES.filter(({ jobs }) => jobs === Number(process.argv[3] ?? jobs));
const CORES = Number(process.env.MINIGRID_CORES);
const RUNS = Number(process.argv[2] ?? 3);
/** By then a site has published that it is empty again. */
const SETTLING_MS = 130_000;
const WORK = '#!/bin/sh\nstart=$(date +%s.%N); sleep "$1"; echo "$start $(date +%s.%N)" >>"$2"\n';

async function shareOfSlotTime(kind, host, { jobs, seconds }) {
  const marks = join(process.env.MINIGRID_MARKS, crypto.randomUUID());
  writeFileSync(marks, "");
  chmodSync(marks, 0o666);
  const job = `(&(executable=work.sh)(arguments=${seconds} "${marks}")(stdout=out)(stderr=err)(walltime=5))`;
  const client = clientOf(kind, { "work.sh": WORK, "batch.xrsl": `+${job.repeat(jobs)}` });
  await client.time("arcsub", "-C", host, ...(kind === "ours" ? ["--wait"] : []), "batch.xrsl");
  const lines = () => readFileSync(marks, "utf8").split("\n").filter(Boolean);
  while (lines().length < jobs) await sleep(1000);
  const runs = lines().map((line) => line.split(" ").map(Number));
  const span = Math.max(...runs.flat()) - Math.min(...runs.flat());
  return sumOf(runs, ([start, end]) => end - start) / (CORES * span);
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

console.log("| Site | Jobs | arcbroker `--wait` | ARC's client | Ratio |\n|---|---|--:|--:|--:|");
await Promise.all(
  Object.entries(SITES).map(async ([host, name]) => {
    let settled;
    for (const batch of CHOSEN) {
      const shares = { ours: [], arc7: [] };
      for (let run = 0; run < RUNS; run++) {
        for (const kind of Object.keys(shares)) {
          await settled;
          shares[kind].push(await shareOfSlotTime(kind, host, batch));
          settled = sleep(SETTLING_MS);
        }
      }
      const [ours, theirs] = Object.values(shares).map(median);
      const figures = [ours, theirs, ours / theirs].map((figure) => figure.toFixed(2));
      console.log(`| ${name} | ${batch.jobs} of ${batch.seconds} s | ${figures.join(" | ")} |`);
    }
  }),
);
