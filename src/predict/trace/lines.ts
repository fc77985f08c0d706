import { BrokerError, type ErrorCode } from "../../model/errors.ts";

export interface TraceFile {
  readonly path: string;
  readonly text: string;
}

const SPACE = 32;
const HASH = 35;
const ZERO = 48;
const DECIMAL = /^-?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;

/** A cursor over lines of the form `rank action number…`. It reuses itself, as a trace has millions of them. */
export class EventLine {
  number = 0;
  rank = Number.NaN;
  action = "";
  fieldCount = 0;
  private readonly fields: number[] = [];
  private position = 0;
  private end = -1;

  constructor(readonly file: TraceFile) {}

  /** Moves to the next event and reads its rank. False at the end of the file. */
  advance(): boolean {
    const { text } = this.file;
    while (this.end + 1 < text.length) {
      this.number++;
      this.position = this.end + 1;
      const newline = text.indexOf("\n", this.position);
      this.end = newline < 0 ? text.length : newline;
      if (!this.skipSpace() || text.charCodeAt(this.position) === HASH) continue;
      this.rank = Number.NaN;
      const rank = this.readNumber();
      if (!Number.isInteger(rank) || rank < 0) throw this.error(`${rank} is not a rank`);
      this.rank = rank;
      return true;
    }
    return false;
  }

  readAction(): void {
    if (!this.skipSpace()) throw this.error("the line has no action, so the trace may be truncated");
    this.action = this.readWord(this.position);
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
    const place = Number.isNaN(this.rank) ? `line ${this.number}` : `rank ${this.rank}, line ${this.number}`;
    const location = { file: this.file.path, line: this.number };
    return new BrokerError(code, `${place}: ${problem}`, { location, suggestion });
  }

  /** Whether the line has another word. */
  private skipSpace(): boolean {
    while (this.position < this.end && this.file.text.charCodeAt(this.position) <= SPACE) this.position++;
    return this.position < this.end;
  }

  private readWord(start: number): string {
    while (this.position < this.end && this.file.text.charCodeAt(this.position) > SPACE) this.position++;
    return this.file.text.slice(start, this.position);
  }

  private readNumber(): number {
    const start = this.position;
    let value = 0;
    for (; this.position < this.end; this.position++) {
      const code = this.file.text.charCodeAt(this.position);
      if (code <= SPACE) break;
      const digit = code - ZERO;
      if (digit < 0 || digit > 9 || this.position - start > 14) return this.readDecimal(start);
      value = value * 10 + digit;
    }
    return value;
  }

  private readDecimal(start: number): number {
    const word = this.readWord(start);
    const value = Number(word);
    if (DECIMAL.test(word) && Math.abs(value) < 1e30) return value;
    throw this.error(`"${word.slice(0, 40)}" is not a number`);
  }
}
