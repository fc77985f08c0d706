import { didYouMean } from "../../io/text/suggest.ts";
import { sumOf } from "../../model/collections.ts";
import { argumentsFor, FILES, type Member, nameIn } from "../members.ts";
import { located, type Source } from "../source.ts";
import { type Field, type FieldValue, joined, type Piece, rows } from "./field.ts";
import type { Group, List, Reference, Relation, Request, Text } from "./syntax.ts";

/** The ways to describe one job: the main one first, then its alternatives. */
export type Variants = readonly (readonly Field[])[];

const MAX_VARIANTS = 256;

/** Variables and alternatives multiply a text; this bounds the characters that come of one file. */
const MAX_EXPANDED_SIZE = 256 * 1024 ** 2;
const MAX_VALUE_LENGTH = 5 * 1024 ** 2;
const SIZE_OF_EMPTY_VALUE = 32;

const ORIGINS = new Map([
  ["INDEX", "give a range or a table"],
  [FILES, "give --split"],
]);

const SPREADSHEET_ERROR = /^(#(N\/A|NAME\?|(DIV\/0|NULL|NUM|REF|VALUE|SPILL)!)|Err:\d{3})$/;

/** Resolves `+`, `|` and variables. One instance serves all the members of an array, which share its size limit. */
export class Expander {
  /** Whether the text has mentioned one of the caller's variables. */
  hasUsedGiven = false;
  hasUsedColumn = false;
  private size = 0;
  /** Those of each string of the relation in hand. */
  private pieces: Piece[][] = [];
  private given: Member = new Map();
  private readonly scopes: Map<string, readonly Piece[]>[] = [];

  constructor(private readonly source: Source) {}

  /** `given` take precedence over the file's own variables, which thus serve as defaults. */
  jobs(request: Request, given: Member): Variants[] {
    this.given = given;
    if ("joiner" in request && request.joiner === "+") return request.members.flatMap((job) => this.jobs(job, given));
    return [this.variants(request)];
  }

  private variants(request: Request): Field[][] {
    if (!("joiner" in request)) return [this.fields(request)];
    if (request.joiner === "+") {
      throw this.source.error(request.offset, '"+" stands inside a job', 'use it only outermost, as in "+(&…)(&…)"');
    }
    this.scopes.push(new Map());
    const variants = request.joiner === "|" ? this.anyOf(request) : this.allOf(request);
    this.scopes.pop();
    return variants;
  }

  private anyOf({ members }: Group): Field[][] {
    const variants: Field[][] = [];
    for (const member of members) {
      variants.push(...this.variants(member));
      this.limitVariants(variants.length, member);
    }
    return variants;
  }

  private allOf({ members }: Group): Field[][] {
    let variants: Field[][] = [[]];
    for (const member of members) {
      const choices = this.variants(member);
      this.limitVariants(variants.length * choices.length, member);
      const earlier = variants;
      // Copying only at a choice keeps a long job without any linear.
      if (choices.length > 1) variants = choices.flatMap(() => earlier.map((fields) => this.appended([], fields)));
      for (const [index, fields] of variants.entries()) {
        this.appended(fields, choices[Math.floor(index / earlier.length)] ?? []);
      }
    }
    return variants;
  }

  private appended(fields: Field[], more: readonly Field[]): Field[] {
    for (const field of more) {
      this.spend(sizeOf(field.values), field.offset);
      fields.push(field);
    }
    return fields;
  }

  private fields({ name: typedName, operator, values, offset }: Relation): Field[] {
    const name = typedName.toLowerCase().replaceAll("_", "");
    this.pieces = [];
    if (name !== "rslsubstitution") {
      const filled = values.flatMap((value) => (name === "arguments" && this.fileNames(value)) || [this.value(value)]);
      const hasCell = this.pieces.some((pieces) => pieces.some(({ column }) => column !== undefined));
      return [{ name, operator, values: filled, offset, pieces: hasCell ? this.pieces : undefined }];
    }
    for (const pair of values) {
      const field = { name, operator, values: [this.value(pair)], offset };
      const [[variable = "", value = ""] = []] = located(
        () => typedName,
        () => this.source.locate(pair.offset),
        () => rows(field, "(NAME value)", 2),
      );
      this.spend(value.length, offset);
      this.scopes.at(-1)?.set(variable, this.pieces.at(-1) ?? []);
    }
    return [];
  }

  /** Absent unless the value is `$(FILES)` alone. */
  private fileNames(value: Text | List): string[] | undefined {
    const [part, ...others] = "parts" in value ? value.parts : [];
    const names = typeof part === "object" && others.length === 0 ? argumentsFor(this.given, part.variable) : undefined;
    for (const text of names ?? []) this.pieces.push([{ text, column: FILES }]);
    return names;
  }

  private value(value: Text | List): FieldValue {
    if ("items" in value) return value.items.map((item) => this.value(item));
    const pieces: Piece[] = [];
    let length = 0;
    for (const part of value.parts) {
      for (const piece of typeof part === "string" ? [this.literal(part, value.offset)] : this.variable(part)) {
        pieces.push(piece);
        length += piece.text.length || 1;
      }
      if (length > MAX_VALUE_LENGTH) {
        throw this.source.error(value.offset, "this value is longer than 5 MB", undefined, "limit-exceeded");
      }
    }
    this.spend(pieces.length, value.offset);
    const text = joined(pieces);
    // Variables can double a text many times over, and pieces of one kind need not be told apart.
    this.pieces.push(pieces.some(({ column }) => column !== undefined) ? pieces : [{ text }]);
    return text;
  }

  private literal(text: string, offset: number): Piece {
    if (!text.includes("$(")) return { text };
    for (const [reference, name = ""] of text.matchAll(/\$\(([^\s()]+)\)/g)) {
      if (nameIn(this.given, name) === undefined) continue;
      this.source.refuse(offset, "quoted-variable", () => [
        `${reference} is not replaced inside quotes`,
        `write "before"${reference}"after", or for a shell's command $( ${name} )`,
      ]);
    }
    return { text };
  }

  private variable({ variable, offset }: Reference): readonly Piece[] {
    const scope = this.given.has(variable) ? undefined : this.scopes.findLast((names) => names.has(variable));
    const value = scope ? scope.get(variable) : this.givenValue(variable, offset);
    if (value !== undefined) return value;
    const problem = `$(${variable}) is not defined`;
    const known = () => [this.given, ...this.scopes].flatMap((names) => [...names.keys()]);
    if (this.given.size > 0) {
      throw this.source.error(offset, problem, didYouMean(variable, known()) ?? `there are ${known().join(", ")}`);
    }
    this.source.refuse(offset, "undefined-variable", () => [
      problem,
      didYouMean(variable, known()) ?? ORIGINS.get(variable) ?? "give a table with that column, or an rsl_substitution",
    ]);
    return [];
  }

  private givenValue(variable: string, offset: number): Piece[] | undefined {
    const column = nameIn(this.given, variable);
    if (column === undefined) return undefined;
    const text = this.given.get(column) ?? "";
    this.hasUsedGiven = true;
    if (column === "INDEX" && /^\d+$/.test(text)) return [{ text }];
    this.hasUsedColumn = true;
    if (SPREADSHEET_ERROR.test(text)) {
      this.source.refuse(offset, "spreadsheet-error", () => [
        `the column ${column} has ${text}, a spreadsheet's error`,
      ]);
    }
    return [{ text, column }];
  }

  private limitVariants(count: number, { offset }: Request): void {
    if (count <= MAX_VARIANTS) return;
    const message = `the job has more than ${MAX_VARIANTS} alternatives`;
    throw this.source.error(offset, message, "state the choice as one requirements expression", "limit-exceeded");
  }

  private spend(size: number, offset: number): void {
    this.size += size;
    if (this.size <= MAX_EXPANDED_SIZE) return;
    throw this.source.error(offset, "the jobs expand to more than 256 MB", "submit them in parts", "limit-exceeded");
  }
}

function sizeOf(value: FieldValue): number {
  return SIZE_OF_EMPTY_VALUE + (typeof value === "string" ? value.length : sumOf(value, sizeOf));
}
