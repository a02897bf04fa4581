import "@xyflow/react/dist/style.css";
import {
  Background,
  BaseEdge,
  Controls,
  Handle,
  MarkerType,
  Position,
  ReactFlow,
  useReactFlow,
  type Edge,
  type EdgeProps,
  type Node,
  type NodeProps,
} from "@xyflow/react";
import { Pause, TriangleAlert } from "lucide-react";
import { useEffect, useMemo } from "react";
import { capitalize, formatCompact, plural } from "@/format";
import { Ago, classes, KindIcon, StateBadge, useSize } from "@/ui";
import type { Link } from "./links";
import { choose, nodeSize, pathOf, place, sizeOf, type Placement, type Point, type Step } from "./model";

type StepNode = Node<{ step: Step; across: boolean; chosen: boolean; onChoose: (id: string) => void }>;

function Summary({ step: { status, statuses, state } }: { step: Step }) {
  if (!status) return null;
  if (["failed", "held", "blocked"].includes(state)) return <span className="truncate">{status.detail}</span>;
  const rows = statuses[0]?.rows ?? 0;
  const size = rows < 1e6 ? plural(rows, "row") : `${formatCompact(rows)} rows`;
  const facts = [
    status.object && status.version > 0 && size,
    status.backlog && `${formatCompact(status.backlog)} waiting`,
    status.processing ?? status.mode,
  ];
  return <span className="truncate num">{facts.filter(Boolean).join(" · ")}</span>;
}

function StepCard({ data: { step, across, chosen, onChoose } }: NodeProps<StepNode>) {
  const { defined, status, state } = step;
  return (
    <>
      <Handle type="target" position={across ? Position.Left : Position.Top} isConnectable={false} />
      <button
        type="button"
        className={classes("map-step", (state === "failed" || state === "held") && "failed")}
        aria-pressed={chosen}
        onClick={() => onChoose(step.id)}
      >
        <span className="row">
          <KindIcon kind={defined.kind} />
          <strong className="grow" title={defined.name}>
            {defined.name}
          </strong>
          {status?.paused && <Pause role="img" aria-label="Paused" className="muted" />}
          {!!status?.rejected && <TriangleAlert role="img" aria-label="Has rejected rows" className="map-warning" />}
          {state === "fresh" && <span className="map-fresh" role="img" aria-label="Fresh" title="Fresh" />}
        </span>
        <span className="row muted small">
          <Summary step={step} />
        </span>
        <span className="row muted map-kind">
          <span className="grow" aria-hidden>
            {capitalize(defined.kind)}
          </span>
          {state === "fresh" ? <Ago time={status?.updated_at} /> : <StateBadge state={state} />}
        </span>
      </button>
      <Handle type="source" position={across ? Position.Right : Position.Bottom} isConnectable={false} />
    </>
  );
}

type LinkEdge = Edge<{ passes: Point[] }>;

function LinkLine({ sourceX, sourceY, targetX, targetY, sourcePosition, data, style, markerEnd }: EdgeProps<LinkEdge>) {
  const path = pathOf(
    { x: sourceX, y: sourceY },
    data?.passes ?? [],
    { x: targetX, y: targetY },
    sourcePosition === Position.Right,
  );
  return <BaseEdge path={path} style={style} markerEnd={markerEnd} interactionWidth={0} />;
}

const nodeTypes = { step: StepCard };
const edgeTypes = { link: LinkLine };
const margin = 24;

/** Below this, the cards cannot be read. */
const leastLegibleZoom = 0.7;

interface FitProps {
  placement: Placement;
  width: number;
  height: number;
  /** The step to keep in sight if not all can be. */
  focus?: string;
}

/** Shows the whole map again when its shape or its room changes, or as much of it as can be read. */
function Fit({ placement, width, height, focus }: FitProps) {
  const { setViewport } = useReactFlow();
  const whole = Math.min(1.2, (width - 2 * margin) / placement.width, (height - 2 * margin) / placement.height);
  const zoom = Math.max(whole, leastLegibleZoom);
  const corner = whole < zoom ? placement.positions.get(focus ?? "") : undefined;
  useEffect(() => {
    const start = (room: number, size: number, middle = 0) =>
      zoom * size <= room - margin
        ? (room - zoom * size) / 2
        : Math.min(margin, Math.max(room - margin - zoom * size, room / 2 - zoom * middle));
    void setViewport({
      zoom,
      x: start(width, placement.width, corner && corner.x + nodeSize.width / 2),
      y: start(height, placement.height, corner && corner.y + nodeSize.height / 2),
    });
  }, [setViewport, placement, width, height, zoom, corner]);
  return null;
}

interface CanvasProps {
  ids: string[];
  links: Link[];
  steps: Step[];
  chosen?: string;
  onChoose: (id: string | undefined) => void;
  /** The width at the right that a panel covers. */
  covered: number;
}

export function Canvas({ ids, links, steps, chosen, onChoose, covered }: CanvasProps) {
  const [ref, room] = useSize<HTMLDivElement>();
  const [across, down] = useMemo(() => [place(ids, links, true), place(ids, links, false)], [ids, links]);
  const placement = choose(across, down, room);
  const nodes = steps.map((step): StepNode => ({
    id: step.id,
    type: "step",
    position: placement.positions.get(step.id)!,
    // Sizes and handles are stated, so that a new status needs no measuring and no edge blinks.
    ...sizeOf(step.id),
    handles: [
      {
        type: "target",
        ...(placement.across
          ? { position: Position.Left, x: 0, y: sizeOf(step.id).height / 2 }
          : { position: Position.Top, x: nodeSize.width / 2, y: 0 }),
      },
      {
        type: "source",
        ...(placement.across
          ? { position: Position.Right, x: nodeSize.width, y: sizeOf(step.id).height / 2 }
          : { position: Position.Bottom, x: nodeSize.width / 2, y: sizeOf(step.id).height }),
      },
    ],
    data: { step, across: placement.across, chosen: step.id === chosen, onChoose },
  }));
  const edges = links.map(({ source, target }, index): LinkEdge => {
    const color = source === chosen || target === chosen ? "var(--accent)" : "var(--map-edge)";
    return {
      id: `${source}>${target}`,
      source,
      target,
      type: "link",
      data: { passes: placement.passes[index] ?? [] },
      animated: steps.some((step) => step.id === target && step.state === "running"),
      style: { stroke: color },
      markerEnd: { type: MarkerType.ArrowClosed, color, width: 14, height: 14 },
    };
  });
  return (
    <div className="map-canvas" ref={ref}>
      {room.width > 0 && (
        <ReactFlow
          key={String(placement.across)}
          nodes={nodes}
          edges={edges}
          nodeTypes={nodeTypes}
          edgeTypes={edgeTypes}
          minZoom={0.1}
          nodesDraggable={false}
          nodesConnectable={false}
          nodesFocusable={false}
          edgesFocusable={false}
          elementsSelectable={false}
          deleteKeyCode={null}
          panActivationKeyCode={null}
          onPaneClick={() => onChoose(undefined)}
        >
          <Background gap={20} />
          <Controls showInteractive={false} />
          <Fit placement={placement} width={room.width - covered} height={room.height} focus={chosen ?? ids[0]} />
        </ReactFlow>
      )}
    </div>
  );
}
