import { BrokerError } from "../model/errors.ts";

export interface Connection {
  readonly latencyMs: number;
  /** In millions of bytes a second, each way. */
  readonly bandwidthMBps: number;
}

export interface Host {
  readonly name: string;
  /** How many processes it can take. */
  readonly cores: number;
  /** Absent for a machine of one node. */
  readonly coresPerNode?: number;
  readonly speed: number;
  /** Between its nodes or, if it has only one, between its cores. */
  readonly internal: Connection;
  /** Until those cores are ours. */
  readonly queueWaitSeconds: number;
  /** Its cores cannot be reserved together with another host's. */
  readonly onlyAlone: boolean;
  /** The queue in which discovery found the cores. */
  readonly queue?: string;
  /** The same host, as it is to a job that waits for more cores than are free. */
  readonly afterQueuing?: Host;
}

export interface Link extends Connection {
  readonly between: readonly [string, string];
  /** Other people's traffic leaves us the bandwidth divided by this. */
  readonly congestion: number;
}

export interface Platform {
  readonly hosts: readonly Host[];
  readonly links: readonly Link[];
  /** How many of a trace's flops a core of speed 1 does in a second. */
  readonly flopsPerSecond: number;
}

/** A connection in the units of a replay. */
export interface Route {
  readonly latencySeconds: number;
  readonly bytesPerSecond: number;
}

/** `undefined` where two hosts have no link. */
export type Routes = (from: Host, to: Host) => Route | undefined;

export const SHARED_MEMORY: Connection = { latencyMs: 0.001, bandwidthMBps: 5000 };
export const CLUSTER_NETWORK: Connection = { latencyMs: 0.02, bandwidthMBps: 1250 };

export function routeOf({ latencyMs, bandwidthMBps }: Connection, congestion = 1): Route {
  return { latencySeconds: latencyMs / 1000, bytesPerSecond: (bandwidthMBps * 1e6) / congestion };
}

export function routesOf({ hosts, links }: Platform): Routes {
  const routes = new Map(hosts.map((host) => [host.name, new Map([[host.name, routeOf(host.internal)]])]));
  for (const link of links) {
    const [one, other] = link.between;
    routes.get(one)?.set(other, routeOf(link, link.congestion));
    routes.get(other)?.set(one, routeOf(link, link.congestion));
  }
  return (from, to) => routes.get(from.name)?.get(to.name);
}

export function requireRoute(routes: Routes, from: Host, to: Host): Route {
  const route = routes(from, to);
  if (!route) throw new BrokerError("invalid-input", `the platform has no link between ${from.name} and ${to.name}`);
  return route;
}
