import assert from "node:assert/strict";
import { test } from "node:test";
import { shellUser } from "../support/shell-user.ts";

test("the systemd unit keeps the options, with paths that hold in any folder", async (t) => {
  const user = shellUser(t);
  const given = ["--interval", "60", "--fetch", "100%", "-z", "vo.conf", "-n"];
  const { stdout } = await user.run("arcbroker", "agent", "--systemd-unit", ...given);
  const kept = [
    "--interval",
    "60",
    "--fetch",
    user.path("100%%"),
    "--conffile",
    user.path("vo.conf"),
    "--no-delegation",
  ];
  assert.equal(/^ExecStart=.* "agent" (.*)$/m.exec(stdout)[1], kept.map((word) => `"${word}"`).join(" "));
});
