//! Principal-variation search with quiescence. Its recursion is an explicit stack, so that it can pause whenever it
//! needs the evaluator.

use std::sync::Arc;

use lojfer_eval::{Batch, Wanted, Wdl, softmax};
use lojfer_rules::{Move, Position, Role, earlier_occurrences};

use super::AlphaBetaSettings;
use super::correction::Corrections;
use super::order::{History, Waiting, is_quiet, list_forcing, promote_best};
use super::table::{AT_LEAST, AT_MOST, Entry, Table};
use crate::math::rough_ln;
use crate::{Counts, TreeSettings};

pub(super) const MAX_PLIES: usize = 128;
/// A mate in `n` plies from the root scores `MATE - n`.
pub(super) const MATE: i32 = 30_000;
pub(super) const MATE_BOUND: i32 = MATE - 1000;
pub(super) const INFINITY: i32 = MATE + 1;
const UNKNOWN: i32 = i16::MIN as i32;
/// Pruning by margins and by the policy is done with at most this many plies left.
const PRUNING_DEPTH: i32 = 7;
/// From this clock on the table's scores, which do not know of the fifty-move rule, are not trusted.
const LATE_CLOCK: u16 = 90;

/// Why the walk returned to its caller.
pub(super) enum Pause {
    /// For no reason but to let it look up.
    Breath,
    Ask(Wanted),
    /// A root move is searched. It has a score if that is the best so far.
    RootMove(Move, Option<i32>),
    Done(i32),
}

/// What comes next for the newest frame.
#[derive(Clone, Copy, Debug)]
enum Step {
    Enter,
    AskValue,
    Prune,
    AskPolicy,
    NextMove,
    /// Its child has this score, from the frame's own side.
    Resume(i32),
    Leave(i32),
}

#[derive(Clone, Copy, Debug, Default)]
struct Frame {
    alpha: i32,
    beta: i32,
    /// At 0 it is in quiescence.
    depth: i32,
    is_principal: bool,
    in_check: bool,
    /// The evaluator's opinion, as it gave it.
    value: i32,
    /// That opinion, corrected.
    estimate: i32,
    /// A half if the mover's estimate has fallen since its last turn, and minus a half if it has risen.
    decline: f32,
    /// The table's score and bounds.
    remembered: (i32, u8),
    best_score: i32,
    /// The table's move, until one raises alpha. The default move stands for none.
    best_move: Move,
    has_raised_alpha: bool,
    /// Its moves in the walk's list: those before `next` have been tried.
    first: usize,
    next: usize,
    has_all_moves: bool,
    /// The move being searched, which is the default for a pass, and how.
    child_move: Move,
    child_depth: i32,
    child_reduction: i32,
    child_is_principal: bool,
}

impl Frame {
    /// Whether a score with these bounds shows which way the estimate is wrong.
    #[inline(always)]
    fn is_improved_by(&self, score: i32, bounds: u8) -> bool {
        score.abs() < MATE_BOUND && bounds & (if score > self.estimate { AT_LEAST } else { AT_MOST }) != 0
    }
}

#[derive(Debug)]
pub(super) struct Walk {
    pub settings: AlphaBetaSettings,
    pub table: Arc<Table>,
    pub history: History,
    pub corrections: Corrections,
    shared: TreeSettings,
    step: Step,
    frames: Vec<Frame>,
    /// The game's positions up to the root, and then one for each further frame.
    line: Vec<Position>,
    hashes: Vec<u64>,
    root: usize,
    moves: Vec<Waiting>,
    /// For each ply, the best play from there.
    variations: Vec<Vec<Move>>,
    /// The newest policy, and the hash of its position.
    policy: (u64, Vec<Move>, Vec<f32>),
}

/// As [`Wdl::centipawns`], but quick, and finer where one side is all but lost.
#[inline(always)]
fn centipawns(value: Wdl) -> i32 {
    const FLOOR: f32 = 1e-12;
    let odds = (value.win + value.draw / 2.0 + FLOOR) / (value.loss + value.draw / 2.0 + FLOOR);
    (400.0 / std::f32::consts::LN_10 * rough_ln(odds)) as i32
}

