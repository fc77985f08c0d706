import { shellWord } from "./shell.ts";

// Patterns of file names, as a POSIX shell reads them.

/** A set holds only characters that mean the same to a shell and to a regular expression. */
const WILDCARD = /([*?]|\[!?[\w.-]+\])/;

export function isPattern(text: string): boolean {
  return WILDCARD.test(text);
}

/** For one part of a path. As in a shell, a wildcard does not match a leading dot. */
export function matcherOf(pattern: string): (name: string) => boolean {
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
  const names = path.split("/");
  return pattern
    .split("/")
    .filter((part) => part !== "" && part !== ".")
    .every((part, index) => index < names.length && matcherOf(part)(String(names[index])));
}

/** One word for a shell, in which only the wildcards are unquoted. */
export function shellPattern(pattern: string): string {
  return pattern
    .split(WILDCARD)
    .map((piece, index) => (index % 2 === 0 && piece ? shellWord(piece) : piece))
    .join("");
}
