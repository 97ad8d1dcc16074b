// The engine of a static site. Each message is a question, which gets texts of JSON and then null.

/**
 * The exports of crates/page/src/worker.rs.
 * @typedef {object} Engine
 * @property {WebAssembly.Memory} memory
 * @property {(length: number) => number} reserve
 * @property {(isMeasured: boolean) => void} load
 * @property {(seed: number) => void} ask
 */

/** @type {Engine} */
let engine;

const imports = {
  milliseconds: () => performance.now(),
  /** @type {(start: number, length: number) => void} */
  send: (start, length) => postMessage(new TextDecoder().decode(new Uint8Array(engine.memory.buffer, start, length))),
};

/** @param {Uint8Array} bytes */
function setInput(bytes) {
  const start = engine.reserve(bytes.length);
  new Uint8Array(engine.memory.buffer, start).set(bytes);
}

onmessage = ({ data: { module, question, weights, isMeasured } }) => {
  engine ??= /** @type {Engine} */ (new WebAssembly.Instance(module, { page: imports }).exports);
  if (weights) {
    setInput(new Uint8Array(weights));
    engine.load(isMeasured);
  }
  setInput(new TextEncoder().encode(JSON.stringify(question)));
  engine.ask(Math.random() * 2 ** 32);
  postMessage(null);
};
