// What the browser keeps for a directory or a site: settings, and shelves of games and studies.

const VERSION = 2;

let scope = "";
/** What the browser refused to store lasts until a reload. */
const unstored = new Map();

/** @param {string} key Of the directory or the site. */
export function open(key) {
  scope = key;
}

/** @param {string} name */
function keyOf(name) {
  return `lojfer ${JSON.stringify(scope)} ${name}`;
}

/**
 * Even naming a storage fails in a browser that blocks it.
 * @template T
 * @param {() => T} action
 */
export function unlessBlocked(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

/** @param {() => string | null} getText */
function parse(getText) {
  const stored = unlessBlocked(() => JSON.parse(getText() ?? "null"));
  return stored?.version === VERSION ? stored.value : null;
}

/**
 * A setting as this tab left it, or in a new tab as any tab did.
 * @param {string} name
 */
export function recall(name) {
  return parse(() => sessionStorage.getItem(keyOf(name))) ?? parse(() => localStorage.getItem(keyOf(name)));
}

/**
 * @param {string} name
 * @param {unknown} value
 */
export function remember(name, value) {
  const text = JSON.stringify({ version: VERSION, value });
  unlessBlocked(() => sessionStorage.setItem(keyOf(name), text));
  unlessBlocked(() => localStorage.setItem(keyOf(name), text));
}

/**
 * Gives a control its remembered value, and remembers its changes.
 * @param {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} control
 */
export function keepValue(control, name = control.id) {
  const property = control.type === "checkbox" ? "checked" : "value";
  const stored = recall(name);
  const isOffered = !("options" in control) || [...control.options].some((option) => option.value === stored);
  if (stored !== null && isOffered) Reflect.set(control, property, stored);
  control.addEventListener("input", () => remember(name, Reflect.get(control, property)));
}

/**
 * Things of one kind that all tabs share. Each has its own key, so that saving one never touches another.
 * @template T
 */
export class Shelf {
  #kind;

  /** @param {string} kind */
  constructor(kind) {
    this.#kind = kind;
  }

  /** @param {string} id */
  key(id) {
    return keyOf(`${this.#kind}/${id}`);
  }

  /**
   * @param {string} id
   * @returns {T | null}
   */
  read(id) {
    return parse(() => unstored.get(this.key(id)) ?? localStorage.getItem(this.key(id)));
  }

  /**
   * @param {string} id
   * @param {T} value
   */
  write(id, value) {
    const text = JSON.stringify({ version: VERSION, value });
    try {
      localStorage.setItem(this.key(id), text);
      unstored.delete(this.key(id));
    } catch {
      unstored.set(this.key(id), text);
    }
    document.getElementById("unstored")?.toggleAttribute("hidden", unstored.size === 0);
  }

  /** @param {string} id */
  remove(id) {
    unstored.delete(this.key(id));
    unlessBlocked(() => localStorage.removeItem(this.key(id)));
  }

  all() {
    const keys = new Set([...(unlessBlocked(() => Object.keys(localStorage)) ?? []), ...unstored.keys()]);
    const prefix = this.key("");
    return [...keys]
      .filter((key) => key.startsWith(prefix))
      .flatMap((key) => this.read(key.slice(prefix.length)) ?? []);
  }
}
