import { parseDuration } from "../io/text/quantities.ts";
import { didYouMean } from "../io/text/suggest.ts";
import { BrokerError, failureOf } from "../model/errors.ts";
import type { PolicySource } from "./catalogue.ts";
import type { ParameterDeclaration, ParameterValue, ParameterValues } from "./policy.ts";

type Declarations = Readonly<Record<string, ParameterDeclaration>>;
type Assignment = [name: string, value: ParameterValue | undefined];

const NUMBER = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;

/** The script's defaults, under the presets, under the arguments. */
export function resolveParameters(declarations: Declarations, policy: PolicySource): ParameterValues {
  const { presets = [], argumentText = "" } = policy;
  const declared = Object.entries(declarations);
  const names = declared.map(([name]) => name);
  const assignments: Assignment[] = [
    ...declared.map(([name, declaration]): Assignment => [name, declaration.default]),
    ...presets.flatMap((values) => Object.entries(values)),
    ...parseArguments(argumentText, names[0]),
  ];

  const values: Record<string, ParameterValue> = {};
  for (const [typed, value] of assignments) {
    const [name, declaration] = declared.find(([name]) => name.toLowerCase() === typed.toLowerCase()) ?? [];
    if (name === undefined || declaration === undefined) throw unknownParameter(policy.name, typed, names);
    try {
      if (value !== undefined) values[name] = checked(converted(value, declaration), declaration);
    } catch (error) {
      const message = `parameter ${name} of policy "${policy.name}": ${failureOf(error).message}`;
      throw new BrokerError("invalid-input", message);
    }
  }
  return values;
}

/** Reads `a=1,b=2`. A part with no name goes to the first parameter, or continues the list before it. */
function parseArguments(text: string, firstName = text): [name: string, value: string][] {
  const assignments: [name: string, value: string][] = [];
  for (const part of text.split(",").filter((part) => part.trim() !== "")) {
    const equals = part.indexOf("=");
    const last = assignments.at(-1);
    if (equals >= 0) assignments.push([part.slice(0, equals).trim(), part.slice(equals + 1).trim()]);
    else if (last) last[1] += `,${part.trim()}`;
    else assignments.push([firstName, part.trim()]);
  }
  return assignments;
}

function unknownParameter(policy: string, typed: string, names: readonly string[]): BrokerError {
  if (names.length === 0) return new BrokerError("invalid-input", `policy "${policy}" takes no parameters`);
  const suggestion = didYouMean(typed, names) ?? `it has ${names.join(", ")}`;
  return new BrokerError("invalid-input", `policy "${policy}" has no parameter "${typed}"`, { suggestion });
}

function converted(value: ParameterValue, { type, choices }: ParameterDeclaration): ParameterValue {
  const text = String(value).trim();
  switch (type) {
    case "duration":
      return typeof value === "number" ? value : parseDuration(text);
    case "number":
      if (NUMBER.test(text) && Number.isFinite(Number(text))) return Number(text);
      throw new BrokerError("invalid-input", `"${text}" is not a number`);
    case "boolean":
      if (/^(true|yes|on|1)$/i.test(text)) return true;
      if (/^(false|no|off|0)$/i.test(text)) return false;
      throw new BrokerError("invalid-input", `"${text}" is neither true nor false`);
    case "string": {
      const choice = choices ? choices.find((choice) => choice.toLowerCase() === text.toLowerCase()) : text;
      if (choice !== undefined) return choice;
      throw new BrokerError("invalid-input", `"${text}" is not one of ${choices?.join(", ")}`);
    }
  }
}

function checked(
  value: ParameterValue,
  { type, min = type === "duration" ? 0 : undefined, max }: ParameterDeclaration,
): ParameterValue {
  if (typeof value !== "number") return value;
  if (min !== undefined && value < min) throw new BrokerError("invalid-input", `${value} is less than ${min}`);
  if (max !== undefined && value > max) throw new BrokerError("invalid-input", `${value} is more than ${max}`);
  return value;
}
