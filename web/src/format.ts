// Numbers as the terminal's reports show them.

export type Unit = "seconds" | "bytes" | "count";

function threeFigures(value: number): string {
  const size = Math.abs(value);
  return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

export function seconds(value: number): string {
  const size = Math.abs(value);
  if (size < 0.5e-9) return "0 s";
  if (size >= 0.9995) return `${threeFigures(value)} s`;
  if (size >= 0.9995e-3) return `${threeFigures(value * 1e3)} ms`;
  if (size >= 0.9995e-6) return `${threeFigures(value * 1e6)} µs`;
  return `${(value * 1e9).toFixed(0)} ns`;
}

export function bytes(value: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let unit = 0;
  for (; value >= 1024 && unit + 1 < units.length; unit++) value /= 1024;
  return `${unit && !Number.isInteger(value) ? threeFigures(value) : value.toFixed(0)} ${units[unit]}`;
}

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

export function count(value: number): string {
  const size = Math.abs(value);
  if (size && (size >= 1e15 || size < 1e-3)) return value.toExponential(2);
  return size >= 1000 || Number.isInteger(value) ? whole.format(value) : value.toPrecision(3);
}

export function share(fraction: number): string {
  const percent = (Number.isFinite(fraction) ? fraction : 0) * 100;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  return `${percent.toFixed(percent && Math.abs(percent) < 0.95 ? 1 : 0)}%`;
}

export function signed(text: string, value: number): string {
  return `${value < 0 ? "−" : value > 0 ? "+" : ""}${text.replace("-", "")}`;
}

export const show: Record<Unit, (value: number) => string> = { seconds, bytes, count };

export function plural(number: number, noun: string): string {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function baseName(path: string): string {
  return path.replace(/\/+$/, "").replace(/^.*\//s, "");
}

export function place(file: string | null, line: number | null): string {
  return file ? baseName(file) + (line ? `:${line}` : "") : "";
}

/** "rank 3", or "ranks 0-3,8". */
export function listed(noun: string, list: string): string {
  const short = list.length > 40 ? `${list.slice(0, 36).replace(/,[^,]*$/, "")},…` : list;
  return `${noun}${/[,-]/.test(list) ? "s" : ""} ${short}`;
}

/** In about so many characters. A name loses its outer scopes first, and then its end. */
export function shortName(name: string, room: number): string {
  for (let rest = name; rest.length > room && rest !== (rest = rest.replace(/^[\w ()]+::/, ""));)
    name = rest;
  return name.length > room ? `${name.slice(0, room - 1)}…` : name;
}

export function words(name: string): string {
  return name.replaceAll("_", " ");
}

export function shellWord(word: string): string {
  return /^[\w./:=+,@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
