import type { Readable } from "node:stream";
import type { EpochSeconds } from "../model/time.ts";
import type { Algorithm, Checksum } from "./checksum.ts";

export interface Entry {
  readonly name: string;
  readonly isFolder: boolean;
  /** Its server would not list it, so `isFolder` is a guess. */
  readonly isUnlisted?: boolean;
  readonly sizeBytes?: number;
  readonly modifiedAt?: EpochSeconds;
}

/** What a file's keeper says of it. */
export interface Fingerprint {
  readonly sizeBytes?: number;
  readonly checksum?: Checksum;
}

export interface Content extends Fingerprint {
  readonly body: Readable;
}

/** Where a file or folder is or may be, on a server or on this machine. */
export interface Place {
  /** For messages: it holds no secret. */
  readonly address: string;
  readonly name: string;
  readonly isRemote: boolean;
  /** The checksum that it will probably offer for a file that is written here. */
  expectedChecksum(): Algorithm | undefined;
  child(name: string): Place;
  /** Absent for a root. */
  parent(): Place | undefined;

  /** Absent where nothing is. */
  stat(): Promise<Entry | undefined>;
  list(): Promise<Entry[]>;
  read(): Promise<Content>;
  /**
   * Gives the file its content, so that it never shows a part of it. `open` may be called again, after a redirect.
   * `verify` sees what arrived before the file gets its name, and throws to keep that from happening.
   */
  write(open: () => Promise<Content>, verify: (arrived: Fingerprint) => Promise<void>): Promise<void>;
  /** Its parent must exist. */
  makeFolder(): Promise<void>;
  /** A file, or an empty folder. */
  remove(entry: Pick<Entry, "isFolder">): Promise<void>;
}

const DRAFT = /^\.arcbroker-[\da-f-]{36}\.part$/;

/** The name of a file while it is written. */
export function draftName(): string {
  return `.arcbroker-${crypto.randomUUID()}.part`;
}

export function isDraft({ name }: Entry): boolean {
  return DRAFT.test(name);
}
