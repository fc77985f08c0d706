import { placeOf } from "../io/text/characters.ts";
import { BrokerError, type ErrorCode, type SourceLocation, type Warning } from "../model/errors.ts";

const MAX_WARNINGS = 100;

/** The text of a description, which turns offsets into lines and columns and collects the warnings about it. */
export class Source {
  readonly text: string;
  private readonly warningsByOffset = new Map<number, Warning>();

  constructor(
    text: string,
    private readonly file?: string,
    private readonly isLenient = false,
  ) {
    // A script quoted in a file from Windows must reach the shell without carriage returns.
    this.text = text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
  }

  get warnings(): Warning[] {
    return [...this.warningsByOffset].sort(([a], [b]) => a - b).map(([, warning]) => warning);
  }

  locate(offset: number): SourceLocation {
    return { file: this.file, ...placeOf(this.text, offset) };
  }

  error(offset: number, message: string, suggestion?: string, code: ErrorCode = "invalid-input"): BrokerError {
    return new BrokerError(code, message, { location: this.locate(offset), suggestion });
  }

  /** A slip that ARC passes over, and that would give a wrong result. */
  refuse(offset: number, code: string, explain: () => readonly [message: string, suggestion?: string]): void {
    if (!this.isLenient) throw this.error(offset, ...explain());
    this.warn(offset, code, () => {
      const [message, suggestion] = explain();
      return [`${message}, so the job would be refused`, suggestion];
    });
  }

  /** Once per place, however many alternatives or array members pass it. Wording is put off until it is needed. */
  warn(offset: number, code: string, explain: () => readonly (string | undefined)[]): void {
    if (this.warningsByOffset.has(offset) || this.warningsByOffset.size >= MAX_WARNINGS) return;
    const message = explain().filter(Boolean).join("; ");
    this.warningsByOffset.set(offset, { code, message, location: this.locate(offset) });
  }
}

/** Gives a place, and the name of what was being read, to the errors of code that knows neither. */
export function located<Value>(subject: () => string, locate: () => SourceLocation, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof BrokerError) || error.location?.line !== undefined) throw error;
    throw new BrokerError(error.code, `${subject()}: ${error.message}`, {
      suggestion: error.suggestion,
      location: locate(),
    });
  }
}

export function invalid(message: string, suggestion?: string): BrokerError {
  return new BrokerError("invalid-input", message, { suggestion });
}
