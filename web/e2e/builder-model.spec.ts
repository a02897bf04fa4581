// The builder's edits of a graph, which need no browser.
import { test } from "@playwright/test";
import { editDefinition } from "../src/pages/builder/model/draft.ts";
import { addNode, connect, removeNode, ungroup } from "../src/pages/builder/model/edits.ts";
import { canConnect, definitionOf, readGraph } from "../src/pages/builder/model/graph.ts";
import { changed, type Json, printJson } from "../src/pages/builder/model/json.ts";
import { kindOf } from "../src/pages/builder/model/kinds.ts";
import { detourOf } from "../src/pages/builder/model/layout.ts";
import { withCondition, withoutCondition } from "../src/pages/builder/model/logic.ts";
import type { NodeReport } from "../src/pages/builder/model/reports.ts";
import { asRequest } from "../src/pages/builder/model/request.ts";
import { expect, test as withServer } from "./harness.ts";

const nodes = {
  L: { action: "load", parameters: { dataset: { name: "orders" } } },
  A: { action: "schema", sources: ["L"] },
  B: { action: "schema", sources: ["A"] },
  O: { action: "outputD360", sources: ["B"], parameters: { name: "copy__dll", type: "dataLakeObject" } },
};
const boxed = {
  nodes,
  ui: {
    nodes: {
      L: { left: 0, top: 0 },
      T: { left: 140, top: 0, graph: { B: { mine: 1 }, A: null } },
      O: { left: 280, top: 0 },
    },
    connectors: [
      { source: "L", target: "T", mine: 2 },
      { source: "T", target: "O" },
    ],
  },
};

/** Each card with its nodes and its place, from left to right. */
const drawn = (definition: Json) =>
  readGraph(definition)
    .cards.sort((a, b) => a.place!.left - b.place!.left)
    .map(({ members, place }) => `${members.map(({ id }) => id).join("+")}@${place!.left}`);

test("edits keep the boxes and connectors of Data 360's layout true", () => {
  const added = addNode(boxed, { kind: kindOf("filter"), after: "A" }).definition;
  expect(drawn(added)).toEqual(["L@0", "A+B@140", "FILTER0@280", "O@420"]);
  expect(added).toMatchObject({
    nodes: { FILTER0: { sources: ["B"] }, O: { sources: ["FILTER0"] } },
    ui: { connectors: [{ mine: 2 }, { source: "T", target: "FILTER0" }, { source: "FILTER0", target: "O" }] },
  });
  expect(removeNode(boxed, "A")).toMatchObject({
    nodes: { B: { sources: ["L"] } },
    ui: { connectors: boxed.ui.connectors },
  });
  expect(drawn(ungroup(boxed, "T"))).toEqual(["L@0", "A@140", "B@280", "O@420"]);
  expect(ungroup(boxed, "T")).toMatchObject({ ui: { nodes: { TRANSFORM0: { graph: { B: { mine: 1 } } } } } });
  expect([canConnect(readGraph(boxed), "B", "A"), canConnect(readGraph(boxed), "L", "B")]).toEqual([false, true]);
});

test("nodes in a list stay in a list, and a repeated definition stays the same", () => {
  const listed = { nodes: Object.entries(nodes).map(([id, node]) => ({ id, ...node })) };
  const draft = { document: { definition: listed, definitions: [listed, boxed] }, settings: {} };
  const { document } = editDefinition(draft, 0, (old) =>
    connect(removeNode(old, "A"), { source: "L", target: "O", slot: 0 }),
  );
  const wanted = { nodes: [{ id: "L" }, { id: "B", sources: ["L"] }, { id: "O", sources: ["L"] }] };
  expect(document).toMatchObject({ definition: wanted, definitions: [wanted, {}] });
  expect(definitionOf(document, 1)).toBe(boxed);
});

test("an output's key follows its name, and goes with it", () => {
  const draft = { document: boxed, settings: { outputs: { copy__dll: { key: "ref" } } } };
  const renamed = editDefinition(draft, 0, (old) =>
    changed(old, (root) => root.at("nodes").at("O").at("parameters").at("name").set("other__dlm")),
  );
  expect(renamed.settings).toEqual({ outputs: { "model.other": { key: "ref" } } });
  expect(editDefinition(renamed, 0, (old) => removeNode(old, "O")).settings).toEqual({ outputs: {} });
});

test("logic follows its conditions", () => {
  const removed: [string, number, number, string | undefined][] = [
    ["1 AND (2 OR 3)", 0, 3, "1 OR 2"],
    ["1 and (2 or not 3) or 10", 1, 10, "(1 AND NOT 2) OR 9"],
    ["NOT (1 OR 2)", 1, 2, "NOT 1"],
    ["1 OR 2", 0, 2, undefined],
    ["1 OR 2", 0, 3, "1"],
    ["(1 OR 2 AND 3", 1, 3, "(1 OR ? AND 2"],
  ];
  for (const [logic, index, count, wanted] of removed) expect(withoutCondition(logic, index, count)).toBe(wanted);
  expect([withCondition("1 OR 2", 2), withCondition("1 OR NOT 2", 2), withCondition("", 2)]).toEqual([
    "1 OR 2 OR 3",
    "(1 OR NOT 2) AND 3",
    undefined,
  ]);
});

test("a line goes around the cards between its ends, and only then", () => {
  const at = (column: number, row: number) => ({ left: 140 * column, top: 140 * row });
  const size = { width: 176, height: 60 };
  const cards = [at(0, 0), at(1, 0), at(2, 0), at(3, 0), at(1, 1)];
  expect(detourOf(at(0, 0), at(3, 0), cards, size)).toEqual({ from: 224, to: 624, y: 72 });
  expect(detourOf(at(0, 0), at(1, 1), cards, size)).toBeUndefined();
  expect(detourOf(at(0, 2), at(3, 2), cards, size)).toBeUndefined();
});

withServer("a graph that is downloaded as a request is imported with its key", async ({ tarn }) => {
  await tarn.addStream("orders", "id,ref\no1,r1\n");
  const draft = { document: boxed, settings: { outputs: { copy: { key: "ref" } } } };
  const report = await tarn.api<{ nodes: NodeReport[] }>("POST /graphs/copy/inspect", {
    ...draft,
    document: printJson(boxed),
  });
  await tarn.api("POST /import", { content: printJson(asRequest("copy", draft, report.nodes)) });
  const { steps } = await tarn.api<{ steps: unknown[] }>("GET /lineage");
  expect(steps.at(-1)).toMatchObject({ name: "copy", writes: [{ key: ["ref"] }] });
});
