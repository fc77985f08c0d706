import assert from "node:assert/strict";
import { utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  act,
  assertAccessible,
  buttonOf,
  checkOnPage,
  confirmSubmission,
  downloadBy,
  drawerOf,
  fileOf,
  signIn,
  submit,
} from "../support/dashboard.ts";
import { runCampaignFrom } from "../support/dashboard-contract.ts";
import { temporaryFolder } from "../support/files.ts";
import { eventually, needsPrograms } from "../support/programs.ts";
import { scriptedUser } from "../support/scripted-arex.ts";
import { startService } from "../support/service.ts";
import { NEEDS_SSH, startSshHosts } from "../support/sshd.ts";

const SCRIPT = '#!/bin/sh\necho 1 >"résumé №1.txt"; echo "trouble $1" >&2; exit 3\n';
const DESCRIPTION =
  '&(jobname=m$(INDEX))(executable=m.sh)(arguments=$(INDEX))(stderr=err)(outputfiles=("résumé №1.txt" ""))(maxwalltime=5)';

test("the page's forms and buttons say what is so", needsPrograms("chromium"), async (t) => {
  const service = await startService(t, {
    settings: {
      local: { here: { default: true, slots: 1 } },
      service: { allowLocalSites: true },
      tracking: { interval: 3600 },
    },
    users: ["ann"],
  });
  const { ann } = service.users;
  const { page, assertWellBehaved } = await signIn(t, service, ann);
  const alert = (text) => page.getByRole("alert").getByText(text).waitFor();
  const check = () => page.getByRole("button", { name: "Submit…" }).click();
  const [dialog, inputs] = [page.getByRole("dialog"), page.getByLabel("Input files")];
  const form = { name: "scan", description: DESCRIPTION, array: "1-2", files: { "m.sh": SCRIPT } };

  await t.test("slips are refused by the user's own names", async () => {
    await checkOnPage(page, { ...form, description: "&(executable=m.sh)(arguments=$(mass))", array: "" });
    await alert("$(mass) is not defined");
    await checkOnPage(page, { ...form, files: { "m.sh": "#!/bin/sh\r\ntrue\r\n" } });
    await confirmSubmission(page);
    await alert("the script m.sh has Windows line ends");
    await page.keyboard.press("Escape");
    await page.getByLabel("Table of parameters").setInputFiles(fileOf("rows.xlsx", "PK"));
    await check();
    await alert("rows.xlsx is a workbook; save its sheet as CSV");
    await page.getByLabel("Table of parameters").setInputFiles([]);

    const path = join(temporaryFolder(t, { "m.sh": "old" }), "m.sh");
    await inputs.setInputFiles(path);
    await check();
    await page.getByRole("button", { name: "Go back" }).click();
    writeFileSync(path, SCRIPT);
    utimesSync(path, 1e9, 1e9);
    await check();
    await alert("m.sh has changed; choose it again");
  });

  await t.test("the form is kept, and its warnings and first jobs are shown before anything is sent", async () => {
    await inputs.setInputFiles(fileOf("m.sh", SCRIPT));
    await page.getByRole("link", { name: "Sites" }).click();
    await page.goBack();
    await check();
    await dialog.getByRole("heading", { name: "Submit 2 tasks?" }).waitFor();
    assert.match(
      await dialog.innerText(),
      /maxwalltime has no effect.*m1\s+'?m.sh'? '?1'?\s+Keeps résumé №1.txt, err\s+m2/s,
    );
    await assertAccessible(page);
    assert.deepEqual((await ann.get("/tasks")).tasks, []);
    await confirmSubmission(page);
  });

  await t.test(
    "between the agent's rounds, both errors of one exit code appear, and a file keeps its name",
    async () => {
      for (const text of ["trouble 1", "trouble 2"])
        await page.getByRole("region", { name: "Failures" }).getByText(text).waitFor();
      await assertAccessible(page);
      await page.getByRole("link", { name: "m1" }).first().click();
      await page.getByLabel("File to show").selectOption("résumé №1.txt");
      const saving = drawerOf(page).getByRole("figure").filter({ hasText: "résumé" }).getByRole("button");
      assert.equal((await downloadBy(page, saving)).name, "résumé №1.txt");
      await page.keyboard.press("Escape");
    },
  );

  await t.test("a campaign is mended with a new script, after a look at what would change", async () => {
    await page.getByRole("button", { name: "Mend…" }).click();
    assert.equal(await page.getByLabel("Job description").inputValue(), DESCRIPTION);
    await confirmSubmission(page);
    await alert("The description names m.sh; add it under Input files");
    await inputs.setInputFiles(fileOf("m.sh", SCRIPT.replace("exit 3", "")));
    await confirmSubmission(page);
    await dialog.getByText("To run again: 2 tasks. m1, m2").waitFor();
    await assertAccessible(page);
    assert.deepEqual((await ann.get("/summaries/counts")).counts, { failed: 2 });
    // A local site keeps results for ever.
    const json = { campaigns: [{ expiresAt: Date.UTC(2100, 5, 15, 12) / 1000 }] };
    await page.route("**/v1/campaigns?campaign=scan", (route) => route.fulfill({ json }));
    await confirmSubmission(page);
    await page.getByText("2 of 2 finished").waitFor();
    await page.getByText(/Sites delete results from 1[56] Jun/).waitFor();
  });

  await t.test("a name that is in use is asked about", async () => {
    await checkOnPage(page, form);
    await dialog.getByRole("heading", { name: "Add 2 tasks to scan?" }).waitFor();
    await page.keyboard.press("Escape");
  });

  await t.test("one task can be left out of all, pins are counted, and a notice is in nobody's way", async () => {
    const waiting = Array.from({ length: 39 }, (_, n) => ({ name: `w${n}`, after: ["first"], pinned: n < 4 }));
    await submit(ann, [{ name: "first", executable: "/bin/sleep", arguments: ["600"] }, ...waiting], {
      campaign: "many",
    });
    await page.goto(`${service.url}/?campaign=many`);
    await page.getByLabel("Select first").check();
    await page.getByRole("button", { name: "Select all 40" }).click();
    await page.getByLabel("Select w0", { exact: true }).click();
    await page.getByText("39 tasks selected").waitFor();
    await act(page, buttonOf(page, "The selected tasks", "Unpin"), /^Unpin 3 tasks of many/);
    await page.getByText("Unpinned 3 tasks of many.").waitFor();

    await page.getByLabel("Select w0", { exact: true }).check();
    await act(page, buttonOf(page, "The selected tasks", "Unpin"), "Unpin w0?");
    await page.getByLabel("Select w1", { exact: true }).check();
    const notice = page.locator(".toast", { hasText: "Unpinned w0." });
    const [{ y, height }, bar] = [await notice.boundingBox(), await page.locator(".selection").boundingBox()];
    assert.ok(y + height <= bar.y);
    await notice.getByRole("button", { name: "Hide" }).click();
    await page.reload();
    await page.getByLabel("Select w1", { exact: true }).waitFor();
    assert.equal(await notice.count(), 0);
  });

  await t.test("a held task of a paused campaign names the pause, and a packed one shows its own facts", async () => {
    await ann.post("/tasks/cancel", { refs: ["first"] });
    const broken = { executable: "/bin/sh", arguments: ["-c", "exit 4"] };
    const tasks = await submit(ann, Array(6).fill(broken), {
      campaign: "broken",
      hold: true,
      policy: "fcfs",
      maxFailures: 0,
    });
    await ann.post("/tasks/wait", { refs: tasks.map(({ id }) => id) });
    await page.goto(`${service.url}/?task=${tasks[5].id}`);
    await drawerOf(page).getByText("It is not sent while its campaign is paused").waitFor();

    const packed = await submit(ann, [broken, { executable: "/bin/true" }], { pack: 2 });
    await ann.post("/tasks/wait", { refs: packed.map(({ id }) => id) });
    await page.goto(`${service.url}/?task=${packed[0].id}&file=/log`);
    await drawerOf(page).getByText("exit code 4").first().waitFor();
    await drawerOf(page).getByText("The log of its whole pack", { exact: true }).last().waitFor();
  });

  await t.test("policies that differ only in their order are not said to differ, and each is explained", async () => {
    const orders = [
      ["a", "b"],
      ["b", "a"],
    ];
    await page.route("**/v1/rank?", async (route) => {
      const { decisions } = await (await route.fetch()).json();
      const sites = orders.pop();
      const placed = (decision, n) => ({
        ...decision,
        site: sites[n],
        ranked: [{ ...decision.ranked[0], site: sites[n] }],
      });
      await route.fulfill({ json: { decisions: decisions.map(placed) } });
    });
    await page.goto(`${service.url}/?view=compare`);
    await page
      .locator(".policies small")
      .first()
      .getByText(/\w+ \w+/)
      .waitFor();
    await page.getByLabel("Job description").fill("+(&(executable=/bin/true))(&(executable=/bin/true))");
    await page.getByRole("button", { name: "Compare" }).click();
    await page.getByText("send as many jobs to each place, in another order").waitFor();
    await assertAccessible(page);
  });

  await t.test("a word does not replace a proxy, which can be withdrawn", async () => {
    await page.goto(`${service.url}/?view=account`);
    for (const file of [fileOf("x509up", scriptedUser(t).credentials.proxy), fileOf("note.txt", "hello\n")]) {
      await page.getByLabel("A proxy file").setInputFiles(file);
      await page.getByRole("button", { name: "Give it" }).click();
      await page.getByText(/your credential as .*Ann Lee/).waitFor();
    }
    await alert("note.txt holds neither a proxy nor a grid token");
    assert.match((await ann.get("/account")).identity.subject, /Ann Lee/);
    await assertAccessible(page);
    await page.getByRole("button", { name: "Withdraw" }).click();
    await eventually(async () => !(await ann.get("/account")).identity);
  });

  assertWellBehaved();
});

test("a campaign is run from the page at an SSH site", {
  skip: needsPrograms("chromium").skip || NEEDS_SSH.skip,
}, async (t) => {
  const hosts = await startSshHosts(["box"]);
  t.after(() => hosts.stop());
  const service = await startService(t, {
    settings: { ssh: { box: { host: "box", slots: 3, default: true } } },
    environment: { PATH: hosts.environment.PATH },
  });
  const { page, assertWellBehaved } = await signIn(t, service, await service.user("operator", "operator"));
  await runCampaignFrom(page);
  assertWellBehaved();
});
