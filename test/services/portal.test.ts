import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { MARKUP, openPage } from "../support/browser.ts";
import { ROOT, temporaryFolder } from "../support/files.ts";
import { eventually, needsPrograms, run } from "../support/programs.ts";
import { runForReal, scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";

const PORTAL = join(ROOT, "examples/portal/portal.js");

/** Gives the link of each user, by name. */
async function startPortal(t, { site, users, environment }) {
  let stop;
  // Registered first, so that the portal ends before its folder goes.
  t.after(() => stop());
  const home = temporaryFolder(t);
  const args = [PORTAL, "--port", "0", "--site", site, ...users.flatMap((user) => ["--user", user])];
  const env = { ...process.env, HOME: home, ...environment };
  const child = spawn(process.execPath, args, { cwd: home, env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  stop = async () => {
    child.kill();
    assert.deepEqual(await exited, [0, null]);
  };
  const links = [];
  for await (const line of createInterface(child.stdout)) {
    if (links.push(line.split(": ")) === users.length) break;
  }
  return Object.fromEntries(links);
}

async function submit(page, name, text) {
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Lines to sort").fill(text);
  await page.getByRole("button", { name: "Submit" }).click();
  await page.getByRole("cell", { name, exact: true }).waitFor();
}

/** Sends a form from the page, as the browser would, and gives the status. */
function post(page, path, fields = {}) {
  const send = async ([url, form]) => (await fetch(url, { method: "POST", body: new URLSearchParams(form) })).status;
  return page.evaluate(send, [path, fields]);
}

test("with no site named, the portal only says how to use it", async (t) => {
  const home = temporaryFolder(t);
  const { status, stderr } = await run(process.execPath, [PORTAL, "--user", "ann"], { cwd: home, env: { HOME: home } });
  assert.equal(status, 2);
  assert.match(stderr, /^usage: .*--site/);
  assert.deepEqual(readdirSync(home), []);
});

test("two users share the portal", needsPrograms("chromium"), async (t) => {
  const arex = await startScriptedArex(t, { run: runForReal });
  const [annFiles, bobFiles] = ["Ann Lee", "Bob Ray"].map((name) => scriptedUser(t, name).environment);
  const links = await startPortal(t, {
    site: arex.endpoint,
    users: [`ann=${annFiles.X509_USER_PROXY}`, `bob=${bobFiles.X509_USER_PROXY}`],
    environment: { X509_CERT_DIR: annFiles.X509_CERT_DIR },
  });
  const ann = await openPage(t, links.ann);
  const bob = await openPage(t, links.bob);
  const namesOn = ({ page }) => page.locator("#tasks td:first-child").allTextContents();
  let outputPath;

  await t.test("a name with markup stays text, and the output appears without a reload", async () => {
    arex.pause();
    await submit(ann.page, MARKUP, "pear\n$(id) <i>\napple");
    assert.equal(await ann.page.locator("#injected, img").count(), 0);
    arex.pause(false);
    outputPath = await ann.page.getByRole("link", { name: "Output" }).getAttribute("href");
    assert.deepEqual(await namesOn(ann), [MARKUP]);

    const reply = await ann.page.goto(new URL(outputPath, links.ann).href);
    assert.match(reply.headers()["content-type"], /^text\/plain/);
    assert.deepEqual((await reply.text()).split("\n").sort(), ["", "$(id) <i>", "apple", "pear"]);
    assert.match(await reply.text(), /apple\n(.*\n)?pear/);
    await ann.page.goBack();
  });

  await t.test("one user neither sees nor touches the other's task", async () => {
    await bob.page.reload();
    assert.deepEqual(await namesOn(bob), []);
    assert.equal(await bob.page.evaluate(async (path) => (await fetch(path)).status, outputPath), 404);
    assert.equal(await post(bob.page, outputPath.replace("output", "cancel")), 404);
    assert.equal((await fetch(new URL(outputPath, links.ann))).status, 401);
    assert.equal((await fetch(new URL("/?secret=guess", links.ann))).status, 401);
  });

  await t.test("a form that is sent three times makes one task, under its user's own proxy", async () => {
    arex.pause();
    const form = { formKey: await bob.page.locator("[name=formKey]").inputValue(), name: "once", text: "b\na" };
    assert.deepEqual(await Promise.all([1, 2].map(() => post(bob.page, "/tasks", form))), [200, 200]);
    await submit(bob.page, form.name, form.text);
    assert.deepEqual(await namesOn(bob), ["once"]);
    assert.deepEqual(
      [...arex.jobs.values()].map(({ owner }) => owner),
      ["/O=Test/CN=Ann Lee", "/O=Test/CN=Bob Ray"],
    );
  });

  await t.test("a task can be cancelled", async () => {
    await bob.page.getByRole("button", { name: "Cancel" }).click();
    await bob.page.getByRole("cell", { name: /^cancelled/ }).waitFor();
  });

  await t.test("a form that is incomplete or too large is refused", async () => {
    assert.equal(await post(bob.page, "/tasks", { formKey: "a", name: "no text" }), 400);
    assert.equal(await post(bob.page, "/tasks", { formKey: "b", name: "n".repeat(101), text: "a" }), 400);
    assert.equal(await post(bob.page, "/tasks", { formKey: "c", name: "big", text: "a".repeat(1 << 20) }), 413);
    assert.equal(arex.jobs.size, 2);
  });

  ann.assertWellBehaved();
  bob.assertWellBehaved();
});

test("the command in the portal's usage sorts on this machine", async (t) => {
  const { ann } = await startPortal(t, { site: "local:here", users: ["ann"] });
  const { origin } = new URL(ann);
  const [cookie] = (await fetch(ann, { redirect: "manual" })).headers.get("set-cookie").split(";");
  const get = async (path) => (await fetch(origin + path, { headers: { cookie } })).text();
  const body = new URLSearchParams({ formKey: "first", name: "fruit", text: "pear\r\napple" });
  await fetch(`${origin}/tasks`, { method: "POST", headers: { cookie, origin }, body });
  const [, outputPath] = await eventually(async () => /href="([^"]+)"/.exec(await get("/tasks")));
  assert.equal(await get(outputPath), "apple\npear\n");
});
