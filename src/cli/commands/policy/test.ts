import { testPolicy } from "../../../tools/policies/run-cases.ts";
import { defineCommand } from "../../command.ts";
import { print, printJson } from "../../output.ts";
import { catalogueOptions, POLICY_ARGUMENT } from "./policy-argument.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("policy", POLICY_ARGUMENT)
      .positional("cases", { type: "string", describe: "A TOML file; by default NAME.test.toml beside the script" })
      .example("$0 policy test ./mine.js", "Run the cases in mine.test.toml")
      .example("$0 policy test sieve mine.test.toml", "See how another policy does in them"),

  async run(args) {
    const cases = await testPolicy(args.policy, args.cases, await catalogueOptions(args));
    const passed = cases.filter(({ problems }) => problems.length === 0).length;
    if (args.json) printJson({ passed, failed: cases.length - passed, cases });
    else {
      for (const { name, problems } of cases) {
        print(
          `${problems.length === 0 ? "ok    " : "FAILED"}  ${name}`,
          ...problems.map((text) => `          ${text}`),
        );
      }
      print(`${passed} of ${cases.length} passed`);
    }
    return passed === cases.length ? 0 : 1;
  },
});
