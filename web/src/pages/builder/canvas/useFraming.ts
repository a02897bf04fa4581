import { getViewportForBounds, useReactFlow } from "@xyflow/react";
import { useCallback, useEffect, useEffectEvent, useRef } from "react";
import type { Graph } from "../model/graph";
import { cardSizeOf, placesOf, toCanvas } from "../model/layout";

export const fitting = { padding: { x: "32px", y: "40px" }, minZoom: 0.1, maxZoom: 1.1 } as const;

/** Below this, the cards cannot be read. */
const leastLegibleZoom = 0.6;

/** Keeps as much of the graph in view as can be read, until the user pans, zooms or drags; after that, only the selected node. */
export function useFraming(graph: Graph, selected: string | undefined, layouts: number) {
  const flow = useReactFlow();
  const frame = useRef<HTMLDivElement>(null);
  const isHeld = useRef(false);

  const reframe = useEffectEvent(() => {
    const cardSize = cardSizeOf(graph);
    const corners = new Map([...placesOf(graph)].map(([id, place]) => [id, toCanvas(place, cardSize)]));
    if (!frame.current || corners.size === 0) return;
    const { width, height } = frame.current.getBoundingClientRect();
    let view = flow.getViewport();
    if (!isHeld.current) {
      const all = [...corners.values()];
      const [xs, ys] = [all.map(({ x }) => x), all.map(({ y }) => y)];
      const [x, y] = [Math.min(...xs), Math.min(...ys)];
      const bounds = {
        x,
        y,
        width: Math.max(...xs) - x + cardSize.width,
        height: Math.max(...ys) - y + cardSize.height,
      };
      const fitted = getViewportForBounds(bounds, width, height, leastLegibleZoom, fitting.maxZoom, fitting.padding);
      if (fitted.zoom > leastLegibleZoom) view = fitted;
      else if (view.zoom !== leastLegibleZoom) {
        // A graph that does not fit is shown from its first card, and not from its middle.
        const top = Math.min(...all.filter((corner) => corner.x === x).map((corner) => corner.y));
        const isTall = bounds.height * fitted.zoom > height;
        view = {
          ...fitted,
          x: Math.max(fitted.x, 24 - x * fitted.zoom),
          y: isTall ? 24 - top * fitted.zoom : fitted.y,
        };
      }
    }
    const corner = corners.get(graph.cardOf.get(selected ?? "")?.id ?? "");
    if (corner) {
      const x = (corner.x + cardSize.width / 2) * view.zoom;
      const y = (corner.y + cardSize.height / 2) * view.zoom;
      if (x + view.x < 0 || x + view.x > width || y + view.y < 0 || y + view.y > height)
        view = { ...view, x: width / 2 - x, y: height / 2 - y };
    }
    void flow.setViewport(view);
  });

  useEffect(() => {
    isHeld.current = false;
  }, [layouts]);
  useEffect(() => reframe(), [layouts, graph, selected]);
  useEffect(() => {
    const observer = new ResizeObserver(() => reframe());
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);

  const hold = useCallback(() => {
    isHeld.current = true;
  }, []);
  return { frame, hold };
}
