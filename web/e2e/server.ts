import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const binary = process.env.TARN_TEST_BINARY ?? fileURLToPath(new URL("../../bin/tarn", import.meta.url));

export type Project = "empty" | "demo" | "broken";

/** The real binary, serving a project in a temporary folder. */
export class Tarn {
  readonly #scratch = mkdtempSync(join(tmpdir(), "tarn-web-"));
  readonly dir = join(this.#scratch, "shop");
  readonly token = randomBytes(24).toString("hex");
  url = "";
  #server?: ChildProcess;

  /** Makes the project and serves it. */
  async start(project: Project) {
    execFileSync(binary, [project === "demo" ? "demo" : "init", this.dir], { stdio: "pipe" });
    if (project === "broken") this.write("tarn.yaml", "streams: [\n");
    const server = spawn(binary, ["-C", this.dir, "serve", "--json", "--listen", "127.0.0.1:0"], {
      env: { ...process.env, TARN_TOKEN: this.token },
    });
    this.#server = server;
    this.url = await new Promise((resolve, reject) => {
      let [output, log] = ["", ""];
      server.stderr.on("data", (chunk) => (log += chunk));
      server.stdout.on("data", (chunk) => {
        const url = /"url":\s*"([^"]+)"/.exec((output += chunk))?.[1];
        if (url) resolve(url);
      });
      server.on("exit", () => reject(new Error(`tarn serve ended:\n${log}`)));
    });
  }

  async stop() {
    if (this.#server?.kill()) await once(this.#server, "exit");
    rmSync(this.#scratch, { recursive: true, force: true });
  }

  /** Runs a command in the project, and gives its output. */
  cli(...args: string[]): string {
    return execFileSync(binary, ["-C", this.dir, ...args], { encoding: "utf8", stdio: "pipe" });
  }

  signInLink(): string {
    return (JSON.parse(this.cli("token", "link", "--json", "--url", this.url)) as { link: string }).link;
  }

  /** Calls a route as an admin, as in api("POST /runs?wait=true", {}). */
  async api<T = unknown>(route: string, body?: unknown): Promise<T> {
    const [method, path] = route.split(" ");
    const headers = { Authorization: `Bearer ${this.token}`, "Content-Type": "application/json" };
    const response = await fetch(`${this.url}/tarn/v1${path}`, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${route}: ${response.status} ${await response.text()}`);
    return (await response.json()) as T;
  }

  /** Replaces a file all at once, so that the server never reads half of it. */
  write(file: string, content: string) {
    const staged = join(this.#scratch, "staged");
    writeFileSync(staged, content);
    mkdirSync(dirname(join(this.dir, file)), { recursive: true });
    renameSync(staged, join(this.dir, file));
  }

  read(file: string): string {
    return readFileSync(join(this.dir, file), "utf8");
  }

  /** Adds a stream for some CSV, and loads it. */
  async addStream(name: string, csv: string, key = ["id"]) {
    const path = `inbox/${name}/${name}.csv`;
    this.write(path, csv);
    await this.api("POST /add", { path, name, key });
    await this.api("POST /runs?wait=true", { names: [name] });
  }
}
