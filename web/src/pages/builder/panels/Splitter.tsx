import { type CSSProperties, type PointerEvent, type ReactNode, useState } from "react";

const [least, most] = [20, 80];

/** The panel under the canvas. Its top edge is dragged, or moved with the arrow keys. */
export function Splitter({ children }: { children: ReactNode }) {
  const [percent, setPercent] = useState(56);
  const resize = (wanted: number) => setPercent(Math.round(Math.min(most, Math.max(least, wanted))));

  function drag({ currentTarget: edge, pointerId, clientY }: PointerEvent<HTMLElement>) {
    const page = edge.closest(".page-body")?.getBoundingClientRect();
    if (page && edge.hasPointerCapture(pointerId)) resize((100 * (page.bottom - clientY)) / page.height);
  }

  return (
    <div className="builder-panel" style={{ "--share": `${percent}%` } as CSSProperties}>
      <div
        className="builder-edge"
        role="separator"
        aria-label="Height of the panel"
        aria-valuenow={percent}
        aria-valuemin={least}
        aria-valuemax={most}
        tabIndex={0}
        onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
        onPointerMove={drag}
        onKeyDown={(event) => resize(percent + ({ ArrowUp: 5, ArrowDown: -5 }[event.key] ?? 0))}
      />
      {children}
    </div>
  );
}
