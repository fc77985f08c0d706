import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { shellUser } from "./shell-user.ts";

/** Notes its start, waits while a file named after its row is there, and fails for a negative mass or when broken. */
export const scriptOf = (version) => `#!/bin/sh
echo "$1 $2" >>"$3/diary"
while [ -e "$3/hold-$1" ]; do sleep 0.1; done
echo "$1 $2 ${version}" >fit.txt
case "$2 ${version}" in -* | *broken) echo "bad mass" >&2; exit 3 ;; esac
`;

export const tableOf = (rows) => `name,mass\n${rows.map((row) => `${row.replace(" ", ",")}\n`).join("")}`;

const linesOf = (path) => (existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : []);

/** Someone with a table of rows such as `A 30`, a script and a job file, whose campaign is called c. */
export function campaignUser(
  t,
  rows,
  { environment, settings = "[local.here]\ndefault = true\nslots = 3", more = "" } = {},
) {
  const files = {
    "fit.sh": scriptOf("v1"),
    "rows.csv": tableOf(rows),
    "state/settings.toml": `tracking.waitInterval = 0.1\n${settings}`,
  };
  const user = shellUser(t, { files, environment });
  const write = (name, text) => writeFileSync(user.path(name), text);
  const describe = (extra = "") =>
    write(
      "job.xrsl",
      `&(executable=fit.sh)(arguments=$(name) $(mass) "${user.home}")(outputfiles=(fit.txt ""))(stderr=err)(jobname="fit-"$(INDEX))${extra}`,
    );
  describe(more);
  async function command(status, ...words) {
    const result = await user.run(...words);
    assert.equal(result.status, status, `${words.join(" ")}: ${result.stdout}${result.stderr}`);
    return result.stdout + result.stderr;
  }
  const resultsIn = (folder) =>
    (existsSync(user.path(folder)) ? readdirSync(user.path(folder)) : [])
      .filter((name) => !name.startsWith("."))
      .flatMap((name) => linesOf(user.path(folder, name, "fit.txt")))
      .sort();
  return {
    ...user,
    write,
    describe,
    command,
    setRows: (all) => write("rows.csv", tableOf(all)),
    submit: (status, ...flags) =>
      command(status, "arcsub", "--campaign", "c", "--parameters", "rows.csv", "job.xrsl", ...flags),
    rerun: (...flags) => command(0, "arcbroker", "rerun", "c", ...flags),
    wait: (status = 0) => command(status, "arcbroker", "wait", "c", "--fetch", "out"),
    status: () => user.json("arcbroker", "status", "c"),
    /** What `cat out/*\/fit.txt` gives. */
    results: (shelf = "") => resultsIn(`out/${shelf}`),
    starts: () => linesOf(user.path("diary")).sort(),
  };
}
