import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { chunksOf } from "../../src/model/collections.ts";
import { createJob } from "../../src/model/job.ts";
import { encodeRecord } from "../../src/tasks/codec.ts";
import { openStore } from "../../src/tasks/store/open.ts";
import { MARKUP, openPage } from "../support/browser.ts";
import { eventually, needsPrograms } from "../support/programs.ts";
import { scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { startService } from "../support/service.ts";

const PAGE_SIZE = 20;
const LOCAL_SITES = {
  local: { small: { default: true, slots: 1 }, large: { default: true, slots: 4, speed: 2 } },
  service: { allowLocalSites: true },
};
/** No site takes it, so it makes a task and its events without running anything. */
const HOPELESS = { queue: "nowhere" };

async function signIn(t, service, { token }, options) {
  const tab = await openPage(t, service.url, options);
  await tab.page.getByLabel("Token").fill(token);
  await tab.page.keyboard.press("Enter");
  await tab.page.getByText("Live", { exact: true }).waitFor();
  return tab;
}

async function submit(user, jobs, options) {
  const complete = jobs.map((job) => createJob({ executable: "/bin/true", ...job }));
  const { tasks, error } = await user.post("/tasks", { jobs: complete, hold: false, ...options });
  assert.equal(error, undefined);
  return tasks;
}

const rowOf = (page, { id }) => page.locator(`tr[data-task="${id}"]`);
const shownIds = (page) => page.locator("tr[data-task]").evaluateAll((rows) => rows.map((row) => row.dataset.task));
const focusedText = (page) =>
  page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
const detailsOn = (page) => page.getByRole("region", { name: "Task details" });

async function tabTo(page, target) {
  for (let presses = 0; presses < 80; presses++) {
    if (await target.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  assert.fail(`the Tab key does not reach ${target}`);
}

test("the dashboard of a service with local sites", needsPrograms("chromium"), async (t) => {
  const monitor = {
    type: "json",
    from: "status.json",
    sites: { ailing: "a" },
    figures: { health: "/up" },
    maxAge: "1 d",
  };
  const status = [{ name: "a", up: 0, time: Date.now() / 1000 - 3 * 3600 }];
  const service = await startService(t, {
    settings: { ...LOCAL_SITES, local: { ...LOCAL_SITES.local, ailing: { default: true } }, monitors: [monitor] },
    files: { "status.json": JSON.stringify(status) },
    users: ["ann", "bob"],
  });
  const { ann, bob } = service.users;
  const { page, assertWellBehaved } = await openPage(t, service.url);
  const { keyboard } = page;
  const details = detailsOn(page);

  await t.test("it refuses a wrong token, and takes a right one with stray spaces", async () => {
    await page.getByRole("heading", { name: "Sign in" }).waitFor();
    await keyboard.insertText("wrong");
    await keyboard.press("Enter");
    await page.getByRole("alert").getByText("unknown, expired or revoked").waitFor();
    await keyboard.press("Control+A");
    await keyboard.insertText(` ${ann.token} `);
    await keyboard.press("Enter");
    await page.getByText("No tasks yet").waitFor();
    assert.equal(page.url(), `${service.url}/`);
  });

  await t.test("sites have their load and figures, each with its age", async () => {
    await page.getByText("3 queues at 3 sites").waitFor();
    const cellsOf = async (site) => page.locator("#site-rows tr", { hasText: site }).locator("td").allTextContents();
    assert.match((await cellsOf("large")).join("|"), /^open\|0 of 4\|0\|2\|–\|\d+ (s|min) ago$/);
    await page.getByText("critical").waitFor();
    assert.equal((await cellsOf("ailing"))[4], "health 0 stale 3 h ago");
  });

  await t.test("a task appears by itself, with its reasons and output, and its markup stays text", async () => {
    await submit(bob, [{ name: "not Ann's", ...HOPELESS }]);
    const job = { name: MARKUP, executable: "/bin/echo", arguments: [MARKUP], stdout: "<i>.html", cores: 2 };
    const [task] = await submit(ann, [job], { policy: "integral" });
    await rowOf(page, task).getByText("finished").waitFor();
    assert.deepEqual(await shownIds(page), [task.id]);

    await tabTo(page, page.getByRole("button", { name: MARKUP }));
    await keyboard.press("Enter");
    await details.getByRole("heading", { name: MARKUP }).waitFor();
    const ranking = await details.getByRole("list", { name: "Ranking" }).textContent();
    assert.match(ranking, /^large\S* chosen/);
    const components = Object.keys(task.decision.ranked[0].components);
    assert.ok(components.length > 1 && components.every((name) => ranking.includes(name)), ranking);
    assert.ok(await details.getByText(task.decision.rejected.find(({ site }) => site === "small").message).isVisible());

    await tabTo(page, details.getByRole("button", { name: "View <i>.html" }));
    await keyboard.press("Enter");
    assert.equal(await details.locator("pre").textContent(), `${MARKUP}\n`);
    await keyboard.press("Tab");
    const [download] = await Promise.all([page.waitForEvent("download"), keyboard.press("Enter")]);
    assert.equal(readFileSync(await download.path(), "utf8"), `${MARKUP}\n`);
    assert.equal(await page.locator("main img, #injected, i").count(), 0);

    await keyboard.press("Escape");
    assert.equal(await focusedText(page), MARKUP);
    assert.ok(await details.isHidden());
  });

  await t.test("the focused row stays, and keeps the focus, while new tasks push it off the page", async () => {
    const tasks = await submit(
      ann,
      Array.from({ length: PAGE_SIZE }, (_, n) => ({ name: `new ${n}`, ...HOPELESS })),
    );
    await rowOf(page, tasks.at(-1)).waitFor();
    assert.equal(await focusedText(page), MARKUP);
    await keyboard.press("ArrowUp");
    assert.equal(await focusedText(page), "new 0");
    await keyboard.press("Enter");
    await details.getByRole("heading", { name: "Why no site took it" }).waitFor();
    await eventually(async () => (await shownIds(page)).length === PAGE_SIZE);
  });

  await t.test("a reload comes back to the open task", async () => {
    await page.reload();
    await details.getByRole("heading", { name: "new 0" }).waitFor();
    await keyboard.press("Escape");
  });

  await t.test("a running task shows its progress, and is cancelled by keyboard", async () => {
    const script = "echo 0.4 > progress; exec sleep 300";
    const job = { name: "long", executable: "/bin/sh", arguments: ["-c", script], progressFile: "progress" };
    const [task] = await submit(ann, [job]);
    await rowOf(page, task).getByText("40 %").waitFor();
    await rowOf(page, task).getByRole("button").press("Enter");
    await tabTo(page, details.getByRole("button", { name: "Cancel task" }));
    await keyboard.press("Enter");
    await details.getByRole("status").getByText("cancelled").waitFor();
    assert.equal((await ann.get(`/tasks/${task.id}`)).task.state, "cancelled");
    assert.equal(await focusedText(page), "Task details");
    await keyboard.press("Escape");
  });

  await t.test("policies are compared side by side, and a mistake is pointed at", async () => {
    const description = page.getByLabel("Job description");
    await tabTo(page, description);
    await keyboard.insertText("&(executable=mine.sh)\n(walltime=soon)");
    await tabTo(page, page.getByRole("checkbox", { name: "best-suitable" }));
    await keyboard.press("Space");
    await page.getByLabel("Another").fill("no-such-policy");
    await keyboard.press("Enter");
    await page
      .getByRole("alert")
      .getByText(/^Line 2: /)
      .waitFor();
    assert.match(await description.evaluate((field) => field.value.slice(field.selectionStart)), /^[^\n]*soon\)$/);

    await description.fill("&(executable=mine.sh)(walltime=5)");
    await page.getByRole("button", { name: "Compare" }).press("Enter");
    await page.getByText(/^The 3 policies that answered/).waitFor();
    const card = (name) => page.getByRole("article", { name, exact: true });
    assert.match(await card("best-suitable").locator(".outcome").textContent(), /^large/);
    assert.match(await card("no-such-policy").locator(".problem").textContent(), /no-such-policy/);
    const [left, right] = await Promise.all([0, 1].map((index) => page.getByRole("article").nth(index).boundingBox()));
    assert.ok(left.y === right.y && left.x < right.x);
  });

  await t.test("every control, table and region has a name for screen readers", async () => {
    await page.getByRole("button", { name: "long" }).click();
    await details.getByRole("heading", { name: "Outputs" }).waitFor();
    const roles = /^ *- '?(button|checkbox|link|navigation|region|searchbox|table|textbox)\b.*/gm;
    const entries = (await page.locator("body").ariaSnapshot()).match(roles);
    assert.ok(entries.length > PAGE_SIZE);
    assert.deepEqual(
      entries.filter((entry) => !/^ *- '?\w+ "/.test(entry)),
      [],
    );
  });

  await t.test("it reconnects after the service restarts", async () => {
    await service.stop();
    await page.getByText("Reconnecting").waitFor();
    await service.start();
    const [task] = await submit(ann, [{ name: "after the restart", ...HOPELESS }]);
    await page.getByText("Live", { exact: true }).waitFor();
    await rowOf(page, task).waitFor();
  });

  await t.test("it follows the system's light or dark scheme, and fits a narrow window", async () => {
    const redOf = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor.match(/\d+/)[0]);
    assert.ok((await redOf()) > 200);
    await page.emulateMedia({ colorScheme: "dark" });
    assert.ok((await redOf()) < 50);
    await page.setViewportSize({ width: 360, height: 640 });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  });

  await t.test("a revoked token signs its holder out", async () => {
    await service.tokens.revoke(ann.id);
    await page.getByText("Your token has expired or was revoked.").waitFor();
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);
    assert.deepEqual(await shownIds(page), []);
  });

  assertWellBehaved();
});

test("a task that moved is found by its old URI, and tells of both attempts", needsPrograms("chromium"), async (t) => {
  const { credentials, environment } = scriptedUser(t);
  const [first, second, silent] = await Promise.all([1, 2, 3].map(() => startScriptedArex(t)));
  first.pause();
  silent.vanish();
  const settings = { service: { sites: [first, second, silent].map(({ endpoint }) => endpoint) } };
  const service = await startService(t, { settings, environment: { X509_CERT_DIR: environment.X509_CERT_DIR } });
  const ann = await service.user("ann");
  await ann.put("/credentials", credentials);
  const [task] = await submit(ann, [{ name: "mover" }], { sites: [first.endpoint] });
  await ann.post("/tasks/resubmit", { refs: [task.id], sites: [second.endpoint] });
  await submit(ann, [{ name: "other" }], { sites: [first.endpoint] });

  const { page, assertWellBehaved } = await signIn(t, service, ann);
  await page.locator("#site-rows tr", { hasText: silent.host }).getByText("unreachable").waitFor();
  await page.getByRole("searchbox").fill(task.uri);
  await page.keyboard.press("Enter");
  await page.getByText("of the tasks known as").waitFor();
  assert.deepEqual(await shownIds(page), [task.id]);
  await rowOf(page, task).getByText("finished").waitFor();
  assert.deepEqual((await rowOf(page, task).locator("td").allTextContents()).slice(1, 4), [second.host, "100 %", "1"]);

  await rowOf(page, task).click();
  await detailsOn(page).getByRole("heading", { name: "Attempts" }).waitFor();
  const [left, stayed] = await detailsOn(page).locator(".attempts > li").allTextContents();
  const { attempts } = (await ann.get(`/tasks/${task.id}`)).task;
  assert.ok(left.includes(task.uri) && left.includes(attempts[0].endReason), left);
  assert.ok(stayed.includes(second.host) && stayed.includes(attempts[1].reason), stayed);
  assertWellBehaved();
});

const idOf = (number) => `0-${String(number).padStart(6, "0")}`;
const idsDownFrom = (number, step = 1) => Array.from({ length: PAGE_SIZE }, (_, index) => idOf(number - index * step));

/** One job array, of which every thousandth member failed. */
async function storeTasks(path, count) {
  const store = openStore(path);
  const common = {
    version: 1,
    campaign: "sweep",
    owner: "ann",
    job: createJob({ name: "sweep" }),
    attempts: [],
    createdAt: 1,
    updatedAt: 1,
  };
  const taskOf = (number) =>
    encodeRecord({ ...common, id: idOf(number), state: number % 1000 ? "finished" : "failed" });
  for (const numbers of chunksOf([...Array(count).keys()], 10_000)) await store.add(numbers.map(taskOf));
  await store.close();
}

test("with 100,000 tasks, only a page is fetched and drawn", needsPrograms("chromium"), async (t) => {
  const service = await startService(t, { settings: LOCAL_SITES });
  await service.stop();
  await storeTasks(join(service.home, "tasks.db"), 100_000);
  await service.start();
  const ann = await service.user("ann");
  const { page, requests, assertWellBehaved } = await signIn(t, service, ann);
  const listings = () => requests.filter(({ pathname }) => pathname === "/v1/tasks");
  async function expectPage(ids) {
    await eventually(async () => (await shownIds(page))[0] === ids[0]);
    assert.deepEqual(await shownIds(page), ids);
  }

  await t.test("pages, filters and a name that they all share", async () => {
    await page.getByRole("button", { name: "all 100,000" }).waitFor();
    await expectPage(idsDownFrom(99_999));
    await page.getByRole("button", { name: "Older" }).press("Enter");
    await expectPage(idsDownFrom(99_979));
    await page.getByRole("button", { name: "Newer" }).press("Enter");
    await expectPage(idsDownFrom(99_999));
    await page.getByRole("button", { name: "failed 100" }).press("Enter");
    await expectPage(idsDownFrom(99_000, 1000));
    await page.getByRole("searchbox").fill("sweep");
    await page.keyboard.press("Enter");
    await expectPage(idsDownFrom(99_999));
    await page.getByRole("searchbox").fill(idOf(7));
    await page.keyboard.press("Enter");
    await expectPage([idOf(7)]);
    await page.getByRole("searchbox").clear();
    await expectPage(idsDownFrom(99_999));
  });

  await t.test("a flood of events brings at most one request for the list a second", async () => {
    const [before, startedMs] = [listings().length, performance.now()];
    for (let batch = 0; batch < 20; batch++) await submit(ann, Array(100).fill(HOPELESS));
    await page.getByRole("button", { name: "all 102,000" }).waitFor();
    assert.ok(listings().length - before <= 2 + (performance.now() - startedMs) / 1000);
  });

  assert.ok(listings().every(({ searchParams }) => searchParams.get("limit") === String(PAGE_SIZE + 1)));
  assert.equal((await shownIds(page)).length, PAGE_SIZE);
  assert.ok((await page.locator("*").count()) < 1000);
  assertWellBehaved();
});
