import { defineCommand } from "../command.ts";
import { outlineCommands, programNames } from "../completion/outline.ts";
import { bashScript, zshScript } from "../completion/scripts.ts";
import { print, printJson } from "../output.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("shell", { choices: ["bash", "zsh"] as const, demandOption: true, describe: "Your shell" })
      .example("source <($0 completion bash)", "Complete commands and flags in this shell")
      .example("$0 completion zsh > ~/.zfunc/_arcbroker", "Keep it in a folder on zsh's fpath"),

  async run(args, { catalogue }) {
    const script = (args.shell === "bash" ? bashScript : zshScript)(await outlineCommands(catalogue), programNames());
    if (args.json) printJson({ script });
    else print(script);
    return 0;
  },
});