/// Moves a mate score's point of reference by this many plies.
#[inline(always)]
fn shifted(score: i32, plies: i32) -> i32 {
    if score.abs() >= MATE_BOUND { score + score.signum() * plies } else { score }
}

impl Walk {
    pub fn new(settings: AlphaBetaSettings, shared: TreeSettings, table: Arc<Table>) -> Self {
        Self {
            settings,
            table,
            history: History::new(),
            corrections: Corrections::new(),
            shared,
            step: Step::Enter,
            frames: Vec::new(),
            line: Vec::new(),
            hashes: Vec::new(),
            root: 0,
            moves: Vec::new(),
            variations: vec![Vec::new(); MAX_PLIES + 2],
            policy: Default::default(),
        }
    }

    pub fn sharing_table(&self) -> Self {
        Self::new(self.settings, self.shared, Arc::clone(&self.table))
    }

    pub fn set_root(&mut self, line: &[Position]) {
        line.clone_into(&mut self.line);
        self.hashes.clear();
        self.hashes.extend(line.iter().map(Position::hash));
        (self.root, self.policy.0) = (line.len() - 1, 0);
    }

    /// Begins to search these root moves, which come with their priors, in their order.
    pub fn start(&mut self, moves: impl Iterator<Item = (Move, f32)>, depth: i32, (alpha, beta): (i32, i32)) {
        self.moves.clear();
        self.moves.extend(moves.map(|(mv, prior)| Waiting { mv, promise: rough_ln(prior) }));
        self.frames.clear();
        let root = Frame { alpha, beta, depth, is_principal: true, has_all_moves: true, ..Frame::default() };
        self.frames.push(Frame { best_score: -INFINITY, value: UNKNOWN, ..root });
        self.step = Step::NextMove;
    }

    /// The positions up to the one being searched.
    #[inline]
    pub fn line(&self) -> &[Position] {
        &self.line
    }

    /// The best play from the root so far.
    pub fn variation(&self) -> &[Move] {
        &self.variations[0]
    }

    /// The moves to a mate in `plies` that starts with the root move `first`, if the table still has them all.
    pub fn mating_line(&self, first: Move, plies: i32) -> Option<Vec<Move>> {
        let mut position = self.line[self.root].after(first);
        let mut line = vec![first];
        for left in (0..plies - 1).rev() {
            let expected = if left % 2 == 1 { MATE - left } else { left - MATE };
            let is_on_the_way = |next: Position| match left {
                0 => next.is_checkmate(),
                _ => self.table.get(next.hash()).is_some_and(|entry| i32::from(entry.score) == expected),
            };
            let mv = position.legal_moves().into_iter().find(|&mv| is_on_the_way(position.after(mv)))?;
            position.play(mv);
            line.push(mv);
        }
        Some(line)
    }

    /// Goes on to the next pause, which is at most one new position away.
    #[inline]
    pub fn advance(&mut self, counts: &mut Counts) -> Pause {
        loop {
            self.step = match self.step {
                Step::Enter => {
                    self.step = self.enter(counts);
                    if matches!(self.step, Step::AskValue) { continue } else { return Pause::Breath }
                }
                Step::AskValue => return Pause::Ask(Wanted::Value),
                Step::Prune => self.prune(),
                Step::AskPolicy if self.policy.0 == self.hashes[self.hashes.len() - 1] => self.list_by_policy(),
                Step::AskPolicy => return Pause::Ask(Wanted::Policy),
                Step::NextMove => self.next_move(),
                Step::Resume(score) if self.frames.len() == 1 => {
                    let Frame { alpha, child_move, .. } = self.frames[0];
                    self.step = self.resume(score);
                    if self.frames.len() > 1 {
                        continue;
                    }
                    return Pause::RootMove(child_move, (score > alpha).then_some(score));
                }
                Step::Resume(score) => self.resume(score),
                Step::Leave(score) if self.frames.len() == 1 => return Pause::Done(score),
                Step::Leave(score) => {
                    self.moves.truncate(self.frames.pop().map_or(0, |frame| frame.first));
                    self.line.pop();
                    self.hashes.pop();
                    Step::Resume(-score)
                }
            };
        }
    }

