import { randomBytes, X509Certificate } from "node:crypto";
import { der, derInteger, TAG } from "../../../src/credentials/der.ts";
import { elementsAt, escapeXml, parseXml, textAt } from "../../../src/io/text/xml.ts";
import { systemClock } from "../../../src/model/time.ts";
import { newKeys, pem } from "../pki.ts";
import { readJob } from "./batch.ts";
import { activityOf, diagOf, infoDocument, liveState, stubOf, xml } from "./documents.ts";

const ok = (body = "", status = 200, headers = {}) => ({ status, body, headers });
const fault = (status, reason) => ({ status, reason, body: "" });
const NOT_FOUND = fault(404, "Not Found");
const MAX_ID_LIST_BYTES = 1024 * 1024;

/** A-REX's REST interface, in XML only. `site` is the object that `startScriptedArex` returns. */
export function createRoutes(site, options, batch) {
  let published = { at: systemClock(), load: batch.load() };

  function publish() {
    published = { at: systemClock(), load: batch.load() };
    if (options.publishSeconds === 0) return;
    for (const job of batch.jobs.values()) job.published = activityOf(job, batch.isRunning(job));
  }

  const activity = (job) =>
    options.publishSeconds === 0 ? activityOf(job, batch.isRunning(job)) : (job.published ?? stubOf(job));
  const isVisible = (job, owner) => job?.owner === owner && !site.deniesJobs;
  const jobOf = (id, owner) => (isVisible(batch.jobs.get(id), owner) ? batch.jobs.get(id) : undefined);

  const BULK_ACTIONS = {
    info: (job) => ({ "status-code": 200, info_document: { ComputingActivity: activity(job) } }),
    status: (job) => ({ "status-code": 200, state: activity(job).State[1].replace("arcrest:", "") }),
    kill: (job) => batch.kill(job) ?? { "status-code": 202 },
    clean: (job) => batch.clean(job) ?? { "status-code": 202 },
    restart: (job) =>
      batch.restart(job) ? { "status-code": 202 } : { "status-code": 505, reason: "Job has not failed" },
    delegations: (job) => ({ "status-code": 200, delegation_id: job.delegationId }),
  };

  function createJobs({ body, owner }) {
    if (!body.toString().trimStart().startsWith("<")) return fault(500, "Payload is not recognized");
    const root = parseXml(body.toString());
    const entries = (root.name === "ActivityDescriptions" ? root.children : [root]).map((element) => {
      const job = readJob(element, owner, options.version);
      job.queue ??= options.queue;
      const reason =
        job.queue === options.queue
          ? options.refuse?.(job)
          : `Requested queue ${job.queue} is not allowed for this user`;
      if (reason) return { "status-code": 500, reason };
      batch.add(job);
      return { "status-code": 201, reason: "Created", id: job.id, state: "ACCEPTING" };
    });
    return ok(xml({ jobs: { job: entries } }), 201);
  }

  function jobList(request) {
    const { method, query, headers, body, owner } = request;
    if (method === "GET") {
      const states = query.get("state")?.split(",");
      const jobs = [...batch.jobs.values()].filter(
        (job) => isVisible(job, owner) && (states?.includes(liveState(job)) ?? true),
      );
      return ok(xml({ jobs: { job: jobs.map((job) => ({ id: job.id, state: states && liveState(job) })) } }));
    }
    if (query.get("action") === "new") return createJobs(request);
    const act = BULK_ACTIONS[query.get("action")];
    if (!act) return fault(501, "Action not implemented");
    const isReadable =
      (headers["content-type"] ?? "application/xml") === "application/xml" && body.length <= MAX_ID_LIST_BYTES;
    const ids = isReadable ? elementsAt(parseXml(body.toString()), "job").map((entry) => textAt(entry, "id")) : [];
    const unknown = { "status-code": 404, reason: "Job not found" };
    return ok(
      xml({ jobs: { job: ids.map((id) => ({ id, ...(jobOf(id, owner) ? act(jobOf(id, owner)) : unknown) })) } }),
      201,
    );
  }

  function session(job, path, { method, headers, body }) {
    if (method === "DELETE") return job.files.delete(path) ? ok("", 202) : fault(500, "Failed to delete");
    if (method === "PUT") {
      // A-REX does not truncate, and never finds a file of unstated length complete.
      job.files.set(path, Buffer.concat([body, job.files.get(path)?.subarray(body.length) ?? Buffer.alloc(0)]));
      if (headers["content-length"] !== undefined) batch.completeUpload(job, path);
      return ok();
    }
    if (!job.files.has(path)) return listing(job, path);
    const [, start, last] = /^bytes=(\d+)-(\d+)?$/.exec(headers.range ?? "") ?? [];
    return start
      ? ok(job.files.get(path).subarray(Number(start), last && Number(last) + 1), 206)
      : ok(job.files.get(path));
  }

  function delegations({ method, query, headers, body, owner, version }, id) {
    if (method === "GET") {
      const own = [...site.delegations.values()].filter((delegation) => delegation.owner === owner);
      const delegation = own.map(({ id, type }) => ({ id, type: options.version === 7 ? type : undefined }));
      return ok(xml({ delegations: { delegation } }));
    }
    const isOfToken = version === "1.1" && query.get("type") === "jwt";
    const token = isOfToken ? headers["x-token-delegation"] : undefined;
    if (!id && isOfToken && !token) return fault(501, "Missing X-Token-Delegation header in delegation request");
    if (!id) return newDelegation({ owner, version, token });
    // Renewing one that has been dropped makes it again, empty.
    if (query.get("action") === "renew" && !site.delegations.has(id)) return newDelegation({ owner, version, id });
    const delegation = site.delegations.get(id);
    if (delegation?.owner !== owner) return fault(404, "No delegation found");
    if (method === "PUT") return acceptProxy(delegation, body.toString(), site.clockAheadSeconds);
    return manage(delegation, query.get("action"), token);
  }

  function manage(delegation, action, token) {
    if (action === "renew") return renew(delegation, token);
    if (action === "delete") return site.delegations.delete(delegation.id) && ok("", 202);
    return ok(delegation.credential ?? "\n");
  }

  function renew(delegation, token) {
    if (delegation.type === "jwt") delegation.credential = options.renewsTokens ? token : undefined;
    return ok(delegation.type === "jwt" && options.renewsTokens ? "" : delegation.request, 201);
  }

  function newDelegation({ owner, version, token, id = randomBytes(6).toString("hex") }) {
    const { key, spki } = newKeys();
    // With the version number that A-REX gets wrong.
    const request = pem(
      "CERTIFICATE REQUEST",
      der(TAG.sequence, der(TAG.sequence, derInteger(2n), der(TAG.sequence), spki)),
    );
    site.delegations.set(id, { id, owner, key, request, type: token ? "jwt" : "x509", credential: token });
    return ok(token ? "" : request, 201, { location: `/arex/rest/${version}/delegations/${id}` });
  }

  function cacheCheck({ body }) {
    const urls = elementsAt(parseXml(body.toString()), "Body", "CacheCheck", "TheseFilesNeedToCheck", "FileURL");
    const Result = urls.map(({ text }) => ({
      FileURL: text,
      ExistInTheCache: site.cachedFiles.has(text),
      FileSize: site.cachedFiles.get(text) ?? 0,
    }));
    return ok(xml({ Envelope: { Body: { CacheCheckResponse: { CacheCheckResult: { Result } } } } }));
  }

  function jobResource(request, [id, kind, ...path]) {
    const job = jobOf(id, request.owner);
    if (!job) return fault(404, "Job not found");
    return kind === "session" ? session(job, path.join("/"), request) : diagnose(job, path[0]);
  }

  function answer(request) {
    if (systemClock() - published.at >= options.publishSeconds) publish();
    const [service, rest, version, resource, ...path] = request.path.split("/").filter(Boolean).map(decodeURIComponent);
    const versions = options.version === 6 ? ["1.0"] : ["1.0", "1.1"];
    if (service !== "arex") return NOT_FOUND;
    if (!rest) return cacheCheck(request);
    if (!version) return ok(xml({ versions: { version: versions } }));
    if (!versions.includes(version)) return fault(404, "Version Not Supported");
    if (resource === "info") return ok(infoDocument(options, site.endpoint, published.load, published.at));
    return userResource({ ...request, version }, resource, path);
  }

  function userResource(request, resource, path) {
    if (!request.owner || options.admit?.(request.owner) === false) {
      return fault(500, "User can't be assigned configuration");
    }
    if (resource === "delegations") return delegations(request, path[0]);
    if (resource !== "jobs") return NOT_FOUND;
    return path.length > 0 ? jobResource(request, path) : jobList(request);
  }

  return { answer, publish };
}

