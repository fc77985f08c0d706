import { launcherContract } from "../support/launcher-contract.ts";
import { shellUser } from "../support/shell-user.ts";

launcherContract("a local site", (t) => ({ ...shellUser(t), site: ["-C", "local:here?slots=4"] }), { concurrency: 2 });
