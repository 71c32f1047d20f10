/** Downloads PGlite and starts it. */
import { PGlite } from "@electric-sql/pglite";

/** Set by the build: the files beside this script. A host that compresses them does not tell their real size. */
declare const ASSETS: Record<"wasm" | "bundle" | "dataDir", { file: string; bytes: number }>;

export async function boot(onProgress: (fraction: number) => void): Promise<PGlite> {
  const total = Object.values(ASSETS).reduce((sum, { bytes }) => sum + bytes, 0);
  let loaded = 0;

  async function download({ file }: { file: string }): Promise<ReadableStream<Uint8Array<ArrayBuffer>>> {
    const response = await fetch(new URL(file, import.meta.url));
    if (!response.ok || !response.body) throw new Error(`Could not download ${file}: HTTP ${response.status}`);
    return response.body.pipeThrough(
      new TransformStream({
        transform(chunk, controller): void {
          onProgress((loaded += chunk.length) / total);
          controller.enqueue(chunk);
        },
      }),
    );
  }

  const [pgliteWasmModule, fsBundle, loadDataDir] = await Promise.all([
    // The type is set here, so that it does not matter whether the host knows it.
    download(ASSETS.wasm).then((body) =>
      WebAssembly.compileStreaming(new Response(body, { headers: { "content-type": "application/wasm" } }))
    ),
    download(ASSETS.bundle).then((body) => new Response(body).blob()),
    // Starting from a saved, empty database skips initdb, which takes several seconds.
    download(ASSETS.dataDir).then((body) => new Response(body.pipeThrough(new DecompressionStream("gzip"))).blob()),
  ]);
  return await PGlite.create({ pgliteWasmModule, fsBundle, loadDataDir });
}
