import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { openPage } from "../support/browser.ts";
import { PATIENT } from "../support/grid.ts";
import { namesOn, outputOf, startPortal, submitForm } from "../support/portal.ts";
import { needsPrograms } from "../support/programs.ts";
import { shellUser } from "../support/shell-user.ts";

test("two users of the portal each reach a real site with their own proxy", needsPrograms("chromium"), async (t) => {
  const proxies = { ann: process.env.X509_USER_PROXY, bob: process.env.MINIGRID_VOMS_PROXY };
  assert.notEqual(readFileSync(proxies.ann, "utf8"), readFileSync(proxies.bob, "utf8"));
  const { links } = await startPortal(t, {
    sites: ["ce2.grid.test"],
    users: Object.entries(proxies).map((entry) => entry.join("=")),
    environment: { X509_USER_PROXY: "" },
  });

  const sortAs = async (name) => {
    const { page, assertWellBehaved } = await openPage(t, links[name]);
    await submitForm(page, `portal of ${name}`, `${name} 2\n${name} 1`);
    assert.equal(await outputOf(page, `portal of ${name}`), `${name} 1\n${name} 2\n`);
    assert.deepEqual(await namesOn(page), [`portal of ${name}`]);
    assertWellBehaved();
  };
  await Promise.all(Object.keys(proxies).map(sortAs));

  // The site lists for each proxy only the jobs that came with it.
  for (const [name, proxy] of Object.entries(proxies)) {
    const user = shellUser(t, { files: PATIENT });
    user.env.X509_USER_PROXY = proxy;
    await user.run("arcsync", "-f", "-C", "ce2.grid.test");
    const { stdout } = await user.run("arcstat", "portal of *");
    assert.deepEqual([...new Set(stdout.match(/portal of \w+/g))], [`portal of ${name}`]);
  }
});
