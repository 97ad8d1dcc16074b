//! Alpha-beta's settings: a switch and the parameters of each technique.

use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use crate::Purpose;

const SELF_PLAY_NOISE: u32 = 30;

/// The settings of alpha-beta search. Margins are in centipawns. A switch or a weight of 0 turns each technique off.
#[derive(Clone, Copy, Debug, SmartDefault, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
#[serde(default)]
#[garde(allow_unvalidated)]
pub struct AlphaBetaSettings {
    /// Aspiration windows: half the width of the first window at the root. 0 means a full window.
    #[garde(range(max = 10_000))]
    #[default(6)]
    pub aspiration: u32,
    /// Late move reductions (LMR): whether later moves are first searched less deep.
    #[default(true)]
    pub late_move_reductions: bool,
    /// LMR: the base reduction is `reduction × ln(depth) × ln(move count)` plies.
    #[garde(range(min = 0.0, max = 10.0))]
    #[default(0.39)]
    pub reduction: f32,
    /// LMR: the further plies for each unit of a move's `-ln(prior)`, less its history.
    #[garde(range(min = 0.0, max = 10.0))]
    #[default(0.53)]
    pub policy_reduction: f32,
    /// LMR's improving heuristic: the further plies if the static evaluation has not risen since the mover's last turn.
    #[garde(range(min = 0.0, max = 10.0))]
    #[default(0.2)]
    pub trend_reduction: f32,
    /// LMR: the further plies at an expected cut node.
    #[garde(range(min = 0.0, max = 10.0))]
    #[default(0.5)]
    pub cut_node_reduction: f32,
    /// LMR: the plies taken off the reduction at a PV node.
    #[garde(range(min = 0.0, max = 10.0))]
    #[default(1.1)]
    pub pv_relief: f32,
    /// LMR: the plies taken off the reduction where the table says that the position was a PV node (ttPv).
    #[garde(range(min = 0.0, max = 10.0))]
    #[default(0.8)]
    pub former_pv_relief: f32,
    /// LMR: the plies taken off the reduction if the move gives check.
    #[garde(range(min = 0.0, max = 10.0))]
    #[default(0.6)]
    pub check_relief: f32,
    /// LMR: the least depth that a reduction leaves. At 0, a move can drop into quiescence.
    #[garde(range(max = 10))]
    #[default(1)]
    pub least_reduced_depth: u32,
    /// Internal iterative reduction (IIR): whether a PV or cut node without a move in the table is searched a ply less deep.
    #[default(true)]
    pub internal_iterative_reduction: bool,
    /// Butterfly history: the weight, beside `ln(prior)`, of how often a quiet move has caused a cut-off.
    #[garde(range(min = 0.0, max = 100.0))]
    #[default(2.6)]
    pub history_weight: f32,
    /// Capture history: the weight of how often a capture has caused a cut-off.
    #[garde(range(min = 0.0, max = 100.0))]
    #[default(4.3)]
    pub capture_history_weight: f32,
    /// Countermove (one-ply continuation) history: the weight of a move's cut-offs after the opponent's last move.
    #[garde(range(min = 0.0, max = 100.0))]
    #[default(2.9)]
    pub answer_weight: f32,
    /// Follow-up (two-ply continuation) history: the weight of a move's cut-offs after the mover's own last move.
    #[garde(range(min = 0.0, max = 100.0))]
    #[default(1.4)]
    pub follow_up_weight: f32,
    /// Pawn history: the weight of a move's cut-offs where the pawns stood alike.
    #[garde(range(min = 0.0, max = 100.0))]
    #[default(1.4)]
    pub pawn_history_weight: f32,
    /// Correction history: the weight of the evaluator's errors where the pawns or a side's pieces stood alike.
    #[garde(range(min = 0.0, max = 10.0))]
    #[default(1.4)]
    pub correction_weight: f32,
    /// Continuation correction history: the weight of the evaluator's errors after the same last two moves.
    #[garde(range(min = 0.0, max = 10.0))]
    #[default(1.7)]
    pub continuation_correction: f32,
    /// Reverse futility pruning (RFP): whether a position near the horizon is cut off if it evaluates far above beta.
    #[default(true)]
    pub reverse_futility_pruning: bool,
    /// Reverse futility pruning (static null move pruning): the margin for each ply left.
    #[garde(range(max = 10_000))]
    #[default(43)]
    pub stand_margin: u32,
    /// RFP's improving heuristic: how much wider the margin is if the static evaluation has not risen than if it has.
    #[garde(range(max = 10_000))]
    #[default(62)]
    pub trend_margin: u32,
    /// Razoring: whether a position near the horizon gets only quiescence if its evaluation is far below alpha.
    pub razoring: bool,
    /// Razoring's margin for each ply left.
    #[garde(range(max = 10_000))]
    #[default(150)]
    pub razoring_margin: u32,
    /// Null move pruning: whether an expected cut node is cut off if it beats beta even when the mover passes.
    #[default(true)]
    pub null_move_pruning: bool,
    /// The null move reduction R is this many plies, a third of the depth, and more far above beta. 0 turns null move pruning off.
    #[garde(range(max = 100))]
    #[default(4)]
    pub pass_reduction: u32,
    /// ProbCut: whether a position is cut off if a capture beats beta by a margin in a shallow search.
    #[default(true)]
    pub probcut: bool,
    /// ProbCut's margin.
    #[garde(range(max = 10_000))]
    #[default(170)]
    pub probcut_margin: u32,
    /// Late move pruning (LMP): whether unlikely quiet moves are skipped near the horizon. Checks, evasions and moves
    /// of PV nodes never are.
    #[default(true)]
    pub late_move_pruning: bool,
    /// LMP: a move is unlikely if `-ln(prior)`, less its history, exceeds this plus `pruning_growth` for each ply left.
    #[garde(range(min = 0.0, max = 100.0))]
    #[default(2.0)]
    pub policy_pruning: f32,
    /// LMP: what each ply left adds to the threshold `policy_pruning`.
    #[garde(range(min = 0.0, max = 100.0))]
    #[default(0.8)]
    pub pruning_growth: f32,
    /// Futility pruning: whether quiet moves are skipped near the horizon if the evaluation is far below alpha.
    #[default(true)]
    pub futility_pruning: bool,
    /// Futility pruning's margin for each ply left.
    #[garde(range(max = 10_000))]
    #[default(22)]
    pub futility_margin: u32,
    /// How much wider the futility margin is for each unit of a move's `ln(prior)` and history.
    #[garde(range(min = 0.0, max = 1000.0))]
    #[default(50.0)]
    pub futility_policy_margin: f32,
    /// SEE pruning: whether captures and checks that lose material by static exchange are skipped near the horizon.
    #[default(true)]
    pub see_pruning: bool,
    /// SEE pruning: the pawns that a move may lose for each ply left.
    #[garde(range(min = 0.0, max = 100.0))]
    #[default(1.05)]
    pub see_margin: f32,
    /// Delta pruning: whether quiescence skips a capture that cannot bring the evaluation near alpha.
    #[default(true)]
    pub delta_pruning: bool,
    /// Delta pruning's margin: how far below alpha the stand-pat score, with a share of the capture's gain, must be.
    #[garde(range(max = 10_000))]
    #[default(190)]
    pub capture_margin: u32,
    /// Check extension: whether a check at the horizon is searched one ply further.
    #[default(true)]
    pub check_extension: bool,
    /// Singular extensions: whether the table's move is searched a ply deeper if all others are clearly worse.
    #[default(true)]
    pub singular_extensions: bool,
    /// The least depth at which the table's move is tested for a singular extension.
    #[garde(range(min = 3, max = 100))]
    #[default(5)]
    pub singular_depth: u32,
    /// How much worse the other moves must be for a singular extension, for each ply left.
    #[garde(range(min = 0.0, max = 1000.0))]
    #[default(0.9)]
    pub singular_margin: f32,
    /// Double extensions: whether a singular move gets a second ply, or a third, if the others are worse by far.
    #[default(true)]
    pub double_extensions: bool,
    /// The margin for a double extension.
    #[garde(range(max = 10_000))]
    #[default(10)]
    pub double_extension_margin: u32,
    /// Negative extensions: whether the table's move loses two plies if it is expected to cut off and is not singular.
    #[default(true)]
    pub negative_extensions: bool,
    /// Multi-cut: whether the position is cut off if the singular search shows another move to beat beta.
    #[default(true)]
    pub multi_cut: bool,
    /// Each game shifts each position's evaluation by up to this much, so that self-play does not repeat its games.
    #[garde(range(max = 1000))]
    pub evaluation_noise: u32,
}

impl AlphaBetaSettings {
    /// The defaults for a purpose.
    pub fn new(purpose: Purpose) -> Self {
        Self { evaluation_noise: if purpose == Purpose::SelfPlay { SELF_PLAY_NOISE } else { 0 }, ..Self::default() }
    }
}
