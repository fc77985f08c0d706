import { join } from "node:path";
import { readTextFile, unlessMissing } from "../io/disk/files.ts";
import { type Environment, expandHome, userHome } from "../io/disk/home.ts";
import { COMMENTS } from "../io/text/comments.ts";
import { didYouMean } from "../io/text/suggest.ts";
import { groupBy, withoutUndefined } from "../model/collections.ts";
import { BrokerError, type SourceLocation, type Warn } from "../model/errors.ts";
import { type IniEntry, type IniSection, parseIni } from "./ini.ts";
import { parseLegacyServices, type Service } from "./services.ts";

const VERBOSITIES = ["FATAL", "ERROR", "WARNING", "INFO", "VERBOSE", "DEBUG"] as const;

/** ARC's client.conf: the system's file with the user's laid over it. What neither sets is absent. */
export interface ClientConf {
  readonly verbosity?: (typeof VERBOSITIES)[number];
  readonly timeoutSeconds?: number;
  readonly broker?: { readonly name: string; readonly arguments?: string; readonly location: SourceLocation };
  readonly jobList?: string;
  readonly jobDownloadDirectory?: string;
  readonly proxyPath?: string;
  readonly certificatePath?: string;
  readonly keyPath?: string;
  readonly caCertificatesDirectory?: string;
  readonly caUseSystem?: boolean;
  readonly vomsesPath?: string;
  readonly defaultVoms?: readonly string[];
  readonly informationInterface?: string;
  readonly submissionInterface?: string;
  readonly rejectDiscovery: readonly string[];
  readonly rejectManagement: readonly string[];
  readonly aliases: ReadonlyMap<string, Service>;
  readonly groups: ReadonlyMap<string, readonly Service[]>;
  /** Used when a command names no site. Only the user's own file can name them. */
  readonly defaults: readonly Service[];
  /** The defaults of the system's file, which are contacted only when named. */
  readonly systemDefaults: readonly Service[];
}

export interface ClientConfOptions {
  /** Read in place of `~/.arc/client.conf`; it must exist. */
  readonly path?: string;
  /** Read in place of `/etc/arc/client.conf`, if it exists. */
  readonly systemPath?: string;
  readonly environment: Environment;
  readonly warn: Warn;
}

const MAX_FILE_BYTES = 1024 * 1024;
const REPEATABLE_KEYS = ["rejectdiscovery", "rejectmanagement", "defaultvoms", "group"];
const COMMON_KEYS = `verbosity timeout brokername brokerarguments joblist joblisttype jobdownloaddirectory infointerface
  submissioninterface rejectdiscovery rejectmanagement proxypath certificatepath keypath keypassword keysize
  cacertificatepath cacertificatesdirectory certificatelifetime causesystem vomsespath defaultvoms defaultservices
  username password slcs storedirectory idpname overlayfile`.split(/\s+/);
const PATH_FIELDS = [
  "jobList",
  "jobDownloadDirectory",
  "proxyPath",
  "certificatePath",
  "keyPath",
  "caCertificatesDirectory",
  "vomsesPath",
] as const;
const SERVICE_KEYS = ["url", "infointerface", "submissioninterface", "registryinterface", "default", "group"];

export const EMPTY_CLIENT_CONF: ClientConf = {
  rejectDiscovery: [],
  rejectManagement: [],
  aliases: new Map(),
  groups: new Map(),
  defaults: [],
  systemDefaults: [],
};

export async function loadClientConf({ path, systemPath, environment, warn }: ClientConfOptions): Promise<ClientConf> {
  const read = async (file: string) => ({ file, text: await readTextFile(file, MAX_FILE_BYTES, COMMENTS.lines) });
  const relocated = systemPath === undefined && environment.ARC_LOCATION;
  const system =
    (await unlessMissing(read(systemPath ?? "/etc/arc/client.conf"))) ??
    (relocated ? await unlessMissing(read(join(relocated, "etc/arc/client.conf"))) : undefined);
  const user = await (path ? read(path) : unlessMissing(read(join(userHome(environment), ".arc", "client.conf"))));

  const shared = system ? applyClientConf(EMPTY_CLIENT_CONF, system.text, system.file, warn) : EMPTY_CLIENT_CONF;
  // One job list for all users makes no sense, so ARC ignores it too.
  const base = { ...shared, jobList: undefined, defaults: [], systemDefaults: shared.defaults };
  return withHomeExpanded(user ? applyClientConf(base, user.text, user.file, warn) : base, environment);
}

/** Taken as written, `~/results` would make a folder named `~` wherever the command runs. */
function withHomeExpanded(conf: ClientConf, environment: Environment): ClientConf {
  const paths = PATH_FIELDS.map((field) => [field, conf[field] && expandHome(conf[field], environment)]);
  return { ...conf, ...withoutUndefined(Object.fromEntries(paths)) };
}

/** A name is a group before it is an alias. */
export function servicesNamed(
  { groups, aliases }: Pick<ClientConf, "groups" | "aliases">,
  name: string,
): readonly Service[] | undefined {
  const alias = aliases.get(name);
  return groups.get(name) ?? (alias && [alias]);
}

/** Lays one file over `base`: single values replace, and lists grow. */
export function applyClientConf(base: ClientConf, text: string, file: string, warn: Warn): ClientConf {
  const sections = parseIni(text, file, warn);
  const commonEntries = sections.flatMap(({ name, entries }) => (name.toLowerCase() === "common" ? entries : []));
  const common = readKeys(commonEntries, COMMON_KEYS, warn);
  const conf = {
    ...base,
    ...withoutUndefined(readSingleValues(common, warn)),
    rejectDiscovery: [...base.rejectDiscovery, ...common.values("rejectdiscovery")],
    rejectManagement: [...base.rejectManagement, ...common.values("rejectmanagement")],
  };
  return { ...conf, ...readServices(conf, sections, common.entry("defaultservices"), warn) };
}

