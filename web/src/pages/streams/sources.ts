import type { Settings } from "@/authoring/settings";

/** One setting of a source, as its form shows it. */
export interface SourceSetting {
  key: string;
  label: string;
  hint?: string;
  required?: boolean;
  /** The first is the default. */
  options?: string[];
  /** Its value must stay out of the project's files. */
  secret?: boolean;
  /** It is typed with commas, and written as a list. */
  list?: boolean;
}

export interface Source {
  label: string;
  /** The stream's key for it. */
  key: string;
  settings: SourceSetting[];
  /** What a new stream starts with. */
  blank: Settings;
  /** The setting that a new stream is named after. */
  namedAfter?: string;
  /** It gives its own fields, and applies changes in its own order. */
  connector?: boolean;
  /** It would use the server's own files or credentials, so the server takes its address only from disk. */
  onDisk?: boolean;
}

const secret = { secret: true, hint: "A variable, as in ${NAME}" };

/** The kinds of stream, by their names in an address. */
export const sources = {
  files: { label: "Files", key: "files", settings: [], blank: { files: "" } },
  postgres: {
    label: "PostgreSQL",
    key: "postgres",
    connector: true,
    namedAfter: "table",
    blank: { postgres: { url: "${PG_URL}" } },
    settings: [
      { key: "url", label: "Address", required: true, hint: "A variable that holds postgres://USER:PASSWORD@HOST/DB" },
      { key: "table", label: "Table", required: true, hint: "Such as public.customers" },
      { key: "publication", label: "Publication", hint: "One that the table's owner has made" },
      { key: "streaming", label: "Streaming", options: ["auto", "off"] },
    ],
  },
  salesforce: {
    label: "Salesforce",
    key: "salesforce",
    connector: true,
    namedAfter: "object",
    blank: { salesforce: { url: "${SF_URL}", client_id: "${SF_ID}", client_secret: "${SF_SECRET}" }, qualifier: "CRM" },
    settings: [
      { key: "object", label: "Object", required: true, hint: "Such as Contact or Invoice__c" },
      { key: "url", label: "Address", required: true, hint: "The org's My Domain" },
      { key: "client_id", label: "Consumer key", required: true },
      { key: "client_secret", label: "Consumer secret", ...secret },
      { key: "username", label: "User", hint: "To sign in by JWT, in place of the secret" },
      { key: "private_key", label: "Private key", ...secret },
      { key: "where", label: "Condition", hint: "In SOQL. The stream then stays in batch" },
      {
        key: "formulas",
        label: "Formula fields",
        options: ["batch", "refresh"],
        hint: "With refresh, the rest streams",
      },
    ],
  },
  kafka: {
    label: "Kafka",
    key: "kafka",
    connector: true,
    namedAfter: "topic",
    blank: { kafka: {} },
    settings: [
      { key: "brokers", label: "Brokers", required: true, list: true, hint: "HOST:PORT, with commas between" },
      { key: "topic", label: "Topic", required: true },
      { key: "format", label: "Format", options: ["json", "avro"] },
      { key: "registry", label: "Schema registry", hint: "Its URL, for Avro" },
      { key: "envelope", label: "Envelope", options: ["none", "debezium"] },
      { key: "user", label: "User", hint: "Signing in turns TLS on" },
      { key: "password", label: "Password", ...secret },
      { key: "sasl", label: "Mechanism", options: ["plain", "scram-sha-256", "scram-sha-512"] },
    ],
  },
  iceberg: {
    label: "Iceberg",
    key: "iceberg",
    connector: true,
    onDisk: true,
    namedAfter: "table",
    blank: { iceberg: {} },
    settings: [
      { key: "catalog", label: "Catalog", hint: "A REST URL, glue, sqlite:///PATH or postgres://ADDRESS" },
      { key: "table", label: "Table", hint: "With its namespace, as in shop.orders" },
      { key: "metadata", label: "Metadata file", hint: "In place of a catalog and a table" },
      { key: "catalog_name", label: "Catalog name", hint: "For a SQL or Glue catalog" },
      { key: "warehouse", label: "Warehouse" },
      { key: "token", label: "Token", ...secret },
      { key: "credential", label: "OAuth credential", ...secret },
    ],
  },
  s3: { label: "S3", key: "files", onDisk: true, settings: [], blank: { files: "s3://" } },
  api: {
    label: "Ingestion API",
    key: "api",
    namedAfter: "object",
    blank: { api: {} },
    settings: [
      { key: "source", label: "Source", required: true, hint: "Such as web" },
      { key: "object", label: "Object", required: true, hint: "Such as click" },
    ],
  },
} satisfies Record<string, Source>;

export function kindOfSource(settings: Settings): Source {
  if (typeof settings.files === "string" && settings.files.startsWith("s3://")) return sources.s3;
  return Object.values<Source>(sources).find(({ key }) => key in settings) ?? sources.files;
}