    /// Takes the answer to the last [`Pause::Ask`].
    #[inline]
    pub fn answer(&mut self, batch: &Batch, request: usize, counts: &mut Counts) {
        let ((moves, logits), ply) = (batch.policy(request), self.frames.len() - 1);
        if !moves.is_empty() {
            self.policy.0 = self.hashes[self.root + ply];
            moves.clone_into(&mut self.policy.1);
            logits.clone_into(&mut self.policy.2);
        }
        let has_value = matches!(self.step, Step::AskValue);
        // A policy alone is next to free only from a lazy evaluator.
        if has_value || !batch.needs().lazy_policy {
            counts.evaluations += 1;
            counts.count_simulation(ply);
        }
        if has_value {
            self.frames[ply].value = centipawns(batch.value(request));
            self.step = Step::Prune;
        }
    }

    /// Tries the rules and the table on a new position.
    #[inline(always)]
    fn enter(&mut self, counts: &mut Counts) -> Step {
        let ply = self.frames.len() - 1;
        let (frame, position, mated) = (&mut self.frames[ply], &self.line[self.root + ply], ply as i32 - MATE);
        self.variations[ply].clear();
        frame.in_check = position.is_check();
        let (can_move, clock) = (position.has_legal_move(), position.halfmove_clock());
        let mut earlier = earlier_occurrences(&self.hashes, clock);
        // Whoever could steer back to a position since the root can do so again.
        let is_repeated = earlier.next().is_some_and(|plies| plies <= ply || earlier.next().is_some());
        if !can_move || is_repeated || clock >= 100 || position.is_insufficient_material() || ply >= MAX_PLIES {
            counts.terminal += 1;
            return Step::Leave(if !can_move && frame.in_check { mated } else { 0 });
        }
        // No mate from here can be quicker than one that is known.
        if frame.alpha >= -mated - 1 || frame.beta <= mated {
            return Step::Leave(mated.max(frame.alpha).min(-mated - 1));
        }
        if let Some(entry) = self.table.get(position.hash()).filter(|_| self.shared.transpositions) {
            counts.transpositions += 1;
            let score = shifted(entry.score.into(), -(ply as i32));
            let needed = if score >= frame.beta { AT_LEAST } else { AT_MOST };
            let is_trusted = !frame.is_principal && i32::from(entry.depth) >= frame.depth && clock < LATE_CLOCK;
            if is_trusted && entry.bounds & needed != 0 {
                return Step::Leave(score);
            }
            (frame.value, frame.best_move, frame.remembered) = (entry.value.into(), entry.best, (score, entry.bounds));
        }
        if frame.value == UNKNOWN && !frame.in_check { Step::AskValue } else { Step::Prune }
    }

    /// Corrects the newest frame's value, and returns it, or the table's score where that is known to be nearer.
    #[inline(always)]
    fn estimate(&mut self) -> i32 {
        let ply = self.frames.len() - 1;
        let earlier = self.frames[ply.saturating_sub(2)];
        let (frame, position) = (&mut self.frames[ply], &self.line[self.root + ply]);
        // Fading as the fifty-move rule nears makes the better side press on.
        let faded = frame.value * (200 - i32::from(position.halfmove_clock())) / 200;
        frame.estimate = faded + (self.settings.correction_weight * self.corrections.of(position)) as i32;
        let is_rising = !frame.in_check && (ply <= 2 || earlier.in_check || frame.estimate > earlier.estimate);
        frame.decline = 0.5 - f32::from(is_rising);
        let (score, bounds) = frame.remembered;
        if frame.is_improved_by(score, bounds) { score } else { frame.estimate }
    }

    /// The move that led to the newest frame; the default at the root.
    #[inline(always)]
    fn last_move(&self) -> Move {
        self.frames.len().checked_sub(2).map_or(Move::default(), |parent| self.frames[parent].child_move)
    }

