import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT } from "../support/files.ts";
import { commandPath, needsPrograms, run } from "../support/programs.ts";
import { LOCAL_SITE, startService } from "../support/service.ts";
import { shellUser } from "../support/shell-user.ts";

test(
  "the Python example reads its sweep back, by the commands and by the service",
  needsPrograms("python3"),
  async (t) => {
    const user = shellUser(t);
    symlinkSync(commandPath("arcbroker"), user.path("arcbroker"));
    const { url, users } = await startService(t, { settings: LOCAL_SITE, users: ["ann"] });
    const byCommands = { ...user.env, PATH: `${user.home}:${process.env.PATH}` };
    // The second time, the commands find all of it fetched already.
    for (const env of [
      byCommands,
      byCommands,
      { ...byCommands, ARCBROKER_SERVER: url, ARCBROKER_TOKEN: users.ann.token },
    ]) {
      const { stdout, stderr } = await run("python3", [join(ROOT, "examples/sweep.py"), "-C", "local:here"], {
        cwd: user.home,
        env,
      });
      assert.equal(stdout, "1 1\n2 4\n3 9\n4 16\n5 25\n", stderr);
    }
  },
);
