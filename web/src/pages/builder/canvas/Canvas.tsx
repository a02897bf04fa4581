import {
  Background,
  type Connection,
  Controls,
  type EdgeChangeset,
  type FinalConnectionState,
  type NodeChangeset,
  ReactFlow,
  useReactFlow,
} from "@xyflow/react";
import "@xyflow/react/style.css";
import { type DragEvent, type KeyboardEvent, useCallback, useLayoutEffect, useMemo, useRef, useState } from "react";
import type { Addition } from "../model/edits";
import { canConnect, type Graph, lastOf, type Link, type Point } from "../model/graph";
import { kindOf } from "../model/kinds";
import { cardSizeOf, fromCanvas } from "../model/layout";
import type { NodeReport } from "../model/reports";
import { Actions, type CanvasActions, type CardNode, cardNodes, dragType, type LinkEdge, linkEdges } from "./elements";
import { LinkLine } from "./LinkLine";
import { NodeCard } from "./NodeCard";
import { fitting, useFraming } from "./useFraming";

interface CanvasProps {
  graph: Graph;
  reports: ReadonlyMap<string, NodeReport>;
  selected: string | undefined;
  /** Counts the automatic layouts, after each of which the whole graph is shown. */
  layouts: number;
  onSelect: (node: string | undefined) => void;
  onSelectLink: (link: Link | undefined) => void;
  /** The user wants the selected node's settings. */
  onEnter: () => void;
  onMove: (moves: Map<string, Point>, merge?: string) => void;
  onConnect: (link: Link) => void;
  onRemove: (nodes: string[], links?: Link[]) => void;
  /** The user wants a node there, and has yet to say which kind. */
  onAsk: (where: Omit<Addition, "kind">) => void;
  onDrop: (addition: Addition) => void;
}

const nodeTypes = { card: NodeCard };
const edgeTypes = { link: LinkLine };
const keyHelp =
  "Press Enter to select it, and again for its settings. The arrow keys move it, A adds a node after it, and Delete removes it.";
const ariaLabelConfig = { "node.a11yDescription.default": keyHelp, "node.a11yDescription.keyboardDisabled": keyHelp };

