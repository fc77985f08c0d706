import { isDefined } from "../../model/collections.ts";
import type { Software } from "../../model/software.ts";
import type { NodeType } from "../../model/target.ts";
import { fieldsOf, printable } from "../cleaning/fields.ts";
import type { Entity } from "./entity.ts";
import { type Graph, idOf, linksOf } from "./graph.ts";

/** What the queues of one service draw on. */
export interface Resources {
  readonly graph: Graph;
  readonly manager?: Entity;
  readonly environments: readonly Entity[];
  readonly applications: readonly Entity[];
}

export function resourcesOf(service: Entity, graph: Graph): Resources {
  const managers = graph.partsOf(service, "manager");
  const owners = [service, ...managers];
  return {
    graph,
    manager: managers[0],
    environments: owners.flatMap((owner) => graph.partsOf(owner, "environment")),
    applications: owners.flatMap((owner) => graph.partsOf(owner, "application")),
  };
}

/** Either side may state the association. A queue that states none runs on whatever no other queue claims. */
export function environmentsOf(shares: readonly Entity[], { environments }: Resources, notes: Set<string>): Entity[] {
  const shareIds = new Set(shares.map(idOf));
  const wanted = new Set(shares.flatMap((share) => linksOf(share, "environment")));
  const linked = environments.filter(
    (environment) => wanted.has(idOf(environment)) || linksOf(environment, "share").some((id) => shareIds.has(id)),
  );
  if (wanted.size === 0 && linked.length === 0) {
    return environments.filter((environment) => linksOf(environment, "share").length === 0);
  }
  for (const environment of linked) wanted.delete(idOf(environment));
  for (const id of wanted) notes.add(`its execution environment "${printable(id)}" is not published`);
  return linked;
}

export function nodeTypesOf(environments: readonly Entity[], resources: Resources, notes: Set<string>): NodeType[] {
  const benchmarksOf = (owner: Entity | undefined) =>
    readBenchmarks(resources.graph.partsOf(owner, "benchmark"), notes);
  const clusterBenchmarks = benchmarksOf(resources.manager);
  if (environments.length === 0) return clusterBenchmarks ? [{ benchmarks: clusterBenchmarks }] : [];
  return environments.map((environment) => {
    const { text, amount, positive, flag } = fieldsOf(environment.attributes, notes);
    const family = text("OSFamily");
    const name = text("OSName") ?? family;
    return {
      nodes: amount("TotalInstances"),
      cores: positive("LogicalCPUs") ?? positive("PhysicalCPUs"),
      memoryMb: positive("MainMemorySize"),
      architecture: text("Platform"),
      operatingSystem: name === undefined ? undefined : { name, version: text("OSVersion"), family },
      cpuModel: text("CPUModel"),
      cpuMhz: positive("CPUClockSpeed"),
      inbound: flag("ConnectivityIn"),
      outbound: flag("ConnectivityOut"),
      benchmarks: benchmarksOf(environment) ?? clusterBenchmarks,
    };
  });
}

function readBenchmarks(benchmarks: readonly Entity[], notes: Set<string>): NodeType["benchmarks"] {
  const scores = benchmarks.flatMap(({ attributes }) => {
    const { text, positive } = fieldsOf(attributes, notes);
    const [name, score] = [text("Type"), positive("Value")];
    return name && score ? [[name.toLowerCase(), score] as const] : [];
  });
  return scores.length > 0 ? Object.fromEntries(scores) : undefined;
}

/** Software that is tied to certain node types is offered only by the queues that have them. */
export function runtimeEnvironmentsOf(own: readonly Entity[], resources: Resources, notes: Set<string>): Software[] {
  const ownIds = new Set(own.map(idOf));
  const isOffered = (application: Entity): boolean => {
    const places = linksOf(application, "environment");
    return places.length === 0 || own.length === 0 || places.some((id) => ownIds.has(id));
  };
  return resources.applications
    .filter(isOffered)
    .map(({ attributes }) => {
      const { text } = fieldsOf(attributes, notes);
      const name = text("AppName");
      return name === undefined ? undefined : { name, version: text("AppVersion") };
    })
    .filter(isDefined);
}
