import { BrokerError } from "../../model/errors.ts";
import { shellWord } from "./shell.ts";

// Patterns of file names, as a POSIX shell reads them, with `{a,b}` for either and `**` for any depth of folders.

/** A set holds only characters that mean the same to a shell and to a regular expression. */
const WILDCARD = /([*?]|\[!?[\w.-]+\])/;
/** The innermost choice. */
const CHOICE = /\{([^{}]*,[^{}]*)\}/;
const DEEP = "**";
const MAX_ALTERNATIVES = 256;

export function isPattern(text: string): boolean {
  return WILDCARD.test(text) || CHOICE.test(text);
}

/** The patterns without braces that match the same between them. In these, `**` is a whole part, and not the last. */
export function alternativesOf(pattern: string): string[] {
  const done = new Set<string>();
  const open = [pattern];
  for (let steps = 0, next = open.pop(); next !== undefined; next = open.pop()) {
    const simpler = simplified(next);
    if (simpler) open.push(...simpler.reverse());
    else done.add(next);
    if (done.size > MAX_ALTERNATIVES || ++steps > MAX_ALTERNATIVES ** 2)
      throw new BrokerError("limit-exceeded", `the pattern ${pattern} has more than ${MAX_ALTERNATIVES} alternatives`);
  }
  return [...done];
}

function simplified(pattern: string): string[] | undefined {
  const choices = CHOICE.exec(pattern)?.[1]?.split(",");
  if (choices) return choices.map((choice) => pattern.replace(CHOICE, () => choice));
  // A folder that matches is taken whole. Within a name, as in Nextflow's `**.txt`, the stars may span folders or not.
  if (/\*\*\/*$/.test(pattern)) return [pattern.replace(/\*+\/*$/, "*")];
  const inName = /(?<=[^/*])\*\*+|\*\*+(?=[^/*])|\*{3,}/;
  return inName.test(pattern) ? ["*", `*/${DEEP}/*`].map((stars) => pattern.replace(inName, stars)) : undefined;
}

/** For one part of a path. As in a shell, a wildcard does not match a leading dot. */
export function matcherOf(pattern: string): (name: string) => boolean {
  const matchers = alternativesOf(pattern).map(plainMatcherOf);
  return (name) => matchers.some((matches) => matches(name));
}

function plainMatcherOf(pattern: string): (name: string) => boolean {
  const pieces = pattern.split(WILDCARD).map((piece, index) => {
    if (index % 2 === 0) return piece.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
    if (piece.length === 1) return piece === "*" ? ".*" : ".";
    return piece.replace("[!", "[^").replace(/(.)-([^\]])/g, (range, from, to) => (from <= to ? range : ""));
  });
  const expression = new RegExp(`^${pattern.startsWith(".") ? "" : "(?!\\.)"}${pieces.join("")}$`, "su");
  return (name) => expression.test(name);
}

/** Whether the pattern matches the path, or a folder that holds it. */
export function covers(pattern: string, path: string): boolean {
  const match = ([part, ...rest]: readonly string[], names: readonly string[]): boolean => {
    const [name, ...below] = names;
    if (part === undefined || name === undefined) return part === undefined;
    if (part !== DEEP) return plainMatcherOf(part)(name) && match(rest, below);
    return match(rest, names) || (!name.startsWith(".") && match([part, ...rest], below));
  };
  const partsOf = (plain: string): string[] => plain.split("/").filter((part) => part !== "" && part !== ".");
  return alternativesOf(pattern).some((plain) => match(partsOf(plain), path.split("/")));
}

/** Lines for launcher.sh that give the command all that a pattern matches, in one call or several. It starts with `./`. */
export function shellMatches(pattern: string, command: string): string[] {
  const lineOf = (start: string, plain: string): string => {
    const at = plain.indexOf(`/${DEEP}/`);
    if (at < 0) return `${command} ${start}${shellPattern(plain)}`;
    const inner = lineOf('"$2"', plain.slice(at + DEEP.length + 1));
    return `below ${shellWord(inner)} ${start}${shellPattern(plain.slice(0, at))}`;
  };
  return alternativesOf(pattern).map((plain) => lineOf("", plain.replace(/\/+(?=\/|$)/g, "")));
}

/** One word for a shell, in which only the wildcards are unquoted. */
export function shellPattern(pattern: string): string {
  return pattern
    .split(WILDCARD)
    .map((piece, index) => (index % 2 === 0 && piece ? shellWord(piece) : piece))
    .join("");
}
