import { Plus, X } from "lucide-react";
import { useState } from "react";
import { toJSON } from "@/api";
import { asSettings, asText, asTexts, patch, type Settings } from "@/authoring/settings";
import { Button, FormField, IconButton, Input, Select } from "@/ui";

const labels = { files: "Files", webhook: "A webhook", postgres: "A PostgreSQL table", kafka: "A Kafka topic" };

export type Kind = keyof typeof labels;

export const allKinds = Object.keys(labels) as Kind[];

const kindOf = (to: Settings): Kind => allKinds.find((kind) => kind in to) ?? "webhook";

const blankOf = (kind: Kind, name: string): Settings =>
  ({
    files: { files: `out/${name}`, format: "csv" },
    webhook: { webhook: "" },
    postgres: { postgres: "", table: `public.${name}` },
    kafka: { kafka: [], topic: name },
  })[kind];

export const missingDestination = (to: unknown) =>
  asTexts(asSettings(to)[kindOf(asSettings(to))]).some(Boolean) ? undefined : "Say where to send it.";

/** An address may hold a token or a password, so this shows at most its host. */
export function describeDestination(to: Settings): string {
  const webhook = asText(to.webhook);
  return {
    files: `${(asText(to.format) || "csv").toUpperCase()} files in ${asText(to.files)}`,
    webhook: `Webhook at ${URL.parse(webhook)?.host ?? webhook.split("/")[0]}`,
    postgres: `PostgreSQL table ${asText(to.table)}`,
    kafka: `Kafka topic ${asText(to.topic)}`,
  }[kindOf(to)];
}

interface Props {
  to: Settings;
  onChange: (to: Settings) => void;
}

export function Destination({ name, kinds, to, onChange }: Props & { name: string; kinds: Kind[] }) {
  const kind = kindOf(to);
  const Fields = { files: Files, webhook: Webhook, postgres: Postgres, kafka: Kafka }[kind];
  return (
    <>
      <div className="editor-form">
        <FormField label="Send to">
          <Select
            value={kind}
            options={kinds.map((value) => ({ value, label: labels[value] }))}
            onChange={(picked) => onChange(blankOf(picked, name))}
          />
        </FormField>
        <Fields to={to} onChange={onChange} />
      </div>
      {kind === "webhook" && (
        <Headers headers={asSettings(to.headers)} onChange={(headers) => onChange(patch(to, { headers }))} />
      )}
    </>
  );
}

const formats = [
  { value: "csv", label: "CSV" },
  { value: "jsonl", label: "JSON Lines" },
  { value: "parquet", label: "Parquet" },
];

function Files({ to, onChange }: Props) {
  return (
    <>
      <FormField label="Folder in the project">
        <Input value={asText(to.files)} onChange={(files) => onChange({ ...to, files })} />
      </FormField>
      <FormField label="Format">
        <Select
          value={asText(to.format) || "csv"}
          options={formats}
          onChange={(format) => onChange({ ...to, format })}
        />
      </FormField>
    </>
  );
}

function Webhook({ to, onChange }: Props) {
  return (
    <>
      <FormField className="destination-wide" label="Address" hint="It may hold ${NAME}, for a token.">
        <Input placeholder="https://" value={asText(to.webhook)} onChange={(webhook) => onChange({ ...to, webhook })} />
      </FormField>
      <FormField label="Body">
        <Select
          value={asText(to.format)}
          placeholder="Data 360’s payload"
          options={[{ value: "json", label: "Plain JSON records" }]}
          onChange={(format) => onChange(patch(to, { format }))}
        />
      </FormField>
      <Variable label="Signing secret’s variable" setting="secret" to={to} onChange={onChange} />
    </>
  );
}

