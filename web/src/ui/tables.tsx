import { ArrowDown, ArrowUp, ChevronLeft, ChevronRight, KeyRound } from "lucide-react";
import type { ReactNode } from "react";
import type { Field } from "@/api";
import { formatCount, formatValue, isNumeric } from "@/format";
import { IconButton } from "./Button";
import { classes } from "./hooks";

export interface Column<T> {
  header: string;
  cell: (item: T, index: number) => ReactNode;
  right?: boolean;
  wrap?: boolean;
  /** The header is only for screen readers. */
  quiet?: boolean;
  width?: number | string;
}

interface TableProps<T> {
  label: string;
  items: readonly T[];
  columns: Column<T>[];
  itemKey?: (item: T) => string | number;
}

/** A list of things, with a column for each of their properties. */
export function Table<T>({ label, items, columns, itemKey }: TableProps<T>) {
  return (
    <div className="table-scroll" tabIndex={0}>
      <table className="table" aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ header, right, quiet, width }, column) => (
              <th key={column} scope="col" className={classes(right && "right")} style={{ width }}>
                <span className={classes(quiet && "sr-only")}>{header}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item, index) => (
            <tr key={itemKey?.(item) ?? index}>
              {columns.map(({ cell, right, wrap }, column) => (
                <td key={column} className={classes(right && "right", wrap && "wrap")}>
                  {cell(item, index)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

const longestShown = 500;

/** A value of the lake. Null looks unlike any text. */
export function Value({ value, field }: { value: unknown; field?: Field }) {
  if (value == null) return <span className="null">{field?.masked ? "masked" : "null"}</span>;
  const text = formatValue(value, field);
  return text.length > 40 ? (
    <span className="long-value truncate" tabIndex={-1} title={text.slice(0, 4 * longestShown)}>
      {text.length > longestShown ? `${text.slice(0, longestShown)}…` : text}
    </span>
  ) : (
    text
  );
}

export interface Sort {
  field: string;
  descending: boolean;
}

interface DataTableProps {
  label: string;
  page: { fields: Field[] | null; rows: unknown[][] | null };
  keyFields?: readonly string[] | null;
  sort?: Sort;
  /** Makes the headings buttons, which go through ascending, descending and unsorted. */
  onSort?: (sort: Sort | undefined) => void;
  /** Draws a cell in place of its value, unless it gives undefined. */
  cell?: (value: unknown, field: Field, row: unknown[]) => ReactNode;
  empty?: string;
}

/** A page of rows from the API. It scrolls inside a flex column. */
export function DataTable({ label, page, keyFields, sort, onSort, cell, empty = "No rows." }: DataTableProps) {
  const fields = page.fields ?? [];
  const rows = page.rows ?? [];
  const alignments = fields.map((field) => (isNumeric(field.type) ? "right" : undefined));
  return (
    <div className="table-scroll" tabIndex={0}>
      <table className="table data" aria-label={label}>
        <thead>
          <tr>
            {fields.map(({ name, type }, column) => {
              const order = sort?.field !== name ? undefined : sort.descending ? "descending" : "ascending";
              const next = order === "descending" ? undefined : { field: name, descending: order === "ascending" };
              const heading = (
                <>
                  {keyFields?.includes(name) && <KeyRound role="img" aria-label="Key" />}
                  {name} <small>{type}</small>
                  {order && (order === "ascending" ? <ArrowUp aria-hidden /> : <ArrowDown aria-hidden />)}
                </>
              );
              return (
                <th key={column} scope="col" className={alignments[column]} aria-sort={order}>
                  {onSort ? (
                    <button type="button" className="table-heading" onClick={() => onSort(next)}>
                      {heading}
                    </button>
                  ) : (
                    <span className="table-heading">{heading}</span>
                  )}
                </th>
              );
            })}
            <th className="filler" aria-hidden />
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              {fields.map((field, column) => (
                <td key={column} className={alignments[column]}>
                  {cell?.(row[column], field, row) ?? <Value value={row[column]} field={field} />}
                </td>
              ))}
              <td className="filler" aria-hidden />
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length === 0 && <p className="state muted">{empty}</p>}
    </div>
  );
}

interface PagerProps {
  offset: number;
  limit: number;
  /** How many rows this page has. */
  shown: number;
  more: boolean;
  total?: number;
  onChange: (offset: number) => void;
  children?: ReactNode;
}

export function Pager({ offset, limit, shown, more, total, onChange, children }: PagerProps) {
  return (
    <div className="pager row">
      <span className="muted num">
        {shown === 0 ? "No rows" : `Rows ${formatCount(offset + 1)}–${formatCount(offset + shown)}`}
        {shown > 0 && total !== undefined && ` of ${formatCount(total)}`}
      </span>
      <IconButton
        small
        label="Previous page"
        icon={ChevronLeft}
        disabled={offset === 0}
        onClick={() => onChange(Math.max(0, offset - limit))}
      />
      <IconButton
        small
        label="Next page"
        icon={ChevronRight}
        disabled={!more}
        onClick={() => onChange(offset + shown)}
      />
      <span className="grow" />
      {children}
    </div>
  );
}
