// The 42-job race of ./race for each client. Run it outside the grid; names choose among the cases.
import { join } from "node:path";
import { run } from "../../test/support/programs.ts";
import { clientOf, SITE_FLAGS } from "./clients.ts";

function casesUnder(prefix, race, load) {
  const brokers = ["FastestQueue", "Benchmark", "Random"].map((name) => [name, { kind: "arc", flags: ["-b", name] }]);
  const clients = [["wait", { kind: "ours", flags: ["--wait"] }], ...brokers];
  return Object.fromEntries(clients.map(([name, client]) => [`${prefix}-${name}`, { ...client, race, load }]));
}

const CASES = {
  "earliest-start": { kind: "ours", flags: ["-b", "earliest-start"] },
  "earliest-finish": { kind: "ours", flags: ["-b", "earliest-finish"] },
  FastestQueue: { kind: "arc", flags: ["-b", "FastestQueue"] },
  Benchmark: { kind: "arc", flags: ["-b", "Benchmark"] },
  Random: { kind: "arc", flags: ["-b", "Random"] },
  ...casesUnder("loaded", ["--load"], "ce3 full"),
  ...casesUnder("busy2", ["--busy", "2"], "ce2 shares, ce3 blocked"),
  ...casesUnder("busy3", ["--busy", "3"], "ce3 shares, ce2 blocked"),
};

console.log("| Client | Other load | Jobs at ce1, ce2, ce3 | Mean turnaround | Makespan |\n|---|---|---|--:|--:|");
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(CASES)) {
  const { kind, flags, race = [], load = "none" } = CASES[name];
  const client = clientOf(kind);
  const command = client.commandLine("arcsub", ...SITE_FLAGS, ...flags, "-j", join(client.folder, "jobs.dat"));
  const { status, stdout, stderr } = await run(join(import.meta.dirname, "race"), [...race, ...command]);
  const result = Object.fromEntries(
    stdout
      .trim()
      .split(" ")
      .map((pair) => pair.split("=")),
  );
  if (status !== 0 || result.ran !== "42") throw new Error(`${name}: ${stdout} ${stderr}`);
  const who = `${kind === "ours" ? "arcbroker" : "ARC"} \`${flags.join(" ")}\``;
  const figures = `${result.ce1}, ${result.ce2}, ${result.ce3} | ${result.mean_turnaround_s} s | ${result.makespan_s} s`;
  console.log(`| ${who} | ${load} | ${figures} |`);
}