function Postgres({ to, onChange }: Props) {
  return (
    <>
      <FormField
        className="destination-wide"
        label="Address"
        hint="Write it, or its password, as ${NAME}, and list that name under lake: secrets: in tarn.yaml."
      >
        <Input
          placeholder="postgres://user:${PASSWORD}@host/database"
          value={asText(to.postgres)}
          onChange={(postgres) => onChange({ ...to, postgres })}
        />
      </FormField>
      <FormField label="Table" hint="It is created if need be, and then holds only the audience.">
        <Input value={asText(to.table)} onChange={(table) => onChange(patch(to, { table }))} />
      </FormField>
    </>
  );
}

const mechanisms = [
  { value: "scram-sha-256", label: "SCRAM-SHA-256" },
  { value: "scram-sha-512", label: "SCRAM-SHA-512" },
];

function Kafka({ to, onChange }: Props) {
  const change = (changes: Settings) => onChange(patch(to, changes));
  const signsIn = !!to.user;
  return (
    <>
      <FormField className="destination-wide" label="Brokers" hint="Each as HOST:PORT, with commas between.">
        <Input value={asTexts(to.kafka).join(",")} onChange={(kafka) => onChange({ ...to, kafka })} />
      </FormField>
      <FormField label="Topic" hint="It must exist.">
        <Input value={asText(to.topic)} onChange={(topic) => change({ topic })} />
      </FormField>
      <FormField label="Connection">
        <Select
          value={(to.tls ?? (signsIn || !!to.ca)) ? "TLS" : "Not encrypted"}
          options={["TLS", "Not encrypted"]}
          onChange={(picked) => change({ tls: picked === "TLS" })}
        />
      </FormField>
      <FormField label="User">
        <Input placeholder="None" value={asText(to.user)} onChange={(user) => change({ user })} />
      </FormField>
      {(signsIn || !!to.password || !!to.sasl) && (
        <>
          <Variable label="Password’s variable" setting="password" to={to} onChange={onChange} />
          <FormField label="Signs in by">
            <Select
              value={to.sasl === "plain" ? "" : asText(to.sasl)}
              placeholder="PLAIN"
              options={mechanisms}
              onChange={(sasl) => change({ sasl })}
            />
          </FormField>
        </>
      )}
    </>
  );
}

function Variable({ label, setting, to, onChange }: Props & { label: string; setting: string }) {
  return (
    <FormField
      className="destination-wide"
      label={label}
      hint="Its name in the server’s environment. Never the secret itself."
    >
      <Input
        placeholder="None"
        value={asText(to[setting]).replace(/^\$\{(.*)\}$/, "$1")}
        onChange={(variable) => onChange(patch(to, { [setting]: variable && `\${${variable}}` }))}
      />
    </FormField>
  );
}

type Header = [name: string, value: string];

const written = (rows: Header[]) => Object.fromEntries(rows.filter(([name, value]) => name !== "" || value !== ""));

/** The rows are its own state, so that one name can be typed through another without taking its place. */
function Headers({ headers, onChange }: { headers: Settings; onChange: (headers: Settings) => void }) {
  const given = Object.entries(headers).map(([name, value]): Header => [name, asText(value)]);
  const [rows, setRows] = useState(given);
  if (toJSON(written(rows)) !== toJSON(written(given))) setRows(given);
  const change = (next: Header[]) => {
    setRows(next);
    onChange(written(next));
  };
  return (
    <div className="stack tight" role="group" aria-label="Headers">
      {rows.map(([name, value], i) => (
        <div key={i} className="pair row">
          <Input
            className="pair-name"
            aria-label="Header"
            placeholder="Authorization"
            value={name}
            aria-invalid={rows.findLastIndex(([other]) => other === name) !== i}
            onChange={(name) => change(rows.with(i, [name, value]))}
          />
          <Input
            aria-label="Header’s value"
            placeholder="Bearer ${TOKEN}"
            value={value}
            onChange={(value) => change(rows.with(i, [name, value]))}
          />
          <IconButton small label="Remove header" icon={X} onClick={() => change(rows.toSpliced(i, 1))} />
        </div>
      ))}
      <div>
        <Button small icon={Plus} onClick={() => change([...rows, ["", ""]])}>
          Add a header
        </Button>
      </div>
    </div>
  );
}
