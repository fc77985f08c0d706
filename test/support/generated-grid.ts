import { escapeXml } from "../../src/io/text/xml.ts";

/**
 * A repeatable grid of `sites` sites, ce1.generated.test and so on. The result is plain data: change it as you like,
 * or write one by hand, then render it with `glue2Xml`, `glue2Json`, `glue2Ldif` or `nordugridLdif`. A queue needs only
 * a `name`; `share` and `environment` add or replace raw GLUE2 attributes, and `vos` adds A-REX's twin shares.
 */
export function generateGrid({ sites, queuesPerSite = 1, seed = 1, publishedAt = Date.now() / 1000 }) {
  let state = seed;
  const below = (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
  const pick = (...choices) => choices[below(choices.length)];
  const queue = (_, index) => {
    const slots = pick(16, 64, 256, 1024);
    const running = Math.min(slots, below(slots * 1.5));
    return {
      name: `q${index + 1}`,
      slots,
      running,
      waiting: running === slots ? below(slots * 2) : 0,
      specint2000: pick(1000, 1500, 2000, 3000, 4000),
      memoryMb: pick(4096, 16384, 65536),
      maxWallSeconds: 3600 * pick(2, 24, 48, 168),
    };
  };
  return Array.from({ length: sites }, (_, index) => ({
    host: `ce${index + 1}.generated.test`,
    publishedAt,
    longitude: below(360) - 180,
    runtimeEnvironments: ["ENV/PROXY", pick("APPS/CHEM/GAUSS-9.1", "APPS/CHEM/GAUSS-10.2", "APPS/BIO/BLAST-2.13")],
    queues: Array.from({ length: queuesPerSite }, queue),
  }));
}

const isoTime = (seconds) => new Date(seconds * 1000).toISOString().replace(/\.\d+/, "");
const totalSlots = (site) => site.queues.reduce((sum, { slots }) => sum + slots, 0) || undefined;

/** `links` are references to other entities, and `children` are nested in both XML and LDAP. */
function entity(type, id, attributes, { links = {}, children = [] } = {}) {
  return { type, id, attributes, links, children };
}

function shareEntities(host, queue) {
  const attributes = {
    MappingQueue: queue.name,
    MaxWallTime: queue.maxWallSeconds,
    ServingState: "production",
    RunningJobs: queue.running,
    WaitingJobs: queue.waiting,
    FreeSlots: queue.slots && queue.slots - (queue.running ?? 0),
    ...queue.share,
  };
  const links = { ExecutionEnvironment: `urn:environment:${host}:${queue.name}` };
  const share = (name, children) =>
    entity("ComputingShare", `urn:share:${host}:${name}`, { Name: name, ...attributes }, { links, children });
  const policy = (vo) => entity("MappingPolicy", `urn:policy:${host}:${queue.name}:${vo}`, { Rule: `vo:${vo}` });
  return [share(queue.name, []), ...(queue.vos ?? []).map((vo) => share(`${queue.name}_${vo}`, [policy(vo)]))];
}

function environmentEntity(host, queue) {
  const score = { Type: "specint2000", Value: queue.specint2000 };
  const attributes = {
    Platform: "amd64",
    TotalInstances: queue.slots && 1,
    LogicalCPUs: queue.slots,
    MainMemorySize: queue.memoryMb,
    OSFamily: "linux",
    OSName: "debian",
    OSVersion: "12",
    ...queue.environment,
  };
  const children = queue.specint2000 ? [entity("Benchmark", `urn:benchmark:${host}:${queue.name}`, score)] : [];
  return entity("ExecutionEnvironment", `urn:environment:${host}:${queue.name}`, attributes, { children });
}

function serviceEntity(site) {
  const { host, queues, runtimeEnvironments = [] } = site;
  const endpoint = entity("ComputingEndpoint", `urn:endpoint:${host}`, {
    URL: site.endpoint ?? `https://${host}:443/arex`,
    Capability: ["executionmanagement.jobcreation", "information.discovery.resource"],
    InterfaceName: "org.nordugrid.arcrest",
    ImplementationName: "nordugrid-arc",
    ImplementationVersion: "6.17.0",
    HealthState: "ok",
    ServingState: "production",
    ...site.endpointAttributes,
  });
  const applications = runtimeEnvironments.map((text) => {
    const [AppName, AppVersion] = text.split(/-(?=\d)/);
    return entity("ApplicationEnvironment", `urn:application:${host}:${text}`, { AppName, AppVersion });
  });
  const manager = entity(
    "ComputingManager",
    `urn:manager:${host}`,
    { ProductName: "slurm", TotalSlots: totalSlots(site), WorkingAreaLifeTime: 604800, ...site.manager },
    { children: [...queues.map((queue) => environmentEntity(host, queue)), ...applications] },
  );
  const location = entity("Location", `urn:location:${host}`, { Longitude: site.longitude });
  const children = [location, endpoint, ...queues.flatMap((queue) => shareEntities(host, queue)), manager];
  const attributes = { Name: host, Type: "org.nordugrid.arex", QualityLevel: "production" };
  return entity("ComputingService", `urn:ogf:ComputingService:${host}:arex`, attributes, { children });
}

const pairsOf = (attributes) =>
  Object.entries(attributes).flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, String(one)]));

