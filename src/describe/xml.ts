import { validate } from "../io/text/validate.ts";
import { parseXml, type XmlElement } from "../io/text/xml.ts";
import { withoutUndefined } from "../model/collections.ts";
import type { Job } from "../model/job.ts";
import { readAdl } from "./adl/read.ts";
import { JobDocument } from "./document.ts";
import { jobSchema } from "./job-schema.ts";
import { readJsdl } from "./jsdl/read.ts";
import type { ParsedJobs } from "./parse.ts";
import { invalid } from "./source.ts";

/** Reads ADL, single or bulk, or JSDL. */
export function parseXmlJobs(text: string, file?: string): ParsedJobs {
  // Blank lines before the declaration are a common slip; moving them behind it keeps the line numbers.
  const root = parseXml(text.replace(/^\uFEFF?(\s*)(<\?xml[^>]*>)?/, "$2$1"), file);
  const document = new JobDocument(file);
  const readJob = (element: XmlElement): Job =>
    document.at(element, () => {
      const fields = element.name === "JobDefinition" ? readJsdl(element, document) : readAdl(element, document);
      document.refuseUnread(element);
      return validate(jobSchema, withoutUndefined(fields));
    });
  const jobs = document.at(root, () => jobElements(root)).map(readJob);
  return { jobs, warnings: document.warnings };
}

function jobElements(root: XmlElement): readonly XmlElement[] {
  const elements = root.name === "ActivityDescriptions" ? root.children : [root];
  if (elements.length > 0 && elements.every(({ name }) => name === "ActivityDescription" || name === "JobDefinition")) {
    return elements;
  }
  throw invalid("this is not a job description", "ADL has <ActivityDescription>, and JSDL <JobDefinition>");
}
