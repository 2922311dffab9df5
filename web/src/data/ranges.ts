// Lists such as "0-3,8".

export type Ranges = [first: number, last: number][];

/** Undefined if it is no such list. */
export function parseRanges(text: string): Ranges | undefined {
  const ranges: Ranges = [];
  for (const part of text.split(",")) {
    const match = /^ *(\d{1,9}) *(?:- *(\d{1,9}) *)?$/.exec(part);
    const [first, last] = [Number(match?.[1]), Number(match?.[2] ?? match?.[1])];
    if (!(first <= last)) return undefined;
    ranges.push([first, last]);
  }
  return ranges;
}

export function overlaps(ranges: Ranges, first: number, last = first): boolean {
  return ranges.some((range) => range[0] <= last && first <= range[1]);
}

/** Those below `limit`, in the list's order. */
export function members(ranges: Ranges, limit: number): number[] {
  return ranges.flatMap(([first, last]) =>
    Array.from({ length: Math.min(last + 1, limit) - first }, (_, i) => first + i),
  );
}

function tidyText(ranges: Ranges): string {
  const merged: Ranges = [];
  for (const [first, last] of ranges.sort((a, b) => a[0] - b[0])) {
    const previous = merged.at(-1);
    if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
    else merged.push([first, last]);
  }
  return merged.map(([first, last]) => (first < last ? `${first}-${last}` : first)).join();
}

export function rangesText(numbers: Iterable<number>): string {
  return tidyText([...numbers].map((number) => [number, number]));
}

export function union(lists: string[]): string {
  return tidyText(parseRanges(lists.join()) ?? []);
}

/** The ranks of a block, as a list. */
export function blockText(first: number, block: number, ranks: number): string {
  const last = Math.min(first + block, ranks) - 1;
  return last > first ? `${first}-${last}` : `${first}`;
}

/** The least power of two that leaves at most `most` blocks. */
export function blockFor(ranks: number, most: number): number {
  return 2 ** Math.max(Math.ceil(Math.log2(ranks / most)), 0);
}
