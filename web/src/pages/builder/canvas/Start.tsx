import { Database, Workflow } from "lucide-react";
import { type LakeObject, useObjects } from "@/api";
import { Button, Empty, LinkButton } from "@/ui";

const mostOffered = 8;

/** What an empty canvas shows. */
export function Start({ onLoad }: { onLoad: (object: LakeObject) => void }) {
  const { query, objects } = useObjects();
  if (query.isPending) return null;
  const offered = objects.filter(({ layer }) => layer === "lake").slice(0, mostOffered);
  return (
    <div className="builder-start">
      {objects.length === 0 ? (
        <Empty
          icon={Workflow}
          title="There is no data to transform yet"
          action={
            <LinkButton variant="primary" to="/streams">
              Add a stream
            </LinkButton>
          }
        >
          Load a file first, then come back to build on it.
        </Empty>
      ) : (
        <Empty
          icon={Workflow}
          title="Start with an object"
          action={offered.map((object) => (
            <Button key={object.name} icon={Database} onClick={() => onLoad(object)}>
              {object.name}
            </Button>
          ))}
        >
          Choose one here, drag a node from the bar above, or press <kbd>A</kbd> to search for any node or object.
        </Empty>
      )}
    </div>
  );
}
