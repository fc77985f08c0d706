import { describe } from "node:test";
import { shellUser } from "../support/shell-user.ts";
import { verbatimContract } from "../support/verbatim-contract.ts";

describe("real A-REX", { concurrency: true }, () => {
  for (const [name, site] of Object.entries({ "ARC 6 on Slurm": "ce3", "ARC 7 on HTCondor": "ce5" })) {
    verbatimContract(name, (t) => ({ ...shellUser(t), site: ["-C", `${site}.grid.test`] }), { expands: true });
  }
});
