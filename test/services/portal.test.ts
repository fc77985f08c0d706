import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { MARKUP, openPage } from "../support/browser.ts";
import { temporaryFolder } from "../support/files.ts";
import { fillForm, namesOn, outputOf, PORTAL, pressSubmit, startPortal, submitForm } from "../support/portal.ts";
import { eventually, needsPrograms, run } from "../support/programs.ts";
import { runForReal, scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";

/** Sends a form from the page, and gives the status. */
function post(page, path, fields = {}) {
  const send = async ([url, form]) => (await fetch(url, { method: "POST", body: new URLSearchParams(form) })).status;
  return page.evaluate(send, [path, fields]);
}

const alertOn = (page, text) => page.getByRole("alert").filter({ hasText: text });
const typedOn = (page) => page.getByLabel("Lines to sort").inputValue();

test("with no site named, the portal only says how to use it", async (t) => {
  const home = temporaryFolder(t);
  const { status, stderr } = await run(process.execPath, [PORTAL, "--user", "ann"], { cwd: home, env: { HOME: home } });
  assert.equal(status, 2);
  assert.match(stderr, /^usage: .*--site/);
  assert.deepEqual(readdirSync(home), []);
});

test("two users share the portal and one browser", needsPrograms("chromium"), async (t) => {
  const arex = await startScriptedArex(t, { run: runForReal });
  const [annFiles, bobFiles] = ["Ann Lee", "Bob Ray"].map((name) => scriptedUser(t, name).environment);
  const portal = await startPortal(t, {
    sites: [arex.endpoint],
    users: [`ann=${annFiles.X509_USER_PROXY}`, `bob ø=${bobFiles.X509_USER_PROXY}`],
    environment: { X509_CERT_DIR: annFiles.X509_CERT_DIR },
  });
  const { page: ann, assertWellBehaved } = await openPage(t, portal.links.ann);
  const bob = await ann.context().newPage();
  await bob.goto(portal.links["bob ø"]);
  let outputPath;

  await t.test("a name with markup stays text, and the output appears without a reload", async () => {
    await submitForm(ann, MARKUP, "pear\n<i>\napple");
    assert.equal(await ann.locator("#injected, img").count(), 0);
    assert.match(await outputOf(ann, MARKUP), /^(<i>\napple|apple\n<i>)\npear\n$/);
    assert.deepEqual(await namesOn(ann), [MARKUP]);
    outputPath = await ann.getByRole("link", { name: "Output" }).getAttribute("href");
  });

  await t.test("one user neither sees nor touches the other's task", async () => {
    assert.equal(await bob.evaluate(async () => (await fetch("tasks")).text()), "");
    assert.equal(await bob.evaluate(async (path) => (await fetch(path)).status, outputPath), 404);
    assert.equal(await post(bob, outputPath.replace("output", "cancel")), 404);
    assert.equal((await fetch(new URL(outputPath, portal.links.ann))).status, 401);
    for (const secret of ["?secret=guess", new URL(portal.links["bob ø"]).search]) {
      assert.equal((await fetch(new URL(secret, portal.links.ann))).status, 401);
    }
  });

  await t.test("a form that is sent three times makes one task, under its user's own proxy", async () => {
    arex.pause();
    const form = { formKey: "one", name: "once", text: "b\na" };
    assert.deepEqual(await Promise.all([1, 2, 3].map(() => post(bob, "tasks", form))), [204, 204, 204]);
    await bob.getByRole("cell", { name: /^queued/ }).waitFor();
    assert.deepEqual(await namesOn(bob), ["once"]);
    assert.deepEqual(
      [...arex.jobs.values()].map(({ owner }) => owner),
      ["/O=Test/CN=Ann Lee", "/O=Test/CN=Bob Ray"],
    );
  });

  await t.test("cancelling a task keeps what was typed", async () => {
    await fillForm(bob, "draft", "half a thought");
    await bob.getByRole("button", { name: "Cancel" }).click();
    await bob.getByRole("cell", { name: /^cancelled/ }).waitFor();
    assert.equal(await typedOn(bob), "half a thought");
    arex.pause(false);
  });

  await t.test("a text that is corrected after a lost reply does not get the old text's result", async () => {
    const loseReply = async (route) => {
      await route.fetch();
      await route.abort();
    };
    await ann.route("**/tasks", loseReply, { times: 1 });
    await fillForm(ann, "first", "wrong");
    await pressSubmit(ann);
    await alertOn(ann, "Try again").waitFor();
    await fillForm(ann, "first", "right");
    await pressSubmit(ann);
    await alertOn(ann, "Your earlier text arrived").waitFor();
    await submitForm(ann, "second", await typedOn(ann));
    assert.deepEqual([await outputOf(ann, "first"), await outputOf(ann, "second")], ["wrong\n", "right\n"]);
  });

  await t.test("a large text is sorted, and one past the limit is refused in the page and kept", async () => {
    const line = `${"ж".repeat(4100)}\n`;
    await submitForm(ann, "large", line.repeat(45));
    assert.equal(await outputOf(ann, "large"), line.repeat(45));
    await fillForm(ann, "huge", line.repeat(125));
    await pressSubmit(ann);
    await alertOn(ann, "larger than 1 MB").waitFor();
    assert.equal(await typedOn(ann), line.repeat(125));
    assert.equal(await post(ann, "tasks", { formKey: "a", name: "no text" }), 400);
    assert.equal(await post(ann, "tasks", { formKey: "b", name: "n".repeat(101), text: "a" }), 400);
  });

  await t.test("a slow submission shows as busy, and wipes nothing that is typed meanwhile", async () => {
    const held = new Promise((resolve) => ann.route("**/tasks", resolve, { times: 1 }));
    await fillForm(ann, "slow", "a");
    await pressSubmit(ann);
    await ann.getByRole("button", { name: "Submitting…" }).waitFor();
    await fillForm(ann, "next", "typed meanwhile");
    await (await held).continue();
    await ann.getByRole("button", { name: "Submit", exact: true }).waitFor();
    assert.equal(await typedOn(ann), "typed meanwhile");
  });

  await t.test(
    "an eighth tab is kept up to date, a long name breaks no button, and the root says what to do",
    async () => {
      const tabs = await Promise.all(Array.from({ length: 7 }, () => ann.context().newPage()));
      for (const tab of tabs) await tab.goto(ann.url());
      const last = tabs.at(-1);
      await last.setViewportSize({ width: 390, height: 700 });
      arex.pause();
      await submitForm(last, "n".repeat(100), "a");
      assert.ok((await last.getByRole("button", { name: "Cancel" }).first().boundingBox()).height < 40);
      arex.pause(false);
      await Promise.all(tabs.map((tab) => tab.close()));
      assert.match(await (await fetch(new URL("/", ann.url()))).text(), /Open the link/);
    },
  );

  await t.test("an open tab says that the portal is down, and goes on after a restart", async () => {
    await portal.stop();
    await alertOn(ann, "may be out of date").waitFor();
    await fillForm(ann, "later", "b\na");
    await pressSubmit(ann);
    await alertOn(ann, "Try again").waitFor();
    await portal.start();
    await alertOn(ann, "may be out of date").waitFor({ state: "hidden" });
    await pressSubmit(ann);
    assert.equal(await outputOf(ann, "later"), "a\nb\n");
  });

  await t.test("the oldest of 58 tasks can be reached", async () => {
    arex.pause();
    for (let n = 2; n <= 58; n++) await post(bob, "tasks", { formKey: `k${n}`, name: `task ${n}`, text: "a" });
    await bob.getByRole("cell", { name: "task 58" }).waitFor();
    await bob.getByRole("button", { name: "Show older tasks" }).click();
    await bob.getByRole("cell", { name: "once" }).waitFor();
    assert.equal((await namesOn(bob)).length, 58);
  });

  assertWellBehaved();
});

test("the command in the portal's usage sorts on this machine, and a second one finds the port busy", async (t) => {
  const { links, port } = await startPortal(t, { sites: ["local:here"], users: ["ann"] });
  const [cookie] = (await fetch(links.ann, { redirect: "manual" })).headers.get("set-cookie").split(";");
  const headers = { cookie, origin: new URL(links.ann).origin };
  const get = async (path) => (await fetch(new URL(path, links.ann), { headers })).text();
  const body = new URLSearchParams({ formKey: "first", name: "fruit", text: "pear\r\napple" });
  await fetch(new URL("tasks", links.ann), { method: "POST", headers, body });
  const [, outputPath] = await eventually(async () => /href="([^"]+)"/.exec(await get("tasks")));
  assert.equal(await get(outputPath), "apple\npear\n");

  const home = temporaryFolder(t);
  const args = [PORTAL, "--site", "local:here", "--user", "ann", "--port", port];
  const { status, stderr } = await run(process.execPath, args, { cwd: home, env: { HOME: home } });
  assert.equal(status, 1);
  assert.match(stderr, /^The portal cannot start: .*address already in use.*\n$/);
});
