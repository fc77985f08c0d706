import assert from "node:assert/strict";
import { after } from "node:test";
import { launchChromium } from "./chromium.ts";

/** As a job's name, this shows whether a page takes text for markup. */
export const MARKUP = `<img src=x onerror=alert(1)><b id="injected">&amp;</b>`;

/** It only keeps a broken test from hanging. */
const PATIENCE_MS = 120_000;

let launching;
after(async () => (await launching)?.close());

/**
 * Opens `url` with empty cookies and storage, in the one Chromium of this test file. `assertWellBehaved` fails if the
 * page has asked another origin for anything, broken its content security policy, thrown, or raised an alert.
 */
export async function openPage(t, url, options = {}) {
  launching ??= launchChromium();
  const context = await (await launching).newContext(options);
  t.after(() => context.close());
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const requests = [];
  const faults = [];
  context.on("request", (request) => requests.push(new URL(request.url())));
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
  page.on("dialog", (dialog) => {
    if (dialog.type() !== "confirm") faults.push(`dialog: ${dialog.message()}`);
    return dialog.accept();
  });
  await page.goto(url);

  function assertWellBehaved() {
    assert.deepEqual(faults, []);
    assert.deepEqual([...new Set(requests.map(({ origin }) => origin))], [new URL(url).origin]);
  }
  return { page, requests, assertWellBehaved };
}
