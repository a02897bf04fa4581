import { Plus } from "lucide-react";
import { Button } from "@/ui";
import { KindIcon } from "../KindIcon";
import { type Kind, kindOf } from "../model/kinds";
import { dragType } from "./elements";

const common = ["load", "join", "appendV2", "formula", "schema", "filter", "aggregate", "outputD360"];

/** The common kinds. A click adds one after the selected node, and a drag puts it anywhere. */
export function Palette({ onAdd, onMore }: { onAdd: (kind: Kind) => void; onMore: () => void }) {
  return (
    <div className="builder-palette row grow" role="group" aria-label="Add a node">
      {common.map(kindOf).map((kind) => (
        <Button
          key={kind.action}
          variant="ghost"
          title={kind.about}
          draggable
          onClick={() => onAdd(kind)}
          onDragStart={(event) => event.dataTransfer.setData(dragType, kind.action)}
        >
          <KindIcon kind={kind} />
          {kind.name}
        </Button>
      ))}
      <Button variant="ghost" icon={Plus} aria-keyshortcuts="A" onClick={onMore}>
        All nodes
      </Button>
    </div>
  );
}
