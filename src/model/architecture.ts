const SYNONYMS = new Map([
  ["amd64", "x86_64"],
  ["x86-64", "x86_64"],
  ["x64", "x86_64"],
  ["i386", "i686"],
  ["x86", "i686"],
  ["x86_32", "i686"],
  ["arm64", "aarch64"],
]);

/** GLUE2, JSDL and `uname` each have their own name for one architecture; this is `uname`'s. */
export function canonicalArchitecture(name: string): string {
  const lowerCase = name.toLowerCase();
  return SYNONYMS.get(lowerCase) ?? lowerCase;
}
