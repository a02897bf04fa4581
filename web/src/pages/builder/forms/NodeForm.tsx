import type { ComponentType } from "react";
import type { GraphNode } from "../model/graph";
import type { Place } from "../model/json";
import type { Inspection } from "../useInspection";
import { AggregateForm, FlattenForm } from "./aggregate";
import { BucketForm, BucketTermsForm } from "./bucket";
import { AppendForm, JoinForm, UpdateForm } from "./combine";
import type { FormProps } from "./controls";
import { DatePartsForm, FormatDateForm } from "./dates";
import { Afterwards, ConvertForm, SchemaForm, SplitForm } from "./fields";
import { FilterForm, FormulaFilterForm } from "./filter";
import { FormulaForm, WindowForm } from "./formula";
import { ExtractTableForm, FlattenJsonForm } from "./json";
import { LoadForm } from "./load";
import { OutputForm } from "./output";

const forms: Partial<Record<string, ComponentType<FormProps>>> = {
  load: LoadForm,
  outputD360: OutputForm,
  save: OutputForm,
  filter: FilterForm,
  sqlFilter: FormulaFilterForm,
  aggregate: AggregateForm,
  flattenJson: FlattenJsonForm,
  extractTable: ExtractTableForm,
  join: JoinForm,
  appendV2: AppendForm,
  update: UpdateForm,
  formula: FormulaForm,
  computeRelative: WindowForm,
  schema: SchemaForm,
  typeCast: ConvertForm,
  bucket: BucketForm,
  bucketV2: BucketTermsForm,
  split: SplitForm,
  extractGrains: DatePartsForm,
  formatDate: FormatDateForm,
  flatten: FlattenForm,
};

export function NodeForm({
  node,
  body,
  settings,
  shape,
  inspection,
}: {
  node: GraphNode;
  body: Place;
  settings: Place;
  shape: Place;
  inspection: Inspection;
}) {
  const Form = Object.hasOwn(forms, node.kind.action) ? forms[node.kind.action] : undefined;
  if (!Form)
    return (
      <p className="muted">There is no form for this kind of node. Its settings are kept, and shown under JSON.</p>
    );
  const [fields = [], rightFields = []] = node.sources.map(inspection.fieldsOf);
  const report = inspection.nodes.get(node.id);
  const hasSchema =
    body.at("schema").exists || ["join", "appendV2", "formula", "computeRelative"].includes(node.kind.action);
  return (
    <div className="builder-form stack">
      <Form
        node={node}
        p={body.at("parameters")}
        settings={settings}
        shape={shape}
        fields={fields}
        rightFields={rightFields}
        report={report}
        inspection={inspection}
      />
      {hasSchema && <Afterwards schema={body.at("schema")} fields={report?.fields ?? []} />}
    </div>
  );
}
