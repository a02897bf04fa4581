import { useMutation } from "@tanstack/react-query";
import { Download, ListFilter, X } from "lucide-react";
import { useState, type FormEvent } from "react";
import { downloadQuery, useApi, type Field } from "@/api";
import { isNumeric, quoteName } from "@/format";
import { Button, Checkbox, classes, DataTable, IconButton, Input, Loaded, Notice, Pager, Select, toast } from "@/ui";
import { conditionOf, isTime, operatorsFor, tableOf, takesValue, type Described, type Operator } from "./sql";
import { labelOf, useView, type Filter } from "./view";

const limit = 100;

/** Above this many rows, an unsorted page comes in stored order, which needs no pass over the object. */
const largestInKeyOrder = 200_000;

function ValueInput({ type, ...control }: { type: string; value: string; onChange: (value: string) => void }) {
  const shared = { ...control, className: "explorer-value", "aria-label": "Value", required: true };
  if (type === "boolean") return <Select {...shared} placeholder="Value" options={["true", "false"]} />;
  if (isNumeric(type)) return <Input {...shared} type="number" step="any" placeholder="Value" />;
  if (isTime(type))
    return <Input {...shared} type={type === "date" ? "date" : "datetime-local"} step={1} title="In UTC" />;
  return <Input {...shared} placeholder="Value" />;
}

function FilterForm({ fields, onAdd }: { fields: Field[]; onAdd: (filter: Filter) => void }) {
  const [name, setName] = useState<string>();
  const [wanted, setOperator] = useState<Operator>();
  const [value, setValue] = useState("");
  const field = fields.find((f) => f.name === name) ?? fields[0];
  if (!field) return null;
  const operators = operatorsFor(field.type);
  const operator = operators.find((o) => o === wanted) ?? operators[0]!;
  const add = (event: FormEvent) => {
    event.preventDefault();
    onAdd({ field, operator, value: takesValue(operator) ? value : "" });
    setValue("");
  };
  return (
    <form className="row" onSubmit={add}>
      <Select
        className="auto"
        aria-label="Field"
        value={field.name}
        options={fields.map((f) => f.name)}
        onChange={(chosen) => {
          setName(chosen);
          setValue("");
        }}
      />
      <Select className="auto" aria-label="Operator" value={operator} options={operators} onChange={setOperator} />
      {takesValue(operator) && <ValueInput type={field.type} value={value} onChange={setValue} />}
      <Button type="submit" icon={ListFilter}>
        Filter
      </Button>
    </form>
  );
}

export function Rows({ object }: { object: Described }) {
  const allFields = [...(object.fields ?? []), ...(object.system_fields ?? [])];
  const { filters, sort, offset, showSystem, dropped, change } = useView(allFields);
  const fields = showSystem ? allFields : (object.fields ?? []);
  const where =
    filters.map(({ field, operator, value }) => conditionOf(field, operator, value)).join(" AND ") || undefined;
  const query = {
    offset,
    limit,
    where,
    field: showSystem ? fields.map((field) => field.name) : undefined,
    order: sort && [`${sort.descending ? "-" : ""}${sort.field}`],
    stored: !where && !sort && object.rows > largestInKeyOrder,
  };
  const rows = useApi(
    "GET /objects/{object}/rows",
    { path: { object: object.name }, query },
    { live: [object.name], keep: true },
  );
  const from = `FROM ${tableOf(object)}${where ? ` WHERE ${where}` : ""}`;
  const count = useApi(
    "POST /query",
    { body: { sql: `SELECT COUNT(*) AS n ${from}` } },
    { live: [object.name], enabled: !!where && rows.isSuccess && !rows.isPlaceholderData },
  );
  const download = useMutation({
    mutationFn: () => {
      const first = sort ? [`${quoteName(sort.field)}${sort.descending ? " DESC" : ""}`] : [];
      const order = query.stored ? "" : ` ORDER BY ${[...first, ...(object.key ?? []).map(quoteName)].join(", ")}`;
      return downloadQuery(
        `SELECT ${fields.map((field) => quoteName(field.name)).join(", ")} ${from}${order}`,
        "csv",
        object.name,
      );
    },
    onError: (error) => toast(error),
  });
  return (
    <>
      <div className="explorer-tools row wrap">
        <FilterForm
          fields={fields}
          onAdd={(added) => change({ filters: [...filters.filter((f) => labelOf(f) !== labelOf(added)), added] })}
        />
        {filters.map((filter) => (
          <span key={labelOf(filter)} className="explorer-filter row">
            <span className="breaks">{labelOf(filter)}</span>
            <IconButton
              small
              label={`Remove the filter ${labelOf(filter)}`}
              icon={X}
              onClick={() => change({ filters: filters.filter((other) => other !== filter) })}
            />
          </span>
        ))}
        {dropped > 0 && (
          <Notice tone="warn">A filter in the address does not fit these fields, and is left out.</Notice>
        )}
      </div>
      <Loaded query={rows}>
        {(page) => (
          <div
            className={classes("explorer-object grow", rows.isPlaceholderData && "explorer-waiting")}
            aria-busy={rows.isPlaceholderData}
          >
            <DataTable
              key={offset}
              label="Rows"
              page={page}
              keyFields={object.key}
              sort={sort}
              onSort={(sort) => change({ sort })}
              empty={where ? "No row passes the filters." : "There are no rows here."}
            />
            <Pager
              offset={offset}
              limit={limit}
              shown={page.rows?.length ?? 0}
              more={page.more}
              total={where ? (count.data?.rows?.[0]?.[0] as number | undefined) : object.rows}
              onChange={(offset) => change({ offset })}
            >
              <Checkbox
                label="System fields"
                checked={showSystem}
                onChange={(showSystem) => change({ showSystem, offset })}
              />
              <Button small variant="ghost" icon={Download} busy={download.isPending} onClick={() => download.mutate()}>
                Download CSV
              </Button>
            </Pager>
          </div>
        )}
      </Loaded>
    </>
  );
}
