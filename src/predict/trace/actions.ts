import { didYouMean } from "../../io/text/suggest.ts";
import { COLLECTIVE_ACTIONS } from "./collectives.ts";
import type { Recorder } from "./recorder.ts";
import { ANY_SOURCE, ANY_TAG, COLLECTIVE_TAG, SENDRECV_TAG, Step, UNNAMED_PEER } from "./steps.ts";

type Action = (recorder: Recorder) => void;

const SIMGRID_ANY_SOURCE = -555;
const SIMGRID_ANY_TAG = -444;
const MAX_TAG = 2 ** 31 - 1;

function peerAt(recorder: Recorder, field: number): number {
  const peer = recorder.line.required(field);
  return peer === UNNAMED_PEER || peer === SIMGRID_ANY_SOURCE ? UNNAMED_PEER : recorder.checkRank(peer);
}

/** A blocking receive from MPI_PROC_NULL is not traced, so there the unnamed peer is always MPI_ANY_SOURCE. */
function blockingSourceAt(recorder: Recorder, field: number): number {
  const peer = peerAt(recorder, field);
  return peer === UNNAMED_PEER ? ANY_SOURCE : peer;
}

function tagAt({ line }: Recorder, field: number): number {
  const tag = line.required(field);
  if (tag === SIMGRID_ANY_TAG) return ANY_TAG;
  if (Number.isInteger(tag) && tag >= 0 && tag <= MAX_TAG) return tag;
  throw line.error(`${tag} is not a tag`);
}

/** A wait or test names its request by source, destination and tag; SimGrid's own tags mark collectives. */
function requestOf(recorder: Recorder): [source: number, destination: number, tag: number] {
  const tag = recorder.line.required(2);
  if (tag < 0 && tag !== SIMGRID_ANY_TAG) return [recorder.rank, recorder.rank, COLLECTIVE_TAG];
  return [peerAt(recorder, 0), peerAt(recorder, 1), tagAt(recorder, 2)];
}

/** Without `isEager`, the message's size decides. */
function sending(call: "blocking" | "non-blocking", isEager?: boolean): Action {
  return (recorder) => {
    const peer = peerAt(recorder, 0);
    const tag = tagAt(recorder, 1);
    const step = recorder.send(peer, tag, recorder.bytes(2, 3), isEager);
    if (call === "blocking") recorder.complete(step);
    else recorder.leaveOpen(step, recorder.rank, peer, tag);
  };
}

const ignore: Action = () => {};

const ACTIONS = new Map<string, Action>(
  Object.entries({
    ...COLLECTIVE_ACTIONS,
    init(recorder) {
      if (recorder.line.fieldCount > 0) recorder.defaultTypeBytes = 8;
    },
    finalize: (recorder) => recorder.finalize(),
    compute: (recorder) => recorder.add(Step.compute, recorder.line.amount(0)),
    sleep: (recorder) => recorder.add(Step.sleep, recorder.line.amount(0)),
    send: sending("blocking"),
    ssend: sending("blocking", false),
    bsend: sending("blocking", true),
    isend: sending("non-blocking"),
    issend: sending("non-blocking", false),
    ibsend: sending("non-blocking", true),
    recv(recorder) {
      recorder.line.required(2);
      recorder.complete(recorder.receive(blockingSourceAt(recorder, 0), tagAt(recorder, 1)));
    },
    irecv(recorder) {
      recorder.line.required(2);
      const peer = peerAt(recorder, 0);
      const tag = tagAt(recorder, 1);
      recorder.leaveOpen(recorder.receive(peer, tag), peer, recorder.rank, tag);
    },
    sendrecv(recorder) {
      const first = recorder.receive(blockingSourceAt(recorder, 3), SENDRECV_TAG);
      recorder.send(peerAt(recorder, 1), SENDRECV_TAG, recorder.bytes(0, 4));
      recorder.complete(first);
    },
    wait: (recorder) => recorder.wait(...requestOf(recorder)),
    waitall: (recorder) => recorder.waitAll(),
    waitany: (recorder) => recorder.waitAny(),
    test: (recorder) => recorder.test(...requestOf(recorder)),
    testall: (recorder) => recorder.testGroup("all"),
    testany: (recorder) => recorder.testGroup("any"),
    testsome: (recorder) => recorder.testGroup("any"),
    comm_size: ignore,
    comm_split: ignore,
    comm_dup: ignore,
  } satisfies Record<string, Action>),
);

const UNSUPPORTED: readonly (readonly [RegExp, string])[] = [
  [/^start(all)?$/, "persistent requests, of which SimGrid traces too little"],
  [/^(win_.*|r?(put|get|accumulate|get_accumulate)|compare_and_swap)$/, "one-sided communication"],
  [/^io$/, "MPI-IO"],
];

/** Records the event on the recorder's line. */
export function recordEvent(recorder: Recorder): void {
  const { line } = recorder;
  line.readAction();
  const action = ACTIONS.get(line.action) ?? ACTIONS.get(line.action.toLowerCase());
  if (!action) {
    // It names a source file, so its fields are not numbers.
    if (line.action === "location") return;
    const name = line.action.slice(0, 40);
    const feature = UNSUPPORTED.find(([pattern]) => pattern.test(name.toLowerCase()))?.[1];
    if (feature) throw line.error(`cannot replay ${feature} (${name})`, "unsupported");
    throw line.error(`unknown action "${name}"`, "invalid-input", didYouMean(name, ACTIONS.keys()));
  }
  if (recorder.finalized) throw line.error(`${line.action} comes after finalize`);
  line.readFields();
  action(recorder);
}
