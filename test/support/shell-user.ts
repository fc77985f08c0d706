import { join } from "node:path";
import { temporaryFolder } from "./files.ts";
import { eventually, runCommand } from "./programs.ts";

/** Someone at a shell, with a home folder that holds `files`. `user.run("arcstat", "-a")` runs a command there. */
export function shellUser(t, { files = {}, environment = {} } = {}) {
  const home = temporaryFolder(t, files);
  const env = { HOME: home, ARCBROKER_HOME: join(home, "state"), ...environment };
  const run = (name, ...args) => runCommand(name, args, { cwd: home, env });
  const json = async (name, ...args) => JSON.parse((await run(name, ...args, "--json")).stdout);
  return {
    home,
    env,
    run,
    json,
    runIn: (folder, name, ...args) => runCommand(name, args, { cwd: join(home, folder), env }),
    path: (...parts) => join(home, ...parts),
    /** Resolves once every chosen job is in that state. */
    until: (state, ...selection) =>
      eventually(async () => {
        const { jobs } = await json("arcstat", ...selection);
        return jobs.length > 0 && jobs.every((job) => job.state === state);
      }),
  };
}

export function jobIdsIn(stdout) {
  return [...stdout.matchAll(/^Job submitted with jobid: (\S+)$/gm)].map(([, id]) => id);
}
