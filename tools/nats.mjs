// A throwaway JetStream cluster on loopback, run from the installed nats-server.

import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "./postgres.mjs";

const START_TIMEOUT_MS = 60_000;

/** `NATS_SERVER` if set, else the first on PATH. Debian puts it in /usr/sbin. */
export function findNats() {
  const name = process.platform === "win32" ? "nats-server.exe" : "nats-server";
  const directories = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"];
  const { NATS_SERVER } = process.env;
  return (NATS_SERVER ? [NATS_SERVER] : directories.map((each) => join(each, name))).find(fs.existsSync);
}

/**
 * Resolves once the cluster has a leader. `options` are for the NATS client's `connect`. `config`, for each
 * server, replaces the token that they would otherwise ask for.
 */
export async function startNats({ size = 3, config: own = /** @type {any} */ (undefined) } = {}) {
  const program = findNats();
  if (!program) throw new Error("Found no nats-server. Install it, or set NATS_SERVER to its path.");
  const home = fs.mkdtempSync(join(tmpdir(), "pgtopic-nats-"));
  // Other users of the machine can reach loopback.
  const token = `t${randomBytes(16).toString("hex")}`;
  const ports = new Set();
  while (ports.size < 2 * size) ports.add(await freePort());
  const [clientPorts, routePorts] = [[...ports].slice(0, size), [...ports].slice(size)];

  const nodes = clientPorts.map((port, index) => {
    const name = `n${index}`;
    const [config, log] = ["conf", "log"].map((extension) => join(home, `${name}.${extension}`));
    const cluster = {
      name: "test",
      listen: `127.0.0.1:${routePorts[index]}`,
      authorization: { user: "route", password: token },
      routes: routePorts.map((each) => `nats://route:${token}@127.0.0.1:${each}`),
    };
    const settings = {
      server_name: name,
      listen: `127.0.0.1:${port}`,
      log_file: log,
      ...own ?? { authorization: { token } },
      jetstream: { store_dir: join(home, name), ...own?.jetstream },
      ...size > 1 && { cluster },
    };
    fs.writeFileSync(config, JSON.stringify(settings, null, 2));
    let child;
    const isRunning = () => child?.exitCode === null && child.signalCode === null;
    return {
      name,
      url: `nats://127.0.0.1:${port}`,
      isRunning,
      log: () => fs.readFileSync(log, { encoding: "utf8", flag: "a+" }),
      start() {
        if (isRunning()) return;
        child = spawn(program, ["-c", config], { stdio: "ignore" });
        child.unref();
      },
      async kill() {
        if (!isRunning()) return;
        child.ref();
        child.kill("SIGKILL");
        await once(child, "exit");
      },
    };
  });

  // Synchronous, because it also runs on "exit".
  function cleanUp() {
    process.off("exit", cleanUp);
    for (const node of nodes) node.kill();
    fs.rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  }
  process.on("exit", cleanUp);

  for (const node of nodes) node.start();
  const deadline = Date.now() + START_TIMEOUT_MS;
  const isReady = () =>
    nodes.every((node) => node.log().includes("Server is ready")) &&
    (size === 1 || nodes.some((node) => /cluster (new )?metadata leader/.test(node.log())));
  while (!isReady()) {
    if (!nodes.every((node) => node.isRunning()) || Date.now() > deadline) {
      const logs = nodes.map((node) => node.log()).join("\n");
      cleanUp();
      throw new Error(`nats-server did not start:\n${logs}`);
    }
    await sleep(20);
  }

  return {
    nodes,
    options: { servers: nodes.map((node) => node.url), token, maxReconnectAttempts: -1, reconnectTimeWait: 200 },
    destroy: () => Promise.all(nodes.map((node) => node.kill())).finally(cleanUp),
  };
}
