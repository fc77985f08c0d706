import { connect } from "node:net";
import { readBytes } from "../../io/disk/files.ts";
import { elementsAt, escapeXml, parseXml, type XmlElement } from "../../io/text/xml.ts";
import { sumOf } from "../../model/collections.ts";
import { BrokerError, messageOf } from "../../model/errors.ts";
import type { KnownFigure } from "../../model/target.ts";
import type { EpochSeconds } from "../../model/time.ts";
import type { GangliaSettings } from "../settings.ts";
import { MAX_DOCUMENT_BYTES, readDocument } from "./document.ts";
import { nameMatcher } from "./names.ts";
import { decimalIn, type ReadContext, type Reading } from "./reading.ts";

const GMOND_PORT = 8649;
/** Ganglia's own rule: a report may be late, and is missing only after four of its intervals. */
const MISSED_INTERVALS = 4;

/** Titles for graphs, which are most of a reply and would be most of the time spent parsing it. */
const METRIC_DESCRIPTIONS = /<EXTRA_ELEMENT [^<>]*\/>|<\/?EXTRA_DATA>/g;

/** The attributes that Ganglia fills with what people have typed, and does not escape. */
const FREE_TEXT =
  /(?<= (?:NAME|OWNER|LATLONG|URL|AUTHORITY|LOCATION|TAGS|VAL|UNITS)=").{0,2000}?(?="(?:\s+[A-Z_]+="|\s*\/?>))/g;

/** One host, or the many that gmetad has summed up. */
interface HostGroup {
  readonly up: number;
  readonly down: number;
  readonly measuredAt: EpochSeconds;
  readonly metrics: ReadonlyMap<string, { readonly sum: number; readonly hosts: number }>;
}

export async function readGanglia(settings: GangliaSettings, context: ReadContext): Promise<Reading[]> {
  const bytes = settings.from.startsWith("tcp:")
    ? await readSocket(new URL(settings.from), settings.request, context.signal)
    : await readDocument(settings, context);
  const root = parseXml(bytes.toString("latin1").replace(METRIC_DESCRIPTIONS, "").replace(FREE_TEXT, escaped));
  if (root.name !== "GANGLIA_XML") throw new BrokerError("bad-reply", `expected GANGLIA_XML, found ${root.name}`);
  return Object.entries(settings.sites).flatMap(([site, patterns]) => {
    // Ganglia declares ISO-8859-1, and sends the bytes of its configuration file, which are mostly UTF-8.
    const spellings = [...patterns, ...patterns.map((pattern) => Buffer.from(pattern).toString("latin1"))];
    const groups = selectGroups(root, nameMatcher(spellings), 0);
    return groups.length > 0 ? readingsOf(site, groups) : [];
  });
}

function escaped(text: string): string {
  return text.replace(/&(?!(amp|lt|gt|quot|apos|#\d+);)|[<"]/g, escapeXml);
}

async function readSocket(url: URL, request: string | undefined, signal: AbortSignal): Promise<Buffer> {
  const socket = connect({ host: url.hostname.replace(/^\[|\]$/g, ""), port: Number(url.port || GMOND_PORT), signal });
  if (request) socket.write(`${request}\n`);
  try {
    return await readBytes(socket, MAX_DOCUMENT_BYTES, "the reply");
  } catch (cause) {
    throw cause instanceof BrokerError ? cause : new BrokerError("unreachable", messageOf(cause), { cause });
  }
}

/** Takes a grid, cluster or host whole once its name matches, so that no host counts twice. */
function selectGroups(parent: XmlElement, isWanted: (name: string) => boolean, parentTime: EpochSeconds): HostGroup[] {
  return parent.children.flatMap((element) => {
    if (!["GRID", "CLUSTER", "HOST"].includes(element.name)) return [];
    const { NAME = "", IP, LOCALTIME } = element.attributes;
    const time = decimalIn(LOCALTIME) ?? parentTime;
    const wanted = isWanted(NAME) || (IP !== undefined && isWanted(IP));
    if (element.name === "HOST") return wanted ? [hostGroup(element, time)] : [];
    const [summary] = elementsAt(element, "HOSTS");
    if (wanted && summary) return [summaryGroup(element, summary, time)];
    return selectGroups(element, wanted ? () => true : isWanted, time);
  });
}

function hostGroup(host: XmlElement, clusterTime: EpochSeconds): HostGroup {
  if (isOverdue(host)) return { up: 0, down: 1, measuredAt: clusterTime, metrics: new Map() };
  const metrics = elementsAt(host, "METRIC").filter((metric) => !isOverdue(metric));
  return {
    up: 1,
    down: 0,
    measuredAt: decimalIn(host.attributes.REPORTED) ?? clusterTime,
    metrics: metricsByName(metrics, "VAL"),
  };
}

function summaryGroup(parent: XmlElement, { attributes }: XmlElement, measuredAt: EpochSeconds): HostGroup {
  const metrics = metricsByName(elementsAt(parent, "METRICS"), "SUM");
  return { up: decimalIn(attributes.UP) ?? 0, down: decimalIn(attributes.DOWN) ?? 0, measuredAt, metrics };
}

function metricsByName(elements: readonly XmlElement[], attribute: "VAL" | "SUM"): HostGroup["metrics"] {
  return new Map(
    elements.flatMap(({ attributes }) => {
      const sum = decimalIn(attributes[attribute]?.trim());
      if (sum === undefined || sum < 0) return [];
      return [[attributes.NAME ?? "", { sum, hosts: decimalIn(attributes.NUM) ?? 1 }] as const];
    }),
  );
}

function isOverdue({ attributes }: XmlElement): boolean {
  const intervalSeconds = decimalIn(attributes.TMAX);
  return !!intervalSeconds && (decimalIn(attributes.TN) ?? 0) > MISSED_INTERVALS * intervalSeconds;
}

function readingsOf(site: string, groups: readonly HostGroup[]): Reading[] {
  const nodesUp = sumOf(groups, (group) => group.up);
  // Not every host reports every metric, so those that do stand for the rest. NaN where none does.
  const perHost = (name: string): number =>
    sumOf(groups, ({ metrics }) => metrics.get(name)?.sum ?? 0) /
    sumOf(groups, ({ metrics }) => metrics.get(name)?.hosts ?? 0);
  // The kernel gives up its buffers and page cache when a job needs the memory.
  const freeKb = perHost("mem_free") + (perHost("mem_buffers") || 0) + (perHost("mem_cached") || 0);
  const values: Partial<Record<KnownFigure, number>> = {
    nodesUp,
    nodesDown: sumOf(groups, (group) => group.down),
    cores: Math.round(perHost("cpu_num") * nodesUp),
    loadPerCore: perHost("load_one") / perHost("cpu_num"),
    cpuIdleFraction: perHost("cpu_idle") / 100,
    freeMemoryMb: (freeKb * nodesUp) / 1024,
    totalMemoryMb: (perHost("mem_total") * nodesUp) / 1024,
    networkMbps: ((perHost("bytes_in") + perHost("bytes_out")) * nodesUp * 8) / 1e6,
  };
  const measuredAt = groups.reduce((oldest, group) => Math.min(oldest, group.measuredAt), Number.POSITIVE_INFINITY);
  return Object.entries(values)
    .filter(([, value]) => Number.isFinite(value))
    .map(([figure, value]) => ({ site, figure, value, measuredAt }));
}
