// Builds the package, and first installs the tools for that if they are missing, as in a fresh clone.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

// npm passes --global on to the step that prepares its temporary clone, which has two effects. It links the clone
// into the global folder and then deletes it, unless --install-links is given; and it gives the clone no build tools.
const { npm_config_global: isGlobal, npm_config_install_links: copiesLinks } = process.env;
if (isGlobal === "true" && copiesLinks !== "true" && process.cwd().includes("_cacache")) {
  process.stderr.write("To install arcbroker globally from git, add --install-links: npm would leave a dead link.\n");
  process.exit(1);
}

const npm = (command) => execSync(`npm ${command} --global=false --prefix=.`, { stdio: "inherit" });
if (!existsSync("node_modules/esbuild")) npm("ci --include=dev --ignore-scripts --no-audit --no-fund");
npm("run build");