/** The entity as A-REX's JSON has it, from which its XML follows. */
function treeOf({ type, id, attributes, links, children }, publishedAt) {
  const tree = publishedAt ? { _attributes: { CreationTime: isoTime(publishedAt), Validity: "10800" } } : {};
  const add = (parent, name, value) => {
    parent[name] = name in parent ? [parent[name], value].flat() : value;
  };
  for (const [name, value] of pairsOf({ ID: id, ...attributes })) add(tree, name, value);
  for (const child of children) {
    if (type === "ComputingManager") tree[`${child.type}s`] ??= {};
    add(tree[`${child.type}s`] ?? tree, child.type, treeOf(child, publishedAt));
  }
  for (const [target, targetId] of pairsOf(links)) tree.Associations = { [`${target}ID`]: targetId };
  return tree;
}

function documentOf(sites) {
  const services = sites.map((site) => treeOf(serviceEntity(site), site.publishedAt));
  const domains = services.map((ComputingService) => ({ ID: "urn:ad:generated", Services: { ComputingService } }));
  return { Domains: { AdminDomain: domains.length === 1 ? domains[0] : domains } };
}

export function glue2Json(sites) {
  return JSON.stringify(documentOf(sites));
}

export function glue2Xml(sites) {
  const element = (name, value) => {
    if (Array.isArray(value)) return value.map((item) => element(name, item)).join("");
    if (typeof value === "string") return `<${name}>${escapeXml(value)}</${name}>`;
    const { _attributes = {}, ...children } = value;
    const attributes = Object.entries(_attributes).map(([key, text]) => ` ${key}="${text}"`);
    const content = Object.entries(children).map(([key, child]) => element(key, child));
    return `<${name}${attributes.join("")}>${content.join("")}</${name}>\n`;
  };
  return element("InfoRoot", documentOf(sites));
}

/** In LDAP, an attribute is named after the class that defines it. */
const BASE_CLASSES = {
  ComputingService: "Service",
  ComputingEndpoint: "Endpoint",
  ComputingShare: "Share",
  ComputingManager: "Manager",
  ExecutionEnvironment: "Resource",
  MappingPolicy: "Policy",
};

function ldapAttributeName(type, name) {
  if (name === "Name" || name === "OtherInfo") return `GLUE2Entity${name}`;
  const isInherited = /Service|Endpoint|Policy/.test(type) || name === "ID" || name === "ProductName";
  return `GLUE2${(isInherited && BASE_CLASSES[type]) || type}${name}`;
}

/** LDAP entries as `{dn, attributes: [[name, value]]}`. */
export function glue2Entries(site) {
  const entriesOf = ({ type, id, attributes, links, children }, parentDn) => {
    const dn = `${ldapAttributeName(type, "ID")}=${id},${parentDn}`;
    const pairs = [
      ...pairsOf({ objectClass: [BASE_CLASSES[type] ?? [], type].flat().map((name) => `GLUE2${name}`) }),
      ...pairsOf({ ID: id, ...attributes }).map(([name, value]) => [ldapAttributeName(type, name), value]),
      ...pairsOf(links).map(([target, targetId]) => [`GLUE2${type}${target}ForeignKey`, targetId]),
      ...pairsOf({ GLUE2EntityCreationTime: site.publishedAt && isoTime(site.publishedAt) }),
    ];
    return [{ dn, attributes: pairs }, ...children.flatMap((child) => entriesOf(child, dn))];
  };
  return entriesOf(serviceEntity(site), "GLUE2GroupID=services,o=glue");
}

export function nordugridEntries(site) {
  const entry = (kind, dn, attributes) => ({
    dn,
    attributes: [
      ...pairsOf({ objectClass: ["Mds", `nordugrid-${kind}`] }),
      ...pairsOf(attributes).map(([name, value]) => [`nordugrid-${kind}-${name}`, value]),
      ...pairsOf({ "Mds-validfrom": site.publishedAt && isoTime(site.publishedAt).replace(/[-:T]/g, "") }),
    ],
  });
  const clusterDn = `nordugrid-cluster-name=${site.host},Mds-Vo-name=local,o=grid`;
  const cluster = { name: site.host, totalcpus: totalSlots(site), runtimeenvironment: site.runtimeEnvironments };
  const queueEntry = (queue) =>
    entry("queue", `nordugrid-queue-name=${queue.name},${clusterDn}`, {
      name: queue.name,
      status: "active",
      totalcpus: queue.slots,
      running: queue.running,
      gridqueued: queue.waiting,
      localqueued: queue.waiting && 0,
      maxwalltime: queue.maxWallSeconds && queue.maxWallSeconds / 60,
      nodememory: queue.memoryMb,
      architecture: "x86_64",
      benchmark: queue.specint2000 && `specint2000 @ ${queue.specint2000}`,
    });
  return [entry("cluster", clusterDn, cluster), ...site.queues.map(queueEntry)];
}

export function ldifOf(entries) {
  const lines = ({ dn, attributes }) => [["dn", dn], ...attributes].map(([name, value]) => `${name}: ${value}\n`);
  return entries.map((entry) => lines(entry).join("")).join("\n");
}

export const glue2Ldif = (sites) => ldifOf(sites.flatMap(glue2Entries));
export const nordugridLdif = (sites) => ldifOf(sites.flatMap(nordugridEntries));
