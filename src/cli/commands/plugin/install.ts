import { choosePolicy } from "../../../broker/brokering.ts";
import { shellWord } from "../../../io/text/shell.ts";
import { loadPolicy } from "../../../policy/catalogue.ts";
import { installPlugin } from "../../../tools/plugin/install.ts";
import { defineCommand } from "../../command.ts";
import { configure } from "../../command-env.ts";
import { policyFlag } from "../../flags/descriptions.ts";
import { value } from "../../flags/kinds.ts";
import { print, printJson } from "../../output.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .options({
        ...policyFlag,
        directory: value(undefined, "Install here, not among your own Python packages"),
        python: value(undefined, "The Python that ARC was built with"),
      })
      .example("$0 plugin install", "Install for this user")
      .example("$0 plugin install -b FastestQueue", "And print the lines that choose this policy"),

  async run(args, { signal }) {
    const { configuration, warn } = await configure(args);
    const policy = args.broker && choosePolicy(args.broker, configuration).spec;
    if (policy) await loadPolicy(policy, { ...configuration, warn });
    const installation = await installPlugin({ policy, directory: args.directory, python: args.python, signal });
    const { path, broker, clientConf, pythonPath } = installation;
    if (args.json) printJson(installation);
    else {
      print(`Installed ${path}`);
      if (pythonPath) print("", "Let Python find it:", `  export PYTHONPATH=${shellWord(pythonPath)}`);
      print("", "Use it with ARC's own client:", `  arcsub -b ${shellWord(broker)} job.xrsl`);
      print("", "Or make it the default, in ~/.arc/client.conf:", ...clientConf.map((line) => `  ${line}`));
    }
    return 0;
  },
});
