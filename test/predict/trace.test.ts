import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { BrokerError } from "../../src/model/errors.ts";
import { readTrace } from "../../src/predict/trace/read.ts";
import { isSend } from "../../src/predict/trace/steps.ts";
import { temporaryFolder } from "../support/files.ts";
import { candidatesOn, ignoreWarnings, machines, parse, traceText } from "./support.ts";

/** Each message of a rank, as `peer:bytes`. */
function sendsOf({ ranks }, rank) {
  const { kinds, peers, amounts, length } = ranks[rank];
  return [...Array(length).keys()]
    .filter((step) => isSend(kinds[step]))
    .map((step) => `${peers[step]}:${amounts[step]}`);
}

const everyRank = (event) => parse(traceText(event, event, event));

test("an index finds its files after the trace has been moved", async (t) => {
  const folder = temporaryFolder(t, {
    "run.txt": "old/place/run.txt_files/1_rank-1.txt\r\n/old/run.txt_files/1_rank-2.txt\r\n",
    "run.txt_files/1_rank-1.txt": "0 init\n0 send 1 0 10 0\n0 finalize\n",
    "run.txt_files/1_rank-2.txt": "1 init\n1 recv 0 0 10 0\n1 finalize\n",
  });
  const trace = await readTrace(join(folder, "run.txt"), ignoreWarnings);
  assert.deepEqual([trace.ranks.length, trace.events, sendsOf(trace, 0)], [2, 6, ["1:80"]]);
});

test("a byte order mark, CRLF, comments, tabs and capitals change nothing", async (t) => {
  const text =
    "\uFEFF# by hand\r\n\r\n0 INIT\r\n1 init\r\n 0\tSend  1 0 1e3 1 \r\n1 location a.c 3\r\n1 recv 0 0 1000 1\r\n0 finalize\r\n1 finalize";
  const trace = await readTrace(join(temporaryFolder(t, { all: text }), "all"), ignoreWarnings);
  assert.deepEqual(sendsOf(trace, 0), ["1:4000"]);
});

test("a missing, empty or cut file of a rank is named", async (t) => {
  const read = (files) =>
    readTrace(join(temporaryFolder(t, { index: "a\nb\n", a: traceText(""), ...files }), "index"), ignoreWarnings);
  await assert.rejects(read({}), /the events of rank 1 should be in b/);
  await assert.rejects(read({ b: "" }), /truncated: rank 1 has no events/);
  await assert.rejects(read({ b: "1 init\n1 compute 12" }), /truncated: rank 1 ends at line 2 without finalize/);
  await assert.rejects(read({ b: "1 init\n1 send 0 4" }), /rank 1, line 2: send has too few fields/);
  await assert.rejects(read({ b: "1 init\n1" }), /rank 1, line 2: the line has no action/);
  await assert.rejects(read({ b: "0 init" }), /this rank also has events in/);
  await assert.rejects(read({ index: "#This file was generated\n%EventDef PajeDefineContainerType 0\n" }), /Paje/);
});

test("a wrong event is refused with its rank and line", () => {
  const cases = {
    "sned 1 0 1": /unknown action "sned"/,
    "send 2 0 1": /names rank 2, but the trace has ranks 0 to 1/,
    "send 1 0 1 60": /60 is not one of SimGrid's datatypes/,
    "send 1 -7 1": /-7 is not a tag/,
    "compute 1,5": /"1,5" is not a number/,
    "compute 0x10": /"0x10" is not a number/,
    "compute -1": /negative amount/,
    Startall: /cannot replay persistent requests/,
    "Put 1 0 4 0": /cannot replay one-sided/,
    "IO - read 80": /cannot replay MPI-IO/,
    constructor: /unknown action/,
  };
  for (const [event, message] of Object.entries(cases)) {
    assert.throws(() => parse(traceText(event, "")), { message, location: { file: "t", line: 2 } });
    assert.throws(() => parse(traceText(event, "")), /rank 0, line 2: /);
  }
  assert.throws(() => parse("4096 init"), { code: "limit-exceeded" });
});

test("ranks that disagree on a collective are a deadlock", () => {
  assert.throws(
    () => parse(traceText("barrier", "bcast 1")),
    /rank 1, line 5: deadlock: .* bcast where rank 0 calls barrier/,
  );
  assert.throws(
    () => parse(traceText("bcast 1 0", "bcast 1 1")),
    /bcast with root 1 where rank 0 calls bcast with root 0/,
  );
});

test("collectives are read in the forms that SimGrid writes", () => {
  assert.deepEqual(sendsOf(everyRank("gather 7 7 1 1 1"), 0), ["1:28"]);
  assert.deepEqual(sendsOf(everyRank("gather 7 2 1 1"), 0), ["2:28"], "without its receive count");
  assert.deepEqual(sendsOf(everyRank("scatterv 1 2 3 2 1 0 0"), 1), ["0:8", "2:24"]);
  assert.deepEqual(sendsOf(everyRank("allgatherv 0 1 2 3 -1 0"), 2), ["0:24", "1:24"], "in place");
  assert.deepEqual(sendsOf(everyRank("alltoallv 6 1 2 3 3 1 1 1 1 1"), 0), ["1:8", "2:12"]);
  assert.deepEqual(sendsOf(everyRank("reducescatter 0 0 0 0 0 0 1"), 1), ["0:72"], "in blocks of 6");
});

test("a derived datatype gives one warning", () => {
  const warnings = [];
  parse(traceText("send 1 0 5 -1; send 1 0 5 -1", ""), (warning) => warnings.push(warning));
  assert.deepEqual(
    warnings.map(({ code, location }) => [code, location.line]),
    [["derived-datatype", 2]],
  );
});

test("any trace gives a finite prediction or a BrokerError", () => {
  const actions =
    "init finalize compute sleep send isend Ssend recv irecv sendRecv wait waitall waitAny test testall testany barrier bcast ibcast reduce allreduce gather scatter gatherv scatterv allgather allgatherv alltoall alltoallv reducescatter scan";
  const field = fc.oneof({ weight: 9, arbitrary: fc.nat(1) }, fc.constantFrom(-1, -333, -444, 70_000, 0.5, "x"));
  const event = fc.tuple(fc.constantFrom(...actions.split(" ")), fc.array(field, { minLength: 2, maxLength: 8 }));
  const rank = fc
    .array(event, { maxLength: 4 })
    .map((events) => events.map((words) => words.flat().join(" ")).join(";"));
  const text = fc.oneof(
    fc.string(),
    fc.tuple(rank, rank).map((ranks) => traceText(...ranks)),
    rank.map((both) => traceText(both, both)),
  );
  const property = fc.property(text, (source) => {
    try {
      assert.ok(Number.isFinite(candidatesOn(machines([1, 1]), parse(source))[0].seconds));
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
    }
  });
  fc.assert(property, { seed: 6, numRuns: 2000 });
});
