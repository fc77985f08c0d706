import { BrokerError, type ErrorCode } from "../../model/errors.ts";

export interface TraceFile {
  readonly path: string;
  readonly text: string;
}

const SPACE = 32;
const HASH = 35;
const ZERO = 48;
const MAX_QUICK_DIGITS = 8;
const NO_RANK = -1;
const DECIMAL = /^-?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;

/** A cursor over lines of the form `rank action number…`. It reuses itself, as a trace has millions of them. */
export class EventLine {
  number = 0;
  rank = NO_RANK;
  action = "";
  fieldCount = 0;
  private readonly fields: number[] = [];
  private position = 0;
  private end = -1;
  private readonly text: string;

  constructor(readonly file: TraceFile) {
    this.text = file.text;
  }

  /** Moves to the next event and reads its rank. False at the end of the file. */
  advance(): boolean {
    const { text } = this;
    while (this.end + 1 < text.length) {
      this.number++;
      this.position = this.end + 1;
      const newline = text.indexOf("\n", this.position);
      this.end = newline < 0 ? text.length : newline;
      if (!this.skipSpace() || text.charCodeAt(this.position) === HASH) continue;
      this.rank = NO_RANK;
      const rank = this.readNumber();
      if (!Number.isInteger(rank) || rank < 0) throw this.error(`${rank} is not a rank`);
      this.rank = rank;
      return true;
    }
    return false;
  }

  readAction(): void {
    if (!this.skipSpace()) throw this.error("the line has no action, so the trace may be truncated");
    this.action = this.readWord();
  }

  readFields(): void {
    this.fieldCount = 0;
    while (this.skipSpace()) this.fields[this.fieldCount++] = this.readNumber();
  }

  field(index: number): number | undefined {
    return index < this.fieldCount ? this.fields[index] : undefined;
  }

  required(index: number): number {
    const value = this.field(index);
    if (value !== undefined) return value;
    throw this.error(`${this.action} has too few fields (${this.fieldCount}), so the trace may be truncated`);
  }

  amount(index: number): number {
    const value = this.required(index);
    if (value < 0) throw this.error(`${this.action} has the negative amount ${value}`);
    return value;
  }

  error(problem: string, code: ErrorCode = "invalid-input", suggestion?: string): BrokerError {
    const place = this.rank === NO_RANK ? `line ${this.number}` : `rank ${this.rank}, line ${this.number}`;
    const location = { file: this.file.path, line: this.number };
    return new BrokerError(code, `${place}: ${problem}`, { location, suggestion });
  }

  /** Whether the line has another word. */
  private skipSpace(): boolean {
    const { text, end } = this;
    let { position } = this;
    while (position < end && text.charCodeAt(position) <= SPACE) position++;
    this.position = position;
    return position < end;
  }

  private readWord(): string {
    const { text, end, position: start } = this;
    let position = start;
    while (position < end && text.charCodeAt(position) > SPACE) position++;
    this.position = position;
    return text.slice(start, position);
  }

  /** Nearly every number is a small whole one, which needs no string. */
  private readNumber(): number {
    const { text, end, position: start } = this;
    let position = start;
    let value = 0;
    for (; position < end; position++) {
      const code = text.charCodeAt(position);
      if (code <= SPACE) break;
      if (code < ZERO || code > ZERO + 9 || position - start > MAX_QUICK_DIGITS) return this.readDecimal();
      value = value * 10 + code - ZERO;
    }
    this.position = position;
    return value;
  }

  private readDecimal(): number {
    const word = this.readWord();
    const value = Number(word);
    if (DECIMAL.test(word) && Math.abs(value) < 1e30) return value;
    throw this.error(`"${word.slice(0, 40)}" is not a number`);
  }
}
