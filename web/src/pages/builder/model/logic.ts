// The logic that joins a list of conditions by their numbers, such as 1 AND (2 OR NOT 3). None means that all must hold.

type Logic = number | { not: Logic } | { word: "AND" | "OR"; parts: Logic[] };

/** Reads as the server does, and gives nothing for what it would refuse. */
function parse(text: string): Logic | undefined {
  const tokens = text.toUpperCase().match(/\d+|[A-Z]+|\S/g) ?? [];
  const accept = (token: string) => tokens[0] === token && !!tokens.shift();
  let isValid = true;
  const joined = (word: "AND" | "OR", part: () => Logic): Logic => {
    const parts = [part()];
    while (accept(word)) parts.push(part());
    return parts.length > 1 ? { word, parts } : parts[0]!;
  };
  const or = (): Logic => joined("OR", () => joined("AND", operand));
  function operand(): Logic {
    if (accept("NOT")) return { not: operand() };
    const isBracketed = accept("(");
    const inner = isBracketed ? or() : Number(tokens.shift());
    if (isBracketed ? !accept(")") : Number.isNaN(inner)) isValid = false;
    return inner;
  }
  const logic = or();
  return isValid && tokens.length === 0 ? logic : undefined;
}

function print(logic: Logic, isInner = false): string {
  if (typeof logic === "number") return String(logic);
  if ("not" in logic) return `NOT ${print(logic.not, true)}`;
  const text = logic.parts.map((part) => print(part, true)).join(` ${logic.word} `);
  return isInner ? `(${text})` : text;
}

function without(logic: Logic, gone: number): Logic | undefined {
  if (typeof logic === "number") return logic === gone ? undefined : logic - Number(logic > gone);
  if ("not" in logic) {
    const not = without(logic.not, gone);
    return not === undefined ? undefined : { not };
  }
  const parts = logic.parts.flatMap((part) => without(part, gone) ?? []);
  return parts.length > 1 ? { ...logic, parts } : parts[0];
}

export const joinAll = (word: "AND" | "OR", count: number) =>
  Array.from({ length: count }, (_, i) => i + 1).join(` ${word} `);

/** The logic once one of that many conditions is removed. The others keep their parts in it. */
export function withoutCondition(text: string, index: number, count: number): string | undefined {
  if (text.trim() === "") return undefined;
  const logic = parse(text);
  if (logic === undefined)
    // it is being written, and must not come to mean something
    return text.replace(/\d+/g, (n) => (Number(n) === index + 1 ? "?" : String(Number(n) - Number(Number(n) > index))));
  const rest = without(logic, index + 1);
  return rest === undefined || (rest === 1 && count === 2) ? undefined : print(rest);
}

/** The logic once a condition follows that many others. "Any" goes on meaning any; otherwise it must hold too. */
export function withCondition(text: string, count: number): string | undefined {
  if (text.trim() === "") return undefined;
  const logic = parse(text);
  if (logic !== undefined && count > 1 && print(logic) === joinAll("OR", count)) return joinAll("OR", count + 1);
  const isOr = typeof logic === "object" && "word" in logic && logic.word === "OR";
  return `${isOr ? print(logic, true) : text.trim()} AND ${count + 1}`;
}

/** The numbers of the conditions that some logic leaves out. */
export function unusedConditions(text: string, count: number): number[] {
  const used = text.match(/\d+/g)?.map(Number);
  return used ? Array.from({ length: count }, (_, i) => i + 1).filter((number) => !used.includes(number)) : [];
}
