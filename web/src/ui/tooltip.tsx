// One tooltip, which follows the pointer.
import { render, type ComponentChildren } from "preact";

const MARGIN = 14;
const box = Object.assign(document.createElement("div"), { className: "tooltip", hidden: true });
box.setAttribute("role", "tooltip");
document.body.append(box);

export function hideTip(): void {
  box.hidden = true;
}

export function showTip(event: MouseEvent, content: ComponentChildren): void {
  render(<>{content}</>, box);
  box.hidden = !content;
  const place = (pointer: number, size: number, room: number): string =>
    `${Math.max(pointer + MARGIN + size > room ? pointer - MARGIN - size : pointer + MARGIN, 0)}px`;
  box.style.left = place(event.clientX, box.offsetWidth, innerWidth);
  box.style.top = place(event.clientY, box.offsetHeight, innerHeight);
}

interface Handlers {
  onMouseMove: (event: MouseEvent) => void;
  onMouseLeave: () => void;
}

export function tip(content: (event: MouseEvent) => ComponentChildren): Handlers {
  return { onMouseMove: (event) => showTip(event, content(event)), onMouseLeave: hideTip };
}

// What it belongs to may go without the pointer leaving it.
for (const type of ["click", "keydown", "popstate", "wheel"]) addEventListener(type, hideTip, true);
