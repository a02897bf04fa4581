import { isSafeNumber, LosslessNumber, parse, stringify } from "lossless-json";
import type { components, paths } from "./schema";

export const prefix = "/tarn/v1";

type Method = "get" | "post" | "put" | "delete";
type Operations = {
  [P in keyof paths]: {
    [M in Method]: P extends `${typeof prefix}${infer Rest}`
      ? paths[P][M] extends { responses: unknown }
        ? { route: `${Uppercase<M>} ${Rest}`; operation: paths[P][M] }
        : never
      : never;
  }[Method];
}[keyof paths];

/** A method and a path of the OpenAPI document, as in "GET /objects/{object}/rows". */
export type Route = Operations["route"];
type Operation<R extends Route> = Extract<Operations, { route: R }>["operation"];
type JSONOf<T> = T extends { content: { "application/json": infer Body } } ? Body : undefined;
type BodyOf<T> = [T] extends [never]
  ? { body?: never }
  : { body: T extends { content: { "application/octet-stream": unknown } } ? Blob : JSONOf<T> };
export type Answer<R extends Route> = Operation<R>["responses"] extends { 200: infer OK } ? JSONOf<OK> : undefined;
export type Input<R extends Route> = Omit<Operation<R>["parameters"], "header" | "cookie"> &
  (Operation<R> extends { requestBody?: infer Body } ? BodyOf<NonNullable<Body>> : { body?: never });
type Arguments<R extends Route> =
  object extends Input<R> ? [input?: Input<R>, signal?: AbortSignal] : [input: Input<R>, signal?: AbortSignal];

/** A refusal. Its status is 0 if the server was not reached. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    /** Each fault in a definition or a query, with its place. */
    readonly problems: components["schemas"]["Problem"][] = [],
  ) {
    super(message);
  }
}

export const unreachable = () => new ApiError(0, "The server does not answer. Check that tarn serve is running.");

/** Reads JSON. A number that a double would change becomes a LosslessNumber, whose String() has every digit. */
export function parseJSON(text: string): unknown {
  return parse(text, null, (digits) => (isSafeNumber(digits) ? Number(digits) : new LosslessNumber(digits)));
}

/** Writes what parseJSON read, with every digit. */
export function toJSON(value: unknown, indent?: number): string {
  return stringify(value, undefined, indent) ?? "null";
}

export function refusal(status: number, text: string): ApiError {
  let model: Partial<components["schemas"]["ErrorModel"]> = {};
  try {
    model = JSON.parse(text) as typeof model;
  } catch {
    // A proxy's error page has only its status to tell.
  }
  const problems = (model.errors ?? []).map(({ message = "", location = "", value }) => ({
    message,
    at: { file: location, ...(typeof value === "object" ? value : {}) },
  }));
  if (status === 401) dispatchEvent(new Event("tarn:unauthorized"));
  return new ApiError(status, model.detail ?? `The server answered with status ${status}.`, problems);
}

/** Fetches from the server, and throws an ApiError unless it agrees. */
export async function send(address: string, init?: RequestInit): Promise<Response> {
  const response = await fetch(address, init).catch((error: unknown) => {
    throw init?.signal?.aborted ? error : unreachable();
  });
  if (!response.ok) throw refusal(response.status, await response.text());
  return response;
}

interface AnyInput {
  path?: Record<string, string | number>;
  query?: Record<string, string | number | boolean | string[] | null | undefined>;
  body?: unknown;
}

function request(route: Route, { path, query, body }: AnyInput = {}, signal?: AbortSignal) {
  const [method, template = ""] = route.split(" ");
  const address = template.replace(/\{(\w+)\}/g, (_, name: string) => encodeURIComponent(path?.[name] ?? ""));
  const search = new URLSearchParams();
  for (const [name, values] of Object.entries(query ?? {})) {
    for (const value of [values ?? []].flat()) search.append(name, String(value));
  }
  const content =
    body === undefined || body instanceof Blob
      ? { body }
      : { body: toJSON(body), headers: { "Content-Type": "application/json" } };
  return send(`${prefix}${address}${search.size ? "?" : ""}${search}`, { method, signal, ...content });
}

/** Calls a route, and gives its answer or throws an ApiError. */
export async function api<R extends Route>(route: R, ...[input, signal]: Arguments<R>): Promise<Answer<R>> {
  const text = await (await request(route, input, signal)).text();
  return (text ? parseJSON(text) : undefined) as Answer<R>;
}

/** Hands the browser a file to save. */
export function saveFile(name: string, content: Blob) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(content), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Saves a query's whole result. No text in a CSV file can run as a formula. */
export async function downloadQuery(sql: string, format: "csv" | "json" | "jsonl" | "parquet", name = "rows") {
  const query = { format, spreadsheet: format === "csv" };
  saveFile(`${name}.${format}`, await (await request("POST /query/download", { query, body: { sql } })).blob());
}

/** Lets a library's own style element through the content security policy. */
export const cspNonce = document.querySelector<HTMLMetaElement>("meta[property=csp-nonce]")?.nonce ?? "";
