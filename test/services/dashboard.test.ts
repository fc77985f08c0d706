import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { MARKUP, openPage } from "../support/browser.ts";
import {
  act,
  assertAccessible,
  buttonOf,
  downloadBy,
  drawerOf,
  expectRows,
  focusedText,
  rowOf,
  shownIds,
  signIn,
  submit,
  tabTo,
} from "../support/dashboard.ts";
import { eventually, needsPrograms } from "../support/programs.ts";
import { startService } from "../support/service.ts";

const PAGE_SIZE = 25;
const LOCAL = { small: { default: true, slots: 1 }, large: { default: true, slots: 4, speed: 2 } };
/** No site takes it, so it makes a task without running anything. */
const HOPELESS = { queue: "nowhere" };

const shell = (script, fields) => ({ executable: "/bin/sh", arguments: ["-c", script], stdout: "out", ...fields });
const idsOf = (tasks) => tasks.map(({ id }) => id);

test("the dashboard of a service with local sites", needsPrograms("chromium"), async (t) => {
  const monitor = {
    type: "json",
    from: "status.json",
    sites: { ailing: "a" },
    figures: { health: "/up" },
    maxAge: "1 d",
  };
  const service = await startService(t, {
    settings: {
      local: { ...LOCAL, ailing: { default: true } },
      service: { allowLocalSites: true },
      monitors: [monitor],
    },
    files: { "status.json": JSON.stringify([{ name: "a", up: 0, time: Date.now() / 1000 - 3 * 3600 }]) },
    users: ["ann", "bob"],
  });
  const { ann, bob } = service.users;
  const { page, assertWellBehaved } = await openPage(t, service.url);
  const { keyboard } = page;
  const drawer = drawerOf(page);
  const visit = (query) => page.goto(`${service.url}/?${new URLSearchParams(query)}`);
  const preview = drawer.locator(".outputs pre");
  async function runAndOpen(job, options) {
    const [{ id }] = await submit(ann, [job], options);
    await ann.post("/tasks/wait", { refs: [id] });
    await visit({ task: id });
    await drawer.getByRole("heading", { name: "Attempts" }).waitFor();
  }

  await t.test("it refuses a wrong token, and takes a right one with stray spaces", async () => {
    await tabTo(page, page.getByLabel("Token"));
    await keyboard.insertText("wrong");
    await keyboard.press("Enter");
    await page.getByRole("alert").getByText("unknown, expired or revoked").waitFor();
    await assertAccessible(page);
    await keyboard.press("Control+A");
    await keyboard.insertText(` ${ann.token} `);
    await keyboard.press("Enter");
    await page.getByText("No campaigns yet").waitFor();
    assert.equal(page.url(), `${service.url}/`);
  });

  await t.test("sites have their load and figures, each with its age", async () => {
    await page.getByRole("link", { name: "Sites" }).click();
    await page.getByText("3 queues at 3 sites").waitFor();
    const cellsOf = (site) => page.locator("tr", { hasText: site }).locator("td").allInnerTexts();
    assert.match((await cellsOf("large")).join("|"), /^open\|0 of 4\|0\|2\|–\|\d+ (s|min) ago$/);
    await page.getByText("critical", { exact: true }).waitFor();
    assert.equal((await cellsOf("ailing"))[4], "health 0 stale 3 h ago");
    await assertAccessible(page);
  });

  await t.test("a task appears by itself, with its reasons and output, and its markup stays text", async () => {
    await page.getByRole("link", { name: "Tasks" }).click();
    await page.getByText("No tasks yet").waitFor();
    await submit(bob, [{ name: "not Ann's", ...HOPELESS }]);
    const job = { name: MARKUP, executable: "/bin/echo", arguments: [MARKUP], stdout: "<i>.html", cores: 2 };
    const [task] = await submit(ann, [{ ...job, parameters: { markup: MARKUP } }], { policy: "integral" });
    await rowOf(page, task).getByText("finished").waitFor();
    assert.deepEqual(await shownIds(page), [task.id]);

    await tabTo(page, page.getByRole("link", { name: MARKUP }));
    await keyboard.press("Enter");
    await drawer.getByRole("heading", { name: MARKUP }).waitFor();
    const ranking = drawer.getByRole("table", { name: "Ranking" });
    assert.match(await ranking.getByRole("rowheader").first().textContent(), /^large\S* chosen/);
    assert.equal(
      await ranking.getByRole("columnheader").count(),
      Object.keys(task.decision.ranked[0].components).length + 2,
    );
    assert.ok(await drawer.getByText(task.decision.rejected.find(({ site }) => site === "small").message).isVisible());

    assert.equal(await preview.textContent(), `${MARKUP}\n`);
    const { path } = await downloadBy(page, drawer.getByRole("button", { name: "Download this file" }));
    assert.equal(readFileSync(path, "utf8"), `${MARKUP}\n`);
    assert.equal(await page.locator("main img, dialog img, #injected, i").count(), 0);

    await keyboard.press("Escape");
    await drawer.waitFor({ state: "detached" });
    assert.equal(await focusedText(page), MARKUP);
  });

  const stem = "Analysis-of-the-2026-run-with-the-new-calibration-and-alignment";
  let sixty;

  await t.test("the focused row stays, and keeps the focus, while new tasks push it off the page", async () => {
    const jobs = Array.from({ length: 60 }, (_, n) => ({ name: `${stem}-${n + 1}`, ...HOPELESS }));
    sixty = idsOf(await submit(ann, jobs, { campaign: "sixty" })).reverse();
    await rowOf(page, { id: sixty[0] }).waitFor();
    assert.equal(await focusedText(page), MARKUP);
    await keyboard.press("ArrowUp");
    assert.equal(await focusedText(page), `${stem}-36`);
    await expectRows(page, sixty.slice(0, PAGE_SIZE));
  });

  await t.test("names that differ only at the end can be told apart, in a wide window and a narrow one", async () => {
    for (const width of [390, 1280]) {
      await page.setViewportSize({ width, height: 720 });
      const ends = await page.locator("tbody th a").evaluateAll((links) =>
        links.map((link) => {
          link.scrollIntoView({ block: "center" });
          const { right, top, bottom } = [...link.getClientRects()].at(-1);
          return document.elementFromPoint(right - 2, (top + bottom) / 2) === link;
        }),
      );
      assert.deepEqual(ends, Array(PAGE_SIZE).fill(true));
    }
    await assertAccessible(page);
  });

  await t.test('"all" comes back after "finished", and a part of a name is found in any case', async () => {
    await buttonOf(page, "Filters", "finished 1").click();
    await eventually(async () => (await shownIds(page)).length === 1);
    await buttonOf(page, "Filters", "all 61").click();
    await expectRows(page, sixty.slice(0, PAGE_SIZE));
    await page.getByRole("searchbox").fill("ALIGNMENT-6");
    await expectRows(page, [sixty[0], sixty[54]]);
    await page.getByRole("searchbox").fill("nothing");
    await page.getByText("No task here has “nothing”").waitFor();
  });

  await t.test("the address holds the view, for a reload, Back and Forward", async () => {
    await page.getByRole("searchbox").fill("analysis");
    await buttonOf(page, "Filters", "failed 60").click();
    await page.getByRole("button", { name: "Last" }).click();
    await rowOf(page, { id: sixty[59] }).locator("th a").click();
    await page.reload();
    await drawer.getByRole("heading", { name: "Why no site took it" }).waitFor();
    await page.goBack();
    await drawer.waitFor({ state: "detached" });
    await expectRows(page, sixty.slice(50));
    assert.equal(await page.getByRole("searchbox").inputValue(), "analysis");
    assert.equal(await buttonOf(page, "Filters", "failed 60").getAttribute("aria-pressed"), "true");
    await page.goBack();
    await expectRows(page, sixty.slice(0, PAGE_SIZE));
    await page.goForward();
    await expectRows(page, sixty.slice(50));
  });

  await t.test("the default policy's wait and run time stand side by side, for a placed and a held task", async () => {
    const job = shell("exec sleep 300", { wallSeconds: 7200 });
    const tasks = await submit(ann, Array(40).fill(job), { campaign: "long", hold: true });
    const held = await eventually(async () =>
      (await ann.get("/tasks?states=held")).tasks.find((task) => task.decision?.passedOver),
    );
    for (const [{ id }, heading] of [
      [tasks[0], "Why it went there"],
      [held, "Why it is held"],
    ]) {
      await visit({ task: id });
      await drawer.getByRole("heading", { name: heading }).waitFor();
      const rows = await drawer.getByRole("table", { name: "Ranking" }).getByRole("row").allInnerTexts();
      assert.match(rows[0], /^Queue\tWait\tRun\t/);
      assert.deepEqual(
        rows
          .slice(1)
          .map((row) => /^(\w+).*?\t\d+ (s|min|h).*\t\d+ (s|min|h)/.exec(row)?.[1])
          .sort(),
        ["large", "small"],
      );
      assert.doesNotMatch(await drawer.innerText(), /did not offer|passed-over/);
    }

    await act(page, buttonOf(page, "This task", "Cancel"), /^Cancel Row \d+\?$/);
    await drawer.getByText("Cancelled by its owner.").waitFor();
    assert.doesNotMatch(await drawer.innerText(), /Why it is held|(cancelled by.*){2}/is);
    await visit({ campaign: "long" });
    await act(page, buttonOf(page, "The whole campaign", "Cancel"), "Cancel 39 tasks of long?");
    await buttonOf(page, "Filters", "cancelled 40").waitFor();
  });

  await t.test("a failure is told once, and in words", async () => {
    await runAndOpen(shell("no-such-command", { stderr: "err" }));
    await preview.getByText("no-such-command: not found").waitFor();
    assert.deepEqual((await drawer.innerText()).match(/^.*code 127.*$/gm), [
      "The program ended with exit code 127: a command or library was not found.",
    ]);
    await runAndOpen(shell("exit 139"));
    await drawer.getByText("it crashed with a segmentation fault").waitFor();
    await assertAccessible(page);
  });

  await t.test(
    "every file is listed in order; a long one shows its end in view, and a binary one a notice",
    async () => {
      const script =
        "mkdir r; seq 40000 >r/long; head -c 999 /bin/sh >r/binary; for n in $(seq 232); do : >r/f$n; done";
      await runAndOpen(shell(script, { outputs: [{ name: "r/" }] }));
      await drawer.getByRole("heading", { name: "235 files" }).waitFor();
      const paths = await drawer.getByRole("option").evaluateAll((options) => options.map(({ value }) => value));
      assert.deepEqual(paths.slice(0, -1), [
        "out",
        "r/binary",
        ...Array.from({ length: 232 }, (_, n) => `r/f${n + 1}`),
        "r/long",
      ]);

      await drawer.getByRole("listbox").selectOption("r/binary");
      await drawer.getByText("This file is not text.").waitFor();
      await drawer.getByRole("listbox").selectOption("r/long");
      await drawer.getByText("the last 64 kB").waitFor();
      assert.match(await preview.textContent(), /^\d{5}\n.*\n40000\n$/s);
      const { y, height } = await preview.boundingBox();
      assert.ok(y + height <= 720, `it ends at ${y + height}`);
      assert.ok(await preview.evaluate((box) => box.scrollTop + box.clientHeight >= box.scrollHeight - 1));
      await drawer.getByRole("listbox").selectOption({ label: "The site's log of the job" });
      await drawer.locator("figcaption").getByText("The site's log").waitFor();
    },
  );

  await t.test("a running task shows its progress, its output follows, and it can be pinned", async () => {
    const script = "echo 0.4 >progress; n=0; while sleep 0.2; do printf '\\033[1mold\\rline %s\\n' $((n += 1)); done";
    const [task] = await submit(ann, [shell(script, { name: "counter", progressFile: "progress" })]);
    await visit({ view: "tasks" });
    await rowOf(page, task).getByText("40%").waitFor();
    await rowOf(page, task).locator("th a").press("Enter");
    const first = await preview.textContent();
    assert.match(first, /^line 1\n/);
    await eventually(async () => (await preview.textContent()).length > first.length);
    await act(page, buttonOf(page, "This task", "Pin"), "Pin counter?");
    await buttonOf(page, "This task", "Unpin").waitFor();
    assert.equal((await ann.get(`/tasks/${task.id}`)).task.job.pinned, true);
  });

  await t.test("a service that hangs is called stale, until it answers again", async () => {
    service.child.kill("SIGSTOP");
    await drawer
      .getByRole("alert")
      .getByText(/What you see is from \d\d:\d\d:\d\d/)
      .waitFor()
      .finally(() => service.child.kill("SIGCONT"));
    await page.getByText("does not answer").waitFor({ state: "detached" });
  });

  await t.test("a cancel during an outage fails, and the error does not outlast the outage", async () => {
    await service.stop();
    const question = await act(page, buttonOf(page, "This task", "Cancel"), "Cancel counter?");
    await question.getByText("The service does not answer.").waitFor();
    assert.equal(await page.locator(".pulse").textContent(), "Stale");
    await service.start();
    await question.getByText("The service answers again").waitFor();
    assert.equal(await page.getByText("does not answer").count(), 0);
    await keyboard.press("Enter");
    await drawer.locator("header").getByText("cancelled").waitFor();
    await keyboard.press("Escape");
  });

  await t.test(
    "policies are compared side by side, a mistake is pointed at, and an edit withdraws the answers",
    async () => {
      await page.getByRole("link", { name: "Compare policies" }).click();
      const description = page.getByLabel("Job description");
      await description.fill("&(executable=mine.sh)\n(walltime=soon)");
      await page.getByRole("checkbox", { name: "best-suitable" }).press("Space");
      await page.getByLabel("Another").fill("no-such-policy");
      await keyboard.press("Enter");
      await page.getByText(/^Line 2: /).waitFor();
      assert.match(await description.evaluate((field) => field.value.slice(field.selectionStart)), /^[^\n]*soon\)$/);

      await description.fill("&(executable=mine.sh)(walltime=5)");
      await page.getByRole("button", { name: "Compare" }).press("Enter");
      await page.getByText(/^The 3 policies that answered/).waitFor();
      const card = (name) => page.getByRole("article", { name, exact: true });
      assert.match(await card("best-suitable").locator(".outcome").textContent(), /^large/);
      assert.match(await card("no-such-policy").locator(".problem").textContent(), /no-such-policy/);
      const [left, right] = await Promise.all(
        [0, 1].map((index) => page.getByRole("article").nth(index).boundingBox()),
      );
      assert.ok(left.y === right.y && left.x < right.x);
      await assertAccessible(page);

      await page.getByLabel("Another").clear();
      await page.getByText("The form has changed.").waitFor();
      assert.equal(await page.getByRole("article").count(), 0);
      for (const box of await page.getByRole("checkbox", { checked: true }).elementHandles()) await box.uncheck();
      await page.getByRole("button", { name: "Compare" }).press("Enter");
      await page.getByText("Choose at least one policy.").waitFor();
      assert.equal(await page.locator(".verdict").textContent(), "");
    },
  );

  await t.test("a revoked token signs its holder out", async () => {
    await visit({ view: "sites" });
    await service.tokens.revoke(ann.id);
    await page.getByText("Your token has expired or was revoked.").waitFor();
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);
    assert.match(page.url(), /view=sites/);
  });

  assertWellBehaved();
});

test("where the only sites are closed to the user, the comparison says so", needsPrograms("chromium"), async (t) => {
  const service = await startService(t, { settings: { local: LOCAL }, users: ["ann"] });
  const { page } = await signIn(t, service, service.users.ann, "?view=compare");
  await page.getByText("closed to users unless the operator sets allowLocalSites").waitFor();
  await page.getByRole("checkbox", { name: "FastestQueue", exact: true }).uncheck();
  await page.getByLabel("Job description").fill("&(executable=mine.sh)");
  await page.getByRole("button", { name: "Compare" }).click();
  await page.getByText("No policy could answer.").waitFor();
  await page.getByRole("article").getByText("closed to ann").waitFor();
});
