use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Purpose;

const SELF_PLAY_NOISE: u32 = 30;

/// The settings of alpha-beta search. Margins are in centipawns. A switch or a weight of 0 turns each technique off.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct AlphaBetaSettings {
    /// Aspiration windows: half the width of the root's first. 0 means a full one.
    #[garde(range(max = 10_000))]
    pub aspiration: u32,
    /// Whether later moves are first searched less deep.
    #[garde(skip)]
    pub late_move_reductions: bool,
    /// A later move is reduced by `reduction × ln(depth) × ln(its place in the order)` plies.
    #[garde(range(min = 0.0, max = 10.0))]
    pub reduction: f32,
    /// And by this many plies for each unit of `-ln(prior)`, less its history.
    #[garde(range(min = 0.0, max = 10.0))]
    pub policy_reduction: f32,
    /// How many plies more it is reduced if the position is not improving than if it is.
    #[garde(range(min = 0.0, max = 10.0))]
    pub trend_reduction: f32,
    /// How many plies more it is reduced at an expected cut node.
    #[garde(range(min = 0.0, max = 10.0))]
    pub cut_node_reduction: f32,
    /// How many plies less it is reduced on the principal variation.
    #[garde(range(min = 0.0, max = 10.0))]
    pub pv_relief: f32,
    /// The same where the table says that the position has been on it.
    #[garde(range(min = 0.0, max = 10.0))]
    pub former_pv_relief: f32,
    /// The same if the move gives check.
    #[garde(range(min = 0.0, max = 10.0))]
    pub check_relief: f32,
    /// No reduction leaves fewer plies than this. At 0, one can drop into quiescence.
    #[garde(range(max = 10))]
    pub least_reduced_depth: u32,
    /// Whether a position without a move in the table is searched a ply less deep.
    #[garde(skip)]
    pub internal_iterative_reduction: bool,
    /// Butterfly history: the weight, beside `ln(prior)`, of how often a quiet move has caused a cut-off.
    #[garde(range(min = 0.0, max = 100.0))]
    pub history_weight: f32,
    /// Capture history: the same for a capture.
    #[garde(range(min = 0.0, max = 100.0))]
    pub capture_history_weight: f32,
    /// Countermove history: the same for a move after the opponent's last.
    #[garde(range(min = 0.0, max = 100.0))]
    pub answer_weight: f32,
    /// Follow-up history: the same for a move after the mover's own last.
    #[garde(range(min = 0.0, max = 100.0))]
    pub follow_up_weight: f32,
    /// Correction history: the weight of the evaluator's errors where the pawns or a side's pieces stood alike.
    #[garde(range(min = 0.0, max = 10.0))]
    pub correction_weight: f32,
    /// Continuation correction: the same where the last two moves were alike.
    #[garde(range(min = 0.0, max = 10.0))]
    pub continuation_correction: f32,
    /// Whether a position near the horizon is cut off if its evaluation is far above beta.
    #[garde(skip)]
    pub reverse_futility_pruning: bool,
    /// Reverse futility pruning's margin for each ply left.
    #[garde(range(max = 10_000))]
    pub stand_margin: u32,
    /// How much wider that margin is if the position is not improving than if it is.
    #[garde(range(max = 10_000))]
    pub trend_margin: u32,
    /// Whether a position near the horizon gets only quiescence if its evaluation is far below alpha.
    #[garde(skip)]
    pub razoring: bool,
    /// Razoring's margin for each ply left.
    #[garde(range(max = 10_000))]
    pub razoring_margin: u32,
    /// Whether a position is cut off if it beats beta even after a pass.
    #[garde(skip)]
    pub null_move_pruning: bool,
    /// The plies by which the null move is reduced, beyond a third of the depth. 0 also turns it off.
    #[garde(range(max = 100))]
    pub pass_reduction: u32,
    /// Whether a position is cut off if a capture beats beta by a margin in a shallow search.
    #[garde(skip)]
    pub probcut: bool,
    /// ProbCut's margin.
    #[garde(range(max = 10_000))]
    pub probcut_margin: u32,
    /// Whether unlikely quiet moves are skipped near the horizon. Checks, evasions and moves of PV nodes never are.
    #[garde(skip)]
    pub late_move_pruning: bool,
    /// A move is unlikely if `-ln(prior)`, less its history, is above this plus `pruning_growth` for each ply left.
    #[garde(range(min = 0.0, max = 100.0))]
    pub policy_pruning: f32,
    /// See `policy_pruning`.
    #[garde(range(min = 0.0, max = 100.0))]
    pub pruning_growth: f32,
    /// Whether quiet moves are skipped near the horizon if the evaluation is far below alpha.
    #[garde(skip)]
    pub futility_pruning: bool,
    /// Futility pruning's margin for each ply left.
    #[garde(range(max = 10_000))]
    pub futility_margin: u32,
    /// How much wider that margin is for each unit of a move's `ln(prior)` and history.
    #[garde(range(min = 0.0, max = 1000.0))]
    pub futility_policy_margin: f32,
    /// Whether captures and checks that lose material by static exchange are skipped near the horizon.
    #[garde(skip)]
    pub see_pruning: bool,
    /// The pawns that they may lose for each ply left.
    #[garde(range(min = 0.0, max = 100.0))]
    pub see_margin: f32,
    /// Whether quiescence tries no capture if the evaluation is far below alpha.
    #[garde(skip)]
    pub delta_pruning: bool,
    /// Delta pruning's margin.
    #[garde(range(max = 10_000))]
    pub capture_margin: u32,
    /// Whether a check at the horizon is searched one ply further.
    #[garde(skip)]
    pub check_extension: bool,
    /// Whether the table's move is searched a ply deeper if all others are clearly worse.
    #[garde(skip)]
    pub singular_extensions: bool,
    /// The least depth at which that is tested.
    #[garde(range(min = 3, max = 100))]
    pub singular_depth: u32,
    /// How much worse they must be, for each ply left.
    #[garde(range(min = 0.0, max = 1000.0))]
    pub singular_margin: f32,
    /// Whether it gets a second ply if they are worse by a further margin.
    #[garde(skip)]
    pub double_extensions: bool,
    /// The margin for a double extension.
    #[garde(range(max = 10_000))]
    pub double_extension_margin: u32,
    /// Whether it loses a ply if it is expected to cut off and is not singular.
    #[garde(skip)]
    pub negative_extensions: bool,
    /// Whether the position is cut off if that test shows another move to beat beta.
    #[garde(skip)]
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

