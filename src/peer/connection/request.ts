import { BrokerError } from "../../model/errors.ts";
import type { Network, Peer } from "../network.ts";
import type { Authentication, Terms } from "../protocol/negotiation.ts";
import { HEADERS } from "./authentication.ts";

/** A request from a listed peer that has proved who it is. */
export interface PeerRequest {
  readonly peer: Peer;
  readonly proven: readonly [Authentication, ...Authentication[]];
  /** What the body must hash to. */
  readonly digest: string;
  /** Throws `NotConnected` unless the request came over the open connection. */
  terms(): Terms;
}

export class NotConnected extends BrokerError {
  constructor() {
    super("unreachable", "the connection is not open");
  }
}

/** Looks at the headers alone. A stranger cannot tell from the refusal which peers are listed. */
export async function admit({ own, peers }: Network, { method, url, headers }: Request): Promise<PeerRequest> {
  const stated = (header: string): string => headers.get(header) ?? "";
  const [sender, id, digest] = [stated(HEADERS.sender), stated(HEADERS.connection), stated(HEADERS.digest)];
  const { pathname, search } = new URL(url);
  const envelope = { sender, recipient: own.name, method, path: pathname + search, connection: id, digest };
  const peer = peers.get(sender);
  const [strongest, ...others] = (await peer?.authenticator.verify(headers, envelope)) ?? [];
  if (!peer || !strongest) {
    // We may have stopped accepting the agreed kind of proof. In opening again, the sender shows all that it has.
    if (id) throw new NotConnected();
    throw new BrokerError("credentials", `${own.name} lists no peer of that name with that token or key`);
  }
  const proven = [strongest, ...others] as const;
  return {
    peer,
    proven,
    digest,
    terms() {
      const agreed = peer.connection.current();
      if (agreed?.id !== id || !proven.includes(agreed.terms.authentication)) throw new NotConnected();
      peer.connection.heard();
      return agreed.terms;
    },
  };
}
