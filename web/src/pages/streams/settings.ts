import type { Definition, Schemas } from "@/api";
import { kindOfSource } from "./sources.ts";

type FieldSettings = string | { type: string; from?: string; format?: string; timezone?: string };

export interface StreamSettings {
  files?: string;
  key?: string | string[];
  write?: string;
  fields?: Record<string, FieldSettings>;
  [other: string]: unknown;
}

export const settingsOf = ({ settings }: Pick<Definition, "settings">) => (settings ?? {}) as StreamSettings;
export const streamLink = (name: string) => `/streams/${encodeURIComponent(name)}`;

/** Where a stream's rows come from, in a few words. */
export const sourceOf = (settings: StreamSettings) => settings.files ?? kindOfSource(settings).label;

export const fieldTypes = [
  "text",
  "integer",
  "number(18,2)",
  "number",
  "float",
  "currency",
  "percent",
  "boolean",
  "date",
  "datetime",
  "email",
  "phone",
  "url",
];

/** One column of a file, as it is being reviewed. */
export interface ReviewedField {
  proposed: Schemas["ScaffoldProposedField"];
  name: string;
  type: string;
  /** The pattern of its dates, where that had to be chosen. */
  format?: string;
  loaded: boolean;
  isKey: boolean;
}

const extensionOf = (file: string) => /(\.[^.]+)?(\.gz)?$/i.exec(file)![0];

/** A file's name that is not hidden, and means nothing special in a path or a pattern. */
const safeName = (file: string) => file.replace(/^[.~\s]+|[\\/:*?[\]{}]/g, "_");

export const firstPath = (folder: string, file: string) => `${folder}/${safeName(file)}`;

/** The proposed settings, with what the review changed. */
export function reviewedSettings(
  proposal: Schemas["ScaffoldProposal"],
  fields: ReviewedField[],
  folder: string,
  file: string,
  replaces: boolean,
): StreamSettings {
  const { key: _key, write: _write, fields: proposedFields = {}, ...reading } = settingsOf(proposal);
  const loaded = fields.filter((field) => field.loaded);
  const key = loaded.filter((field) => field.isKey).map((field) => field.name);
  const fieldSettings = ({ proposed, name, type, format }: ReviewedField): FieldSettings => {
    const written = proposedFields[proposed.name];
    const kept = /^date/.test(type) ? { ...(typeof written === "object" && written), ...(format && { format }) } : {};
    const settings = { ...kept, type, ...(name === proposed.column ? {} : { from: proposed.column }) };
    return Object.keys(settings).length === 1 ? type : settings;
  };
  const extension = extensionOf(safeName(file)).replace(/(?<=.)\.gz$/i, "");
  const files = `${folder}/*${extension.toLowerCase()}`;
  // A row's place means nothing once its file is saved again, so without a key the files are read anew.
  const source =
    key.length === 0
      ? { files: replaces ? firstPath(folder, file) : files, key: "_row", write: "replace" }
      : { files, key: key.length === 1 ? key[0] : key };
  return {
    ...source,
    ...reading,
    fields: Object.fromEntries(loaded.map((field) => [field.name, fieldSettings(field)])),
  };
}

/** Whether the server can put a file where a pattern will find it. */
export const takesUploads = (pattern: string | undefined): pattern is string =>
  !!pattern && !/^([/~]|\.\.)|[:$]/.test(pattern);

/** Where a file must go for a pattern to match it, under its own name if that can be. It throws if there is no such place. */
export function uploadPath(pattern: string, file: string): string {
  const parts = pattern.split("/").filter((part) => part && part !== "**");
  const name = safeName(file);
  const last = /[*.]/.test(parts.at(-1) ?? "") ? parts.pop()! : "*";
  const [before = "", after, ...more] = last.split("*");
  if (more.length > 0 || /[*?[]/.test(parts.join("") + before + (after ?? ""))) {
    throw new Error(`Tarn cannot tell where a file belongs under ${pattern}. Copy it there yourself.`);
  }
  const wanted = extensionOf(after ?? before).toLowerCase();
  const given = extensionOf(name).toLowerCase();
  const isPacked = after !== undefined && given === `${wanted}.gz`;
  if (wanted && given !== wanted && !isPacked)
    throw new Error(`This stream reads ${wanted} files, and ${file} is not one.`);
  const bare = wanted ? name.slice(0, -given.length) : name;
  const [, deletion = "", stem = ""] = /^(Deletion_)?(.*)$/s.exec(bare)!;
  if (after === undefined) return [...parts, deletion + before].join("/");
  const ending = after.slice(0, after.length - wanted.length);
  const fitted = `${stem.startsWith(before) ? "" : before}${stem}${stem.endsWith(ending) ? "" : ending}`;
  return [...parts, deletion + fitted + name.slice(bare.length)].join("/");
}
