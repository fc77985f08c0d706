import { BrokerError } from "../../model/errors.ts";
import { formatCount } from "../../model/format.ts";
import { ANY_SOURCE, COLLECTIVE_TAG, Step, type Trace } from "../trace/steps.ts";
import type { Process } from "./process.ts";

const MAX_RANKS_NAMED = 4;

const isStuck = ({ position, steps }: Process): boolean => position < steps.length;
const peerOf = (process: Process): number => process.steps.peers[process.blockingStep()] ?? ANY_SOURCE;

/** Throws if any rank has not reached its end, naming those that the others wait for. */
export function checkForDeadlock(processes: readonly Process[], { usesSendrecv }: Trace): void {
  const stuck = processes.filter(isStuck);
  const culprits = rootCause(processes, stuck[0]);
  const [first] = culprits;
  if (!first) return;
  const named = culprits.slice(0, MAX_RANKS_NAMED).map((process) => describe(process, processes));
  const others = stuck.length - named.length;
  const message = `deadlock: ${named.join("; ")}${others > 0 ? ` (${formatCount(others, "more rank")} stuck)` : ""}`;
  throw new BrokerError("invalid-input", message, {
    location: { file: first.steps.file, line: first.steps.lines[first.position] },
    suggestion: usesSendrecv ? "note that SimGrid does not trace an MPI_Sendrecv with MPI_PROC_NULL" : undefined,
  });
}

/** Follows who waits for whom, to a cycle or to a rank that waits for one that has ended. */
function rootCause(processes: readonly Process[], start: Process | undefined): Process[] {
  const chain: Process[] = [];
  for (let process = start; process && isStuck(process); process = processes[peerOf(process)]) {
    if (chain.includes(process)) return chain.slice(chain.indexOf(process));
    chain.push(process);
  }
  return chain.slice(-1);
}

function describe(process: Process, processes: readonly Process[]): string {
  const { rank, steps, position } = process;
  const step = process.blockingStep();
  const peer = processes[peerOf(process)];
  const tag = steps.tags[step] ?? 0;
  const action = steps.kinds[step] === Step.receive ? "for a message from" : "to send to";
  return [
    `rank ${rank}, line ${steps.lines[position]}, waits ${tag === COLLECTIVE_TAG ? "in a collective " : ""}`,
    `${action} ${peer ? `rank ${peer.rank}` : "any rank"}`,
    tag >= 0 ? ` with tag ${tag}` : "",
    peer && !isStuck(peer) ? ", which has ended" : "",
  ].join("");
}
