import { statusError } from "../io/net/http.ts";
import { elementsAt, parseXml, textAt, type XmlElement } from "../io/text/xml.ts";
import { BrokerError, messageOf } from "../model/errors.ts";
import type { Entry } from "./place.ts";

export interface Listing {
  readonly self: Entry;
  readonly children: Entry[];
}

/** Reads the reply to a PROPFIND. `isLiteral` is for a server that does not percent-encode its names. */
export function parseListing(text: string, address: string, isLiteral: boolean): Listing {
  const fault = (problem: string): BrokerError => new BrokerError("bad-reply", `the listing of ${address} ${problem}`);
  let resources: { readonly path: string[]; readonly element: XmlElement }[];
  try {
    resources = elementsAt(parseXml(text), "response").map((element) => ({
      path: pathOf(elementsAt(element, "href")[0]?.text ?? "", isLiteral),
      element,
    }));
  } catch (error) {
    throw fault(`is unreadable: ${messageOf(error)}`);
  }
  for (const { path, element } of resources)
    requireSuccess(element, `the listing of ${address}, for /${path.join("/")},`);
  // A gateway may have changed the path, so the resource itself is known as the one nearest to the root.
  const [self, ...others] = resources.sort((a, b) => a.path.length - b.path.length);
  if (!self) throw fault("is empty");
  const children = others.map(({ path, element }) => {
    const name = path.at(-1) ?? "";
    if (path.length === self.path.length + 1 && !/^\.\.?$|[/\0]/.test(name)) return entryOf(name, element);
    throw fault(`has the impossible name ${JSON.stringify(path.join("/"))}`);
  });
  return { self: entryOf(self.path.at(-1) ?? "", self.element), children };
}

/** A server says so within the listing if it has cut that short, or will not show an entry. Properties may be missing. */
function requireSuccess(response: XmlElement, subject: string): void {
  const lines = [...elementsAt(response, "status"), ...elementsAt(response, "propstat", "status")];
  const statuses = lines
    .map(({ text }) => /\s(\d{3})\s*(.*)/.exec(text) ?? [])
    .map(([, status = "200", reason = ""]) => ({ status: Number(status), reason }));
  const [first] = statuses;
  const lacksProperties = first?.status === 404 && elementsAt(response, "status").length === 0;
  if (first && !lacksProperties && statuses.every(({ status }) => status >= 400)) throw statusError(first, subject);
}

function pathOf(href: string, isLiteral: boolean): string[] {
  const parts = (isLiteral ? href : href.trim().replace(/^https?:\/\/[^/]*/i, "")).split("/").filter(Boolean);
  return isLiteral ? parts : parts.map(decodeURIComponent);
}

function entryOf(name: string, response: XmlElement): Entry {
  const properties = (wanted: string): XmlElement[] => elementsAt(response, "propstat", "prop", wanted);
  const text = (wanted: string): string => properties(wanted).flatMap((each) => textAt(each) ?? [])[0] ?? "";
  const isFolder = properties("resourcetype").some((type) => elementsAt(type, "collection").length > 0);
  const size = text("getcontentlength");
  return {
    name,
    isFolder,
    sizeBytes: !isFolder && /^\d+$/.test(size) ? Number(size) : undefined,
    modifiedAt: Date.parse(text("getlastmodified")) / 1000 || undefined,
  };
}
