import { launcherContract } from "../support/launcher-contract.ts";
import { shellUser } from "../support/shell-user.ts";
import { verbatimContract } from "../support/verbatim-contract.ts";

launcherContract("a local site", (t) => ({ ...shellUser(t), site: ["-C", "local:here?slots=4"] }), { concurrency: 2 });

const userAtLocalSite = (t) => ({ ...shellUser(t), site: ["-C", "local:here?slots=4"] });
verbatimContract("a local site", userAtLocalSite);
verbatimContract("a local site, in packs", userAtLocalSite, { flags: ["--pack", "4"] });
