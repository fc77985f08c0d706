import { Socket } from "node:net";

/**
 * Ends the connection attempts that nobody waits for any longer. undici would go on until its own timeout, and so keep
 * the process alive for a host that drops packets.
 */
export interface ConnectionAttempts {
  /** `connect` starts an attempt, returns its socket, and calls `ended` when it has succeeded or failed. */
  start(host: string, connect: (ended: () => void) => unknown): void;
  waitFor<Reply>(host: string, reply: Promise<Reply>): Promise<Reply>;
}

export function watchConnectionAttempts(): ConnectionAttempts {
  const waitersByHost = new Map<string, number>();
  const hostsBySocket = new Map<Socket, string>();

  function endUnwanted(): void {
    for (const [socket, host] of hostsBySocket) {
      if (!waitersByHost.has(host)) socket.destroy(new Error("no longer wanted"));
    }
  }

  return {
    start(host, connect) {
      const socket = connect(() => socket instanceof Socket && hostsBySocket.delete(socket));
      if (socket instanceof Socket) hostsBySocket.set(socket, host);
      if (!waitersByHost.has(host)) endUnwanted();
    },
    async waitFor(host, reply) {
      waitersByHost.set(host, (waitersByHost.get(host) ?? 0) + 1);
      try {
        return await reply;
      } finally {
        const waiters = (waitersByHost.get(host) ?? 1) - 1;
        if (waiters > 0) waitersByHost.set(host, waiters);
        else if (waitersByHost.delete(host)) endUnwanted();
      }
    },
  };
}
