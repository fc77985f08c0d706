import { once } from "node:events";
import { connect } from "node:net";
import * as v from "valibot";
import { runProgram } from "../../io/running/program.ts";
import { parseJson } from "../../io/text/json.ts";
import { validate } from "../../io/text/validate.ts";
import { BrokerError, messageOf } from "../../model/errors.ts";

const CONNECTIONS_TIMED = 3;
const CONNECT_TIMEOUT_MS = 3000;
const MAX_REPORT_BYTES = 2 ** 20;

/** The time to open a TCP connection, which is one round trip. The quickest of a few, as noise only ever adds. */
export async function measureLatencyMs(host: string, port: number, signal: AbortSignal): Promise<number> {
  let quickest = Number.POSITIVE_INFINITY;
  for (let i = 0; i < CONNECTIONS_TIMED; i++) quickest = Math.min(quickest, await timeConnection(host, port, signal));
  return quickest;
}

async function timeConnection(host: string, port: number, signal: AbortSignal): Promise<number> {
  let startMs = performance.now();
  const socket = connect({ host, port, timeout: CONNECT_TIMEOUT_MS });
  // Neither the name lookup nor an attempt at a dead address is part of the round trip.
  socket.on("connectionAttempt", () => {
    startMs = performance.now();
  });
  socket.on("timeout", () => socket.destroy(new Error("no answer")));
  try {
    await once(socket, "connect", { signal });
    return performance.now() - startMs;
  } catch (cause) {
    throw new BrokerError("unreachable", `cannot connect to ${host}:${port}: ${messageOf(cause)}`, { cause });
  } finally {
    socket.destroy();
  }
}

const failedReportSchema = v.object({ error: v.string() });
// What the sender counts includes bytes that never left its buffers.
const reportSchema = v.object({ end: v.object({ sum_received: v.object({ bits_per_second: v.number() }) }) });

/** From here to an iperf3 server, the direction that uploads take. */
export async function measureBandwidthMbps(
  { host, port, seconds }: { host: string; port: number; seconds: number },
  signal: AbortSignal,
): Promise<number> {
  const options = [
    `--client=${host}`,
    `--port=${port}`,
    `--time=${seconds}`,
    `--connect-timeout=${CONNECT_TIMEOUT_MS}`,
  ];
  const { output, failure } = await runProgram(["iperf3", "--json", ...options], {
    signal,
    maxBytes: MAX_REPORT_BYTES,
  });
  if (failure && (output === "" || signal.aborted)) throw new BrokerError("unreachable", failure);
  const report = parseJson(output);
  // Some versions exit with 0 after an error.
  if (v.is(failedReportSchema, report)) throw new BrokerError("unreachable", `iperf3 failed: ${report.error}`);
  return validate(reportSchema, report).end.sum_received.bits_per_second / 1e6;
}
