import { COMMANDS } from "./catalogue.ts";

/** A command that is not named here comes under the last heading. */
const SECTIONS = {
  "Submit jobs": "sub run rank parse info predict",
  "Look after jobs": "stat cat get kill clean resub resume renew sync agent history resolve pin unpin",
  "Steer the broker": "policy types probe simulate",
  "Set up": "doctor proxy plugin completion",
  "Serve others": "",
};

const CLOSING = `
The names of ARC's commands work too: arcsub is arcbroker sub, arcstat is arcbroker stat, and so on.
\`arcbroker COMMAND --help\` shows a command's flags and examples, and \`arcbroker --version\` the version.

Examples:
  arcbroker doctor                          Check that all is set up
  arcbroker rank -C HOST job.xrsl           See where a job would go, and why
  arcbroker sub -C local:here job.xrsl      Run it on this machine`;

/** `arcbroker --help`. yargs can only list commands in one column, and there are too many for that. */
export function formatOverview(): string {
  const summaries = new Map(COMMANDS.map(({ usage, summary }) => [String(usage.split(" ")[0]), summary]));
  const placed = Object.values(SECTIONS).flatMap((names) => names.split(" "));
  const others = [...summaries.keys()].filter((name) => !placed.includes(name));
  const sections = Object.entries(SECTIONS).map(([heading, names]) => {
    const lines = (names ? names.split(" ") : others).map((name) => `  ${name.padEnd(12)}${summaries.get(name)}`);
    return `\n${heading}:\n${lines.join("\n")}`;
  });
  return ["arcbroker <command>: a personal resource broker for NorduGrid ARC grids", ...sections, CLOSING].join("\n");
}
