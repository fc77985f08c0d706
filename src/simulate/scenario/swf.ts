import { BrokerError, type SourceLocation } from "../../model/errors.ts";

/** The columns of the Standard Workload Format that we use. As in the format, -1 is unknown. */
export interface SwfRecord {
  readonly line: number;
  readonly submitSeconds: number;
  readonly runSeconds: number;
  readonly cores: number;
  readonly requestedSeconds: number;
  readonly user: number;
  readonly queue: number;
  readonly partition: number;
}

const COLUMNS = 18;
const NUMBER = /^[-+]?\d{1,15}(\.\d*)?$/;

/** The records at positions `from` to `to`, counted from 1. It reads no further than it must. */
export async function* swfRecords(
  lines: AsyncIterable<string>,
  [from, to]: readonly [number, number],
  file?: string,
): AsyncGenerator<SwfRecord> {
  let line = 0;
  let position = 0;
  for await (const text of lines) {
    line++;
    const record = text.trim();
    if (record === "" || record.startsWith(";")) continue;
    position++;
    if (position >= from) yield parseRecord(record, line, file);
    if (position === to) return;
  }
}

function parseRecord(text: string, line: number, file: string | undefined): SwfRecord {
  const location: SourceLocation = { file, line };
  const fields = text.split(/\s+/, COLUMNS);
  if (/[\0\uFFFD]/.test(text) && !NUMBER.test(fields[0] ?? "")) {
    const suggestion = "save it as UTF-8, and end the name of a compressed log in .gz";
    throw new BrokerError("invalid-input", "this is not text", { location, suggestion });
  }
  if (fields.length < COLUMNS) {
    const message = `an SWF record has ${COLUMNS} columns separated by blanks, and this has ${fields.length}`;
    throw new BrokerError("invalid-input", message, { location, suggestion: 'start a comment with ";"' });
  }
  const column = (number: number, meaning: string): number => {
    const field = fields[number - 1] ?? "";
    if (NUMBER.test(field)) return Math.ceil(Number(field));
    const message = `column ${number} (${meaning}) is "${field.slice(0, 40)}", which is not a number`;
    throw new BrokerError("invalid-input", message, { location });
  };
  const allocatedCores = column(5, "cores");
  return {
    line,
    submitSeconds: column(2, "submit time"),
    runSeconds: column(4, "run time"),
    cores: allocatedCores === -1 ? column(8, "requested cores") : allocatedCores,
    requestedSeconds: column(9, "requested time"),
    user: column(12, "user"),
    queue: column(15, "queue"),
    partition: column(16, "partition"),
  };
}
