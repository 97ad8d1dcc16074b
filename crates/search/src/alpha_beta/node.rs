//! What the main search and quiescence both do with a position: apply the rules, probe the tables, evaluate, and store.

use std::ops::ControlFlow::{self, Break, Continue};

use lojfer_eval::Verdict;
use lojfer_rules::{FIFTY_MOVE_PLIES, Move};

use super::correction::CorrectionSlots;
use super::line::Stopped;
use super::score::{DRAW, MATE, MATE_BOUND, MAX_PLIES, TABLEBASE_WIN, from_table, is_decisive, to_table};
use super::table::{Bound, Entry, key_of};
use super::thread::Thread;

/// From this clock on the table's scores, which do not know of the fifty-move rule, are not trusted.
const NO_TT_CUTOFF_CLOCK: u16 = 90;
/// The static evaluation shrinks in proportion to the half-move clock, and would be 0 at this one.
const FADE_OUT_CLOCK: i32 = 200;
/// The table grows under a lock, so it is told of new positions only this many at a time.
const POSITIONS_PER_GROWTH: usize = 128;

/// Knuth and Moore's three types: on the principal variation, expected to fail high, and expected to fail low.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum NodeType {
    #[default]
    Pv,
    Cut,
    All,
}

impl NodeType {
    /// The type of a child that is searched with a zero window and no reduction.
    #[inline(always)]
    pub fn child(self) -> Self {
        if self == Self::Cut { Self::All } else { Self::Cut }
    }
}

/// A position that has to be searched.
#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    pub node_type: NodeType,
    pub depth: i32,
    pub alpha: i32,
    pub beta: i32,
    /// The move that a singular search leaves out.
    pub excluded: Option<Move>,
    pub in_check: bool,
    /// The position's key in the tables.
    pub key: u64,
    /// The transposition table's entry, with a mate's distance counted from the root.
    pub tt_entry: Option<Entry>,
    /// The evaluator's uncorrected value. A position in check has none.
    pub raw_eval: Option<i32>,
    /// That value, scaled by the half-move clock and with the correction history added.
    pub static_eval: i32,
    /// Where the correction history holds what it added.
    pub correction_slots: CorrectionSlots,
    /// The static evaluation, or the table's score where its bound shows that to be more accurate.
    pub eval: i32,
    /// Whether the static evaluation has risen since the mover's last turn.
    pub improving: bool,
}

impl Node {
    #[inline(always)]
    pub fn new(node_type: NodeType, depth: i32, alpha: i32, beta: i32) -> Self {
        Self { node_type, depth, alpha, beta, ..Self::default() }
    }

    #[inline(always)]
    pub fn is_pv(&self) -> bool {
        self.node_type == NodeType::Pv
    }

    /// Whether it is, or has been, on a principal variation.
    #[inline(always)]
    pub fn was_pv(&self) -> bool {
        self.is_pv() || self.tt_entry.is_some_and(|entry| entry.was_pv)
    }

    #[inline(always)]
    pub fn tt_move(&self) -> Option<Move> {
        self.tt_entry?.best_move
    }

    /// What a search that returns `score` has shown.
    #[inline(always)]
    pub fn bound(&self, score: i32) -> Bound {
        if score >= self.beta {
            Bound::Lower
        } else if score > self.alpha {
            Bound::Exact
        } else {
            Bound::Upper
        }
    }
}

