import { CircleCheck } from "lucide-react";
import { useState } from "react";
import { type Schemas, useApi } from "@/api";
import { plural } from "@/format";
import { DataTable, Empty, Loaded, Notice } from "@/ui";
import { sameField } from "../model/names";
import type { NodeReport } from "../model/reports";
import { canPreview, type Inspection, nodeRequest, objectsOf } from "../useInspection";
import { SampleNote } from "./SampleNote";

/** The key that was named, if all its fields are there to check. One that follows from the grain needs no check. */
export function keyToCheck(report: NodeReport | undefined): string[] | undefined {
  return canPreview(report) && report.key?.every((name) => report.fields.some((field) => sameField(field.name, name)))
    ? report.key
    : undefined;
}

export function useDuplicates(inspection: Inspection, node: string, whole = false) {
  const key = keyToCheck(inspection.nodes.get(node));
  const request = nodeRequest(inspection, node, whole);
  const options = { enabled: key !== undefined, keep: key !== undefined, live: objectsOf(inspection) };
  return useApi("POST /graphs/{name}/duplicates", { ...request, query: { ...request.query, key: key ?? [] } }, options);
}

/** What is wrong with a key, or nothing. */
export function describeDuplicates({ repeated, missing }: Schemas["DuplicatesReport"]): string {
  const faults = [
    repeated > 0 && `${plural(repeated, "key is", "keys are")} on more than one row`,
    missing > 0 && `${plural(missing, "row has", "rows have")} no key`,
  ];
  return faults.filter(Boolean).join(", and ");
}

export function Duplicates({ inspection, node }: { inspection: Inspection; node: string }) {
  const [whole, setWhole] = useState(false);
  const query = useDuplicates(inspection, node, whole);
  const key = keyToCheck(inspection.nodes.get(node));
  return (
    <Loaded query={query}>
      {(found) => (
        <>
          <SampleNote sampled={found.sampled} action="Check all rows" busy={whole} onWhole={() => setWhole(true)} />
          {describeDuplicates(found) ? (
            <>
              <div className="builder-notices">
                <Notice tone="danger">
                  {describeDuplicates(found)}, so a run would fail. Add a field to the key, or say which of the rows to
                  keep.
                </Notice>
              </div>
              <DataTable label="Duplicates" page={found} keyFields={key} />
            </>
          ) : (
            <Empty icon={CircleCheck} tone="ok" title="No duplicates">
              The key tells apart the {plural(found.total, "row")} that were checked.
            </Empty>
          )}
        </>
      )}
    </Loaded>
  );
}