    /// Decides whether the position is worth its moves.
    #[inline(always)]
    fn prune(&mut self) -> Step {
        let (ply, value, settings) = (self.frames.len() - 1, self.estimate(), &self.settings);
        let follows_pass = self.last_move() == Move::default();
        let (frame, position) = (&mut self.frames[ply], &self.line[self.root + ply]);
        if frame.depth == 0 {
            if !frame.in_check {
                (frame.best_score, frame.alpha) = (value, frame.alpha.max(value));
                frame.has_raised_alpha = frame.alpha == value;
                if value >= frame.beta || value + (settings.capture_margin as i32) < frame.alpha {
                    return self.finish();
                }
            }
            list_forcing(position, frame.in_check, &mut self.moves);
            frame.has_all_moves = true;
            return Step::NextMove;
        }
        if !frame.in_check && !frame.is_principal && value >= frame.beta && frame.beta > -MATE_BOUND {
            let margin =
                settings.stand_margin as i32 * frame.depth + (settings.trend_margin as f32 * frame.decline) as i32;
            if frame.depth <= PRUNING_DEPTH && value - margin >= frame.beta {
                frame.best_score = value.midpoint(frame.beta);
                return self.finish();
            }
            // With only king and pawns, having to move is often what loses.
            let pieces = position.by_color(position.turn()) & !position.by_role(Role::Pawn);
            if settings.pass_reduction > 0 && frame.depth >= 2 && !follows_pass && pieces.len() > 1 {
                frame.child_move = Move::default();
                (frame.child_depth, frame.child_reduction) =
                    (frame.depth - 1, settings.pass_reduction as i32 + frame.depth / 3);
                return self.descend(false);
            }
        }
        self.list_first()
    }

    /// The table's move often refutes the position, and saves asking for the policy.
    #[inline(always)]
    fn list_first(&mut self) -> Step {
        let ply = self.frames.len() - 1;
        let frame = &mut self.frames[ply];
        if frame.best_move != Move::default() && self.line[self.root + ply].is_legal(frame.best_move) {
            self.moves.push(Waiting { mv: frame.best_move, promise: 0.0 });
        } else if frame.depth >= 4 {
            // A position without one is new, and its first search may be shallower.
            frame.depth -= 1;
        }
        Step::NextMove
    }

    #[inline(always)]
    fn list_by_policy(&mut self) -> Step {
        let (ply, last) = (self.frames.len() - 1, self.last_move());
        let (frame, position, (hash, moves, priors)) =
            (&mut self.frames[ply], &self.line[self.root + ply], &mut self.policy);
        softmax(priors, self.shared.policy_temperature);
        let tried = self.moves.get(frame.first).map(|waiting| waiting.mv);
        for (&mv, &prior) in moves.iter().zip(priors.iter()).filter(|entry| Some(*entry.0) != tried) {
            let (anywhere, as_answer) = self.history.of(position, last, mv);
            let promise =
                rough_ln(prior) + self.settings.history_weight * anywhere + self.settings.answer_weight * as_answer;
            self.moves.push(Waiting { mv, promise });
        }
        (frame.has_all_moves, *hash) = (true, 0);
        Step::NextMove
    }

    #[inline(always)]
    fn next_move(&mut self) -> Step {
        let (ply, settings) = (self.frames.len() - 1, &self.settings);
        let (frame, position) = (&mut self.frames[ply], &self.line[self.root + ply]);
        // Nothing is skipped until some move is known not to be mated.
        let may_skip = ply > 0 && frame.best_score > -MATE_BOUND && frame.depth <= PRUNING_DEPTH;
        let is_futile = may_skip
            && !frame.in_check
            && frame.estimate + settings.futility_margin as i32 * frame.depth <= frame.alpha;
        let least_promise = -(settings.policy_pruning + settings.pruning_growth * frame.depth as f32);
        let Waiting { mv, promise } = loop {
            if frame.next == self.moves.len() {
                return if frame.has_all_moves { self.finish() } else { Step::AskPolicy };
            }
            if ply > 0 {
                promote_best(&mut self.moves[frame.next..]);
            }
            let waiting = self.moves[frame.next];
            if may_skip
                && if frame.depth == 0 { is_quiet(position, waiting.mv) } else { waiting.promise < least_promise }
            {
                return self.finish();
            }
            if !(is_futile && is_quiet(position, waiting.mv) && !position.after(waiting.mv).is_check()) {
                break waiting;
            }
            self.moves.swap_remove(frame.next);
        };
        frame.next += 1;
        let place = frame.next - frame.first;
        (frame.child_move, frame.child_depth, frame.child_reduction) = (mv, (frame.depth - 1).max(0), 0);
        if place > 1 && frame.depth >= 2 {
            let late = settings.reduction * rough_ln(frame.depth as f32) * rough_ln(place as f32);
            let doubt = settings.trend_reduction * frame.decline - settings.policy_reduction * promise;
            let plies = late + doubt - f32::from(frame.is_principal) + 0.5;
            frame.child_reduction = (plies as i32).clamp(0, frame.child_depth);
        }
        let is_principal = frame.is_principal && (place == 1 || frame.depth == 0);
        self.descend(is_principal)
    }