impl Thread<'_> {
    /// Returns the position's score if that is known without a search. Otherwise it fills in the node.
    #[inline(always)]
    pub fn enter(&mut self, node: &mut Node) -> Result<ControlFlow<i32>, Stopped> {
        self.line.poll()?;
        let ply = self.line.ply();
        self.stack[ply].pv.clear();
        let position = self.line.position();
        let mated = ply as i32 - MATE;
        let clock = position.halfmove_clock();
        let reversible_plies = self.stack[ply].reversible_plies;
        node.in_check = self.stack[ply].in_check;
        node.key = self.stack[ply].key;

        let outcome = position.outcome(node.in_check);
        let quickest_mate = -mated - 1;
        if outcome.is_some() || self.line.is_repetition(reversible_plies) || ply >= MAX_PLIES {
            let score = match outcome.and_then(|outcome| outcome.winner) {
                // Every win is taken to be by the winner's own move, so that a mate's plies keep their parity.
                Some(winner) if winner == position.turn() => quickest_mate,
                Some(_) => mated,
                None => DRAW,
            };
            self.line.progress.counts.terminal += 1;
            return Ok(Break(score));
        }

        // Neither standing pat nor pruning may overlook a quiet move that wins.
        if let Some(mv) = position.winning_move() {
            self.stack[ply].pv.push(mv);
            self.line.progress.counts.terminal += 1;
            return Ok(Break(quickest_mate));
        }

        // A side that can repeat a position has a draw at the least.
        if node.beta <= DRAW && self.line.has_upcoming_repetition(reversible_plies) {
            return Ok(Break(DRAW));
        }

        // Mate distance pruning: no mate from here can be quicker than one that is known.
        if node.alpha >= quickest_mate || node.beta <= mated {
            return Ok(Break(mated.max(node.alpha).min(quickest_mate)));
        }

        if let Some(mut entry) = self.table.probe(node.key) {
            self.line.progress.counts.transpositions += 1;
            entry.score = from_table(entry.score, ply);
            let is_trusted = !node.is_pv() && entry.depth >= node.depth && clock < NO_TT_CUTOFF_CLOCK;
            let is_cutoff = is_trusted && entry.bound.proves_side(entry.score, node.beta);
            if is_cutoff && (entry.score.abs() < MATE_BOUND || self.does_stored_mate_hold(entry.score)) {
                return Ok(Break(entry.score));
            }
            node.tt_entry = Some(entry);
        } else {
            self.count_new_position();
        }

        if let Some(verdict) = self.tablebase.and_then(|tablebase| tablebase.probe_wdl(self.line.position())) {
            self.line.progress.counts.tablebase_hits += 1;
            return Ok(Break(match verdict {
                Verdict::Win => TABLEBASE_WIN - ply as i32,
                Verdict::Draw => DRAW,
                Verdict::Loss => ply as i32 - TABLEBASE_WIN,
            }));
        }

        self.stack[ply].static_eval = None;
        if !node.in_check {
            self.evaluate(node)?;
        }
        Ok(Continue(()))
    }

    /// The table knows neither the clock nor the game's history, and either may have turned its mate into a draw.
    #[cold]
    fn does_stored_mate_hold(&self, score: i32) -> bool {
        let position = self.line.position();
        let clock = i32::from(position.halfmove_clock());
        let ply = self.line.ply() as i32;
        let plies_to_mate = MATE - score.abs() - ply;
        let may_repeat = self.has_game_repeated && clock >= ply && !self.table.is_of_this_search(key_of(position));
        clock + plies_to_mate <= i32::from(FIFTY_MOVE_PLIES) && !may_repeat
    }

    #[inline(always)]
    fn count_new_position(&mut self) {
        self.unreported_positions += 1;
        if self.unreported_positions == POSITIONS_PER_GROWTH {
            self.table.grow(std::mem::take(&mut self.unreported_positions));
        }
    }

    #[inline(always)]
    fn evaluate(&mut self, node: &mut Node) -> Result<(), Stopped> {
        node.correction_slots = self.corrections.slots(self.line.position(), self.previous_moves());
        let raw_eval = match node.tt_entry.and_then(|entry| entry.raw_eval) {
            Some(raw_eval) => raw_eval,
            None => self.line.score()?,
        };
        let position = self.line.position();
        // Scaling towards a draw as the fifty-move rule nears makes the better side seek progress.
        let faded = raw_eval * (FADE_OUT_CLOCK - i32::from(position.halfmove_clock())) / FADE_OUT_CLOCK;
        let correction = self.corrections.of(&self.settings, node.correction_slots);
        node.raw_eval = Some(raw_eval);
        node.static_eval = faded + correction + self.noise();
        node.eval = match node.tt_entry {
            Some(Entry { score, bound, .. }) if !is_decisive(score) && bound.proves_side(score, node.static_eval) => {
                score
            }
            _ => node.static_eval,
        };

        let ply = self.line.ply();
        let earlier = |plies: usize| self.stack[ply.checked_sub(plies)?].static_eval;
        node.improving = earlier(2).or_else(|| earlier(4)).is_some_and(|earlier| node.static_eval > earlier);
        self.stack[ply].static_eval = Some(node.static_eval);
        Ok(())
    }

    /// Self-play's evaluation noise. A position keeps its noise for a whole game, so that the table stays consistent.
    #[inline(always)]
    fn noise(&self) -> i32 {
        let Some(seed) = self.noise_seed else { return 0 };
        let mixed = (self.line.position().hash() ^ seed).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        let amplitude = u64::from(self.settings.evaluation_noise);
        (mixed % (2 * amplitude + 1)) as i32 - amplitude as i32
    }

    #[inline(always)]
    pub fn store(&self, node: &Node, depth: i32, score: i32, bound: Bound, best_move: Option<Move>) {
        if self.shared.transpositions {
            let score = to_table(score, self.line.ply());
            let entry = Entry { best_move, score, bound, raw_eval: node.raw_eval, depth, was_pv: node.was_pv() };
            self.table.store(node.key, entry);
        }
    }
}
