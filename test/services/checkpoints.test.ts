// Checkpoints and growing requests at an SSH site, through the service, and on the page.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertCounted, COUNTER } from "../support/counter.ts";
import { assertAccessible, drawerOf, signIn } from "../support/dashboard.ts";
import { clientOf } from "../support/mpi.ts";
import { needsPrograms } from "../support/programs.ts";
import { LOCAL_SITE, startService } from "../support/service.ts";
import { shellUser } from "../support/shell-user.ts";
import { NEEDS_SSH, startSshHosts } from "../support/sshd.ts";

const COUNTING =
  '(&(jobname=n)(executable=count.sh)(arguments=12)(stdout=stdout.txt)(checkpoint=state)(walltime="3 s"))';
const GROWING = '(&(jobname=g)(executable=/bin/sleep)(arguments=1.5)(walltime="1 s")(maxtime=1)(stdout=out))';
const SUBMISSION = ["--campaign", "c", "--fetch", "out", "-e", `+${COUNTING}${GROWING}`];

test("at an SSH site, one job goes through segments and another grows", NEEDS_SSH, async (t) => {
  const hosts = await startSshHosts(["alpha"]);
  t.after(() => hosts.stop());
  const settings = "tracking.waitInterval = 0.1\n[ssh.alpha]\nslots = 2\ndefault = true\n";
  const { command } = clientOf(hosts, hosts.folder, settings);
  mkdirSync(hosts.folder, { recursive: true });
  writeFileSync(join(hosts.folder, "count.sh"), COUNTER);
  await command("arcsub", SUBMISSION);
  assertCounted(join(hosts.folder, "out/n"), 12, 3);
  const { usage } = JSON.parse((await command("arcbroker", ["status", "c", "--json"])).stdout);
  assert.ok(usage.lostCoreSeconds >= 1 && usage.sites.alpha === usage.coreSeconds, JSON.stringify(usage));
});

test("so they do through the service, whose page shows segments and usage", needsPrograms("chromium"), async (t) => {
  const service = await startService(t, { settings: LOCAL_SITE, users: ["ann"] });
  const environment = { ARCBROKER_SERVER: service.url, ARCBROKER_TOKEN: service.users.ann.token };
  const user = shellUser(t, { files: { "count.sh": COUNTER }, environment });
  const { status, stderr } = await user.run(
    "arcsub",
    "--wait",
    ...SUBMISSION.filter((word) => !/^(--fetch|out)$/.test(word)),
  );
  assert.equal(status, 0, stderr);

  const { page, assertWellBehaved } = await signIn(t, service, service.users.ann, "?campaign=c");
  const usage = page.getByRole("region", { name: "Usage" });
  await usage.getByRole("img", { name: /^Time of 2 tasks/ }).waitFor();
  assert.match(await usage.innerText(), /core-hours.*% were lost to failures.*asked for \d s; the largest used/s);
  await assertAccessible(page);
  await page.getByRole("link", { name: "n", exact: true }).click();
  await drawerOf(page).getByLabel("File to show").selectOption(".segments/1/stdout.txt");
  await drawerOf(page).getByText("from 0").waitFor();
  assert.match(await drawerOf(page).innerText(), /segment \d+, \d+ s so far.*Segment 2 at here/s);
  await assertAccessible(page);
  assertWellBehaved();

  await user.run("arcbroker", "wait", "c", "--fetch", "out");
  assertCounted(user.path("out/n"), 12, 3);
});
