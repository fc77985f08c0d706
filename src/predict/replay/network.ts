import FlatQueue from "flatqueue";
import type { Seat } from "../placement/placement.ts";
import { type Host, type Route, type Routes, requireRoute, routeOf, SHARED_MEMORY } from "../platform.ts";
import type { Agenda, Appointment } from "./agenda.ts";

/** MPI's own header, which even an empty message has. */
const ENVELOPE_BYTES = 16;

/** A message on its way. It happens when it arrives. */
export interface Parcel extends Appointment {
  readonly bytes: number;
}

interface Wire {
  carry(parcel: Parcel): void;
}

/** Every message gets the whole bandwidth, as between the cores of a node. */
class UncontendedWire implements Wire {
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
class ContendedWire implements Wire, Appointment {
  private readonly flows = new FlatQueue<Parcel>();
  private servedBytes = 0;
  private servedAt = 0;
  private nextFinishAt = Number.POSITIVE_INFINITY;

  constructor(
    private readonly agenda: Agenda,
    private readonly route: Route,
  ) {}

  private get nextMark(): number {
    return this.flows.peekValue() ?? Number.POSITIVE_INFINITY;
  }

  carry(parcel: Parcel): void {
    this.agenda.schedule(this.agenda.now + this.route.latencySeconds, { happen: (now) => this.join(parcel, now) });
  }

  happen(now: number): void {
    // A message that joined since this was scheduled has moved the finish.
    if (now !== this.nextFinishAt) return;
    this.servedBytes = this.nextMark;
    this.servedAt = now;
    // Arrivals only ever schedule further messages, so none can join during this loop.
    while (this.nextMark <= this.servedBytes) this.flows.pop()?.happen(now);
    this.scheduleFinish(now);
  }

  private join(parcel: Parcel, now: number): void {
    if (this.flows.length > 0)
      this.servedBytes += ((now - this.servedAt) * this.route.bytesPerSecond) / this.flows.length;
    else this.servedBytes = 0;
    this.servedAt = now;
    this.flows.push(parcel, this.servedBytes + parcel.bytes + ENVELOPE_BYTES);
    this.scheduleFinish(now);
  }

  private scheduleFinish(now: number): void {
    this.nextFinishAt = Number.POSITIVE_INFINITY;
    if (this.flows.length === 0) return;
    const bytesLeft = Math.max(0, this.nextMark - this.servedBytes);
    this.nextFinishAt = now + (bytesLeft * this.flows.length) / this.route.bytesPerSecond;
    this.agenda.schedule(this.nextFinishAt, this);
  }
}

/** A node's view of the network. */
export interface Port {
  readonly host: Host;
  wireTo(other: Port): Wire;
}

/** Returns the function that gives each seat its node's port. */
export function connect(agenda: Agenda, routes: Routes): (seat: Seat) => Port {
  const machines = new Map<Host, { readonly links: Map<Host, Wire>; readonly ports: Port[] }>();

  /** `links` is shared by the host's nodes, and fills as they are used: most pairs of many hosts never talk. */
  function createPort(host: Host, links: Map<Host, Wire>): Port {
    const withinNode = new UncontendedWire(agenda, routeOf(host.coresPerNode ? SHARED_MEMORY : host.internal));
    const toOtherNodes = new ContendedWire(agenda, routeOf(host.internal));
    const openLink = (to: Host): Wire => {
      const link = new ContendedWire(agenda, requireRoute(routes, host, to));
      links.set(to, link);
      return link;
    };
    return {
      host,
      wireTo(other) {
        if (other.host !== host) return links.get(other.host) ?? openLink(other.host);
        return other === this ? withinNode : toOtherNodes;
      },
    };
  }

  return ({ host, node }) => {
    const machine = machines.get(host) ?? { links: new Map<Host, Wire>(), ports: [] };
    machines.set(host, machine);
    machine.ports[node] ??= createPort(host, machine.links);
    return machine.ports[node];
  };
}
