import { getViewportForBounds, useReactFlow } from "@xyflow/react";
import { useCallback, useEffect, useEffectEvent, useRef } from "react";
import type { Graph } from "../model/graph";
import { cardSize, placesOf, toCanvas } from "../model/layout";

export const fitting = { padding: { x: "32px", y: "40px" }, minZoom: 0.1, maxZoom: 1.1 } as const;

/** Keeps the whole graph in view until the user pans, zooms or drags; after that, only the selected node. */
export function useFraming(graph: Graph, selected: string | undefined, layouts: number) {
  const flow = useReactFlow();
  const frame = useRef<HTMLDivElement>(null);
  const isHeld = useRef(false);

  const reframe = useEffectEvent(() => {
    const corners = new Map([...placesOf(graph)].map(([id, place]) => [id, toCanvas(place)]));
    if (!frame.current || corners.size === 0) return;
    const { left, top, width, height } = frame.current.getBoundingClientRect();
    const corner = corners.get(graph.cardOf.get(selected ?? "")?.id ?? "");
    if (!isHeld.current) {
      const [xs, ys] = [[...corners.values()].map(({ x }) => x), [...corners.values()].map(({ y }) => y)];
      const [x, y] = [Math.min(...xs), Math.min(...ys)];
      const bounds = {
        x,
        y,
        width: Math.max(...xs) - x + cardSize.width,
        height: Math.max(...ys) - y + cardSize.height,
      };
      void flow.setViewport(
        getViewportForBounds(bounds, width, height, fitting.minZoom, fitting.maxZoom, fitting.padding),
      );
    } else if (corner) {
      const centre = { x: corner.x + cardSize.width / 2, y: corner.y + cardSize.height / 2 };
      const { x, y } = flow.flowToScreenPosition(centre);
      if (x < left || x > left + width || y < top || y > top + height)
        void flow.setCenter(centre.x, centre.y, { zoom: flow.getZoom() });
    }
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
