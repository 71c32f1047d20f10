/** Starts the real runtimes and PgBouncer, on loopback. */
import { execFileSync, spawn, type SpawnOptions } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { type AddressInfo, connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { build, type BuildOptions } from "esbuild";
import ts from "typescript";
import { root } from "../../../tools/bootstrap.mjs";
import { until } from "../../support/fixture.ts";

export type Program = Awaited<ReturnType<typeof launch>>;

export interface HostOptions {
  databaseUrl: string;
  token: string;
  pooled: boolean;
}

const workerd = createRequire(import.meta.url)("workerd").default;
const scratch = mkdtempSync(join(tmpdir(), "pgtopic-edge-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
const QUIET = { HOME: scratch, DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1" };

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

async function launch(port: number, command: string, args: string[], options: SpawnOptions = {}) {
  const child = spawn(command, args, { cwd: root, ...options, env: { PATH: process.env.PATH, ...options.env } });
  const kill = () => child.kill("SIGKILL");
  process.on("exit", kill);
  const exited = once(child, "exit");
  let output = "";
  for (const stream of [child.stdout!, child.stderr!]) stream.on("data", (chunk) => output += chunk);
  await until(() => {
    if (child.exitCode !== null) throw new Error(`${command} did not start:\n${output}`);
    const probe = connect(port, "127.0.0.1");
    return once(probe, "connect").then(() => probe.destroy(), () => false);
  });
  return {
    port,
    output: () => output,
    async stop(signal: NodeJS.Signals = "SIGKILL") {
      process.off("exit", kill);
      child.kill(signal);
      return (await exited)[0];
    },
  };
}

/** The packages `deno` and `bun` hold only launchers, which need an install script or leave an orphan when killed. */
function binary(scope: string, path: string) {
  const directory = join(root, "node_modules", scope);
  const found = readdirSync(directory).map((name) => join(directory, name, path)).find((file) => existsSync(file));
  if (!found) throw new Error(`No package in ${directory} has ${path}. Run npm ci with optional dependencies.`);
  return found;
}

function resident(command: () => string, ...args: string[]) {
  return async ({ databaseUrl, token, pooled }: HostOptions) => {
    const port = await freePort();
    const env = {
      DATABASE_URL: databaseUrl,
      DATABASE_POOLER: String(pooled),
      PGTOPIC_TOKEN: token,
      HOST: "127.0.0.1",
      PORT: String(port),
      ...QUIET,
    };
    return await launch(port, command(), args, { env });
  };
}

export async function bundleWorker(options: BuildOptions = {}) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: options.stdin ? undefined : ["playground/edge/cloudflare.ts"],
    bundle: true,
    format: "esm",
    platform: "node",
    conditions: ["workerd"],
    external: ["cloudflare:*"],
    minify: true,
    ...options,
    write: false,
    metafile: true,
  });
  const { inputs } = Object.values(metafile.outputs)[0];
  return { code: outputFiles[0].text, sources: Object.keys(inputs).filter((path) => inputs[path].bytesInOutput > 0) };
}

function wranglerConfig() {
  const path = join(root, "playground/edge/wrangler.jsonc");
  return ts.parseConfigFileTextToJson(path, readFileSync(path, "utf8")).config;
}

/** With wrangler.jsonc's date and bindings, and workerd's own Hyperdrive binding, which passes bytes straight on. */
async function startWorkerd({ databaseUrl, token }: HostOptions, bundling: BuildOptions = {}) {
  const [port, cronPort, database] = [await freePort(), await freePort(), new URL(databaseUrl)];
  const config = wranglerConfig();
  const [alarm] = config.durable_objects.bindings;
  const home = mkdtempSync(join(scratch, "workerd-"));
  writeFileSync(join(home, "worker.js"), (await bundleWorker(bundling)).code);
  writeFileSync(
    join(home, "config.capnp"),
    `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      services = [
        (name = "main", worker = (
          modules = [(name = "worker.js", esModule = embed "worker.js")],
          compatibilityDate = "${config.compatibility_date}",
          durableObjectNamespaces = [(className = "${alarm.class_name}", uniqueKey = "alarm")],
          durableObjectStorage = (inMemory = void),
          bindings = [
            (name = "${alarm.name}", durableObjectNamespace = "${alarm.class_name}"),
            (name = "PGTOPIC_TOKEN", text = "${token}"),
            (name = "${config.hyperdrive[0].binding}", hyperdrive = (designator = "database", scheme = "postgres",
              database = "${
      database.pathname.slice(1)
    }", user = "${database.username}", password = "${database.password}")),
          ])),
        (name = "cron", worker = (
          modules = [(name = "cron.js", esModule =
            "export default { fetch: async (_, env) => Response.json(await env.MAIN.scheduled({})) }")],
          compatibilityDate = "${config.compatibility_date}",
          compatibilityFlags = ["service_binding_extra_handlers"],
          bindings = [(name = "MAIN", service = "main")])),
        (name = "database", external = (address = "${database.host}", tcp = ())),
        (name = "internet", network = (allow = [])),
      ],
      sockets = [
        (name = "cron", address = "127.0.0.1:${cronPort}", http = (), service = "cron"),
        (name = "main", address = "127.0.0.1:${port}", http = (), service = "main"),
      ]);`,
  );
  const program = await launch(port, workerd, ["serve", "--experimental", join(home, "config.capnp")]);
  return { ...program, triggerCron: async () => await (await fetch(`http://127.0.0.1:${cronPort}/`)).json() };
}

export const runtimes = {
  workerd: startWorkerd,
  deno: resident(() => binary("@deno", "deno"), "run", "-E", "-S", "-N=127.0.0.1", "playground/edge/deno.ts"),
  bun: resident(() => binary("@oven", "bin/bun"), "--no-install", "playground/edge/bun.ts"),
  node: resident(() => process.execPath, "--import=tsx", "playground/edge/node.ts"),
};

/** Serves a bundle whose default export has `fetch`. */
export async function serveBundle(runtime: "workerd" | "deno" | "bun", code: string) {
  const [port, cwd] = [await freePort(), mkdtempSync(join(scratch, "bundle-"))];
  writeFileSync(join(cwd, "main.js"), code);
  writeFileSync(
    join(cwd, "config.capnp"),
    `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      services = [
        (name = "main", worker = (
          modules = [(name = "main.js", esModule = embed "main.js")],
          compatibilityDate = "${wranglerConfig().compatibility_date}")),
        (name = "internet", network = (allow = ["127.0.0.1/32"])),
      ],
      sockets = [(name = "main", address = "127.0.0.1:${port}", http = (), service = "main")]);`,
  );
  const [command, ...args] = {
    workerd: [workerd, "serve", "config.capnp"],
    deno: [binary("@deno", "deno"), "serve", "-E", "-N=127.0.0.1", "--host=127.0.0.1", `--port=${port}`, "main.js"],
    bun: [binary("@oven", "bin/bun"), "--no-install", `--port=${port}`, "main.js"],
  }[runtime];
  return await launch(port, command, args, { cwd, env: QUIET });
}

/** It resets the session after every transaction, so that anything kept in one would go missing. */
export async function startPgBouncer(databaseUrl: string) {
  const [port, url] = [await freePort(), new URL(databaseUrl)];
  const [users, config] = [join(scratch, "users.txt"), join(scratch, "pgbouncer.ini")];
  writeFileSync(users, `"${url.username}" "${url.password}"\n`);
  writeFileSync(
    config,
    `[databases]
* = host=127.0.0.1 port=${url.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = plain
auth_file = ${users}
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
server_reset_query_always = 1
`,
  );
  // PgBouncer refuses to run as root.
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"]));
  const asRoot = process.getuid?.() === 0;
  if (asRoot) chmodSync(scratch, 0o711);
  const owner = asRoot ? { uid: id("-u"), gid: id("-g") } : {};
  const program = await launch(port, "pgbouncer", [config], { cwd: scratch, ...owner });
  url.port = String(port);
  return { ...program, url: url.href };
}
