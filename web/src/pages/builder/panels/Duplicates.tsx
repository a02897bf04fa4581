import { CircleCheck } from "lucide-react";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { plural } from "@/format";
import { DataTable, Empty, Loaded, Notice } from "@/ui";
import { describeDuplicates, duplicatesQuery, type Inspection, keyToCheck } from "../useInspection";
import { SampleNote } from "./SampleNote";

export function Duplicates({ inspection, node }: { inspection: Inspection; node: string }) {
  const query = useQuery({
    ...duplicatesQuery(inspection, inspection.nodes.get(node)),
    placeholderData: keepPreviousData,
  });
  const key = keyToCheck(inspection.nodes.get(node));
  return (
    <Loaded query={query}>
      {(found) => (
        <>
          <SampleNote
            sampled={found.sampled}
            action="Check all rows"
            busy={inspection.checksAll}
            onWhole={inspection.checkAll}
          />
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
            <Empty
              icon={CircleCheck}
              tone="ok"
              title={found.sampled?.length ? "No duplicates in the sample" : "No duplicates"}
            >
              The key tells apart the {plural(found.total, "row")} that were checked.
            </Empty>
          )}
        </>
      )}
    </Loaded>
  );
}
