import { COMMANDS } from "./catalogue.ts";

/** A command that is not named here comes under the last heading. */
const SECTIONS = {
  "Run work and get it back": "sub run status wait rerun",
  "Look after single jobs": "stat cat get kill clean resub",
  "Get access": "doctor proxy login logout",
  "See where a job would go": "rank info parse history",
  "Move files to and from storage": "ls cp rm mkdir",
  "Keep jobs moving": "agent resume renew sync resolve pin unpin",
  "Steer the broker": "policy types probe simulate predict",
  "Serve others, and fit in with other tools": "",
};

const CLOSING = `
The names of ARC's commands work too: arcsub is arcbroker sub, arcstat is arcbroker stat, and so on.
\`arcbroker COMMAND --help\` shows a command's flags and examples, and \`arcbroker --version\` the version.

Examples:
  arcbroker run -C local:here -- uname -n                     Run a command as a job on this machine
  arcsub --campaign scan --parameters rows.csv job.xrsl       Run a job for each row of a table
  arcbroker status scan                                       See how far they are, and what failed
  arcbroker wait scan --fetch out                             Wait for them, and fetch their results`;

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
