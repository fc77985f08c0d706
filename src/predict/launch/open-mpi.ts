import { readFileSync } from "node:fs";
import { packagePath } from "../../io/disk/package.ts";
import { shellWord } from "../../io/text/shell.ts";
import { groupBy } from "../../model/collections.ts";
import type { Seat } from "../placement/placement.ts";
import { LAUNCH_SCRIPT, type LaunchFiles, type LaunchHost, type LaunchPlan, type Mpi, RESULTS_FOLDER } from "./mpi.ts";

/** Holds the program's arguments, which mpirun would split at a colon. */
const RANK_SCRIPT = "rank.sh";

const lines = (...parts: readonly string[]): string => `${parts.join("\n")}\n`;

export const openMpi: Mpi = {
  placementFiles: (seats) =>
    placementFiles(seats, ({ host, node }) => (host.coresPerNode ? `${host.name}-${node}` : host.name)),
  launchFiles(plan) {
    const [only, ...others] = plan.hosts;
    return only && others.length === 0 ? onOneHost(plan, only) : acrossHosts(plan);
  },
};

function placementFiles(seats: readonly Seat[], nameOf: (seat: Seat) => string): LaunchFiles {
  const nodes = [...groupBy(seats, nameOf)].map(([name, ranks]) => `${name} slots=${ranks.length}`);
  // A rank file must name cores. The first socket is the widest choice that every machine has, and we do not bind.
  const ranks = seats.map((seat, rank) => `rank ${rank}=${nameOf(seat)} slot=0:*`);
  return { hostfile: lines(nodes.join("\n")), rankfile: lines(ranks.join("\n")) };
}

function rankScript(program: string, { arguments: args }: LaunchPlan): string {
  return lines(`exec ${[program, ...args.map(shellWord)].join(" ")}`);
}

/** mpirun learns of the nodes from the batch system, where there is one. */
function onOneHost(plan: LaunchPlan, { program, startCommand = "" }: LaunchHost): LaunchFiles {
  const { seats, command = "mpirun" } = plan;
  const mpirun = `${startCommand} ${command} -np ${seats.length} --oversubscribe --bind-to none sh ${RANK_SCRIPT}`;
  return { [LAUNCH_SCRIPT]: lines("#!/bin/sh", mpirun.trim()), [RANK_SCRIPT]: rankScript(shellWord(program), plan) };
}

/** mpirun knows the nodes by made-up names, so that it starts every one of them through our script. */
function acrossHosts(plan: LaunchPlan): LaunchFiles {
  const { seats, hosts, command = "mpirun" } = plan;
  const numbers = new Map(hosts.map(({ name }, number) => [name, number]));
  const aliasOf = ({ host, node }: Seat): string => `arcbroker-${numbers.get(host.name)}-${node}`;
  const script = lines(
    "#!/bin/sh",
    `PROCESSES=${seats.length} HOSTS='${[...hosts.keys()].join(" ")}' RANK_SCRIPT=${RANK_SCRIPT}`,
    `run_mpirun() { ${command} "$@"; }`,
    "select_host() {",
    "  case $1 in",
    ...hosts.map(describeHost),
    "  esac",
    "}",
    "",
    readFileSync(packagePath("dist", "open-mpi.sh"), "utf8").trimEnd(),
  );
  return {
    ...placementFiles(seats, aliasOf),
    [LAUNCH_SCRIPT]: script,
    [RANK_SCRIPT]: rankScript('"$ARCBROKER_PROGRAM"', plan),
  };
}

function describeHost(host: LaunchHost, number: number): string {
  const { name, reach = ["sh", "-c"], folder, program, staged, startCommand = "" } = host;
  const values = {
    name,
    folder,
    program,
    start: startCommand,
    staged: [RANK_SCRIPT, ...staged].map((file) => shellWord(`./${file}`)).join(" "),
    results: `${RESULTS_FOLDER}/${name.replace(/^\.|[^\w.-]/g, "_")}`,
  };
  const assignments = Object.entries(values).map(([variable, value]) => `${variable}=${shellWord(value)}`);
  return `    ${number})\n      ${assignments.join(" ")}\n      reach() { ${reach.map(shellWord).join(" ")} "$1"; } ;;`;
}
