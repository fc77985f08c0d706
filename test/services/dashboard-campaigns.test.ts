import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  act,
  assertAccessible,
  buttonOf,
  checkOnPage,
  confirmSubmission,
  downloadBy,
  drawerOf,
  expectRows,
  fileOf,
  focusedText,
  rowOf,
  shownIds,
  signIn,
  tabTo,
} from "../support/dashboard.ts";
import { eventually, needsPrograms, run } from "../support/programs.ts";
import { scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { LOCAL_SITE, startService } from "../support/service.ts";
import { storeCampaign, storedId } from "../support/stored-campaign.ts";

const DESCRIPTION =
  '&(executable=fit.sh)(arguments=$(INDEX))(jobname="fit-" # $(INDEX))(stdout=out)(stderr=err)(walltime=5)';

/** Every twentieth job fails unless it is given more time, and the last few wait for `gate`. */
function fitting(gate) {
  return async ({ arguments: [row], wallSeconds }) => {
    await (row > 95 ? gate : sleep(100));
    const fails = row % 20 === 10 && wallSeconds < 600;
    return fails
      ? { exitCode: 3, files: { err: `starting\nrow ${row} does not converge\n` } }
      : { files: { out: row } };
  };
}

test("a campaign with failures and a black hole is run from the page alone", needsPrograms("chromium"), async (t) => {
  const { credentials, environment } = scriptedUser(t);
  let openGate;
  const gate = new Promise((resolve) => {
    openGate = resolve;
  });
  const good = await startScriptedArex(t, { slots: 20, run: fitting(gate) });
  const hole = await startScriptedArex(t, { slots: 12, speed: 2, run: () => ({ exitCode: 127 }) });
  const silent = await startScriptedArex(t);
  silent.vanish();
  const service = await startService(t, {
    settings: { service: { sites: [good, hole, silent].map(({ endpoint }) => endpoint) } },
    environment: { X509_CERT_DIR: environment.X509_CERT_DIR },
    users: ["ann"],
  });
  const { ann } = service.users;
  const { page, assertWellBehaved } = await signIn(t, service, ann);
  const region = (name) => page.getByRole("region", { name, exact: true });
  const whole = (name) => buttonOf(page, "The whole campaign", name);

  await t.test("the user gives a proxy, is told of a missing input, and submits", async () => {
    await page.getByRole("link", { name: "no grid credential" }).click();
    await page.getByLabel("A proxy file").setInputFiles(fileOf("x509up", credentials.proxy));
    await page.getByRole("button", { name: "Give it" }).click();
    await page.getByText(/your credential as .*Ann Lee/).waitFor();
    await assertAccessible(page);

    await checkOnPage(page, { name: "scan", description: DESCRIPTION, array: "1-100" });
    await page.getByText("The description names fit.sh; add it under Input files").waitFor();
    await assertAccessible(page);
    await page.getByLabel("Input files").setInputFiles(fileOf("fit.sh", "#!/bin/sh\n"));
    // The first reply is lost, and trying again must not double the campaign.
    await page.route("**/v1/tasks?", async (route) => (await route.fetch()) && route.abort(), { times: 1 });
    await page.getByRole("button", { name: "Submit" }).click();
    await confirmSubmission(page);
    await page.getByText("The service answers again").waitFor();
    await confirmSubmission(page);
    await page.getByText("100 tasks, submitted").waitFor();
  });

  await t.test("the page says how far it is, which sites work and which are avoided, and what failed", async () => {
    await region("How far it is").getByText("90 of 100 finished").waitFor();
    assert.match(await region("How far it is").innerText(), /About \d+ (s|min) left/);
    const siteOf = ({ host }) => region("Sites").getByRole("listitem").filter({ hasText: host });
    await siteOf(good).getByText("working").waitFor();
    await siteOf(silent).getByText("silent", { exact: true }).waitFor();
    await siteOf(hole).getByText(`though such jobs succeed at ${good.host}`).waitFor();
    await region("Failures").getByText("row 10 does not converge").waitFor();
    await region("Failures").getByRole("link", { name: "5 tasks" }).waitFor();
    assert.deepEqual(await region("Failures").getByRole("heading", { level: 3 }).allTextContents(), ["Exit code 3"]);
    await page.getByRole("img", { name: "95 of 100 tasks ended" }).waitFor();
    await assertAccessible(page);

    await page.getByRole("link", { name: "Campaigns" }).click();
    await page.getByText(`${hole.host} is avoided.`).waitFor();
    assert.match(
      await page.getByRole("list", { name: "Campaigns" }).innerText(),
      /90%.*5 failed.*Working at.*exit code 3/s,
    );
    await assertAccessible(page);
    await page.goBack();
  });

  await t.test("a task that left the black hole is found by its old URI, and tells of both attempts", async () => {
    const task = (await ann.get("/tasks?states=finished")).tasks.find(({ attempts }) => attempts.length === 2);
    await page.getByRole("searchbox").fill(task.attempts[0].uri);
    await expectRows(page, [task.id]);
    await rowOf(page, task).getByRole("link").click();
    await drawerOf(page).getByRole("heading", { name: "Attempts" }).waitFor();
    const [left, stayed] = await drawerOf(page).locator(".attempts > li").allTextContents();
    assert.match(left, /is a black hole.*a command or library was not found/);
    assert.ok(left.includes(task.attempts[0].uri) && stayed.includes(good.host), stayed);
    await page.keyboard.press("Escape");
  });

  await t.test("a selection is run again with more time, and then the other failed tasks", async () => {
    await region("Failures").getByRole("link", { name: "5 tasks" }).press("Enter");
    await eventually(async () => (await shownIds(page)).length === 5);
    await tabTo(page, page.getByRole("checkbox", { name: "Select fit-10" }));
    for (const key of ["Space", "ArrowDown", "Space"]) await page.keyboard.press(key);
    await tabTo(page, buttonOf(page, "The selected tasks", "Run again"));
    await page.keyboard.press("Enter");
    await page.getByRole("dialog", { name: "Run 2 tasks of scan again?" }).waitFor();
    await page.keyboard.type("10");
    await assertAccessible(page);
    await page.keyboard.press("Enter");
    await page.getByText("Resubmitted 2 tasks of scan.").waitFor();
    assert.equal(await focusedText(page), "Filters");
    await page.getByText("92 of 100 finished").waitFor();

    await whole("Run failed again").click();
    await page.getByLabel("Wall time").fill("10");
    await page.getByRole("button", { name: "Run 3 tasks again" }).click();
    openGate();
    await page.getByText("100 of 100 finished").waitFor();
    assert.equal([...good.runs.values()].filter(({ completed }) => completed > 0).length, 100);
  });

  await t.test("the results come as one archive, and the campaign is cleaned", async () => {
    const { name, path } = await downloadBy(page, whole("Download"));
    const { stdout } = await run("tar", ["xOf", path, "--wildcards", "scan/fit-*/out"]);
    assert.deepEqual([name, stdout], ["scan.tar", Array.from({ length: 100 }, (_, n) => n + 1).join("")]);
    await act(page, whole("Clean"), "Clean 100 tasks of scan?");
    await page.getByText("Cleaned 100 tasks of scan.").waitFor();
    await whole("Download").waitFor({ state: "detached" });
    assert.equal(good.jobs.size, 0);
  });

  await t.test("the campaign is forgotten", async () => {
    await page.getByRole("button", { name: "Forget…" }).click();
    await page.getByRole("dialog", { name: "Forget scan?" }).waitFor();
    await assertAccessible(page);
    await page.getByRole("button", { name: "Forget 100 tasks" }).click();
    await page.getByRole("link", { name: "New campaign" }).waitFor();
    assert.deepEqual((await ann.get("/campaigns")).campaigns, []);
  });

  assertWellBehaved();
});

test(
  "of many tasks only a page is fetched and drawn, and all that match can be cancelled",
  needsPrograms("chromium"),
  async (t) => {
    const service = await startService(t, { settings: LOCAL_SITE, users: ["ann"] });
    await service.stop();
    await storeCampaign(service, "sweep", 5000, (row) => ({
      state: "held",
      delay: { kind: "retry", until: 2 ** 40 },
      job: { name: "sweep", parameters: { colour: row % 4 ? "red" : "green" } },
    }));
    await service.start();
    const { page, requests, assertWellBehaved } = await signIn(
      t,
      service,
      service.users.ann,
      "?campaign=sweep&page=999",
    );
    const idsFrom = (row, step) => Array.from({ length: 25 }, (_, index) => storedId("sweep", row + index * step));
    await expectRows(page, idsFrom(4976, 1));
    await page.getByRole("searchbox").fill("=GRE");
    await expectRows(page, idsFrom(4, 4));

    await page.getByRole("checkbox", { name: "Select the tasks on this page" }).check();
    await page.getByRole("button", { name: "Select all 1,250" }).click();
    await act(page, buttonOf(page, "The selected tasks", "Cancel"), "Cancel 1,250 tasks of sweep?");
    await buttonOf(page, "Filters", "cancelled 1,250").waitFor();
    assert.deepEqual((await service.users.ann.get("/counts")).counts, { held: 3750, cancelled: 1250 });

    const listings = requests.filter(({ pathname }) => pathname === "/v1/summaries");
    assert.deepEqual([...new Set(listings.map(({ searchParams }) => searchParams.get("limit")))], ["25"]);
    assert.ok((await page.locator("*").count()) < 1000);
    assertWellBehaved();
  },
);
