export function codeOf(character: string): string {
  return `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
}

const LOOKALIKES: readonly (readonly [RegExp, string])[] = [
  [/[^\P{Zs} ]/u, "a no-break or other special space; type a plain one"],
  [/[“”„‘’«»]/, 'a typographic quote; type the straight one, "'],
  [/[‐‑–—−]/, "a typographic dash; type the plain one, -"],
  [/\p{Cf}/u, "an invisible character; remove it"],
];

/** Text that is pasted from a page or a word processor looks right, and yet does not parse. Names the cause. */
export function lookalikeIn(text: string, line: number): string | undefined {
  const outsideStrings = (text.split(/\r\n?|\n/, line).at(-1) ?? "").replace(/"[^"]*"|'[^']*'|#.*/g, "");
  for (const [pattern, advice] of LOOKALIKES) {
    const character = pattern.exec(outsideStrings)?.[0];
    if (character) return `the line holds ${codeOf(character)}, ${advice}`;
  }
  return undefined;
}

/** Lines and columns count from 1. */
export function placeOf(text: string, offset: number): { line: number; column: number } {
  let line = 1;
  let lineStart = 0;
  for (const { index, 0: lineBreak } of text.slice(0, offset).matchAll(/\r\n?|\n/g)) {
    line++;
    lineStart = index + lineBreak.length;
  }
  return { line, column: offset - lineStart + 1 };
}

/** As `decodeURIComponent`, but a `%` that begins no escape stays. */
export function unescaped(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (escapes) => Buffer.from(escapes.replaceAll("%", ""), "hex").toString());
}
