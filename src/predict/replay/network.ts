import { MinHeap } from "../../model/heap.ts";
import type { Seat } from "../placement/placement.ts";
import { type Host, type Route, type Routes, requireRoute, routeOf, SHARED_MEMORY } from "../platform.ts";
import type { Agenda, Appointment } from "./agenda.ts";

/** MPI's own header, which even an empty message has. */
const ENVELOPE_BYTES = 16;

/** A message on its way. It happens when it arrives. */
export interface Parcel extends Appointment {
  readonly bytes: number;
}

export interface Channel {
  carry(parcel: Parcel): void;
}

/** Every message gets the whole bandwidth, as between the cores of a node. */
class UncontendedChannel implements Channel {
  constructor(
    private readonly agenda: Agenda,
    private readonly route: Route,
  ) {}

  carry(parcel: Parcel): void {
    const { latencySeconds, bytesPerSecond } = this.route;
    this.agenda.schedule(this.agenda.now + latencySeconds + (parcel.bytes + ENVELOPE_BYTES) / bytesPerSecond, parcel);
  }
}

/**
 * One direction of a link. A message first pays the latency, and then shares the bandwidth equally with the others
 * in flight. All of those advance alike, so one counter of bytes served and a heap of finishing marks replace
 * updating each message at every change.
 */
class ContendedChannel implements Channel, Appointment {
  private readonly flows = new MinHeap<Parcel>();
  private servedBytes = 0;
  private servedAt = 0;
  private nextFinishAt = Number.POSITIVE_INFINITY;

  constructor(
    private readonly agenda: Agenda,
    private readonly route: Route,
  ) {}

  carry(parcel: Parcel): void {
    this.agenda.schedule(this.agenda.now + this.route.latencySeconds, { happen: (now) => this.join(parcel, now) });
  }

  happen(now: number): void {
    // A message that joined since this was scheduled has moved the finish.
    if (now !== this.nextFinishAt) return;
    this.servedBytes = this.flows.lowestKey;
    this.servedAt = now;
    // Arrivals only ever schedule further messages, so none can join during this loop.
    while (this.flows.lowestKey <= this.servedBytes) this.flows.pop()?.happen(now);
    this.scheduleFinish(now);
  }

  private join(parcel: Parcel, now: number): void {
    if (this.flows.size > 0) this.servedBytes += ((now - this.servedAt) * this.route.bytesPerSecond) / this.flows.size;
    else this.servedBytes = 0;
    this.servedAt = now;
    this.flows.push(this.servedBytes + parcel.bytes + ENVELOPE_BYTES, parcel);
    this.scheduleFinish(now);
  }

  private scheduleFinish(now: number): void {
    this.nextFinishAt = Number.POSITIVE_INFINITY;
    if (this.flows.size === 0) return;
    const bytesLeft = Math.max(0, this.flows.lowestKey - this.servedBytes);
    this.nextFinishAt = now + (bytesLeft * this.flows.size) / this.route.bytesPerSecond;
    this.agenda.schedule(this.nextFinishAt, this);
  }
}

/** A node's view of the network. */
export class Port {
  private readonly withinNode: Channel;
  private readonly toOtherNodes: Channel;

  constructor(
    agenda: Agenda,
    private readonly host: Host,
    private readonly links: ReadonlyMap<Host, Channel>,
  ) {
    this.withinNode = new UncontendedChannel(agenda, routeOf(host.coresPerNode ? SHARED_MEMORY : host.internal));
    this.toOtherNodes = new ContendedChannel(agenda, routeOf(host.internal));
  }

  channelTo(other: Port): Channel {
    return other === this ? this.withinNode : (this.links.get(other.host) ?? this.toOtherNodes);
  }
}

/** Returns the function that gives each seat its node's port. */
export function connect(agenda: Agenda, hosts: ReadonlySet<Host>, routes: Routes): (seat: Seat) => Port {
  const sites = new Map<Host, { readonly links: Map<Host, Channel>; readonly ports: Port[] }>();
  const linksFrom = (host: Host): Map<Host, Channel> => {
    const others = [...hosts].filter((other) => other !== host);
    return new Map(others.map((other) => [other, new ContendedChannel(agenda, requireRoute(routes, host, other))]));
  };
  return ({ host, node }) => {
    const site = sites.get(host) ?? { links: linksFrom(host), ports: [] };
    sites.set(host, site);
    site.ports[node] ??= new Port(agenda, host, site.links);
    return site.ports[node];
  };
}
