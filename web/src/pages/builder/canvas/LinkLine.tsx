import { BaseEdge, EdgeToolbar, type EdgeProps, getBezierPath } from "@xyflow/react";
import { Plus, X } from "lucide-react";
import { use } from "react";
import type { Detour } from "../model/layout";
import { Actions, type LinkEdge } from "./elements";

/** The path, and the middle of its level stretch. */
function around({ sourceX, sourceY, targetX, targetY }: EdgeProps<LinkEdge>, { from, to, y }: Detour) {
  const curve = (x0: number, y0: number, x1: number, y1: number) =>
    `C ${(x0 + x1) / 2} ${y0} ${(x0 + x1) / 2} ${y1} ${x1} ${y1}`;
  const path = `M ${sourceX} ${sourceY} ${curve(sourceX, sourceY, from, y)} H ${to} ${curve(to, y, targetX, targetY)}`;
  return [path, (from + to) / 2, y] as const;
}

export function LinkLine(props: EdgeProps<LinkEdge>) {
  const actions = use(Actions);
  const [path, x, y] = props.data?.detour ? around(props, props.data.detour) : getBezierPath(props);
  const link = props.data?.link;
  return (
    <>
      <BaseEdge path={path} />
      {props.selected && link && (
        <EdgeToolbar edgeId={props.id} x={x} y={y} isVisible className="builder-link-tools">
          <button
            type="button"
            className="builder-round"
            aria-label="Insert a node here"
            title="Insert a node here"
            onClick={() => actions?.ask({ within: link })}
          >
            <Plus aria-hidden />
          </button>
          <button
            type="button"
            className="builder-round"
            aria-label="Disconnect"
            title="Disconnect"
            onClick={() => actions?.cut(link)}
          >
            <X aria-hidden />
          </button>
        </EdgeToolbar>
      )}
    </>
  );
}