    /// Begins the child that the newest frame describes, with its own window or else with the narrowest.
    #[inline(always)]
    fn descend(&mut self, is_principal: bool) -> Step {
        let ply = self.frames.len() - 1;
        self.frames[ply].child_is_principal = is_principal;
        let (parent, first) = (&self.frames[ply], self.moves.len());
        self.line.extend_from_within(self.root + ply..);
        let position = &mut self.line[self.root + ply + 1];
        match parent.child_move {
            mv if mv == Move::default() => *position = position.after_passing().unwrap_or(*position),
            mv => position.play(mv),
        }
        self.hashes.push(position.hash());
        self.frames.push(Frame {
            alpha: if is_principal { -parent.beta } else { -parent.alpha - 1 },
            beta: -parent.alpha,
            depth: (parent.child_depth - parent.child_reduction).max(0),
            is_principal,
            value: UNKNOWN,
            best_score: -INFINITY,
            first,
            next: first,
            ..Frame::default()
        });
        Step::Enter
    }

    /// Takes a child's score, or searches the child again more carefully.
    #[inline(always)]
    fn resume(&mut self, score: i32) -> Step {
        let (ply, last) = (self.frames.len() - 1, self.last_move());
        let frame = &mut self.frames[ply];
        if frame.child_move == Move::default() {
            if score < frame.beta {
                return self.list_first();
            }
            // A mate that follows a pass is no mate.
            frame.best_score = if score < MATE_BOUND { score } else { frame.beta };
            return self.finish();
        }
        if score > frame.alpha && frame.child_reduction > 0 {
            frame.child_reduction = 0;
            return self.descend(false);
        }
        if score > frame.alpha && frame.is_principal && !frame.child_is_principal {
            return self.descend(true);
        }
        frame.best_score = frame.best_score.max(score);
        if score > frame.alpha {
            (frame.alpha, frame.best_move, frame.has_raised_alpha) = (score, frame.child_move, true);
            if frame.is_principal
                && let [own, below, ..] = &mut self.variations[ply..]
            {
                own.clear();
                own.push(frame.child_move);
                own.extend_from_slice(below);
            }
        }
        if score < frame.beta {
            return Step::NextMove;
        }
        self.history.reward(&self.line[self.root + ply], last, &self.moves[frame.first..frame.next], frame.depth);
        self.finish()
    }

    /// Stores the newest frame's result, and leaves it.
    #[inline(always)]
    fn finish(&mut self) -> Step {
        let ply = self.frames.len() - 1;
        let (frame, hash) = (&self.frames[ply], self.hashes[self.root + ply]);
        let bounds = match frame.best_score {
            score if score >= frame.beta => AT_LEAST,
            _ if frame.is_principal && frame.has_raised_alpha => AT_LEAST | AT_MOST,
            _ => AT_MOST,
        };
        let position = &self.line[self.root + ply];
        // What a capture or a check brings is tactics, and not an error that would recur.
        let is_calm = !frame.in_check && (!frame.has_raised_alpha || is_quiet(position, frame.best_move));
        let was_searched = ply > 0 && frame.depth > 0 && frame.next > frame.first;
        if was_searched && is_calm && frame.is_improved_by(frame.best_score, bounds) {
            self.corrections.learn(position, frame.best_score - frame.estimate, frame.depth);
        }
        // The root may be searched without some of its moves.
        if ply > 0 && self.table.get(hash).is_none_or(|old| i32::from(old.depth) <= frame.depth + 3) {
            let (score, value) = (shifted(frame.best_score, ply as i32) as i16, frame.value as i16);
            self.table.put(hash, Entry { best: frame.best_move, score, value, depth: frame.depth as u8, bounds });
        }
        Step::Leave(frame.best_score)
    }
}
