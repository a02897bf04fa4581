import { useMutation } from "@tanstack/react-query";
import { Download, ListFilter, X } from "lucide-react";
import { useState, type FormEvent } from "react";
import { downloadQuery, useApi, type Field } from "@/api";
import { isNumeric, quoteName } from "@/format";
import { Button, Checkbox, classes, DataTable, IconButton, Input, Loaded, Pager, Select, toast, type Sort } from "@/ui";
import { conditionOf, isTime, operatorsFor, tableOf, takesValue, type Described, type Operator } from "./sql";

const limit = 100;

/** Above this many rows, an unsorted page comes in stored order, which needs no pass over the object. */
const largestInKeyOrder = 200_000;

interface Filter {
  label: string;
  sql: string;
}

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
    onAdd({
      label: `${field.name} ${operator} ${takesValue(operator) ? value : ""}`.trim(),
      sql: conditionOf(field, operator, value),
    });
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
  const [{ filters, sort, offset }, setView] = useState<{ filters: Filter[]; sort?: Sort; offset: number }>({
    filters: [],
    offset: 0,
  });
  const [showSystem, setShowSystem] = useState(false);
  const fields = [...(object.fields ?? []), ...((showSystem && object.system_fields) || [])];
  const where = filters.map((filter) => filter.sql).join(" AND ") || undefined;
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
      const order = sort ? ` ORDER BY ${quoteName(sort.field)}${sort.descending ? " DESC" : ""}` : "";
      return downloadQuery(
        `SELECT ${fields.map((field) => quoteName(field.name)).join(", ")} ${from}${order}`,
        "csv",
        object.name,
      );
    },
    onError: (error) => toast(error),
  });
  const filterBy = (next: Filter[]) => setView({ filters: next, sort, offset: 0 });
  return (
    <>
      <div className="explorer-tools row wrap">
        <FilterForm
          fields={fields}
          onAdd={(added) => filterBy([...filters.filter((filter) => filter.sql !== added.sql), added])}
        />
        {filters.map((filter) => (
          <span key={filter.sql} className="explorer-filter row">
            <span className="truncate">{filter.label}</span>
            <IconButton
              small
              label={`Remove the filter ${filter.label}`}
              icon={X}
              onClick={() => filterBy(filters.filter((other) => other !== filter))}
            />
          </span>
        ))}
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
              onSort={(next) => setView({ filters, sort: next, offset: 0 })}
              empty={where ? "No row passes the filters." : "There are no rows here."}
            />
            <Pager
              offset={offset}
              limit={limit}
              shown={page.rows?.length ?? 0}
              more={page.more}
              total={where ? (count.data?.rows?.[0]?.[0] as number | undefined) : object.rows}
              onChange={(next) => setView({ filters, sort, offset: next })}
            >
              <Checkbox label="System fields" checked={showSystem} onChange={setShowSystem} />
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
