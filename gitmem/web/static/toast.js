// The message about what was just done. It has a place of its own, and goes after a while or with its scope.

import { useEffect, useState } from "./hooks.module.js";
import { button, h, toast } from "./parts.js";
import { place } from "./place.js";
import { onPurge } from "./state.js";

const MILLISECONDS = 10000; // for its text, and as long again for each note

onPurge(() => toast.get()?.isLasting || toast.set(null));

export function Toast() {
  const shown = toast.use();
  const [isHeld, setHeld] = useState(false);
  const { scope } = place.use().params;
  useEffect(() => () => toast.set(null), [scope]);
  useEffect(() => {
    if (!shown) setHeld(false);
    const timer = shown && !shown.isLasting && !isHeld && setTimeout(() => toast.set(null), MILLISECONDS * (1 + (shown.notes?.length ?? 0)));
    return () => clearTimeout(timer);
  }, [shown, isHeld]);
  const undo = shown?.undo && button(".link", "Undo", shown.undo, { "aria-label": `Undo: ${shown.text}` });
  const close = button(".link", "Close", () => toast.set(null));
  const content = shown && [h("p", shown.text), shown.notes?.map((note) => h("p.remark", note)), h(".tools", undo, close)];
  const holding = { onPointerEnter: () => setHeld(true), onPointerLeave: () => setHeld(false) };
  return h(shown ? (shown.isError ? ".shown.failed" : ".shown") : "", { id: "toast", role: "status", ...holding }, content);
}
