import { shellWord } from "../../io/text/shell.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Host } from "../shell/host.ts";
import { outputOf } from "../shell/runner.ts";

const PINGS = 40;
const FIRST_BYTES = 2 ** 18;
const MAX_BYTES = 2 ** 28;
const ENOUGH_NANOSECONDS = 500_000_000;

/** Answers each number with that many bytes and a newline. */
const RESPONDER = `sh -c 'while read -r n; do [ $n = 0 ] || head -c $n /dev/zero; echo; done'`;

export interface LinkFigures {
  /** One way. */
  readonly latencyMs: number;
  readonly bandwidthMBps: number;
}

/**
 * Times round trips, and then ever larger transfers, inside one SSH session that `from` opens with `sshWords`.
 * The clock is the one at `from`, so neither the login nor our own distance from the two hosts counts.
 */
export async function measureLink(from: Host, sshWords: readonly string[], signal?: AbortSignal): Promise<LinkFigures> {
  const [ssh = "ssh", ...rest] = sshWords;
  const session = [ssh, "-o", "Compression=no", ...rest, `echo ready; exec ${RESPONDER}`].map(shellWord).join(" ");
  const script = `
    folder=$(mktemp -d) && mkfifo "$folder/to" "$folder/from" || exit
    ${session} <"$folder/to" >"$folder/from" &
    exec 3>"$folder/to" 4<"$folder/from"
    rm -r "$folder"
    until [ "$line" = ready ]; do read -r line <&4 || exit 1; done
    ping() { echo 0 >&3 && read -r _ <&4 || exit 1; }
    ping
    start=$(date +%s%N) pings=0
    while [ $((pings += 1)) -le ${PINGS} ]; do ping; done
    round_trip=$((($(date +%s%N) - start) / ${PINGS})) bytes=${FIRST_BYTES / 2} elapsed=0
    while [ $elapsed -lt ${ENOUGH_NANOSECONDS} ] && [ $bytes -lt ${MAX_BYTES} ]; do
      bytes=$((bytes * 2)) start=$(date +%s%N)
      echo $bytes >&3 && [ "$(head -c $((bytes + 1)) <&4 | wc -c)" -gt $bytes ] || exit 1
      elapsed=$(($(date +%s%N) - start - round_trip))
    done
    echo $round_trip $bytes $elapsed`;
  const reply = await outputOf(from, script, { signal });
  const [roundTripNs = 0, bytes = 0, elapsedNs = 0] = reply.split(" ").map(Number);
  if (!(roundTripNs > 0 && elapsedNs > 0)) throw new BrokerError("bad-reply", `${from.name} could not time the link`);
  const rounded = (value: number): number => Number(value.toPrecision(3));
  return { latencyMs: rounded(roundTripNs / 2e6), bandwidthMBps: rounded((bytes / elapsedNs) * 1000) };
}
