import { launcherContract } from "../support/launcher-contract.ts";
import { shellUser } from "../support/shell-user.ts";

for (const [name, host] of [
  ["ARC 6", "ce1"],
  ["ARC 7", "ce4"],
]) {
  launcherContract(name, (t) => ({ ...shellUser(t), site: ["-C", `${host}.grid.test`] }));
}
