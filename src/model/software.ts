/** A runtime environment, operating system or middleware: ARC writes it as `name-version`. */
export interface Software {
  readonly name: string;
  readonly version?: string;
  /** Operating systems only, such as `linux`. */
  readonly family?: string;
}

export type SoftwareOperator = "=" | "!=" | "<" | "<=" | ">" | ">=";

export interface SoftwareRequirement extends Software {
  readonly operator: SoftwareOperator;
  /** Passed to a runtime environment's script. */
  readonly arguments?: readonly string[];
}

/** As in ARC, the version starts after the first hyphen that a digit follows. */
export function parseSoftware(text: string): Software {
  const hyphen = text.search(/-\d/);
  return hyphen < 0 ? { name: text } : { name: text.slice(0, hyphen), version: text.slice(hyphen + 1) };
}

export function formatSoftware({ name, version }: Software): string {
  return version ? `${name}-${version}` : name;
}
