import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import axe from "axe-core";
import { createJob } from "../../src/model/job.ts";
import { openPage } from "./browser.ts";
import { eventually } from "./programs.ts";

/** Opens the dashboard at `query` as this user. */
export async function signIn(t, service, { token }, query = "") {
  const tab = await openPage(t, `${service.url}/${query}`);
  await tab.page.getByLabel("Token").fill(token);
  await tab.page.keyboard.press("Enter");
  await tab.page.getByText("Live", { exact: true }).waitFor();
  return tab;
}

export async function submit(user, jobs, options) {
  const complete = jobs.map((job) => createJob({ executable: "/bin/true", ...job }));
  const { tasks, error } = await user.post("/tasks", { jobs: complete, hold: false, ...options });
  assert.equal(error, undefined);
  return tasks;
}

export async function submitFromPage(page, form) {
  await checkOnPage(page, form);
  await confirmSubmission(page);
}

export const confirmSubmission = (page) => page.getByRole("dialog").locator("[type=submit]").click();

/** Fills in the form for a new campaign, and has it checked. `files` are contents by name. */
export async function checkOnPage(page, { name, description, array = "", files = {} }) {
  await page.getByRole("link", { name: "Campaigns" }).click();
  await page.getByRole("link", { name: "New campaign" }).click();
  await page.getByLabel("Job description").fill(description);
  await page.getByLabel("Name of the campaign").fill(name);
  await page.getByLabel("Range of").fill(array);
  await page.getByLabel("Input files").setInputFiles(Object.entries(files).map(([name, text]) => fileOf(name, text)));
  await page.getByRole("button", { name: "Submit…" }).click();
}

export const fileOf = (name, text) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });

export const rowOf = (page, { id }) => page.locator(`tr[data-task="${id}"]`);
export const drawerOf = (page) => page.getByRole("dialog", { name: "Task details" });
export const buttonOf = (page, group, name) =>
  page.getByRole("group", { name: group }).getByRole("button", { name, exact: true });

export const focusedText = (page) =>
  page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);

export const shownIds = (page) =>
  page.locator("tr[data-task]").evaluateAll((rows) => rows.map((row) => row.dataset.task));

export async function expectRows(page, ids) {
  await eventually(async () => isDeepStrictEqual(await shownIds(page), ids)).catch(() => {});
  assert.deepEqual(await shownIds(page), ids);
}

export async function tabTo(page, target) {
  await target.waitFor();
  for (let presses = 0; presses < 80; presses++) {
    if (await target.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  assert.fail(`the Tab key does not reach ${target}`);
}

/** Presses an action's button by keyboard, and agrees to the question, which must be the given one. */
export async function act(page, button, question) {
  await tabTo(page, button);
  await page.keyboard.press("Enter");
  const dialog = page.getByRole("dialog", { name: question });
  await tabTo(page, dialog.locator("[type=submit]"));
  await page.keyboard.press("Enter");
  return dialog;
}

export async function downloadBy(page, button) {
  const [download] = await Promise.all([page.waitForEvent("download"), button.press("Enter")]);
  return { name: download.suggestedFilename(), path: await download.path() };
}

/** axe-core must find nothing, and nothing may be wider than the window: in the light at 1280 px, and the dark at 390. */
export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  for (const [width, colorScheme] of [
    [390, "dark"],
    [1280, "light"],
  ]) {
    await page.setViewportSize({ width, height: 720 });
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(() => axe.run({ resultTypes: ["violations"] }));
    const faults = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id} at ${width} px: ${html}`));
    assert.deepEqual(faults, []);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
  }
}
