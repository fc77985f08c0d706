import { codeOf } from "../../io/text/characters.ts";
import type { BrokerError } from "../../model/errors.ts";
import type { SoftwareOperator } from "../../model/software.ts";
import type { Source } from "../source.ts";

export interface Reference {
  readonly variable: string;
  readonly offset: number;
}

/** Strings and variables, joined. */
export interface Text {
  readonly parts: readonly (string | Reference)[];
  readonly offset: number;
}

export interface List {
  readonly items: readonly (Text | List)[];
  readonly offset: number;
}

export interface Relation {
  /** As it was typed. */
  readonly name: string;
  readonly operator: SoftwareOperator;
  readonly values: readonly (Text | List)[];
  readonly offset: number;
}

export interface Group {
  readonly joiner: "&" | "|" | "+";
  readonly members: readonly Request[];
  readonly offset: number;
}

export type Request = Group | Relation;

const MAX_DEPTH = 100;
const OPERATORS = ["!=", "<=", ">=", "=", "<", ">"] as const;
const SPACE = /\s*/y;
const WORD = /[^\s+&|()=<>!"'^#$]+/y;
const STARTS_TEXT = /[^\s+&|()=<>!#]/;
const CURLY_QUOTE = /^[“”„‘’«»]/;

export function parseSyntax(source: Source): Request {
  return new Parser(source).document();
}

class Parser {
  private offset = 0;
  private depth = 0;
  private readonly text: string;

  constructor(private readonly source: Source) {
    this.text = source.text;
  }

  document(): Request {
    if (this.next() === "") throw this.error("the job description is empty");
    if (this.next() === "(") throw this.error('a job starts with "&"', 'put "&" before this "("');
    const request = this.request();
    if (this.next() === "") return request;
    if (this.next() === "&") throw this.error("a second job starts here", 'write several jobs as "+(&…)(&…)"');
    throw this.unexpected('"(" or the end of the file');
  }

  private request(): Request {
    const joiner = this.next();
    const { offset } = this;
    if (joiner !== "&" && joiner !== "|" && joiner !== "+") return this.relation();
    this.offset++;
    const members: Request[] = [];
    while (this.next() === "(") members.push(this.parenthesised(() => this.request()));
    if (members.length === 0) throw this.unexpected(`"(" after "${joiner}"`);
    return { joiner, members, offset };
  }

  private relation(): Relation {
    const { offset } = this;
    const name = this.string("the name of an attribute");
    this.next();
    const operator = OPERATORS.find((candidate) => this.text.startsWith(candidate, this.offset));
    if (!operator) throw this.unexpected(`"=" after ${name}`, `write (${name}="value")`);
    this.offset += operator.length;
    return { name, operator, values: this.values(), offset };
  }

  private values(): (Text | List)[] {
    const values: (Text | List)[] = [];
    for (;;) {
      const next = this.next();
      const { offset } = this;
      if (next === "(") values.push({ items: this.list(), offset });
      else if (STARTS_TEXT.test(next)) values.push(this.concatenation());
      else return values;
    }
  }

  private list(): (Text | List)[] {
    const { offset } = this;
    return this.parenthesised(() => {
      const items = this.values();
      if (items.length !== 1 || !/[=<>!]/.test(this.next())) return items;
      throw this.source.error(
        offset,
        "an attribute starts inside the one before it",
        'add the missing ")" before this "("',
      );
    });
  }

  private concatenation(): Text {
    const { offset } = this;
    const parts = [this.part()];
    for (;;) {
      if (!STARTS_TEXT.test(this.text.charAt(this.offset))) {
        if (this.next() !== "#") return { parts, offset };
        this.offset++;
        this.next();
      }
      parts.push(this.part());
    }
  }

  private part(): string | Reference {
    const { offset } = this;
    if (this.text[offset] !== "$") return this.string("a value");
    this.offset++;
    if (this.next() !== "(") {
      throw this.source.error(offset, '"$" starts a variable', "write $(NAME), or put the value in quotes");
    }
    return { variable: this.parenthesised(() => this.string("the name of a variable")), offset };
  }

  private string(expected: string): string {
    const first = this.next();
    if (first === '"' || first === "'") return this.quoted(first, 1);
    if (first === "^") return this.quoted(this.text.charAt(this.offset + 1), 2);
    if (CURLY_QUOTE.test(first)) throw this.error(`${first} is a typographic quote`, 'use the straight quote "');
    WORD.lastIndex = this.offset;
    const word = WORD.exec(this.text)?.[0];
    if (word === undefined) throw this.unexpected(expected);
    this.offset += word.length;
    return word;
  }

  private quoted(delimiter: string, openingLength: number): string {
    const start = this.offset + openingLength;
    let end = delimiter ? this.text.indexOf(delimiter, start) : -1;
    while (end >= 0 && this.text[end + 1] === delimiter) end = this.text.indexOf(delimiter, end + 2);
    if (end < 0) throw this.error("this string is never closed", `a closing ${delimiter} is missing here or earlier`);
    this.offset = end + 1;
    return this.text
      .slice(start, end)
      .split(delimiter + delimiter)
      .join(delimiter);
  }

  private parenthesised<Content>(read: () => Content): Content {
    const opening = this.offset++;
    if (++this.depth > MAX_DEPTH) {
      throw this.source.error(
        opening,
        `parentheses are nested more than ${MAX_DEPTH} deep`,
        undefined,
        "limit-exceeded",
      );
    }
    const content = read();
    if (this.next() === "") throw this.source.error(opening, 'this "(" is never closed', 'add the missing ")"');
    if (this.next() !== ")") throw this.unexpected('")"', `put a value that holds "${this.next()}" in quotes`);
    this.offset++;
    this.depth--;
    return content;
  }

  /** Passes over space and comments, and gives the character after them; at the end, the empty string. */
  private next(): string {
    for (;;) {
      SPACE.lastIndex = this.offset;
      SPACE.test(this.text);
      this.offset = SPACE.lastIndex;
      if (!this.text.startsWith("(*", this.offset)) return this.text.charAt(this.offset);
      const end = this.text.indexOf("*)", this.offset + 2);
      if (end < 0) throw this.error("this comment is never closed", 'end it with "*)"');
      this.offset = end + 2;
    }
  }

  private unexpected(expected: string, suggestion?: string): BrokerError {
    const found = this.next();
    const advice = found === "#" ? "write comments as (* … *)" : suggestion;
    const shown = /[\p{Cc}\p{Cf}]/u.test(found) ? `the invisible character ${codeOf(found)}` : `"${found}"`;
    return this.error(`expected ${expected}, found ${found ? shown : "the end of the file"}`, advice);
  }

  private error(message: string, suggestion?: string): BrokerError {
    return this.source.error(this.offset, message, suggestion);
  }
}
