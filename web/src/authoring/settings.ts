import { formatValue } from "@/format";

/** A definition's keys as its file has them. Editors change the ones that they know, and pass the rest through. */
export type Settings = Record<string, unknown>;

export const isSettings = (value: unknown): value is Settings =>
  typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;

export const asSettings = (value: unknown): Settings => (isSettings(value) ? value : {});

/** YAML gives 2024 as a number, which a name or a formula may look like. */
export const asText = (value: unknown): string => formatValue(value);

/** A list may be written as its one item. */
export const asList = (value: unknown): unknown[] => (value == null ? [] : Array.isArray(value) ? value : [value]);

export const asTexts = (value: unknown): string[] => asList(value).map(asText);

const saysNothing = (value: unknown) =>
  value === undefined ||
  value === "" ||
  ((Array.isArray(value) || isSettings(value)) && Object.keys(value).length === 0);

/** Changes some keys where they stand, and takes out those that are given nothing. */
export function patch(settings: Settings, changes: Settings): Settings {
  return Object.fromEntries(
    Object.entries({ ...settings, ...changes }).filter(
      ([key, value]) => !(Object.hasOwn(changes, key) && saysNothing(value)),
    ),
  );
}

/** Gives a key another name where it stands. */
export const renameKey = (settings: Settings, from: string, to: string): Settings =>
  Object.fromEntries(Object.entries(settings).map(([key, value]) => [key === from ? to : key, value]));

/** What a number box holds: a number once it is one, and until then the text, which a check refuses. */
export const numberOrText = (text: string) => (text !== "" && String(Number(text)) === text ? Number(text) : text);
