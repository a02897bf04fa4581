import { Copy, Trash2, Ungroup } from "lucide-react";
import { type KeyboardEvent, useEffect, useRef, useState } from "react";
import { FormField, IconButton, Input, Notice, Select } from "@/ui";
import { NodeForm } from "../forms/NodeForm";
import { KindIcon } from "../KindIcon";
import { setNode, withSettings } from "../model/draft";
import { connect, renameNode, ungroup } from "../model/edits";
import { canConnect, type Graph, type GraphNode, isUnconnected, slotsOf } from "../model/graph";
import { type Json, Place } from "../model/json";
import { shapeOf, withShape } from "../model/outputs";
import { inPlainWords, standingOf } from "../model/reports";
import type { useDraft } from "../useDraft";
import type { Inspection } from "../useInspection";

interface NodeSettingsProps {
  node: GraphNode;
  graph: Graph;
  editor: ReturnType<typeof useDraft>;
  inspection: Inspection;
  /** The focus comes here each time that this grows. */
  entries: number;
  change: (edit: (definition: Json) => Json, merge?: string) => void;
  onSelect: (node: string) => void;
  onDuplicate: (() => void) | undefined;
  onRemove: () => void;
}

export function NodeSettings({
  node,
  graph,
  editor,
  inspection,
  entries,
  change,
  onSelect,
  onDuplicate,
  onRemove,
}: NodeSettingsProps) {
  const form = useRef<HTMLDivElement>(null);
  const entered = useRef(0);
  useEffect(() => {
    if (entries === entered.current) return;
    entered.current = entries;
    const controls = "input, select, button, [contenteditable]";
    const wanted = [
      ".builder-inputs select:has(option[value='']:checked):not([data-optional])",
      `.builder-form :is(${controls})`,
      controls,
    ];
    wanted
      .map((selector) => form.current?.querySelector<HTMLElement>(selector))
      .find(Boolean)
      ?.focus();
  }, [entries]);

  const report = inspection.nodes.get(node.id);
  const card = graph.cardOf.get(node.id);
  const steps = card?.members ?? [node];
  const body = new Place(node.body, (value, merge) => change((old) => setNode(old, node, value ?? {}), merge), node.id);
  const settings = new Place(editor.draft.settings, (value, merge) =>
    editor.edit((old) => withSettings(old, value ?? {}), merge),
  );
  const output = { definition: inspection.definition, node };
  const shape = new Place(
    node.kind.isOutput ? shapeOf(editor.draft, output) : undefined,
    (value, merge) => editor.edit((old) => withShape(old, output, value ?? {}, inspection.fieldsOf), merge),
    `${node.id} shape`,
  );
  const isUntouched = isUnconnected(node) || body.at("parameters").value === node.kind.parameters;
  const problems = report?.problems ?? [];
  const faults = isUntouched ? [] : problems.filter(({ warning, code }) => !warning && code !== "formula");
  const warnings = problems.filter(({ warning }) => warning).map(inPlainWords);
  const tone = standingOf(node, report).state === "incomplete" ? "warn" : "danger";

  function leave(event: KeyboardEvent) {
    if (event.key !== "Escape" || event.defaultPrevented || !card) return;
    document.querySelector<HTMLElement>(`.react-flow__node[data-id="${CSS.escape(card.id)}"]`)?.focus();
  }

  return (
    <section className="builder-settings" aria-label="Node settings" onKeyDown={leave}>
      <div className="builder-head row">
        <KindIcon kind={node.kind} />
        <Label
          key={node.id}
          label={node.label}
          onChange={(label) => change((old) => renameNode(old, node.id, label), `${node.id} label`)}
        />
        {!node.label.startsWith(node.kind.name) && <span className="muted small">{node.kind.name}</span>}
        {card && steps.length > 1 && (
          <IconButton
            small
            label="Show each step as a node"
            icon={Ungroup}
            onClick={() => change((old) => ungroup(old, card.id))}
          />
        )}
        <IconButton small label="Duplicate node" icon={Copy} onClick={onDuplicate} />
        <IconButton small label="Remove node" icon={Trash2} onClick={onRemove} />
      </div>
      <div key={node.id} ref={form} className="builder-body stack">
        {steps.length > 1 && (
          <FormField label={`Step of ${card?.label}`}>
            <Select
              value={node.id}
              options={steps.map((step, i) => ({ value: step.id, label: `${i + 1}. ${step.label}` }))}
              onChange={onSelect}
            />
          </FormField>
        )}
        <Inputs
          node={node}
          graph={graph}
          onConnect={(slot, source) => change((old) => connect(old, { source, target: node.id, slot }))}
        />
        <NodeForm node={node} body={body} settings={settings} shape={shape} inspection={inspection} />
      </div>
      <div className="builder-faults" aria-live="polite">
        {[...new Set(faults.map(inPlainWords))].map((fault) => (
          <Notice key={fault} tone={tone}>
            {fault}
          </Notice>
        ))}
        {warnings.map((warning) => (
          <Notice key={warning} tone="warn">
            {warning}
          </Notice>
        ))}
      </div>
    </section>
  );
}

/** A node without a label is called after its kind, but not while the user is clearing the label to type another. */
function Label({ label, onChange }: { label: string; onChange: (label: string) => void }) {
  const [isCleared, setCleared] = useState(false);
  return (
    <Input
      className="builder-label"
      aria-label="Node name"
      value={isCleared ? "" : label}
      onBlur={() => setCleared(false)}
      onChange={(text) => {
        setCleared(text === "");
        onChange(text);
      }}
    />
  );
}

/** Connects a node without a pointer. Only nodes that would make no cycle are offered. */
function Inputs({
  node,
  graph,
  onConnect,
}: {
  node: GraphNode;
  graph: Graph;
  onConnect: (slot: number, source: string) => void;
}) {
  const byLabel = Map.groupBy(graph.nodes.values(), ({ label }) => label);
  const options = [...graph.nodes.values()]
    .filter(({ id }) => canConnect(graph, id, node.id))
    .map(({ id, label }) => ({ value: id, label: byLabel.get(label)?.length === 1 ? label : `${label} (${id})` }));
  const count = slotsOf(node) + (node.kind.variadic && node.sources.length >= node.kind.inputs.length ? 1 : 0);
  if (count === 0) return null;
  return (
    <div className="builder-inputs">
      {Array.from({ length: count }, (_, slot) => {
        const name = node.kind.inputs[slot];
        return (
          <FormField key={slot} label={name === "Input" ? name : name ? `${name} input` : `Input ${slot + 1}`}>
            <Select
              value={node.sources[slot]}
              options={options}
              placeholder="Not connected"
              data-optional={name ? undefined : true}
              onChange={(source) => onConnect(slot, source)}
            />
          </FormField>
        );
      })}
    </div>
  );
}
