// Copies a folder of 1,000 small files, and one file of 2 GB, to each storage server and back, beside ARC 7's arccp.
import { randomBytes } from "node:crypto";
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gridToken, STORAGE } from "../../test/support/grid.ts";
import { commandPath, run } from "../../test/support/programs.ts";
import { timed } from "../timing.ts";

// ARC cannot write to the older xrootd.
const SERVERS = ["se", "dav"];
const TREES = process.argv.length > 2 ? process.argv.slice(2) : ["small", "large"];
const folder = mkdtempSync("/tmp/arcbroker-bench-");
process.on("exit", () => rmSync(folder, { recursive: true }));
const env = {
  ARCBROKER_HOME: folder,
  BEARER_TOKEN: await gridToken({ scopes: "storage.read:/ storage.create:/ storage.modify:/" }),
};
const CLIENTS = {
  ours: { command: [process.execPath, commandPath("arcbroker"), "cp", "-r"] },
  arc: { command: ["arccp", "-r"], enter: ["arc7"] },
};

// In one folder, as arccp cannot fetch the folders below another from Apache.
mkdirSync(join(folder, "small"));
for (let n = 0; n < 1000; n++) writeFileSync(join(folder, `small/${n}`), randomBytes(10_000));
mkdirSync(join(folder, "large"));
for (let n = 0; n < 32 && TREES.includes("large"); n++)
  appendFileSync(join(folder, "large/file"), randomBytes(2 ** 26));

/** A final slash means to ARC what its absence means to us: the content of the one folder goes into the other. */
async function copy(client, ...places) {
  await run("sync", []);
  const { command, enter } = CLIENTS[client];
  const paths = places.map((place) => (client === "arc" ? `${place}/` : place));
  const { status, stderr, seconds, peakMb } = await timed([...command, ...paths], { cwd: folder, env, enter });
  if (status !== 0) throw new Error(`${client} exited ${status}: ${stderr.slice(0, 1000)}`);
  return `${seconds.toFixed(1)} s, ${peakMb} MB`;
}

async function roundTrip(client, server, tree) {
  const [name, back] = [`bench-${client}-${tree}`, join(folder, "back")];
  const url = `${STORAGE[server].replace("https", "davs")}/${name}`;
  try {
    const figures = [await copy(client, join(folder, tree), url), await copy(client, url, back)];
    if ((await run("diff", ["-rq", join(folder, tree), back])).status !== 0)
      throw new Error(`${client} changed ${tree}`);
    return figures;
  } finally {
    for (const path of [back, join(process.env.MINIGRID_STORAGE, server, name)])
      rmSync(path, { recursive: true, force: true });
  }
}

console.log("| Server | Tree | Way | arcbroker | arccp |\n| --- | --- | --- | --: | --: |");
for (const server of SERVERS) {
  for (const tree of TREES) {
    const [ours, arc] = [await roundTrip("ours", server, tree), await roundTrip("arc", server, tree)];
    for (const [n, way] of ["up", "down"].entries())
      console.log(`| ${server} | ${tree} | ${way} | ${ours[n]} | ${arc[n]} |`);
  }
}
