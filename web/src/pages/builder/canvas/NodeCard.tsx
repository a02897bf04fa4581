import { Handle, type NodeProps, Position } from "@xyflow/react";
import { CircleAlert, CircleDashed, Plus, TriangleAlert } from "lucide-react";
import { memo, use } from "react";
import { classes } from "@/ui";
import { KindIcon } from "../KindIcon";
import { kindOf } from "../model/kinds";
import { Actions, type CardData, type CardNode } from "./elements";

const marks = {
  fault: CircleAlert,
  warning: TriangleAlert,
  incomplete: CircleDashed,
  waiting: undefined,
  ready: undefined,
};

/** It takes only what it shows, so that dragging does not draw it again. */
const CardBody = memo(function CardBody({ data }: { data: CardData }) {
  const { label, summary, object, standing, steps, inputs, yields } = data;
  const actions = use(Actions);
  const Mark = marks[standing.state];
  const trouble = (standing.state === "fault" || standing.state === "incomplete") && standing.message;
  return (
    <div className="builder-card" data-state={standing.state} title={[label, standing.message || summary].join("\n")}>
      {inputs.map((input, slot) => (
        <Handle
          key={slot}
          id={String(slot)}
          type="target"
          position={Position.Left}
          title={input}
          style={{ top: `${(100 * (slot + 1)) / (inputs.length + 1)}%` }}
        />
      ))}
      <KindIcon kind={kindOf(steps[0]?.action ?? "")} />
      <div className="grow">
        <div className="builder-card-label">{label}</div>
        {steps.length === 1 || standing.state === "fault" ? (
          <div className={classes("builder-card-note", !trouble && object && "whole")}>
            {trouble || object || summary}
          </div>
        ) : (
          <div className="builder-card-steps">
            {steps.map((step, i) => (
              <button
                key={step.id}
                type="button"
                className="nodrag"
                aria-pressed={step.isSelected}
                aria-label={`Step ${i + 1}: ${step.label}`}
                title={step.label}
                onClick={(event) => {
                  event.stopPropagation();
                  actions?.select(step.id);
                }}
              >
                {i + 1}
              </button>
            ))}
          </div>
        )}
      </div>
      {Mark && <Mark className="builder-card-mark" aria-hidden />}
      {yields !== undefined && (
        <>
          <Handle type="source" position={Position.Right} title="Drag to connect" />
          <button
            type="button"
            className="builder-round builder-card-add nodrag"
            tabIndex={-1}
            aria-label={`Add a node after ${label}`}
            title="Add a node after this"
            onClick={() => actions?.ask({ after: yields })}
          >
            <Plus aria-hidden />
          </button>
        </>
      )}
    </div>
  );
});

export function NodeCard({ data }: NodeProps<CardNode>) {
  return <CardBody data={data} />;
}
