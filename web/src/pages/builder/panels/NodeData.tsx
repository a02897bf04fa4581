import { CircleDashed, DatabaseZap, LoaderCircle } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import type { Field, Schemas } from "@/api";
import { formatCount, formatValue, plural } from "@/format";
import { Badge, DataTable, Empty, Loaded, Loading, RunButton, Table, Tabs, Value } from "@/ui";
import { keyOf } from "../model/draft";
import type { GraphNode } from "../model/graph";
import { findField } from "../model/names";
import { inWords, type NodeReport, standingOf } from "../model/reports";
import { canPreview, type Inspection, keyToCheck, useNodePreview } from "../useInspection";
import { Duplicates } from "./Duplicates";
import { SampleNote } from "./SampleNote";

type Tab = "rows" | "fields" | "duplicates";
type Preview = Schemas["NodePreview"];

/** The rows and fields that a node yields, as it is now set. */
export function NodeData({ node, inspection }: { node: GraphNode; inspection: Inspection }) {
  const report = inspection.nodes.get(node.id);
  const [chosen, setTab] = useState<Tab>();
  /** The draft for which all rows were asked. An edit goes back to the sample, which is quick. */
  const [wholeFor, setWholeFor] = useState<string>();
  const whole = wholeFor !== undefined && wholeFor === inspection.request.body.document;
  const preview = useNodePreview(inspection, node.id, whole);
  const duplicates = report?.duplicates;
  const tab =
    chosen === "duplicates" && !keyToCheck(report) ? "rows" : (chosen ?? (duplicates ? "duplicates" : "rows"));

  const before = inspection.nodes.get(node.sources[0] ?? "")?.fields;
  const isNew = (field: Field) =>
    before !== undefined && !node.kind.isOutput && findField(before, field.name)?.type !== field.type;
  const key = report && (node.kind.isOutput ? keyOf(report) : report.grain[0]);
  const shown = canPreview(report) ? preview.data : undefined;
  const tabs = [
    {
      id: "rows" as const,
      label: (
        <>
          Rows{" "}
          {shown && (
            <Badge>
              {formatCount(shown.total)}
              {shown.at_least && "+"}
            </Badge>
          )}
        </>
      ),
    },
    { id: "fields" as const, label: <>Fields {!!report?.fields.length && <Badge>{report.fields.length}</Badge>}</> },
    ...(keyToCheck(report)
      ? [
          {
            id: "duplicates" as const,
            label: (
              <>
                Duplicates{" "}
                {duplicates ? (
                  <Badge tone="danger">Found</Badge>
                ) : (
                  duplicates === "" &&
                  (report?.isSampled ? <Badge>None in the sample</Badge> : <Badge tone="ok">None</Badge>)
                )}
              </>
            ),
          },
        ]
      : []),
  ];
  const isBusy = !inspection.error && (!inspection.isCurrent || preview.isFetching);

  return (
    <section className="builder-data" aria-label="Preview" aria-busy={isBusy}>
      <div className="builder-head row">
        <Tabs label="Preview" tabs={tabs} value={tab} onChange={setTab} />
        <span className="grow" />
        {isBusy && <LoaderCircle className="spin muted" aria-hidden />}
        {key && !duplicates && !report?.isSampled && (
          <span className="muted small truncate" title={key.join(", ")}>
            {key.length > 0 ? `One row per ${inWords(key)}` : "A single row"}
          </span>
        )}
      </div>
      {!report ? (
        !inspection.error && <Loading />
      ) : tab === "fields" && report.fields.length > 0 ? (
        <Fields report={report} preview={shown} isNew={isNew} />
      ) : !canPreview(report) ? (
        <Unavailable node={node} report={report} inspection={inspection} />
      ) : tab === "duplicates" ? (
        <Duplicates inspection={inspection} node={node.id} />
      ) : (
        <Loaded query={preview}>
          {(page) => (
            <>
              <SampleNote
                sampled={page.sampled}
                action="Use all rows"
                busy={whole}
                onWhole={() => setWholeFor(inspection.request.body.document)}
              />
              <Rows page={page} keyFields={key} isNew={isNew} />
            </>
          )}
        </Loaded>
      )}
    </section>
  );
}

