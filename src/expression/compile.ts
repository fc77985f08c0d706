import jsep from "jsep";
import { didYouMean } from "../io/text/suggest.ts";
import { BrokerError, messageOf } from "../model/errors.ts";
import { FUNCTIONS, OPERATORS, type Operation } from "./operations.ts";
import {
  benchmark,
  figure,
  type Read,
  VARIABLE_NAMES,
  type ValueType,
  type Variable,
  variableNamed,
} from "./variables.ts";

const MAX_LENGTH = 10_000;
const MAX_DEPTH = 500;

// GridWay's spellings, at the precedence of JavaScript's ||, && and ==.
jsep.addBinaryOp("|", 1);
jsep.addBinaryOp("&", 2);
jsep.addBinaryOp("=", 6);

type Term = Variable & { readonly literal?: string };

export interface Compiled {
  readonly read: Read;
  /** Those that it mentions, under the names that it uses. */
  readonly variables: ReadonlyMap<string, Variable>;
}

/** Checks names and types now, so that evaluation cannot fail. `unknownNumber` stands in for unpublished figures. */
export function compile(source: string, type: ValueType, unknownNumber?: number): Compiled {
  if (source.length > MAX_LENGTH) {
    throw new BrokerError("limit-exceeded", `an expression is longer than ${MAX_LENGTH} characters`);
  }
  const compiler = new Compiler(source, unknownNumber);
  const term = compiler.term(compiler.parse());
  if (term.type !== type) throw compiler.problem(`it gives ${ARTICLES[term.type]}, where ${ARTICLES[type]} is needed`);
  return { read: term.read, variables: compiler.variables };
}

const ARTICLES: Record<ValueType, string> = { number: "a number", text: "text", condition: "a condition" };

class Compiler {
  readonly variables = new Map<string, Variable>();
  private depth = 0;

  constructor(
    private readonly source: string,
    private unknownNumber: number | undefined,
  ) {}

  problem(message: string, suggestion?: string): BrokerError {
    return new BrokerError("invalid-input", `in the expression '${this.source}': ${message}`, { suggestion });
  }

  parse(): jsep.Expression {
    try {
      return jsep(this.source);
    } catch (error) {
      throw this.problem(messageOf(error));
    }
  }

  term(expression: jsep.Expression): Term {
    if (++this.depth > MAX_DEPTH) {
      throw new BrokerError("limit-exceeded", `an expression is more than ${MAX_DEPTH} operations deep`);
    }
    // jsep types every node loosely, and offers this union for narrowing.
    const term = this.termOf(expression as jsep.CoreExpression);
    this.depth--;
    return term;
  }

  private termOf(node: jsep.CoreExpression): Term {
    switch (node.type) {
      case "Literal":
        return this.literal(node.value);
      case "Identifier":
        return this.variable(node.name, variableNamed(node.name));
      case "MemberExpression":
        return this.member(node);
      case "UnaryExpression":
        return this.operator(node.operator, [node.argument]);
      case "BinaryExpression":
        return this.operator(node.operator, [node.left, node.right]);
      case "ConditionalExpression":
        return this.operator("?:", [node.test, node.consequent, node.alternate]);
      case "CallExpression":
        return this.call(String(node.callee.name), node.arguments);
      default:
        throw this.problem("expected one formula", "join conditions with & or |, and put text in quotes");
    }
  }

  private literal(value: unknown): Term {
    if (typeof value === "string") return { type: "text", read: () => value, literal: value };
    if (typeof value === "boolean") return { type: "condition", read: () => value };
    if (typeof value === "number" && Number.isFinite(value)) return { type: "number", read: () => value };
    throw this.problem(`${value} is not a value`, "known(NAME) tells whether a site publishes NAME");
  }

  private variable(name: string, variable: Variable | undefined): Term {
    if (!variable) {
      throw this.problem(`unknown name ${name}`, didYouMean(name, VARIABLE_NAMES) ?? `if it is text, write "${name}"`);
    }
    this.variables.set(name, variable);
    const { unknownNumber } = this;
    if (unknownNumber === undefined || variable.type !== "number") return variable;
    return { ...variable, read: (target, node) => variable.read(target, node) ?? unknownNumber };
  }

  /** Settings and sites choose these names, so they cannot be checked. */
  private member({ object, property, computed }: jsep.MemberExpression): Term {
    const key = computed ? property.value : property.name;
    if (typeof key === "string" && object.name === "figures") return this.variable(`figures.${key}`, figure(key));
    if (typeof key === "string" && object.name === "benchmarks") {
      return this.variable(`benchmarks.${key}`, benchmark(key));
    }
    throw this.problem("only figures.NAME and benchmarks.NAME have a dot", "put text in quotes");
  }

  private operator(symbol: string, operands: readonly jsep.Expression[]): Term {
    const meanings = OPERATORS.get(symbol);
    if (!meanings) throw this.problem(`unknown operator ${symbol}`);
    const terms = operands.map((operand) => this.term(operand));
    return this.applied(symbol, meanings, /^(==?|!=)$/.test(symbol) ? withPatternLast(terms) : terms);
  }

  private call(name: string, operands: readonly jsep.Expression[]): Term {
    const meanings = FUNCTIONS.get(name);
    if (!meanings) throw this.problem(`unknown function ${name}`, `there are ${[...FUNCTIONS.keys()].join(", ")}`);
    const { unknownNumber } = this;
    // These two exist to see what is unknown.
    if (name === "known" || name === "default") this.unknownNumber = undefined;
    const terms = operands.map((operand) => this.term(operand));
    this.unknownNumber = unknownNumber;
    return this.applied(name, meanings, terms);
  }

  private applied(name: string, meanings: readonly Operation[], terms: readonly Term[]): Term {
    const types = terms.map(({ type }) => type);
    const meaning = meanings.find(({ takes }) => takes.join() === types.join());
    if (!meaning) {
      throw this.problem(
        `${name} cannot be applied to ${types.map((type) => ARTICLES[type]).join(" and ") || "nothing"}`,
      );
    }
    const [first, second, third] = terms.map(({ read }) => read);
    return {
      type: meaning.gives,
      read: (target, node) => meaning.apply(first?.(target, node), second?.(target, node), third?.(target, node)),
    };
  }
}

/** Wildcards count on the right of an equality, so that is where the user's own text goes. */
function withPatternLast(terms: readonly Term[]): readonly Term[] {
  const [subject, pattern] = terms[0]?.literal === undefined ? terms : terms.toReversed();
  if (!subject || pattern?.literal === undefined) return terms;
  const text = subject.normalise?.(pattern.literal) ?? pattern.literal;
  return [subject, { type: "text", read: () => text }];
}
