// The A-REX site against bare requests to the same real site. Its jobs never start, and are removed afterwards.
//
//   test/grid/minigrid run node --import tsx bench/arex.ts [JOBS] [MEGABYTES]
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Agent } from "undici";
import { createGridClient } from "../src/credentials/grid-client.ts";
import { findCredentials } from "../src/credentials/lookup.ts";
import { findTrust, readAuthorities } from "../src/credentials/trust.ts";
import { writeAdl } from "../src/describe/adl/write.ts";
import { memoryCache } from "../src/io/cache.ts";
import { MEGABYTE } from "../src/io/quantities.ts";
import { chunksOf } from "../src/model/collections.ts";
import { createJob } from "../src/model/job.ts";
import { DAY, systemClock } from "../src/model/time.ts";
import { createArexSite } from "../src/submit/arex/arex-site.ts";
import { MAX_JOBS_PER_CREATE } from "../src/submit/site.ts";

const [jobCount = 1000, megabytes = 2100] = process.argv.slice(2).map(Number);
const origin = "https://ce3.grid.test";
const environment = process.env;
const [credentials, trust] = [await findCredentials({ environment }), findTrust({ environment })];
const client = createGridClient({ credentials, trust });
const site = createArexSite({
  endpoint: `${origin}/arex`,
  client,
  credentials,
  writeJobs: writeAdl,
  cache: memoryCache(),
});
const folder = mkdtempSync(join(tmpdir(), "arcbroker-bench-"));
const uris = [];

function jobWith(name) {
  const inputs = [{ name, source: { kind: "local", path: join(folder, name) } }];
  return createJob({ executable: "/bin/true", inputs, notBefore: systemClock() + DAY });
}

async function measure(label, work) {
  const [began, cpu] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(cpu);
  const figures = `${((performance.now() - began) / 1000).toFixed(2)} s, ${((user + system) / 1e6).toFixed(2)} s of CPU`;
  console.log(`${label}: ${figures}, peak memory ${Math.round(process.resourceUsage().maxRSS / 1024)} MB`);
}

async function submitOurs(jobs) {
  for (const batch of chunksOf(jobs, MAX_JOBS_PER_CREATE)) {
    const created = await site.create(batch.map((job) => ({ job, marker: randomUUID() })));
    uris.push(...created.map(({ uri }) => uri));
    await Promise.all(created.map(({ uri }, index) => site.release(uri, batch[index])));
  }
}

async function submitBare(jobs) {
  const ca = readAuthorities(trust.directory).map(({ pem }) => pem);
  const agent = new Agent({ connections: 6, connect: { ca, cert: credentials.proxy, key: credentials.proxy } });
  const send = async (method, path, body) => {
    const headers = { accept: "application/json" };
    return (await agent.request({ origin, path: `/arex/rest/1.0/${path}`, method, headers, body })).body.text();
  };
  for (const batch of chunksOf(jobs, MAX_JOBS_PER_CREATE)) {
    const ids = [JSON.parse(await send("POST", "jobs?action=new", writeAdl(batch))).job].flat().map(({ id }) => id);
    uris.push(...ids.map((id) => `${origin}/arex/rest/1.0/jobs/${id}`));
    await Promise.all(ids.map((id) => send("PUT", `jobs/${id}/session/small`, "data")));
  }
}

try {
  writeFileSync(join(folder, "small"), "data");
  writeFileSync(join(folder, "big"), "");
  truncateSync(join(folder, "big"), megabytes * MEGABYTE);
  await measure("1 job, with the handshake", () => submitOurs([jobWith("small")]));
  await measure(`upload of ${megabytes} MB`, () => submitOurs([jobWith("big")]));
  await measure(`download of ${megabytes} MB`, async () => {
    let bytes = 0;
    for await (const chunk of await site.read(uris.at(-1), "big")) bytes += chunk.length;
    if (bytes !== megabytes * MEGABYTE) throw new Error(`got ${bytes} bytes`);
  });

  const jobs = Array(jobCount).fill(jobWith("small"));
  await measure(`${jobCount} jobs with an upload each, ours`, () => submitOurs(jobs));
  const ours = uris.slice(-jobCount);
  await measure(`status of ${jobCount}`, () => site.status(ours));
  await measure(`status of ${jobCount} again`, () => site.status(ours));
  await measure(`${jobCount} jobs with an upload each, bare`, () => submitBare(jobs));
} finally {
  await site.kill(uris);
  await site.clean(uris);
  rmSync(folder, { recursive: true });
}