/** While a node yields nothing, the rows that go into it help to set it up. */
function Unavailable({ node, report, inspection }: { node: GraphNode; report: NodeReport; inspection: Inspection }) {
  const source = node.sources[0] ?? "";
  const input = useNodePreview(inspection, source).data;
  if (report.unbuilt) {
    return (
      <Empty
        icon={DatabaseZap}
        title={`${report.unbuilt} has not been built yet`}
        action={<RunButton names={[report.unbuilt]}>Build it</RunButton>}
      >
        Rows appear here once it has run. If it is a stream, give it a file first.
      </Empty>
    );
  }
  const { state, message } = standingOf(node, report);
  if (input && canPreview(inspection.nodes.get(source))) {
    return (
      <>
        <div className="builder-sample row">
          <Badge tone="accent">Input</Badge>
          <span className="grow small">
            These rows go into the node. Its own appear as soon as its settings are complete.
          </span>
        </div>
        <DataTable label="Rows of the input" page={input} />
      </>
    );
  }
  return (
    <Empty
      icon={CircleDashed}
      tone="neutral"
      title={state === "incomplete" || state === "waiting" ? message : "No preview yet"}
    >
      {state === "waiting"
        ? "Its rows appear when the marked nodes before it are mended."
        : "Its rows appear as soon as its settings are complete."}
    </Empty>
  );
}

/** Marks the fields that the node adds, and brings the first of them into view. */
function Rows({
  page,
  keyFields,
  isNew,
}: {
  page: Preview;
  keyFields: string[] | null | undefined;
  isNew: (field: Field) => boolean;
}) {
  const box = useRef<HTMLDivElement>(null);
  const firstNew = page.fields?.findIndex(isNew) ?? -1;
  useEffect(() => {
    const [scroller, heading] = [
      box.current?.querySelector(".table-scroll"),
      box.current?.querySelectorAll("th")[firstNew],
    ];
    if (scroller && heading && heading.offsetLeft + heading.offsetWidth > scroller.clientWidth)
      scroller.scrollLeft = heading.offsetLeft - scroller.clientWidth / 2;
  }, [firstNew]);
  return (
    <div ref={box} className="builder-rows">
      <DataTable
        label="Rows"
        page={page}
        keyFields={keyFields}
        empty={page.sampled?.length ? "No row of the sample gets this far." : "No row gets this far."}
        cell={(value, field) =>
          isNew(field) ? (
            <span className="builder-new">
              <Value value={value} field={field} />
            </span>
          ) : undefined
        }
      />
      {page.more && (
        <p className="builder-foot muted small">The first {plural(page.rows?.length ?? 0, "row")} are shown.</p>
      )}
    </div>
  );
}

function Fields({
  report,
  preview,
  isNew,
}: {
  report: NodeReport;
  preview: Preview | undefined;
  isNew: (field: Field) => boolean;
}) {
  function examples(field: Field) {
    const column = preview?.fields?.findIndex(({ name }) => name === field.name) ?? -1;
    const values = (preview?.rows ?? []).flatMap((row) =>
      row[column] == null ? [] : [formatValue(row[column], field).slice(0, 40)],
    );
    return [...new Set(values)].slice(0, 3).join(", ");
  }
  return (
    <Table
      label="Fields"
      items={report.fields}
      columns={[
        {
          header: "Field",
          cell: (field) => (
            <>
              {field.name} {isNew(field) && <Badge tone="accent">New</Badge>}
            </>
          ),
        },
        { header: "Type", cell: (field) => <span className="muted">{field.type}</span> },
        { header: "Examples", cell: examples },
      ]}
    />
  );
}
