// A subset of the targets, as text with one character for every six of them.

const BITS = 6;
const ZERO = "0".charCodeAt(0);

export function maskOf<Item>(items: readonly Item[], includes: (item: Item, index: number) => boolean): string {
  const codes = new Uint8Array(Math.ceil(items.length / BITS)).fill(ZERO);
  items.forEach((item, index) => {
    const at = Math.floor(index / BITS);
    if (includes(item, index)) codes[at] = (codes[at] ?? ZERO) + (1 << (index % BITS));
  });
  return Buffer.from(codes.buffer).toString("latin1");
}

export function maskIncludes(mask: string, index: number): boolean {
  return (((mask.charCodeAt(Math.floor(index / BITS)) - ZERO) >> (index % BITS)) & 1) === 1;
}

export function itemsIn<Item>(mask: string, items: readonly Item[]): Item[] {
  const included: Item[] = [];
  for (let at = 0; at < mask.length; at++) {
    for (let bits = mask.charCodeAt(at) - ZERO, index = at * BITS; bits > 0; bits >>= 1, index++) {
      const item = bits & 1 ? items[index] : undefined;
      if (item !== undefined) included[included.length] = item;
    }
  }
  return included;
}
