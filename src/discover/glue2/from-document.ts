import { parseJson } from "../../io/text/json.ts";
import { parseXml, type XmlElement } from "../../io/text/xml.ts";
import { BrokerError } from "../../model/errors.ts";
import { attributesOf } from "../cleaning/fields.ts";
import { attributeName, ENTITY_KINDS, type Entity } from "./entity.ts";

const MAX_JSON_DEPTH = 100;
const IRRELEVANT = /^(ComputingActivit|Storage)/;

export function entitiesOfXml(text: string, file?: string): Entity[] {
  return entitiesBelow(parseXml(text.trimStart(), file));
}

/** A-REX's JSON is its XML rendered mechanically, so it is read by turning it back. */
export function entitiesOfJson(text: string, file?: string): Entity[] {
  return elementsOfJson("document", parseJson(text, file), 0).flatMap(entitiesBelow);
}

/** An array stands for an element repeated; anything else for a single one. */
function elementsOfJson(name: string, value: unknown, depth: number): XmlElement[] {
  if (depth > MAX_JSON_DEPTH)
    throw new BrokerError("limit-exceeded", `JSON is nested more than ${MAX_JSON_DEPTH} deep`);
  if (Array.isArray(value)) return value.flatMap((item) => elementsOfJson(name, item, depth + 1));
  const element = { name, attributes: {}, children: [], text: "", line: 0 };
  if (typeof value !== "object" || value === null) return [{ ...element, text: String(value ?? "") }];
  const children = Object.entries(value).flatMap(([key, child]) => elementsOfJson(key, child, depth + 1));
  return [{ ...element, children }];
}

function entitiesBelow(root: XmlElement): Entity[] {
  const entities: Entity[] = [];
  const visit = (element: XmlElement, parent?: Entity): void => {
    if (element.children.length === 0 || IRRELEVANT.test(element.name)) return;
    const kind = ENTITY_KINDS.get(element.name.toLowerCase());
    const entity = kind && { kind, attributes: attributesOf(valuesOf(element)), parent };
    if (entity) entities.push(entity);
    for (const child of element.children) visit(child, entity ?? parent);
  };
  visit(root);
  return entities;
}

function* valuesOf(element: XmlElement): Generator<readonly [string, string]> {
  yield* Object.entries(element.attributes);
  for (const { name, children, text } of element.children) {
    if (children.length === 0) yield [name, text];
    if (name !== "Associations" && name !== "_attributes") continue;
    for (const child of children) yield [attributeName(child.name), child.text];
  }
}
