import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { runCommand } from "../support/programs.ts";
import { shellUser } from "../support/shell-user.ts";
import { NEEDS_SSH, startSshHosts } from "../support/sshd.ts";
import { sweep } from "../support/sweep.ts";

describe("a sweep takes four commands", { concurrency: true }, () => {
  test("on a local site", (t) => sweep(t, shellUser(t), "-C", "local:here?slots=4"));

  test("on an SSH site", NEEDS_SSH, async (t) => {
    const hosts = await startSshHosts(["box"]);
    t.after(() => hosts.stop());
    const { home, environment: env } = hosts;
    writeFileSync(join(home, "settings.toml"), `[ssh.box]\nhost = "box:${hosts.portOf("box")}"\nslots = 4\n`);
    await sweep(t, { home, env, run: (name, ...args) => runCommand(name, args, { cwd: home, env }) }, "-C", "box");
  });
});
