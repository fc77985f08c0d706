// The dashboard in Chromium: how soon it answers with 100,000 tasks, and what 2 GB of results cost in memory.
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { median } from "../src/model/collections.ts";
import { decodeRecord } from "../src/tracker/record/codec.ts";
import { openStore } from "../src/tracker/record/store/open.ts";
import { launchChromium } from "../test/support/chromium.ts";
import { eventually, run } from "../test/support/programs.ts";
import { LOCAL_SITE, startService } from "../test/support/service.ts";
import { storeCampaign } from "../test/support/stored-campaign.ts";

const TASKS = 100_000;
const TURNS = 5;
const cleanups = [];
const scope = { after: (cleanup) => cleanups.unshift(cleanup) };
const browser = await launchChromium();
scope.after(() => browser.close());

async function open(service) {
  const page = await browser.newPage();
  page.setDefaultTimeout(600_000);
  scope.after(() => page.close());
  await page.goto(`${service.url}/?view=account`);
  await page.getByLabel("Token").fill(service.users.ann.token);
  await page.keyboard.press("Enter");
  await page.getByText("no grid credential of yours").waitFor();
  return page;
}

/** Seconds from the start of `act` until the page has this text, which it looks for in every frame. */
async function until(page, text, act) {
  const began = performance.now();
  await act();
  await page.waitForFunction((text) => document.body.textContent.includes(text), text);
  return (performance.now() - began) / 1000;
}

/** Really runs twenty tasks, of which one fails, and copies them over a night. The later half are still held. */
async function largeCampaign() {
  const service = await startService(scope, {
    settings: { ...LOCAL_SITE, tracking: { interval: 30 } },
    users: ["ann"],
  });
  const { ann } = service.users;
  const description = '&(executable=/bin/sh)(arguments=-c "[ $0 != 7 ] || ls nothing" $(INDEX))(stderr=err)';
  const { tasks } = await ann.post("/tasks", { campaign: "trial", description, array: "1-20" });
  await ann.post("/tasks/wait", { refs: tasks.map(({ id }) => id) });
  await service.stop();
  const store = openStore(`${service.home}/tasks.db`);
  const originals = (await store.find({})).map(decodeRecord);
  await store.close();
  const createdAt = Date.now() / 1000 - TASKS / 2;
  await storeCampaign(service, "scan", TASKS, (row) => {
    const { id, campaign, job, attempts, ...original } = originals[row % originals.length];
    const parameters = { INDEX: String(row), mass: String(100 + (row % 900)), seed: String(row) };
    const copy = { ...original, createdAt, job: { ...job, name: `fit-${row}`, parameters } };
    const times = { startedAt: createdAt + row - 1, endedAt: createdAt + row };
    if (row <= TASKS / 2) return { ...copy, attempts: attempts.map((attempt) => ({ ...attempt, ...times })) };
    return { ...copy, state: "held", reason: undefined, delay: { kind: "retry", until: 2 ** 40 } };
  });
  await service.start();
  return service;
}

async function answers() {
  const service = await largeCampaign();
  const page = await open(service);
  const click = (role, name) => () => page.getByRole(role, { name, exact: true }).last().click();
  const samples = {};
  async function time(what, text, act) {
    samples[what] = [...(samples[what] ?? []), await until(page, text, act)];
  }
  for (let turn = 0; turn < TURNS; turn++) {
    await page.goto(`${service.url}/?view=account`);
    await time("The list of campaigns", "100,000 tasks", click("link", "Campaigns"));
    await time("A campaign's page", "1–25 of 100,000", click("link", "scan"));
    await time("The last page of its tasks", "fit-100000", click("button", "Last"));
    const row = 54_321 + turn;
    await time("A search", `fit-${row}`, () => page.getByRole("searchbox").fill(`EED=${row}`));
  }
  await page.goto(`${service.url}/?campaign=scan`);
  await click("button", "Cancel")();
  await time("Cancelling 50,000 tasks is acknowledged", "Cancelling 50,000", click("button", "Cancel 50,000 tasks"));
  await time("After that, they are all cancelled", "Cancelled 50,000", () => {});
  await time("A service that hangs is called stale", "does not answer", () => service.child.kill("SIGSTOP"));

  console.log("| With 100,000 tasks | Median | Slowest |\n|---|--:|--:|");
  for (const [what, each] of Object.entries(samples)) {
    console.log(
      `| ${what} | ${median(each).toFixed(2)} s | ${each.length > 1 ? `${Math.max(...each).toFixed(2)} s` : ""} |`,
    );
  }
}

async function archive() {
  const service = await startService(scope, { settings: LOCAL_SITE, users: ["ann"] });
  const description = '&(executable=/usr/bin/truncate)(arguments=-s 256M result)(outputfiles=(result ""))';
  await service.users.ann.post("/tasks", { campaign: "large", description, array: "1-8" });
  const page = await open(service);
  await page.goto(`${service.url}/?campaign=large`);
  await eventually(() => page.getByText("8 of 8 finished").isVisible());
  await sleep(1000);

  const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  const groups = {
    "The service": [service.child.pid],
    "The page": processInfo.flatMap(({ type, id }) => (type === "renderer" ? id : [])),
    "The rest of Chromium": processInfo.flatMap(({ type, id }) => (type === "renderer" ? [] : id)),
  };
  const peakOf = (pid) => /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1024;
  const peaks = () => Object.values(groups).map((pids) => pids.reduce((sum, pid) => sum + peakOf(pid), 0).toFixed(0));
  // This sets each peak back to the present size.
  for (const pid of Object.values(groups).flat()) writeFileSync(`/proc/${pid}/clear_refs`, "5");
  const before = peaks();

  const began = performance.now();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Download" }).click(),
  ]);
  const path = await download.path();
  const seconds = (performance.now() - began) / 1000;
  const after = peaks();
  const { stdout } = await run("tar", ["tf", path]);
  if (stdout.match(/\/result$/gm)?.length !== 8) throw new Error(stdout);

  const size = `${(statSync(path).size / 2 ** 30).toFixed(1)} GB`;
  console.log(`\n| Memory while ${size} download in ${seconds.toFixed(0)} s | Before | Peak |\n|---|--:|--:|`);
  for (const [index, name] of Object.keys(groups).entries())
    console.log(`| ${name} | ${before[index]} MB | ${after[index]} MB |`);
}

const CASES = { archive, answers };
const { positionals } = parseArgs({ allowPositionals: true });
try {
  for (const name of positionals.length > 0 ? positionals : Object.keys(CASES)) await CASES[name]();
} finally {
  for (const cleanup of cleanups) await cleanup();
}
