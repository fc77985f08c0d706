// Asks a built `arcbroker serve` on loopback to rank one job over 40 sites, from 50 clients at once.
//   npm run build && node --import tsx bench/service.ts [--full] [--policy NAME] [--requests N]
// With --steady MINUTES, it watches the service's memory while 20 users run one small campaign after another.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { Client } from "undici";
import { generateGrid, glue2Xml } from "../test/support/generated-grid.ts";
import { pretendFor, scriptedUser, startScriptedArex } from "../test/support/scripted-arex.ts";
import { startRestInfo } from "../test/support/scripted-infosys.ts";
import { startService } from "../test/support/service.ts";
import { withScope } from "./timing.ts";

const CLIENTS = 50;
const SITES = 40;
const STRETCHES = 5;
const STEADY = { users: 20, sites: 3, jobsEach: 10, runSeconds: 3, lookSeconds: 1, readings: 10 };

/** Hardly any two are alike, so no answer can be reused. */
const jobNumber = (index) =>
  `&(executable="run.sh")(arguments="${index}")(stdout="out")(wallTime="${1 + (index % 600)} min")` +
  `(memory=${500 + (index % 37) * 100})(count=${1 + (index % 4)})(runTimeEnvironment="ENV/PROXY")`;

async function startSites(scope) {
  const sites = [];
  for (const [index, site] of generateGrid({ sites: SITES }).entries()) {
    sites.push(await startRestInfo(scope, () => glue2Xml([site]), { host: `127.2.0.${index + 1}` }));
  }
  return sites.map(({ url }) => url);
}

/** Each is a user with a token, a proxy and a connection of their own, who asks again as soon as an answer comes. */
async function connectClients(scope, service, policy) {
  const { credentials } = scriptedUser(scope);
  const clients = [];
  for (let number = 0; number < CLIENTS; number++) {
    const user = await service.user(`user${number}`);
    await user.put("/credentials", credentials);
    const connection = new Client(service.url);
    scope.after(() => connection.destroy());
    const headers = { authorization: `Bearer ${user.token}`, "content-type": "application/json" };
    clients.push(async (index) => {
      const body = JSON.stringify({ description: jobNumber(index), policy });
      const reply = await (await connection.request({ method: "POST", path: "/v1/rank", headers, body })).body.json();
      const [{ ranked = [], rejected = [] } = {}] = reply.decisions ?? [];
      if (ranked.length + rejected.length !== SITES)
        throw new Error(`wrong answer: ${JSON.stringify(reply).slice(-500)}`);
    });
  }
  return clients;
}

async function ask(clients, requests) {
  const latenciesMs = [];
  let sent = 0;
  const startMs = performance.now();
  await Promise.all(
    clients.map(async (rank) => {
      while (sent < requests) {
        const sentMs = performance.now();
        await rank(sent++);
        latenciesMs.push(performance.now() - sentMs);
      }
    }),
  );
  latenciesMs.sort((a, b) => a - b);
  const percentileMs = (share) => latenciesMs[Math.ceil(share * requests) - 1].toFixed(0);
  return { perSecond: (requests / (performance.now() - startMs)) * 1000, percentileMs };
}

async function processFigures(monitor) {
  const text = await (await monitor.fetch("/metrics")).text();
  const figure = (name) => Number(new RegExp(`^${name} (.*)`, "m").exec(text)[1]);
  return {
    cpuSeconds: figure("process_cpu_seconds_total"),
    memoryMb: figure("process_resident_memory_bytes") / 2 ** 20,
  };
}

/** No site takes these jobs, so they become failed tasks and nothing is sent anywhere. */
async function benchmarkListing(user, count) {
  const jobs = Array.from({ length: Math.min(count, 10_000) }, () => ({ executable: "/bin/true", queue: "absent" }));
  let middle;
  for (let made = 0; made < count; made += jobs.length) {
    const { tasks } = await user.post("/tasks", { jobs, hold: false });
    if (made <= count / 2) middle = tasks[0].id;
  }
  console.log(`\n| With ${count.toLocaleString("en")} tasks | Median of 21 |\n|---|--:|`);
  for (const path of ["/counts", "/tasks", `/tasks?before=${middle}`, "/tasks?states=running", `/tasks/${middle}`]) {
    const timesMs = [];
    while (timesMs.length < 21) {
      const startMs = performance.now();
      const { error } = await user.get(path);
      if (error) throw new Error(error.message);
      timesMs.push(performance.now() - startMs);
    }
    console.log(`| \`GET ${path.replace(middle, "ID")}\` | ${timesMs.sort((a, b) => a - b)[10].toFixed(1)} ms |`);
  }
}

