import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { ROOT, temporaryFolder } from "./files.ts";

export const PORTAL = join(ROOT, "examples/portal/portal.js");

/** Gives the link of each user, by name. After `stop`, `start` brings the portal back with its port and state. */
export async function startPortal(t, { sites, users, environment }) {
  let stop;
  // Registered first, so that the portal ends before its folder goes.
  t.after(() => stop());
  const home = temporaryFolder(t);
  const flags = [...sites.flatMap((site) => ["--site", site]), ...users.flatMap((user) => ["--user", user])];
  const env = { ...process.env, HOME: home, ...environment };

  async function start(port) {
    const options = { cwd: home, env, stdio: ["ignore", "pipe", "inherit"] };
    const child = spawn(process.execPath, [PORTAL, "--port", port, ...flags], options);
    const exited = once(child, "exit");
    stop = async () => {
      child.kill();
      assert.deepEqual(await exited, [0, null]);
    };
    const links = [];
    for await (const line of createInterface(child.stdout)) {
      if (links.push(line.split(": ")) === users.length) break;
    }
    return links;
  }

  const links = await start("0");
  const { port } = new URL(links[0][1]);
  return { links: Object.fromEntries(links), port, stop: () => stop(), start: () => start(port) };
}

export async function fillForm(page, name, text) {
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Lines to sort").fill(text);
}

export const pressSubmit = (page) => page.getByRole("button", { name: "Submit" }).click();

export async function submitForm(page, name, text) {
  await fillForm(page, name, text);
  await pressSubmit(page);
  await page.getByRole("cell", { name, exact: true }).waitFor();
  await page.waitForFunction(() => document.querySelector("textarea").value === "");
}

/** Waits for the task's output, and fetches it as the page's user. */
export async function outputOf(page, name) {
  const row = page.getByRole("row").filter({ has: page.getByRole("cell", { name, exact: true }) });
  return row.getByRole("link", { name: "Output" }).evaluate(async (link) => (await fetch(link.href)).text());
}

export const namesOn = (page) => page.locator("#tasks td:first-child:not([colspan])").allTextContents();