impl Default for AlphaBetaSettings {
    fn default() -> Self {
        Self {
            aspiration: 8,
            late_move_reductions: true,
            reduction: 0.4,
            policy_reduction: 0.65,
            trend_reduction: 0.1,
            cut_node_reduction: 0.5,
            pv_relief: 0.9,
            former_pv_relief: 0.3,
            check_relief: 0.2,
            least_reduced_depth: 1,
            internal_iterative_reduction: true,
            history_weight: 3.5,
            capture_history_weight: 3.5,
            answer_weight: 2.8,
            follow_up_weight: 2.4,
            correction_weight: 1.4,
            continuation_correction: 1.2,
            reverse_futility_pruning: true,
            stand_margin: 50,
            trend_margin: 50,
            razoring: false,
            razoring_margin: 150,
            null_move_pruning: true,
            pass_reduction: 4,
            probcut: true,
            probcut_margin: 110,
            late_move_pruning: true,
            policy_pruning: 2.0,
            pruning_growth: 0.9,
            futility_pruning: true,
            futility_margin: 18,
            futility_policy_margin: 60.0,
            see_pruning: true,
            see_margin: 1.3,
            delta_pruning: true,
            capture_margin: 300,
            check_extension: true,
            singular_extensions: true,
            singular_depth: 7,
            singular_margin: 2.0,
            double_extensions: true,
            double_extension_margin: 20,
            negative_extensions: true,
            multi_cut: true,
            evaluation_noise: 0,
        }
    }
}
