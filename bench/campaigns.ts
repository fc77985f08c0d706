// What campaigns cost the client: `status` of a small and a huge one, and the agent's pace on local slots.
import { readdirSync, readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { chunksOf, median } from "../src/model/collections.ts";
import { decodeRecord, encodeRecord } from "../src/tracker/record/codec.ts";
import { openStore } from "../src/tracker/record/store/open.ts";
import { commandPath, eventually, run } from "../test/support/programs.ts";
import { shellUser } from "../test/support/shell-user.ts";
import { startVictim } from "../test/support/victims.ts";

const cleanups = [];
const scope = { after: (cleanup) => cleanups.unshift(cleanup) };

/** Really runs twenty tasks, of which one fails, and copies them. Of the copies, the later half are still held. */
async function campaignOf(size) {
  const user = shellUser(scope, { files: { "state/settings.toml": "tracking.waitInterval = 0.1" } });
  const job = '&(executable=/bin/sh)(arguments=-c "[ $0 != 7 ] || ls nothing" $(INDEX))(stderr=err)';
  await user.run("arcsub", "-C", "local:here", "--campaign", "scan", "--array", "1-20", "--wait", "-e", job);
  const store = openStore(user.path("state", "tasks.db"));
  const originals = (await store.find({})).map(decodeRecord);
  const copyOf = (number) => {
    const record = originals[number % originals.length];
    const copy = { ...record, id: `${record.id.split("-")[0]}c-${String(number).padStart(6, "0")}` };
    return number < size / 2
      ? copy
      : { ...copy, state: "held", delay: { kind: "turn" }, reason: undefined, attempts: [] };
  };
  const numbers = Array.from({ length: size - originals.length }, (_, number) => number);
  for (const chunk of chunksOf(numbers, 10_000)) await store.add(chunk.map(copyOf).map(encodeRecord));
  await store.close();
  return user;
}

async function status() {
  const sizes = [100, 100_000];
  const users = [await campaignOf(sizes[0]), await campaignOf(sizes[1])];
  const samples = sizes.map(() => []);
  for (let turn = 0; turn < 9; turn++) {
    for (const [index, user] of users.entries()) {
      const command = [process.execPath, commandPath("arcbroker"), "status", "scan"];
      const began = performance.now();
      const { stdout } = await run("/usr/bin/time", ["-f", "%M", "-o", "usage", ...command], {
        cwd: user.home,
        env: user.env,
      });
      if (!stdout.startsWith(`scan: ${sizes[index]} tasks`)) throw new Error(stdout);
      samples[index].push([(performance.now() - began) / 1000, readFileSync(user.path("usage"), "utf8") / 1024]);
    }
  }
  console.log("| `status` of | Time | Peak memory |\n|---|--:|--:|");
  for (const [index, each] of samples.entries()) {
    const [seconds, megabytes] = [0, 1].map((column) => median(each.map((sample) => sample[column])));
    console.log(
      `| ${sizes[index].toLocaleString("en")} tasks | ${seconds.toFixed(2)} s | ${megabytes.toFixed(0)} MB |`,
    );
  }
}

async function agent() {
  const user = shellUser(scope, { files: { "ended/.keep": "" } });
  startVictim(scope, user, "arcbroker", "agent");
  const job = `&(executable=/bin/sh)(arguments=-c "sleep 12; touch $0/$1" "${user.path("ended")}" $(INDEX))`;
  const began = performance.now();
  await user.run("arcsub", "-C", "local:four?slots=4", "--array", "1-60", "--hold", "-e", job);
  await eventually(() => readdirSync(user.path("ended")).length > 60, { seconds: 450, everyMs: 500 });
  const seconds = (performance.now() - began) / 1000;
  console.log(
    `\nUnder the agent, 60 jobs of 12 s on 4 slots take ${seconds.toFixed(0)} s, or ${(seconds / 180).toFixed(2)}× the work.`,
  );
}

const CASES = { status, agent };
const { positionals } = parseArgs({ allowPositionals: true });
try {
  for (const name of positionals.length > 0 ? positionals : Object.keys(CASES)) await CASES[name]();
} finally {
  for (const cleanup of cleanups) await cleanup();
}
