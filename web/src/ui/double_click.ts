/** Call it on a click. That may open the source pane, which moves what was under the pointer. So
 * the second click of two counts wherever it lands. */
export function onSecondClick(action: () => void): void {
  const listener = (event: MouseEvent): void => {
    if (event.detail !== 2) return;
    event.preventDefault();
    action();
  };
  addEventListener("mousedown", listener, { capture: true, once: true });
}
