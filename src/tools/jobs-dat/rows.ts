import type { SqlValue } from "../../io/disk/sqlite.ts";
import type { EpochSeconds } from "../../model/time.ts";
import { inVersion } from "../../sites/uri.ts";

/** One job in ARC's list. */
export interface ListedJob {
  readonly uri: string;
  readonly name?: string;
  /** xRSL in the user's dialect, or ADL. */
  readonly description?: string;
  readonly stdin?: string;
  readonly stdout?: string;
  readonly stderr?: string;
  readonly submittedAt?: EpochSeconds;
  readonly delegationId?: string;
}

export const REST_INTERFACE = "org.nordugrid.arcrest";

export const EMIES_INTERFACE = "org.ogf.glue.emies.activitymanagement";

/** ARC 6's client often submits over EMI-ES. REST reaches the same job, under the same short ID. */
export function restUriOf(ref: string): string {
  return ref.includes("/rest/") ? inVersion(ref, "1.0") : ref.replace(/^(https:\/\/.+)\/(\w+)$/, "$1/rest/1.0/jobs/$2");
}

/** The IDs under which a job may be listed. */
export function spellingsOf(uri: string): string[] {
  return [inVersion(uri, "1.0"), inVersion(uri, "1.1"), uri.replace(/\/rest\/[^/]+\/jobs\//, "/")];
}

/** In ARC's order and spelling. */
export const COLUMNS = `id idfromendpoint name statusinterface statusurl managementinterfacename managementurl
  serviceinformationinterfacename serviceinformationurl serviceinformationhost sessiondir stageindir stageoutdir
  descriptiondocument localsubmissiontime delegationid type localidfrommanager description state restartstate exitcode
  computingmanagerexitcode error waitingposition userdomain owner localowner requestedtotalwallltime
  requestedtotalcputime requestedslots requestedapplicationenvironment stdin stdout stderr logdir executionnode queue
  usedtotalwallltime usedtotalcputime usedmainmemory submissiontime computingmanagersubmissiontime starttime
  computingmanagerendtime endtime workingareaerasetime proxyexpirationtime submissionhost submissionclienttime
  othermessages activityoldid`.split(/\s+/);

/** What ARC writes for "unknown" in the columns where that is not the empty string. */
const UNSET: Readonly<Record<string, string>> = {
  state: "Undefined",
  restartstate: "Undefined",
  exitcode: "-1",
  waitingposition: "-1",
  requestedslots: "-1",
  usedmainmemory: "-1",
  requestedtotalwallltime: "PT",
  requestedtotalcputime: "PT",
  usedtotalwallltime: "PT",
  usedtotalcputime: "PT",
};

export type Row = Readonly<Record<string, SqlValue | undefined>>;

export function cellsOf(job: ListedJob, columns: readonly string[]): string[] {
  const endpoint = job.uri.replace(/\/rest\/[^/]+\/jobs\/[^/]+$/, "");
  const values: Record<string, string | undefined> = {
    id: job.uri,
    idfromendpoint: job.uri.slice(job.uri.lastIndexOf("/") + 1),
    name: job.name,
    statusinterface: REST_INTERFACE,
    statusurl: endpoint,
    managementinterfacename: REST_INTERFACE,
    managementurl: endpoint,
    serviceinformationinterfacename: REST_INTERFACE,
    serviceinformationurl: endpoint,
    serviceinformationhost: new URL(endpoint).hostname,
    descriptiondocument: job.description,
    localsubmissiontime: job.submittedAt?.toFixed(0),
    delegationid: job.delegationId,
    stdin: job.stdin,
    stdout: job.stdout,
    stderr: job.stderr,
    logdir: "/diagnose",
  };
  return columns.map((column) => (values[column] ? escapeValue(values[column]) : (UNSET[column] ?? "")));
}

export function listedUriOf(id: Row[string]): string {
  return restUriOf(unescapeValue(String(id ?? "")));
}

export function listedJobOf(row: Row): ListedJob {
  const text = (column: string): string | undefined => unescapeValue(String(row[column] ?? "")) || undefined;
  return {
    uri: listedUriOf(row.id),
    name: text("name"),
    description: text("descriptiondocument"),
    stdin: text("stdin"),
    stdout: text("stdout"),
    stderr: text("stderr"),
    submittedAt: Number(text("localsubmissiontime")) || undefined,
    delegationId: text("delegationid"),
  };
}

/** ARC pastes values into its SQL, and so stores them with the dangerous characters percent-encoded. */
export function escapeValue(text: string): string {
  return text.replace(/[%'#\r\n\b\0]/g, (character) => `%${character.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

function unescapeValue(text: string): string {
  return text.replace(/%([0-7][0-9a-f])/gi, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));
}
