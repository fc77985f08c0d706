import { Agent, type RequestOptions } from "node:https";
import type { Duplex } from "node:stream";

const RECORD_BYTES = 16 * 1024;
const BATCH_BYTES = 256 * 1024;

/**
 * Node passes each TLS record, of 16 kB or less, through the HTTP parser and every stream after it, which costs more
 * than decrypting it. This agent's sockets pass on all that arrives in one turn of the event loop at once.
 */
export class BatchingAgent extends Agent {
  override createConnection(options: RequestOptions): Duplex {
    const record = Buffer.allocUnsafe(RECORD_BYTES);
    let batch = Buffer.allocUnsafe(BATCH_BYTES);
    let filled = 0;
    let pending: NodeJS.Immediate | undefined;

    function flush(): void {
      clearImmediate(pending);
      pending = undefined;
      const bytes = batch.subarray(0, filled);
      filled = 0;
      if (bytes.length > 0) push(bytes);
      // The parser copies what it is given, so the memory is free again unless the socket has had to queue it.
      if (socket.readableLength > 0) batch = Buffer.allocUnsafe(BATCH_BYTES);
    }

    function callback(count: number): boolean {
      filled += record.copy(batch, filled, 0, count);
      // A short record ends a message, which must not be lost to a reset that follows it.
      if (count < RECORD_BYTES / 4 || filled + RECORD_BYTES > BATCH_BYTES) flush();
      else pending ??= setImmediate(flush);
      return true;
    }

    const socket = super.createConnection({
      ...options,
      onread: { buffer: record, callback },
    } as RequestOptions) as Duplex;
    const push = socket.push.bind(socket);
    // With `onread`, Node itself pushes only the end.
    socket.push = (end) => {
      flush();
      return push(end);
    };
    return socket;
  }
}
