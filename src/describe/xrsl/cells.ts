import { type Job, type Span, survivesAsVariable } from "../../model/job.ts";
import { invalid } from "../source.ts";
import { type Field, joined, type Piece } from "./field.ts";

// A table's cell is data. It arrives as it is written, and an empty one stands for nothing else.

/** A-REX writes arguments into a script, between double quotes, and passes them and variables through `echo`. */
const CHANGED_BY_AREX = /[$`\\\n\r]/;
const EXPANDED_BY_AREX = /[$`]/;

/** Where an empty path would mean another file, or none. */
const PATHS = new Set(["inputfiles", "outputfiles", "executable", "stdin", "stdout", "stderr", "container"]);

const isFragile = ({ text, column }: Piece): boolean => column !== undefined && CHANGED_BY_AREX.test(text);

export function checkCells({ name, pieces = [] }: Field): void {
  if (PATHS.has(name) && pieces.some(lacksPart)) {
    throw invalid("the cell is empty, and names no file", "fill it in, or give such rows a job file of their own");
  }
  if (name === "runtimeenvironment" && pieces.flat().some((piece) => isFragile(piece) || hasQuote(piece))) {
    throw invalid("a site's shell would read the cell", 'leave out $, `, \\ and ", or pass it as an argument');
  }
}

function hasQuote({ text, column }: Piece): boolean {
  return column !== undefined && text.includes('"');
}

/** Whether an empty cell is all of the path, or all that stands between two of its slashes. */
function lacksPart(pieces: readonly Piece[]): boolean {
  const isEmptyCell = ({ text, column }: Piece) => column !== undefined && text.trim() === "";
  if (!pieces.some(isEmptyCell)) return false;
  const marked = pieces.map((piece) => (isEmptyCell(piece) ? "\0" : piece.text)).join("");
  return /(^|\/)\0+(\/|$)/.test(marked);
}

/** What the job needs for its cells to arrive as written, and for what its file spells out to be expanded as ever. */
export function keepingCells(job: Job, fields: readonly Field[]): Partial<Job> {
  const piecesOf = (attribute: string) => fields.flatMap(({ name, pieces = [] }) => (name === attribute ? pieces : []));
  const written = piecesOf("arguments");
  if (job.literal || ![...written, ...piecesOf("environment")].flat().some(isFragile)) return {};
  const expanded = job.arguments.flatMap((text, argument) => spansOf(written[argument] ?? [{ text }], argument));
  const spelt = expanded.map(({ argument, start, end }) => job.arguments[argument]?.slice(start, end)).join(" ");
  const named = new Set(spelt.match(/(?<=\$\{?)\w+/g));
  const [lost] = job.environment.find(([name, value]) => named.has(name) && !survivesAsVariable(value)) ?? [];
  if (lost) {
    throw invalid(
      `an ARC site would change ${lost}, which has a backslash or a line end, as it expands $${lost}`,
      "add (literal=yes), or put the column in the arguments",
    );
  }
  return { literal: true, ...(expanded.length > 0 && { expanded }) };
}

/** The stretches between fragile cells that hold something to expand. */
function spansOf(pieces: readonly Piece[], argument: number): Span[] {
  const spans: Span[] = [];
  const whole = joined(pieces);
  let [start, end] = [0, 0];
  const close = () => EXPANDED_BY_AREX.test(whole.slice(start, end)) && spans.push({ argument, start, end });
  for (const piece of pieces) {
    if (isFragile(piece)) close();
    end += piece.text.length;
    if (isFragile(piece)) start = end;
  }
  close();
  return spans;
}