function listing(job, folder) {
  const prefix = folder ? `${folder}/` : "";
  const entries = new Set();
  for (const [path, content] of job.files) {
    const [name, ...below] = path.slice(prefix.length).split("/").map(escapeXml);
    if (path.startsWith(prefix))
      entries.add(below.length > 0 ? `<dir>${name}</dir>` : `<file size="${content.length}">${name}</file>`);
  }
  return folder && entries.size === 0 ? NOT_FOUND : ok(`<list>${[...entries].join("\n")}</list>`);
}

function diagnose(job, item) {
  const content = {
    status: job.state,
    description: job.description,
    diag: diagOf(job),
    failed: job.failure && `${job.failure}\n`,
    errors: job.log ?? `Job state change UNDEFINED -> ${job.state}\n`,
    statistics: job.statistics,
    input_status: ["", ...[...job.complete].map((name) => `/${name}`), ""].join("\n"),
  }[item];
  return content === undefined ? NOT_FOUND : ok(content);
}

function acceptProxy(delegation, chain, clockAheadSeconds) {
  const certificate = new X509Certificate(chain);
  const isValid = Date.parse(certificate.validFrom) / 1000 <= systemClock() + clockAheadSeconds;
  if (!isValid || !certificate.checkPrivateKey(delegation.key)) return fault(500, "Failed accepting delegation");
  delegation.credential = chain;
  return ok();
}
