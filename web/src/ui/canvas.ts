// Sizes and colours for what is drawn rather than laid out.
import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

export interface Size {
  width: number;
  height: number;
}

export type Rgb = [red: number, green: number, blue: number];

export function useSize(ref: RefObject<HTMLElement | null>): Size {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const measure = (): void => {
      const [width, height] = [element.clientWidth, element.clientHeight];
      setSize((old) => (old.width === width && old.height === height ? old : { width, height }));
    };
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, [ref]);
  return size;
}

/** Empties the canvas. Its units are then those of CSS. */
export function penOf(canvas: HTMLCanvasElement, size: Size): CanvasRenderingContext2D | null {
  const width = Math.round(size.width * devicePixelRatio);
  const height = Math.round(size.height * devicePixelRatio);
  if (canvas.width !== width) canvas.width = width;
  if (canvas.height !== height) canvas.height = height;
  const pen = canvas.getContext("2d");
  if (!pen) return null;
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, size.width, size.height);
  pen.font = `11px ${getComputedStyle(document.body).fontFamily}`;
  pen.textBaseline = "middle";
  return pen;
}

/** A colour of the style sheet, in the present theme. */
export function themed(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export function rgbOf(hex: string): Rgb {
  const digits = hex.length < 6 ? hex.replace(/\w/g, "$&$&") : hex;
  const value = parseInt(digits.slice(1), 16);
  return [value >> 16, (value >> 8) & 255, value & 255];
}

/** From 0 to 1. It runs from faint to strong in one hue, which any reader can order. */
export function heatScale(): (fraction: number) => string {
  const stops = ["heat-0", "heat-1", "heat-2"].map((name) => rgbOf(themed(name)));
  return (fraction) => {
    const at = 2 * Math.min(Math.max(fraction || 0, 0), 0.9999);
    const [low = [], high = []] = stops.slice(Math.floor(at));
    const mix = low.map((value, i) => Math.round(value + ((high[i] ?? 0) - value) * (at % 1)));
    return `rgb(${mix.join()})`;
  };
}

/** The same name has the same tint everywhere. */
export function tintOf(name: string): string {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 1009;
  return `code-${hash % 4}`;
}

/** A round step that makes about so many parts. */
export function roundStep(length: number, parts: number): number {
  const power = 10 ** Math.floor(Math.log10(length / parts));
  return power * ([1, 2, 5].find((factor) => factor * power >= length / parts) ?? 10);
}
