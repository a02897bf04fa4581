import { ReactFlowProvider } from "@xyflow/react";
import { Redo2, Undo2, WandSparkles } from "lucide-react";
import { useMemo, useState } from "react";
import type { LakeObject } from "@/api";
import { IconButton, Select } from "@/ui";
import { Canvas } from "./canvas/Canvas";
import { Palette } from "./canvas/Palette";
import { Start } from "./canvas/Start";
import { AddDialog } from "./dialogs/AddDialog";
import { editDefinition } from "./model/draft";
import { type Addition, addNode, connect, duplicateNode, layOut, moveCards, removeNode } from "./model/edits";
import { definitionOf, type Link, readGraph } from "./model/graph";
import type { Json } from "./model/json";
import { kindOf } from "./model/kinds";
import { datasetOf } from "./model/names";
import { NodeData } from "./panels/NodeData";
import { NodeSettings } from "./panels/NodeSettings";
import { Overview } from "./panels/Overview";
import { Splitter } from "./panels/Splitter";
import type { useDraft } from "./useDraft";
import type { Inspection } from "./useInspection";
import { useShortcuts } from "./useShortcuts";

interface WorkspaceProps {
  editor: ReturnType<typeof useDraft>;
  inspection: Inspection;
  /** The label of each of the transform's definitions. */
  definitions: string[];
  onDefinition: (index: number) => void;
  selected: string | undefined;
  onSelect: (node: string | undefined) => void;
}

function loadOf({ layer, object }: LakeObject): Addition {
  return {
    kind: kindOf("load"),
    label: object,
    body: { action: "load", parameters: { dataset: datasetOf(layer, object), fields: [] }, sources: [] },
  };
}

/** The canvas of one definition, over the settings and the rows of the selected node. */
export function Workspace({ editor, inspection, definitions, onDefinition, selected, onSelect }: WorkspaceProps) {
  const definition = definitionOf(editor.draft.document, inspection.definition);
  const graph = useMemo(() => readGraph(definition), [definition]);
  const node = graph.nodes.get(selected ?? "");
  const [link, setLink] = useState<Link>();
  const [adding, setAdding] = useState<Omit<Addition, "kind">>();
  const [layouts, setLayouts] = useState(0);
  /** Counts the requests to put the focus in the settings. */
  const [entries, setEntries] = useState(0);

  const change = (edit: (definition: Json) => Json, merge?: string) =>
    editor.edit(
      (draft) => editDefinition(draft, inspection.definition, edit, { box: merge, fieldsOf: inspection.fieldsOf }),
      merge,
    );

  function show(added: { definition: Json; id: string }) {
    change(() => added.definition);
    setLink(undefined);
    setAdding(undefined);
    onSelect(added.id);
    setEntries(entries + 1);
  }
  const here = { after: node?.id, within: node ? undefined : link };
  const add = (addition: Addition) => show(addNode(definition, addition));

  function arrange() {
    change(layOut);
    setLayouts(layouts + 1);
  }

  function remove(nodes: string[], links: Link[] = []) {
    const cut = links.toSorted((a, b) => b.slot - a.slot);
    change((old) =>
      nodes.reduce(
        removeNode,
        cut.reduce((result, one) => connect(result, { ...one, source: "" }), old),
      ),
    );
    setLink(undefined);
    onSelect(graph.nodes.get(nodes[0] ?? "")?.sources.find((source) => source && !nodes.includes(source)));
  }

  const duplicate = node && (() => show(duplicateNode(definition, node.id)));
  useShortcuts({
    a: () => setAdding(here),
    l: arrange,
    "mod+d": duplicate,
    "mod+z": editor.undo,
    "mod+shift+z": editor.redo,
    "mod+y": editor.redo,
  });

  return (
    <>
      <div className="builder-bar row">
        <Palette onAdd={(kind) => add({ kind, ...here })} onMore={() => setAdding(here)} />
        {definitions.length > 1 && (
          <Select
            className="auto"
            aria-label="Definition"
            value={String(inspection.definition)}
            options={definitions.map((label, i) => ({ value: String(i), label }))}
            onChange={(value) => onDefinition(Number(value))}
          />
        )}
        <IconButton label="Undo" icon={Undo2} disabled={!editor.undo} onClick={editor.undo} />
        <IconButton label="Redo" icon={Redo2} disabled={!editor.redo} onClick={editor.redo} />
        <IconButton
          label="Lay out automatically"
          icon={WandSparkles}
          disabled={graph.cards.length === 0}
          onClick={arrange}
        />
      </div>
      <div className="builder-canvas">
        <ReactFlowProvider>
          <Canvas
            graph={graph}
            reports={inspection.nodes}
            selected={node?.id}
            layouts={layouts}
            onSelect={onSelect}
            onSelectLink={setLink}
            onEnter={() => setEntries(entries + 1)}
            onMove={(moves, merge) => change((old) => moveCards(old, moves), merge)}
            onConnect={(made) => change((old) => connect(old, made))}
            onRemove={remove}
            onAsk={setAdding}
            onDrop={add}
          />
        </ReactFlowProvider>
        {graph.cards.length === 0 && <Start onLoad={(object) => add(loadOf(object))} />}
      </div>
      {graph.cards.length > 0 && (
        <Splitter>
          {node ? (
            <>
              <NodeSettings
                node={node}
                graph={graph}
                editor={editor}
                inspection={inspection}
                entries={entries}
                change={change}
                onSelect={onSelect}
                onDuplicate={duplicate}
                onRemove={() => remove([node.id])}
              />
              <NodeData key={node.id} node={node} inspection={inspection} />
            </>
          ) : (
            <Overview graph={graph} inspection={inspection} onSelect={onSelect} />
          )}
        </Splitter>
      )}
      {adding && (
        <AddDialog
          after={graph.nodes.get(adding.within?.source ?? adding.after ?? "")?.label}
          onKind={(kind) => add({ kind, ...adding })}
          onObject={(object) => add({ ...loadOf(object), place: adding.place })}
          onClose={() => setAdding(undefined)}
        />
      )}
    </>
  );
}
