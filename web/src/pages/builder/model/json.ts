import { isLosslessNumber, LosslessNumber, parse, stringify } from "lossless-json";

export type Json = null | boolean | number | string | LosslessNumber | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json | undefined;
}

/** Keeps the digits of a number that JavaScript would print differently. */
export function parseJson(text: string): Json {
  return parse(text, null, (digits) =>
    String(Number(digits)) === digits ? Number(digits) : new LosslessNumber(digits),
  ) as Json;
}

export function printJson(value: Json, indent?: number): string {
  return stringify(value, null, indent) ?? "null";
}

export function isObject(value: Json | undefined): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isLosslessNumber(value);
}

/** Makes the spellings of a key or an enum value equal, as the server does: LEFT_OUTER and LeftOuter. */
export function fold(text: string): string {
  return text.replace(/[_\- ]/g, "").toLowerCase();
}

/** The first of those keys that an object has, as it spells it. */
function spelling(value: Json | undefined, keys: readonly string[]): string | undefined {
  if (!isObject(value)) return undefined;
  for (const key of keys) {
    const found = Object.hasOwn(value, key) ? key : Object.keys(value).find((other) => fold(other) === fold(key));
    if (found !== undefined && value[found] !== null) return found;
  }
  return undefined;
}

/**
 * A place in some JSON, which may be absent. It reads as loosely as the server does. Writing copies only the path to
 * it, so everything that the builder does not know is kept as it was spelled.
 */
export class Place {
  readonly value: Json | undefined;
  /** Undefined removes it. Changes with one `merge` in quick succession are undone together. */
  readonly set: (value: Json | undefined, merge?: string) => void;
  readonly path: string;

  constructor(value: Json | undefined, set: Place["set"] = () => undefined, path = "") {
    this.value = value;
    this.set = set;
    this.path = path;
  }

  /** A member, under the first of those keys that is there, in any spelling. */
  at(key: string, ...aliases: string[]): Place {
    return this.exactly(spelling(this.value, [key, ...aliases]) ?? key);
  }

  /** A member whose key is a name that the user chose. */
  exactly(key: string): Place {
    const object = isObject(this.value) ? this.value : {};
    const set: Place["set"] = (value, merge) =>
      this.set(
        value === undefined
          ? Object.fromEntries(Object.entries(object).filter(([other]) => other !== key))
          : { ...object, [key]: value },
        merge,
      );
    return new Place(Object.hasOwn(object, key) ? object[key] : undefined, set, `${this.path}/${key}`);
  }

  /** The same place, written in another way. */
  writing(set: Place["set"]): Place {
    return new Place(this.value, set, this.path);
  }

  /** Sets several members at once. */
  assign(members: JsonObject, merge?: string): void {
    this.set(
      Object.entries(members).reduce<Json>(
        (object, [key, value]) => changed(object, (place) => place.at(key).set(value)),
        this.value ?? {},
      ),
      merge,
    );
  }

  get exists(): boolean {
    return this.value !== undefined && this.value !== null;
  }

  get keys(): string[] {
    return isObject(this.value) ? Object.keys(this.value) : [];
  }

  /** Any value but a list stands for a list of itself. */
  get list(): Json[] {
    if (this.value === undefined || this.value === null) return [];
    return Array.isArray(this.value) ? this.value : [this.value];
  }

  get items(): Place[] {
    return this.list.map((_, i) => this.item(i));
  }

  item(index: number): Place {
    const list = this.list;
    const padded = [...list, ...Array<Json>(Math.max(0, index - list.length)).fill("")];
    const set: Place["set"] = (value, merge) =>
      this.set(value === undefined ? list.toSpliced(index, 1) : padded.toSpliced(index, 1, value), merge);
    return new Place(list[index], set, `${this.path}/${index}`);
  }

  push(value: Json): void {
    this.set([...this.list, value]);
  }

  get text(): string {
    const { value } = this;
    return value === undefined || value === null || Array.isArray(value) || isObject(value) ? "" : value.toString();
  }

  get flag(): boolean {
    return fold(this.text) === "true";
  }

  /** Where a name is: here, or in the object that is here. */
  get named(): Place {
    return isObject(this.value) ? this.at("name", "fieldName", "field") : this;
  }

  get names(): string[] {
    return this.items.map((item) => item.named.text);
  }
}

/** The value after one write to a place within it. */
export function changed(value: Json, write: (place: Place) => void): Json {
  let result = value;
  write(new Place(value, (next) => (result = next ?? null)));
  return result;
}
