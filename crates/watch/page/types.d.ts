// What the server's answers hold. The Rust files of the same topics make them.

type Side = "white" | "black";

interface Move {
  uci: string;
  san: string;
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

/** A game as it is shown. All but `rules`, `fens`, `plies` and `title` describe its last position. */
interface GameView {
  rules: string;
  /** Those that White and Black must still give to win, if the rules count them. */
  checks_left: [number, number] | null;
  fens: string[];
  plies: Move[];
  title?: string;
  turn: Side;
  check: string | null;
  legal: Move[];
  ending: Ending | null;
  can_win: Record<Side, boolean>;
}

/** Null is the built-in network. */
type Network = { run: string; generation: number } | null;

interface RunEntry {
  name: string;
  group: string;
  stamp: string;
  is_training: boolean;
}

interface Listing {
  directory: string | null;
  runs: RunEntry[];
  problems: string[];
  most_lines: number;
  searches: string[];
  elo_range: [number, number];
  is_built_in_measured: boolean;
}

interface Progress {
  state: "training" | "finished" | "stopped";
  generation: number;
  seconds_left: number | null;
  figures: [figure: string, meaning: string][];
  /** HTML, in which the server has escaped all names. */
  charts: string;
  games: GameView[];
  problems: string[];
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
  openings: {
    rules: string;
    games: number;
    branches: Branch[];
    earlier_generation: number;
    taken_up: Change[];
    given_up: Change[];
  };
  checkpoints: { generation: number; elo: number | null; unit: string }[];
  game: GameView;
  start: GameView;
  read: GameView;
  typed: Move[];
  pgn: string;
  reply: { move: Move; accepts_draw: boolean };
}

/** The views ask each other for things through these events on the document. */
interface DocumentEventMap {
  "inspect-game": CustomEvent<{ game: GameView; ply: number }>;
  "play-position": CustomEvent<{ rules: string; fen: string }>;
}