interface Keys {
  entry(key: string): IniEntry | undefined;
  value(key: string): string | undefined;
  values(key: string): string[];
}

function readKeys(entries: readonly IniEntry[], known: readonly string[], warn: Warn): Keys {
  const byKey = groupBy(
    entries.filter(({ value }) => value !== ""),
    ({ key }) => key,
  );
  for (const [key, [first, second]] of byKey) {
    if (!known.includes(key)) {
      const message = [`ignoring the unknown key ${key}`, didYouMean(key, known)].filter(Boolean).join("; ");
      warn({ code: "client-conf", message, location: first?.location });
    } else if (second && !REPEATABLE_KEYS.includes(key)) {
      warn({ code: "client-conf", message: `${key} is set again; the first value counts`, location: second.location });
    }
  }
  return {
    entry: (key) => byKey.get(key)?.[0],
    value: (key) => byKey.get(key)?.[0]?.value,
    values: (key) => byKey.get(key)?.map(({ value }) => value) ?? [],
  };
}

function readSingleValues({ entry, value, values }: Keys, warn: Warn): Partial<ClientConf> {
  const brokerName = entry("brokername");
  const brokerArguments = entry("brokerarguments");
  if (brokerArguments && !brokerName) {
    const { location } = brokerArguments;
    warn({ code: "client-conf", message: "ignoring brokerarguments without a brokername", location });
  }
  return {
    verbosity: readVerbosity(entry("verbosity"), warn),
    timeoutSeconds: readTimeout(entry("timeout")),
    broker: brokerName && { name: brokerName.value, arguments: brokerArguments?.value, location: brokerName.location },
    jobList: value("joblist"),
    jobDownloadDirectory: value("jobdownloaddirectory"),
    proxyPath: value("proxypath"),
    certificatePath: value("certificatepath"),
    keyPath: value("keypath"),
    caCertificatesDirectory: value("cacertificatesdirectory"),
    caUseSystem: readSwitch(value("causesystem")),
    vomsesPath: value("vomsespath"),
    defaultVoms: entry("defaultvoms") && values("defaultvoms"),
    informationInterface: value("infointerface"),
    submissionInterface: value("submissioninterface"),
  };
}

/** For `default`, ARC takes any word but "no" for yes, "false" included. */
function readSwitch(value: string | undefined): boolean | undefined {
  return value === undefined ? undefined : !/^(no|false|off|0)\b/i.test(value);
}

function readVerbosity(entry: IniEntry | undefined, warn: Warn): ClientConf["verbosity"] {
  const verbosity = VERBOSITIES.find((level) => level === entry?.value.toUpperCase());
  if (entry && !verbosity) {
    const message = `ignoring verbosity "${entry.value}"; use one of ${VERBOSITIES.join(", ")}`;
    warn({ code: "client-conf", message, location: entry.location });
  }
  return verbosity;
}

function readTimeout(entry: IniEntry | undefined): number | undefined {
  if (!entry) return undefined;
  const seconds = Number(/^(\d{1,6}(?:\.\d+)?) ?s?$/.exec(entry.value)?.[1]);
  if (seconds > 0) return seconds;
  const { value, location } = entry;
  throw new BrokerError("invalid-input", `timeout must be a positive number of seconds, not "${value}"`, { location });
}

function readServices(
  conf: ClientConf,
  sections: readonly IniSection[],
  defaultServices: IniEntry | undefined,
  warn: Warn,
): Pick<ClientConf, "aliases" | "groups" | "defaults"> {
  const aliases = new Map(conf.aliases);
  const groups = new Map([...conf.groups].map(([name, members]) => [name, [...members]]));
  const readLegacy = (entry: IniEntry) =>
    parseLegacyServices(entry, (name) => servicesNamed({ groups, aliases }, name), warn);
  const defaults = [...conf.defaults];
  for (const section of sections) {
    if (section.name.toLowerCase() === "alias") {
      for (const entry of section.entries) groups.set(entry.name, readLegacy(entry));
    }
    const defined = readServiceSection(section, conf, warn);
    if (!defined) continue;
    aliases.set(defined.alias, defined.service);
    if (defined.isDefault) defaults.push(defined.service);
    for (const name of defined.groups) {
      if (!groups.get(name)?.push(defined.service)) groups.set(name, [defined.service]);
    }
  }
  return { aliases, groups, defaults: defaults.concat(defaultServices ? readLegacy(defaultServices) : []) };
}

function readServiceSection({ name, entries, location }: IniSection, conf: ClientConf, warn: Warn) {
  const [, kind, alias] = /^(computing|registry)\s*\/(.*)$/i.exec(name) ?? [];
  if (kind === undefined || alias === undefined) {
    // Other programs may keep sections here, but one with a URL was meant for us.
    const message = `ignoring [${name}]; a service is [computing/NAME] or [registry/NAME]`;
    if (entries.some(({ key }) => key === "url")) warn({ code: "client-conf", message, location });
    return undefined;
  }
  const { value, values } = readKeys(entries, SERVICE_KEYS, warn);
  const url = value("url");
  if (url === undefined) {
    warn({ code: "client-conf", message: `ignoring [${name}], which has no url`, location });
    return undefined;
  }
  const service: Service =
    kind.toLowerCase() === "registry"
      ? { kind: "registry", url, interfaceName: value("registryinterface") }
      : {
          kind: "computing",
          url,
          interfaceName: value("infointerface") ?? conf.informationInterface,
          submissionInterface: value("submissioninterface") ?? conf.submissionInterface,
        };
  return { alias: alias.trim(), service, isDefault: readSwitch(value("default")), groups: values("group") };
}
