import { BaseEdge, EdgeToolbar, type EdgeProps, getBezierPath } from "@xyflow/react";
import { Plus, X } from "lucide-react";
import { use } from "react";
import { Actions, type LinkEdge } from "./elements";

export function LinkLine(props: EdgeProps<LinkEdge>) {
  const actions = use(Actions);
  const [path, x, y] = getBezierPath(props);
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
