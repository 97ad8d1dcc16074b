use garde::Validate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The settings of alpha-beta search. Margins are in centipawns.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Validate, JsonSchema)]
#[non_exhaustive]
pub struct AlphaBetaSettings {
    /// A later move is searched `reduction × ln(depth) × ln(its place in the order)` plies less deep at first.
    #[garde(range(min = 0.0, max = 10.0))]
    pub reduction: f32,
    /// And this many plies less for each unit of `-ln(prior)`.
    #[garde(range(min = 0.0, max = 10.0))]
    pub policy_reduction: f32,
    /// Near the leaves, a later move is skipped if `-ln(prior)` is above this plus `pruning_growth` for each ply left.
    #[garde(range(min = 0.0, max = 100.0))]
    pub policy_pruning: f32,
    /// See `policy_pruning`.
    #[garde(range(min = 0.0, max = 100.0))]
    pub pruning_growth: f32,
    /// The weight, beside `ln(prior)`, of how often a move has refuted others in this game's searches.
    #[garde(range(min = 0.0, max = 100.0))]
    pub history_weight: f32,
    /// The same for how often it has refuted others as an answer to the move just played.
    #[garde(range(min = 0.0, max = 100.0))]
    pub answer_weight: f32,
    /// The weight of how far searches have differed from the evaluator where the pawns or a side's pieces stood alike.
    #[garde(range(min = 0.0, max = 10.0))]
    pub correction_weight: f32,
    /// How many plies more a later move is reduced if the mover's value has fallen in two plies than if it has risen.
    #[garde(range(min = 0.0, max = 10.0))]
    pub trend_reduction: f32,
    /// And how much wider the margin for not searching a position is then.
    #[garde(range(max = 10_000))]
    pub trend_margin: u32,
    /// Near the leaves, a position is not searched if its value exceeds beta by this much for each ply left.
    #[garde(range(max = 10_000))]
    pub stand_margin: u32,
    /// Near the leaves, later quiet moves are skipped if the value is this much below alpha for each ply left.
    #[garde(range(max = 10_000))]
    pub futility_margin: u32,
    /// Quiescence tries no capture if the value is this much below alpha.
    #[garde(range(max = 10_000))]
    pub capture_margin: u32,
    /// The plies by which a pass is searched less deep, beyond a third of the depth. 0 turns passing off.
    #[garde(range(max = 100))]
    pub pass_reduction: u32,
    /// Half the width of the root's first window. 0 means a full one.
    #[garde(range(max = 10_000))]
    pub aspiration: u32,
}

impl Default for AlphaBetaSettings {
    fn default() -> Self {
        Self {
            reduction: 0.53,
            policy_reduction: 0.6,
            policy_pruning: 1.9,
            pruning_growth: 0.76,
            history_weight: 2.0,
            answer_weight: 1.5,
            correction_weight: 1.0,
            trend_reduction: 0.6,
            trend_margin: 30,
            stand_margin: 36,
            futility_margin: 26,
            capture_margin: 170,
            pass_reduction: 3,
            aspiration: 25,
        }
    }
}
