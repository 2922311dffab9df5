/** Reads what src/base/varint.h writes. Past the end it gives zeroes. */
export class Reader {
  constructor(
    readonly bytes: Uint8Array,
    public at = 0,
    readonly end = bytes.length,
  ) {}

  get isDone(): boolean {
    return this.at >= this.end;
  }

  byte(): number {
    return this.bytes[this.at++] ?? 0;
  }

  varint(): number {
    const first = this.byte();
    if (first & 1) return first >> 1;
    if (first & 2) return (first >> 2) | (this.byte() << 6);
    if (first & 4) return (first >> 3) | (this.byte() << 5) | (this.byte() << 13);
    if (first & 8)
      return (first >> 4) | (this.byte() << 4) | (this.byte() << 12) | (this.byte() << 20);
    const length = first ? 32 - Math.clz32(first & -first) : 9;
    let value = first >> length;
    for (let i = 1, weight = first ? 256 >> length : 1; i < length; i++, weight *= 256)
      value += this.byte() * weight;
    return value;
  }

  signed(): number {
    const value = this.varint();
    return value % 2 ? -(value + 1) / 2 : value / 2;
  }

  span(): Reader {
    const length = this.varint();
    const start = this.at;
    this.at = Math.min(start + length, this.end);
    return new Reader(this.bytes, start, this.at);
  }

  json<T>(): T {
    const { at, end } = this.span();
    return JSON.parse(new TextDecoder().decode(this.bytes.subarray(at, end))) as T;
  }
}