/** Prints Markdown tables, the first with a row for each fifth of the run. CPU time and memory are the server's. */
export async function benchmarkService({ full = false, policy, requests = full ? 100_000 : 10_000, node } = {}) {
  const cleanups = [];
  const scope = { after: (cleanup) => cleanups.unshift(cleanup) };
  try {
    const settings = {
      service: { sites: await startSites(scope) },
      discovery: { deadline: 120 },
      tracking: { interval: 30 },
    };
    const service = await startService(scope, { settings, node });
    const monitor = await service.user("bench", "monitor");
    const clients = await connectClients(scope, service, policy);
    await clients[0](0);
    const stretch = Math.ceil(requests / STRETCHES);

    console.log("| Requests | Per second | p50 | p95 | p99 | CPU time each | Memory |\n|--:|--:|--:|--:|--:|--:|--:|");
    let before = await processFigures(monitor);
    for (let done = stretch; done <= stretch * STRETCHES; done += stretch) {
      const { perSecond, percentileMs } = await ask(clients, stretch);
      const after = await processFigures(monitor);
      const cpuMs = ((after.cpuSeconds - before.cpuSeconds) / stretch) * 1000;
      const times = [0.5, 0.95, 0.99].map((share) => `${percentileMs(share)} ms`).join(" | ");
      const cost = `${cpuMs.toFixed(2)} ms | ${Math.round(after.memoryMb)} MB`;
      console.log(`| to ${done.toLocaleString("en")} | ${Math.round(perSecond)} | ${times} | ${cost} |`);
      before = after;
    }
    await benchmarkListing(await service.user("user0"), Number(requests));
    await service.stop();
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}

/** Submits a few jobs, looks on as the page does, reads each result and cleans up. Gives how many tasks that was. */
async function runCampaign(user, campaign) {
  const ask = async (method, path, body) => {
    const reply = await user[method](path, body);
    if (reply.error) throw new Error(`${path}: ${reply.error.message}`);
    return reply;
  };
  const { tasks } = await ask("post", "/tasks", {
    campaign,
    description: "&(executable=work.sh)(arguments=$(INDEX))(stdout=out.txt)(walltime=1)",
    array: `1-${1 + Math.floor(Math.random() * 2 * STEADY.jobsEach)}`,
    files: [{ path: "work.sh", text: "echo done" }],
  });
  while ((await ask("get", `/campaigns?campaign=${campaign}`)).campaigns[0].endedAt === undefined) {
    await ask("get", `/tasks?campaign=${campaign}`);
    await sleep(1000 * STEADY.lookSeconds);
  }
  for (const { id } of tasks) {
    const response = await user.fetch(`/tasks/${id}/file?path=out.txt`);
    if (!(await response.text()) || !response.ok) throw new Error(`task ${id} has no result`);
  }
  await ask("post", "/tasks/clean", { refs: tasks.map(({ id }) => id) });
  return tasks.length;
}

async function benchmarkSteadyUse(scope, minutes, node) {
  const options = { slots: 100, run: pretendFor(STEADY.runSeconds) };
  const sites = await Promise.all(Array.from({ length: STEADY.sites }, () => startScriptedArex(scope, options)));
  const { environment } = scriptedUser(scope);
  const settings = {
    service: { sites: sites.map(({ endpoint }) => endpoint) },
    tracking: { interval: 30, waitInterval: 2 },
  };
  const service = await startService(scope, {
    settings,
    node,
    environment: { X509_CERT_DIR: environment.X509_CERT_DIR },
  });
  const monitor = await service.user("bench", "monitor");
  let [tasks, isOver] = [0, false];
  async function work(name) {
    const user = await service.user(name);
    await user.put("/credentials", scriptedUser(scope, name).credentials);
    for (let number = 0; !isOver; number++) {
      const done = await runCampaign(user, `run${number}`);
      tasks += done;
    }
  }
  async function watch() {
    console.log("| Minutes | Tasks done | CPU time | Memory |\n|--:|--:|--:|--:|");
    for (let reading = 1; reading <= STEADY.readings; reading++) {
      await sleep((minutes * 60_000) / STEADY.readings);
      const { cpuSeconds, memoryMb } = await processFigures(monitor);
      const at = ((minutes * reading) / STEADY.readings).toFixed(1);
      console.log(`| ${at} | ${tasks} | ${cpuSeconds.toFixed(0)} s | ${Math.round(memoryMb)} MB |`);
    }
    isOver = true;
  }
  await Promise.all([watch(), ...Array.from({ length: STEADY.users }, (_, number) => work(`user${number}`))]);
  await service.stop();
}

if (process.argv[1] === import.meta.filename) {
  const { values } = parseArgs({
    options: {
      full: { type: "boolean" },
      policy: { type: "string" },
      requests: { type: "string" },
      steady: { type: "string" },
      // For the server's Node, such as --node=--cpu-prof.
      node: { type: "string", multiple: true },
    },
  });
  if (values.steady) await withScope((scope) => benchmarkSteadyUse(scope, Number(values.steady), values.node));
  else await benchmarkService(values);
}