/** A drag lives in this component's own state, and reaches the draft only when it ends. */
export function Canvas(props: CanvasProps) {
  const { graph, reports, selected } = props;
  const flow = useReactFlow<CardNode, LinkEdge>();
  const [nodes, setNodes] = useState(() => cardNodes(graph, reports, selected, []));
  const [edges, setEdges] = useState(() => linkEdges(graph, []));
  useLayoutEffect(() => setNodes((before) => cardNodes(graph, reports, selected, before)), [graph, reports, selected]);
  useLayoutEffect(() => setEdges((before) => linkEdges(graph, before)), [graph]);
  const { frame, hold } = useFraming(graph, selected, props.layouts);

  // Handlers keep their identity, since a new one would draw every card again.
  const latest = useRef(props);
  useLayoutEffect(() => {
    latest.current = props;
  });
  const actions = useMemo<CanvasActions>(
    () => ({
      select: (node) => latest.current.onSelect(node),
      ask: (where) => latest.current.onAsk(where),
      cut: (link) => latest.current.onRemove([], [link]),
    }),
    [],
  );

  // The canvas reports the moves that it was told to make with no event.
  const onMove = useCallback((event: unknown) => (event ? hold() : undefined), [hold]);

  // The panel follows the selection once the pointer is let go, so that a drag never waits for it to be drawn.
  const pressed = useRef<{ selection?: () => void }>(undefined);
  function holdSelection() {
    const press: typeof pressed.current = (pressed.current = {});
    const released = new AbortController();
    const release = () => {
      released.abort();
      pressed.current = undefined;
      press.selection?.();
    };
    for (const type of ["pointerup", "pointercancel"])
      addEventListener(type, release, { capture: true, signal: released.signal });
  }

  const isDragging = useRef(false);
  const onNodesChange = useCallback(
    (changes: NodeChangeset<CardNode>) => {
      const { graph, selected, onSelect, onMove } = latest.current;
      setNodes((before) => changes.applyTo(before));
      const all = [...changes];
      const moves = all.flatMap((change) =>
        change.type === "position" && change.position && !change.dragging
          ? [[change.id, fromCanvas(change.position, cardSizeOf(graph))] as const]
          : [],
      );
      if (moves.length > 0) onMove(new Map(moves), isDragging.current ? undefined : "arrow keys");
      if (all.some((change) => change.type === "position")) {
        isDragging.current = moves.length === 0;
        hold();
      }
      const current = graph.cardOf.get(selected ?? "");
      const selections = all.flatMap((change) => (change.type === "select" ? [change] : []));
      const card = graph.cards.find(({ id }) => id === selections.findLast((change) => change.selected)?.id);
      if (!card && !selections.some((change) => change.id === current?.id)) return;
      const selection = () => onSelect(card && (card === current ? selected : lastOf(card).id));
      if (pressed.current) pressed.current.selection = selection;
      else selection();
    },
    [hold],
  );

  const onEdgesChange = useCallback(
    (changes: EdgeChangeset<LinkEdge>) => {
      setEdges((before) => changes.applyTo(before));
      latest.current.onSelectLink(changes.applyTo(flow.getEdges()).find((edge) => edge.selected)?.data?.link);
    },
    [flow],
  );

  const linkOf = useCallback((connection: Connection | LinkEdge): Link | undefined => {
    const { graph } = latest.current;
    const [from, to] = [connection.source, connection.target].map((id) => graph.cards.find((card) => card.id === id));
    if (!from || !to || !canConnect(graph, lastOf(from).id, to.members[0].id)) return undefined;
    return { source: lastOf(from).id, target: to.members[0].id, slot: Number(connection.targetHandle) };
  }, []);
  const isValidConnection = useCallback(
    (connection: Connection | LinkEdge) => linkOf(connection) !== undefined,
    [linkOf],
  );
  const onConnect = useCallback(
    (connection: Connection) => {
      const link = linkOf(connection);
      if (link) latest.current.onConnect(link);
    },
    [linkOf],
  );

  /** A line that ends on a card takes its first free input. One that ends on nothing asks for a node there. */
  const onConnectEnd = useCallback(
    (event: MouseEvent | TouchEvent, { isValid, fromNode, fromHandle }: FinalConnectionState) => {
      const { graph, onAsk } = latest.current;
      const from = graph.cards.find((card) => card.id === fromNode?.id);
      const pointer = "changedTouches" in event ? event.changedTouches[0] : event;
      if (isValid || !from || !pointer || fromHandle?.type !== "source") return;
      const under = document.elementFromPoint(pointer.clientX, pointer.clientY);
      const to = graph.cards.find((card) => card.id === under?.closest<HTMLElement>(".react-flow__node")?.dataset.id);
      if (to) {
        const [{ kind, sources }] = to.members;
        const free = kind.inputs.findIndex((_, slot) => !sources[slot]);
        const slot = free >= 0 ? free : kind.variadic ? sources.length : kind.inputs.length - 1;
        if (slot >= 0) onConnect({ source: from.id, sourceHandle: null, target: to.id, targetHandle: String(slot) });
      } else if (under?.closest(".react-flow")) {
        const { x, y } = flow.screenToFlowPosition({ x: pointer.clientX, y: pointer.clientY });
        const size = cardSizeOf(graph);
        onAsk({ after: lastOf(from).id, place: fromCanvas({ x, y: y - size.height / 2 }, size) });
      }
    },
    [flow, onConnect],
  );

  /** A kind that is dropped on a card follows it, and one that is dropped on a line goes into it. */
  function drop(event: DragEvent) {
    const action = event.dataTransfer.getData(dragType);
    if (!action) return;
    event.preventDefault();
    const id = (event.target as Element).closest(".react-flow__node, .react-flow__edge")?.getAttribute("data-id");
    const card = graph.cards.find((other) => other.id === id);
    const within = edges.find((edge) => edge.id === id)?.data?.link;
    const { x, y } = flow.screenToFlowPosition({ x: event.clientX, y: event.clientY });
    const size = cardSizeOf(graph);
    const place = card || within ? undefined : fromCanvas({ x: x - size.width / 2, y: y - size.height / 2 }, size);
    props.onDrop({ kind: kindOf(action), after: card && lastOf(card).id, within, place });
  }

  function press(event: KeyboardEvent) {
    const focused = (event.target as Element).getAttribute("data-id");
    if (event.key === "Enter" && focused === graph.cardOf.get(selected ?? "")?.id) props.onEnter();
    if (event.key !== "Delete" && event.key !== "Backspace") return;
    const cards = graph.cards.filter((card) => nodes.some((node) => node.selected && node.id === card.id));
    const links = cards.length > 0 ? [] : edges.flatMap((edge) => (edge.selected && edge.data ? [edge.data.link] : []));
    if (cards.length + links.length === 0) return;
    props.onRemove(
      cards.flatMap((card) => card.members.map((node) => node.id)),
      links,
    );
    frame.current?.focus();
  }

  return (
    <div
      ref={frame}
      className="builder-frame"
      role="region"
      aria-label="Canvas"
      tabIndex={-1}
      onKeyDownCapture={press}
      onPointerDownCapture={holdSelection}
      onDrop={drop}
      onDragOver={(event) => event.dataTransfer.types.includes(dragType) && event.preventDefault()}
    >
      <Actions value={actions}>
        <ReactFlow<CardNode, LinkEdge>
          nodes={nodes}
          edges={edges}
          nodeTypes={nodeTypes}
          edgeTypes={edgeTypes}
          onNodesChange={onNodesChange}
          onEdgesChange={onEdgesChange}
          onConnect={onConnect}
          onConnectEnd={onConnectEnd}
          isValidConnection={isValidConnection}
          onMove={onMove}

          deleteKeyCode={null}
          zoomOnDoubleClick={false}
          connectionRadius={16}
          minZoom={0.1}
          ariaLabelConfig={ariaLabelConfig}
        >
          <Background gap={20} />
          <Controls
            showInteractive={false}
            orientation="horizontal"
            fitViewOptions={fitting}
            onZoomIn={hold}
            onZoomOut={hold}
            onFitView={hold}
          />
        </ReactFlow>
      </Actions>
    </div>
  );
}
