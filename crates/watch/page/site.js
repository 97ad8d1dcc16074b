// Requests on a static site. Its manifest answers those about the run, and a pool of workers the others.

export const isSite = document.querySelector("meta[name=static-site]") !== null;

const MOST_IDLE_WORKERS = 3;
/** A module whose one function uses `i16x8.relaxed_dot_i8x16_i7x16_s`. */
const RELAXED_SIMD_PROBE = "AGFzbQEAAAABBQFgAAF7AwIBAAoPAQ0AQQH9D0EC/Q/9kgIL";
/** Sites under one host share the browser's storage. */
const FOLDER = new URL(".", location.href).pathname;

/** @type {Map<string, Promise<any>>} */
const loaded = new Map();
/** @type {{worker: Worker, network: string | null}[]} */
const idle = [];

/**
 * Makes a thing once. One that fails is tried again the next time.
 * @template T
 * @param {string} name
 * @param {() => Promise<T>} make
 * @returns {Promise<T>}
 */
function once(name, make) {
  const made = loaded.get(name) ?? make();
  loaded.set(name, made);
  made.catch(() => loaded.delete(name));
  return made;
}

/** @param {string} path */
async function download(path) {
  const response = await fetch(path).catch(() => null);
  if (!response?.ok) throw new Error(`${path} could not be downloaded. Check your connection, and try again.`);
  return response;
}

/** Only a page that came by HTTPS or from this machine has a cache. */
function openCache() {
  return globalThis.caches?.open(`data of ${FOLDER}`).catch(() => undefined);
}

/**
 * A packed file's content. Its name follows its content, so a cached one is never out of date.
 * @param {string} path
 */
function unpacked(path) {
  return once(path, async () => {
    const cache = await openCache();
    const packed = await ((await cache?.match(path)) ?? (await download(path))).blob();
    const bytes = await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
    await cache?.put(path, new Response(packed)).catch(() => {});
    return bytes;
  });
}

/**
 * Drops what an earlier site in this folder has left in the cache.
 * @param {Manifest} site
 */
async function pruneCache(site) {
  const paths = [site.network, site.progress, ...Object.values(site.earlier), ...Object.values(site.modules)];
  const cache = await openCache();
  for (const request of (await cache?.keys()) ?? []) {
    if (!paths.some((path) => path && request.url.endsWith(path))) cache?.delete(request);
  }
}

/** @returns {Promise<Manifest>} */
function manifest() {
  return once("site.json", async () => {
    const site = await (await download("site.json")).json();
    unpacked(site.network);
    if (site.progress) unpacked(site.progress);
    pruneCache(site);
    navigator.serviceWorker?.register("offline.js").catch(() => {});
    return site;
  });
}

/** @param {Manifest} site */
function engine({ modules }) {
  return once("engine", async () => {
    const isRelaxed = WebAssembly.validate(Uint8Array.from(atob(RELAXED_SIMD_PROBE), (byte) => byte.charCodeAt(0)));
    const [bytes, script] = await Promise.all([
      unpacked(isRelaxed ? modules.relaxed : modules.plain),
      download("worker.js").then((response) => response.text()),
    ]);
    // From a copy in memory, a worker starts without the host.
    const scriptUrl = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
    return { module: await WebAssembly.compile(bytes), scriptUrl };
  });
}

/**
 * A search cannot be interrupted without shared memory, which needs special headers. So its worker is ended instead.
 * @param {Manifest} site
 * @param {[name: string, request: object]} question
 * @param {string | null} network The path of the network that it needs.
 * @param {AbortSignal} [signal]
 */
async function* askWorker(site, question, network, signal) {
  const [{ module, scriptUrl }, weights] = await Promise.all([engine(site), network && unpacked(network)]);
  signal?.throwIfAborted();
  const [taken] = idle.splice(
    Math.max(
      0,
      idle.findIndex((own) => own.network === network),
    ),
    1,
  );
  const worker = taken?.worker ?? new Worker(scriptUrl);
  const held = network ?? taken?.network ?? null;

  const answers = new ReadableStream({
    start(queue) {
      worker.onmessage = ({ data }) => (data === null ? queue.close() : queue.enqueue(JSON.parse(data)));
      worker.onerror = (event) => queue.error(new Error(`The engine has failed: ${event.message}`));
      signal?.addEventListener("abort", () => queue.error(signal.reason));
    },
  }).getReader();
  const isMeasured = site.listing.built_in?.is_measured;
  worker.postMessage({ module, question, weights: network === taken?.network ? null : weights, isMeasured });
  let isReusable = false;
  try {
    for (let next = await answers.read(); !next.done; next = await answers.read()) yield next.value;
    isReusable = idle.length < MOST_IDLE_WORKERS;
  } finally {
    worker.onmessage = null;
    if (isReusable) idle.push({ worker, network: held });
    else worker.terminate();
  }
}

/** @type {Ask} */
export async function* askSite(name, { network, ...request }, signal) {
  const site = await manifest();
  if (name === "runs") yield { ...site.listing, key: FOLDER };
  else if (name === "progress") yield new Response(await unpacked(site.progress ?? "")).json();
  else if (name === "checkpoints") yield { rules: site.rules, checkpoints: site.checkpoints };
  else {
    const path = network === undefined ? null : (site.earlier[String(network?.generation)] ?? site.network);
    yield* askWorker(site, [name, request], path, signal);
    // A visitor who has begun to play or to analyse gets the other checkpoints, for use offline.
    if (path) Object.values(site.earlier).forEach(unpacked);
  }
}
