import { toJSON } from "@/api";
import { asSettings, asText, asTexts, isSettings, patch, type Settings } from "@/authoring/settings";
import type { Form } from "@/authoring/useDraft";
import { kindOfSource, type Source } from "./sources";

export interface EditedField {
  name: string;
  /** Its name in the saved definition, if it is there. */
  saved?: string;
  settings: Settings;
  /** It was written as a map, which it stays. */
  isMap?: boolean;
}

export interface EditedStream {
  source: Source;
  settings: Settings;
  fields: EditedField[];
  /** The source's settings as they were read. */
  before: Settings;
}

/** A renamed field keeps its column and its stored values. */
function writeField({ name, saved, settings, isMap }: EditedField): unknown {
  const renamed = saved !== undefined && saved.toLowerCase() !== name.toLowerCase();
  const from = settings.formula ? undefined : (settings.from ?? saved);
  const written = renamed ? patch(settings, { from, renamed_from: saved }) : settings;
  return isMap || Object.keys(written).length > 1 ? written : written.type;
}

/** The settings that name fields. */
const roles = ["key", "modified", "event_time"];

/** The settings, with each renamed field's new name where they have its saved one. */
function followRenames(settings: Settings, fields: EditedField[]): Settings {
  const follow = (name: unknown) => {
    const field = fields.find(({ saved }) => saved?.toLowerCase() === asText(name).toLowerCase());
    return field && field.name !== field.saved ? field.name : name;
  };
  const followed = (value: unknown) => (Array.isArray(value) ? value.map(follow) : follow(value));
  return Object.fromEntries(
    Object.entries(settings).map(([key, value]) => [key, roles.includes(key) ? followed(value) : value]),
  );
}

const writtenPassword = /(:\/\/[^/@:]*:(?!\$\{)[^/@]+@)|password=(?!\$\{)/;

function missing({ source, settings, fields, before }: EditedStream): string | undefined {
  const own = asSettings(settings[source.key]);
  const lacking = source.settings.find(({ key, required }) => required && asTexts(own[key]).join("") === "");
  if (lacking) return `Fill in ${lacking.label}.`;
  const exposed = source.settings.find(({ key, secret }) => {
    const text = own[key] === before[key] ? "" : asText(own[key]);
    return secret ? text !== "" && !text.includes("${") : writtenPassword.test(text);
  });
  if (exposed) return `${exposed.label} would put a secret in the project's files. Name a variable, as in \${NAME}.`;
  const names = fields.map(({ name }) => name.toLowerCase());
  if (names.includes("")) return "Give every field a name.";
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  return repeated && `Two fields are named ${repeated}. Rename one.`;
}

export const streamForm: Form<EditedStream> = {
  section: "streams",
  read: ({ settings }) => ({
    source: kindOfSource(settings),
    before: asSettings(settings[kindOfSource(settings).key]),
    settings,
    fields: Object.entries(asSettings(settings.fields)).map(([name, written]) =>
      isSettings(written)
        ? { name, saved: name, settings: written, isMap: true }
        : { name, saved: name, settings: { type: written } },
    ),
  }),
  write: ({ settings, fields }) => ({
    settings: patch(followRenames(settings, fields), {
      fields: Object.fromEntries(fields.map((field) => [field.name, writeField(field)])),
    }),
  }),
  missing,
  // Checking a connector asks its source, which must not be a half-typed address.
  checkable: (stream) => !stream.source.connector && !stream.source.onDisk && !missing(stream),
  suggestName: ({ source, settings }) => {
    const named = source.namedAfter && asText(asSettings(settings[source.key])[source.namedAfter]);
    return (
      named
        ?.split(".")
        .at(-1)
        ?.replace(/[^\p{L}\p{N}]+/gu, "_")
        .toLowerCase() || "new_stream"
    );
  },
};

/** A stream as a definition file would have it. JSON is YAML too. */
export const asYAML = (name: string, settings: Settings) =>
  [
    "streams:",
    `  ${toJSON(name)}:`,
    ...Object.entries(settings).map(([key, value]) => `    ${key}: ${toJSON(value)}`),
    "",
  ].join("\n");
