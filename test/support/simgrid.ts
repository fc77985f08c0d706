// Traces programs with real SimGrid, and replays traces in it under the network model that docs/mpi.md describes.
import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { seatsOf } from "../../src/predict/placement/placement.ts";
import { routeOf, routesOf, SHARED_MEMORY } from "../../src/predict/platform.ts";
import { ROOT } from "./files.ts";
import { run } from "./programs.ts";

const MATCHING_MODEL = [
  "network/model:CM02",
  "network/crosstraffic:0",
  "network/TCP-gamma:1e15",
  "smpi/async-small-thresh:65536",
  "smpi/alltoall:basic_linear",
].map((setting) => `--cfg=${setting}`);

const platformXml = (body) => `<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">${body}</platform>`;

async function succeed(program, args, cwd) {
  const result = await run(program, args, { cwd });
  if (result.status !== 0) throw new Error(`${program} failed: ${result.stdout}${result.stderr}`);
  return result;
}

export function examplePath(name) {
  return join(ROOT, "examples/mpi", name);
}

/** Compiles a C program into `folder` with `smpicc` or `mpicc`, and returns its path. */
export async function compile(compiler, source, folder) {
  const program = join(folder, basename(source, ".c"));
  await succeed(compiler, ["-O1", "-Wall", "-Werror", "-o", program, source], folder);
  return program;
}

/** Returns the path of the trace's index. Unless `settings` say otherwise, only work stated in flops is traced. */
export async function traceProgram(program, ranks, args, folder, settings = ["smpi/simulate-computation:no"]) {
  const name = `${[basename(program), ranks, ...args, settings.length].join("-")}.trace`;
  const options = ["smpi/host-speed:1Gf", ...settings].map((setting) => `--cfg=${setting}`);
  const tracing = ["-np", `${ranks}`, "-platform", examplePath("tracing.xml"), "-trace-ti", "-trace-file", name];
  await succeed("smpirun", [...tracing, ...options, program, ...args], folder);
  return join(folder, name);
}

function describePlatform(platform, seats) {
  const idOf = ({ host, node }) => `${host.name}-${node}`;
  const nodes = [...new Map(seats.map((seat) => [idOf(seat), seat])).values()];
  const routes = routesOf(platform);
  const links = new Map();
  const linkBetween = (from, to) => {
    const { host } = from;
    if (host !== to.host) return [`${host.name}-to-${to.host.name}`, routes(host, to.host), "SHARED"];
    if (from.node !== to.node) return [`${idOf(from)}-out`, routeOf(host.internal), "SHARED"];
    return [`${idOf(from)}-memory`, routeOf(host.coresPerNode ? SHARED_MEMORY : host.internal), "FATPIPE"];
  };
  const paths = nodes.flatMap((from) =>
    nodes.map((to) => {
      const [id, { bytesPerSecond, latencySeconds }, policy] = linkBetween(from, to);
      links.set(
        id,
        `<link id="${id}" bandwidth="${bytesPerSecond}Bps" latency="${latencySeconds}s" sharing_policy="${policy}"/>`,
      );
      return `<route src="${idOf(from)}" dst="${idOf(to)}" symmetrical="NO"><link_ctn id="${id}"/></route>`;
    }),
  );
  const hosts = nodes.map(
    (seat) =>
      `<host id="${idOf(seat)}" speed="${platform.flopsPerSecond * seat.host.speed}f" core="${seat.host.cores}"/>`,
  );
  const zone = `<zone id="all" routing="Full">${[...hosts, ...links.values(), ...paths].join("\n")}</zone>`;
  return { xml: platformXml(zone), hostfile: `${seats.map(idOf).join("\n")}\n` };
}

/** SimGrid's own time for a candidate's run, and the CPU time that it took to find it. */
export async function replayInSimGrid({ trace, placement }, platform, folder) {
  const { xml, hostfile } = describePlatform(platform, seatsOf(placement));
  writeFileSync(join(folder, "replay.xml"), xml);
  writeFileSync(join(folder, "replay.hosts"), hostfile);
  const replay = ["-np", `${placement.length}`, "-platform", "replay.xml", "-hostfile", "replay.hosts"];
  const { stderr, cpuSeconds } = await timed("smpirun", [...replay, "-replay", trace.name, ...MATCHING_MODEL], folder);
  return { seconds: Number(/\[[^\]]* ([\d.]+)\] \S+ Simulation time/.exec(stderr)[1]), cpuSeconds };
}

/** Runs a program, and adds the CPU time of it and its children to the result. */
export async function timed(program, args, folder) {
  const result = await succeed("bash", ["-c", 'TIMEFORMAT="%3U %3S"; time "$@"', "bash", program, ...args], folder);
  const [user, system] = result.stderr.trimEnd().split("\n").at(-1).split(" ").map(Number);
  return { ...result, cpuSeconds: user + system };
}
