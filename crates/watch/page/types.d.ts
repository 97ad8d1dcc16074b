// What the answers to the page's requests hold. The Rust files of the same topics make them.

type Side = "white" | "black";

interface NamedMove {
  uci: string;
  san: string;
}

interface Move extends NamedMove {
  from: string;
  to: string;
  /** The other square that a castling king may be dropped on. */
  rook: string | null;
  promotion: string | null;
}

interface Ending {
  winner: Side | null;
  reason: string;
}

/** A game as it is sent. A `start` of null is the rules' start. */
interface GameText {
  rules: string;
  start: string | null;
  moves: string[];
}

/** A game as it is shown. All but `rules`, `fens` and `plies` describe its last position. */
interface GameView {
  rules: string;
  /** Those that White and Black must still give to win, if the rules count them. */
  checks_left: [number, number] | null;
  fens: string[];
  plies: Move[];
  turn: Side;
  check: string | null;
  legal: Move[];
  ending: Ending | null;
  can_win: Record<Side, boolean>;
}

/** Null is the built-in network. */
type Network = { run: string; generation: number } | null;

/** What a user wants. A null run is the built-in network, and a null generation the newest. */
interface Choice {
  run: string | null;
  generation: number | null;
}

interface Checkpoint {
  generation: number;
  elo: number | null;
  unit: string;
  is_trained: boolean;
}

interface RunEntry {
  name: string;
  label: string;
  group: string;
  /** Differs for another run of the same name. */
  identity: string;
  stamp: string;
  is_training: boolean;
}

interface Listing {
  directory: string | null;
  /** Under which the browser keeps games and settings. */
  key: string;
  runs: RunEntry[];
  sweeps_stamp: string;
  problems: string[];
  most_lines: number;
  searches: string[];
  elo_range: [number, number];
  /** The network that is of no run. */
  built_in: { name: string; is_measured: boolean } | null;
}

interface ReplayedGame {
  rules: string;
  fens: string[];
  plies: Move[];
  title: string;
  pgn: string;
  /** Of the network that played it. */
  generation: number;
}

interface Progress {
  state: "training" | "finished" | "untrained" | "stopped" | "shared";
  generation: number;
  seconds_left: number | null;
  figures: [figure: string, meaning: string][];
  /** HTML, in which the server has escaped all names. */
  charts: string;
  games: ReplayedGame[];
  problems: string[];
}

interface SweepEntry {
  name: string;
  state: "running" | "finished" | "stopped";
  training: string[];
  verdict: string | null;
  charts: string | null;
}

interface Branch {
  san: string;
  line: string;
  share: number;
  branches: Branch[];
}

interface Change {
  line: string;
  from: number;
  to: number;
}

interface SearchLine {
  move: Move;
  prior: number;
  visits: number;
  score: string | null;
  wdl: [number, number, number];
  line: string | null;
}

interface SearchReport {
  lines: SearchLine[];
  nodes: number;
  depth: number;
  seconds: number;
  is_done: boolean;
}

interface Answers {
  runs: Listing;
  progress: Progress;
  overlay: { charts: string; problems: string[] };
  sweeps: { sweeps: SweepEntry[]; problems: string[] };
  openings: {
    cost_ms: number;
    rules: string;
    games: number;
    branches: Branch[];
    earlier_generation: number;
    taken_up: Change[];
    given_up: Change[];
  };
  checkpoints: { rules: string; checkpoints: Checkpoint[] };
  game: GameView;
  start: GameView;
  /** One of a text's games. */
  read: {
    names: string[];
    index: number;
    title: string;
    rules: string;
    start: string;
    /** These three are as PGN writes them. */
    tags: string;
    result: string;
    comment: string;
    nodes: (NamedMove & { parent: number | null; annotation: string; comment: string })[];
    has_cut_line: boolean;
  };
  typed: Move[];
  pgn: string;
  reply: { move: Move; accepts_draw: boolean; seconds: number };
  analyse: SearchReport;
  bench: { signature: string; nodes: number; nodes_per_second: number };
}

/** What the server and a static site both do: answer a request with its reports, or with `{ error }`. */
type Ask = (name: string, request: { network?: Network }, signal?: AbortSignal) => AsyncGenerator<any>;

/** A static site's `site.json`. The networks, the progress and the modules are paths. */
interface Manifest {
  listing: Listing;
  rules: string;
  network: string;
  earlier: Record<string, string>;
  checkpoints: Checkpoint[];
  progress?: string;
  modules: { plain: string; relaxed: string };
}

/** A FEN or a PGN, with the rules that hold unless it names others. */
interface Source {
  rules: string;
  text: string;
}

/** A game to look inside, at a ply and with a network. */
interface Handover {
  source: Source;
  ply: number;
  sideLines?: NamedMove[][];
  choice: Choice;
}

/** The views ask each other for things through these events on the document. */
interface DocumentEventMap {
  "inspect-game": CustomEvent<Handover>;
  "play-position": CustomEvent<{ rules: string; fen: string; choice: Choice | null }>;
}
