import { useQuery } from "@tanstack/react-query";
import { KeyRound } from "lucide-react";
import { useState } from "react";
import type { Field } from "@/api";
import { formatCount, formatPercent, formatValue, plural } from "@/format";
import { Badge, Button, Card, Loaded, Notice, Value } from "@/ui";
import { profileOf, type Profile } from "./profile";
import type { Described } from "./sql";

function Distribution({ field, profile: { histogram, values, range, filled } }: { field: Field; profile: Profile }) {
  if (filled === 0) return <p className="muted">No row has a value.</p>;
  if (histogram && range) {
    const tallest = Math.max(...histogram);
    const [low, high] = range.map((value) => formatValue(value, field));
    const [lowDay, highDay] = [low?.slice(0, 10), high?.slice(0, 10)];
    const ends =
      field.type !== "datetime"
        ? [low, high]
        : lowDay === highDay
          ? [low?.slice(11, 19), high?.slice(11, 19)]
          : [lowDay, highDay];
    return (
      <div className="stack tight">
        <div className="profile-histogram" role="img" aria-label={`How ${field.name} is spread`}>
          {histogram.map((rows, bin) => (
            <span
              key={bin}
              title={plural(rows, "row")}
              style={{ height: rows && `max(2px, ${(100 * rows) / tallest}%)` }}
            />
          ))}
        </div>
        <div className="row muted small">
          <span className="grow truncate" title={low}>
            {ends[0]}
          </span>
          <span className="truncate" title={high}>
            {ends[1]}
          </span>
        </div>
      </div>
    );
  }
  return (
    <ul className="profile-values">
      {values?.map(({ value, rows }, index) => (
        <li key={index} className="row" style={{ backgroundSize: `${(100 * rows) / filled}% 100%` }}>
          <span className="grow breaks">
            <Value value={value} field={field} />
          </span>
          <span className="muted num">{formatCount(rows)}</span>
        </li>
      ))}
    </ul>
  );
}

function FieldProfile({ object, field }: { object: Described; field: Field }) {
  const profile = useQuery({
    queryKey: ["profile", object.name, object.version, object.metadata_location, field.name],
    queryFn: ({ signal }) => profileOf(object, field, signal),
    staleTime: Infinity,
    enabled: !field.masked,
  });
  const badges = (
    <>
      {object.key?.includes(field.name) && (
        <Badge tone="accent" icon={KeyRound}>
          Key
        </Badge>
      )}
      <Badge>{field.type}</Badge>
    </>
  );
  return (
    <Card title={field.name} actions={badges} className="profile">
      {field.masked ? (
        <p className="muted">Masked for this role.</p>
      ) : (
        <Loaded query={profile}>
          {(found) => (
            <>
              <p className="row num">
                <span className="grow">
                  <strong>{formatCount(found.distinct)}</strong> <span className="muted">distinct</span>
                </span>
                <span title={formatPercent(1 - found.filled / (found.rows || 1))}>
                  <strong>{formatCount(found.rows - found.filled)}</strong> <span className="muted">empty</span>
                </span>
              </p>
              <Distribution field={field} profile={found} />
            </>
          )}
        </Loaded>
      )}
    </Card>
  );
}

/** Profiles read every row, so they follow a changing object only when asked. */
export function Profiles({ object: latest }: { object: Described }) {
  const [object, setObject] = useState(latest);
  return (
    <div className="profiles stack grow pad scroll" tabIndex={0}>
      {object.version !== latest.version && (
        <Notice
          action={
            <Button small onClick={() => setObject(latest)}>
              Refresh
            </Button>
          }
        >
          The object has changed since these were measured.
        </Notice>
      )}
      <div className="profile-grid">
        {object.fields?.map((field) => (
          <FieldProfile key={field.name} object={object} field={field} />
        ))}
      </div>
    </div>
  );
}
