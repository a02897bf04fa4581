import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import { syntaxTree } from "@codemirror/language";

export interface EditorField {
  name: string;
  type?: string;
}

export interface EditorObject {
  /** As SQL names it, such as orders or model.Individual. */
  name: string;
  fields: readonly EditorField[];
}

export interface EditorFunction {
  name: string;
  group: string;
  doc: string;
  forms: readonly string[] | null;
}

/** What can be completed. */
export interface Vocabulary {
  fields?: readonly EditorField[] | undefined;
  objects?: readonly EditorObject[] | undefined;
  functions?: readonly EditorFunction[] | undefined;
}

export const formulaWords = "and or not in is null true false case when then else end like ilike between interval as";
export const queryWords =
  `${formulaWords} select distinct from where group by having qualify order asc desc nulls limit offset ` +
  "join left right inner full outer cross on using union all except intersect with over partition exists";

const plainName = /^[\p{L}_][\p{L}\p{N}_]*$/u;

/** A name as SQL and formulas must spell it. */
export function quoteName(name: string): string {
  const isPlain = plainName.test(name) && !queryWords.split(" ").includes(name.toLowerCase());
  return isPlain ? name : `"${name.replaceAll('"', '""')}"`;
}

function quoteObject(name: string): string {
  const [, layer = "", object = name] = /^((?:lake|model|insight|segment|activation)\.)?(.*)$/s.exec(name) ?? [];
  return layer + quoteName(object);
}

function fieldOption(field: EditorField, boost = 2): Completion {
  return { label: field.name, apply: quoteName(field.name), detail: field.type ?? "", type: "property", boost };
}

function functionOptions(functions: readonly EditorFunction[]): Completion[] {
  return functions.flatMap((entry) => {
    const name = entry.name.toUpperCase();
    const forms = entry.forms?.filter((form) => form.startsWith(`${name}(`)) ?? [];
    const [first] = forms;
    if (first === undefined) return [];
    const option: Completion = {
      label: name,
      detail: first.slice(name.length),
      info: `${forms.join("\n")}\n\n${entry.doc.replaceAll("`", "")}`,
      type: "function",
      apply: (view, _option, from, to) => {
        const hasBracket = view.state.sliceDoc(to, to + 1) === "(";
        const anchor = from + name.length + (first === `${name}()` ? 2 : 1);
        view.dispatch({
          changes: { from, to, insert: hasBracket ? name : `${name}()` },
          selection: { anchor },
          userEvent: "input.complete",
        });
      },
    };
    return [option];
  });
}

/** The objects that a query reads, by each name that it may call them, in lower case. */
function objectsIn(query: string, objects: readonly EditorObject[]): Map<string, EditorObject> {
  const bare = (name: string) => name.replaceAll('"', "").toLowerCase();
  const last = (name: string) => name.slice(name.lastIndexOf(".") + 1);
  const read = new Map<string, EditorObject>();
  const sources =
    /(?:\b(?:from|join)\s+|,\s*)((?:[\p{L}\p{N}_.]|"[^"]*")+)(?=(?:\s+as)?\s+([\p{L}_][\p{L}\p{N}_]*)|)/giu;
  for (const [, written = "", alias] of query.matchAll(sources)) {
    const name = bare(written).replace(/^lake\./, "");
    const object =
      objects.find((o) => bare(o.name).replace(/^lake\./, "") === name) ??
      objects.find((o) => last(bare(o.name)) === name);
    if (!object) continue;
    read.set(last(name), object);
    if (alias) read.set(alias.toLowerCase(), object);
  }
  return read;
}

/** Completes a word, or a name that is being written in double quotes. */
export function complete(
  context: CompletionContext,
  isQuery: boolean,
  vocabulary: Vocabulary,
): CompletionResult | null {
  const { fields = [], objects = [], functions = [] } = vocabulary;
  const token = syntaxTree(context.state).resolveInner(context.pos, -1);
  if (/String|Comment|Number/.test(token.name)) return null;

  const read = objectsIn(context.state.doc.toString(), objects);
  const known = new Map(
    [...fields, ...[...read.values()].flatMap((object) => object.fields)].map((field) => [field.name, field]),
  );
  const fieldOptions = [...known.values()].map((field) => fieldOption(field));
  if (token.name === "QuotedIdentifier") {
    const closed = context.state.sliceDoc(context.pos, context.pos + 1) === '"';
    if (context.pos === token.to && token.to - token.from > 1 && context.state.sliceDoc(token.to - 1, token.to) === '"')
      return null;
    const options = fieldOptions.map((option): Completion => ({
      ...option,
      apply: (view, _option, from, to) => {
        const insert = `${option.label.replaceAll('"', '""')}"`;
        view.dispatch({
          changes: { from, to: closed ? to + 1 : to, insert },
          selection: { anchor: from + insert.length },
        });
      },
    }));
    return { from: token.from + 1, options };
  }

  const word = context.matchBefore(/[\w.\u00C0-\uFFFF]*/) ?? { from: context.pos, text: "" };
  if (word.text === "" && !context.explicit) return null;
  const dot = word.text.lastIndexOf(".");
  const owner = dot < 0 ? undefined : read.get(word.text.slice(0, dot).split(".").pop()?.toLowerCase() ?? "");
  if (owner) return { from: word.from + dot + 1, options: owner.fields.map((field) => fieldOption(field)) };

  const wantsObject = /\b(from|join)\s+$/i.test(context.state.sliceDoc(Math.max(0, word.from - 40), word.from));
  const objectOptions = objects.map((object): Completion => ({
    label: object.name,
    apply: quoteObject(object.name),
    type: "class",
    boost: -1,
  }));
  if (wantsObject && objectOptions.length > 0) return { from: word.from, options: objectOptions };
  const words = (isQuery ? queryWords : formulaWords)
    .split(" ")
    .map((keyword): Completion => ({ label: keyword.toUpperCase(), type: "keyword", boost: 1 }));
  return { from: word.from, options: [...fieldOptions, ...functionOptions(functions), ...objectOptions, ...words] };
}
