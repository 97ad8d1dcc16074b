//! Keys that must agree with each other, and with those of a run's earlier sittings.

use lojfer_learn::TrainingSettings;
use lojfer_search::keys;
use lojfer_search::strategy::StrategySettings;
use lojfer_selfplay::StartPosition;
use lojfer_store::provenance::Change;
use serde_json::{Map, Value};

use super::{Config, flattened};

/// Why a run cannot go on after this change, if it cannot.
pub(crate) fn obstacle(change: &Change) -> Option<&'static str> {
    match change.key.as_str() {
        key if key.starts_with("network.") => Some(
            "the saved weights are those of another [network]; restore it, or start a new run on this one's games with \
             `pretrain.from`",
        ),
        "run.seed" | "run.fork" => Some("a run keeps its origin; choose another `--out`, or use `--fork`"),
        "training.optimiser" => Some("the saved state is another optimiser's; use `--fork`"),
        "replay.validation_every" => Some("games that were trained on would be used to validate; use `--fork`"),
        _ => None,
    }
}

impl Config {
    pub(crate) fn changes_since(&self, earlier: &Self) -> Vec<Change> {
        Self::changes(&earlier.keys(), &self.keys())
    }

    /// What differs from the defaults, in a form that later versions keep.
    pub(crate) fn stored_changes(&self) -> Vec<Change> {
        let stored_keys = |config: &Self| {
            let mut sections = keys::of(config);
            sections["search"] = config.search.stored_keys().into();
            flattened(sections)
        };
        Self::changes(&stored_keys(&Self::default()), &stored_keys(self))
    }

    fn changes(from: &Map<String, Value>, to: &Map<String, Value>) -> Vec<Change> {
        let change = |key: &String| {
            let [from, to] = [from, to].map(|keys| keys.get(key).cloned().unwrap_or_default());
            (from != to).then(|| Change { key: key.clone(), from, to })
        };
        to.keys().chain(from.keys().filter(|key| !to.contains_key(*key))).filter_map(change).collect()
    }

    /// The first rule that is broken: the keys that it concerns, and the mend.
    pub(super) fn disagreement(&self) -> Option<(&'static [&'static str], &'static str)> {
        let Self { run, replay, pretrain, training, .. } = self;
        let has_compute_limit = run.evaluations > 0 || run.samples > 0 || run.cpu_seconds > 0.0;
        let usual = TrainingSettings::default();
        let sets_auxiliary_loss = [
            (training.reply_weight, usual.reply_weight),
            (training.soft_policy_weight, usual.soft_policy_weight),
            (training.moves_left_weight, usual.moves_left_weight),
        ]
        .iter()
        .any(|&(weight, default)| weight != 0.0 && weight != default);
        let rules: [(bool, &[&str], &str); 15] = [
            (
                !training.loss.is_empty() && !self.is_module(),
                &["training.loss", "network.architecture"],
                "`training.loss` needs a PyTorch module; set `network.module`, for example to \"lojfer.nn:ResNet\"",
            ),
            (
                self.is_module() && sets_auxiliary_loss,
                &["training.reply_weight", "training.soft_policy_weight", "training.moves_left_weight"],
                "a module has only the losses that `training.loss` gives it; set the auxiliary heads' weights to 0",
            ),
            (
                self.is_module() && run.deterministic,
                &["run.deterministic", "network.module"],
                "a run of a PyTorch module cannot be deterministic",
            ),
            (
                !run.book.is_empty() && self.selfplay.start != StartPosition::Standard,
                &["run.book", "selfplay.start"],
                "games begin either from `run.book` or from the arrays of `selfplay.start`; set only one",
            ),
            (
                run.deterministic && has_compute_limit,
                &["run.deterministic", "run.evaluations", "run.samples", "run.cpu_seconds"],
                "a deterministic run is limited by `run.games` alone",
            ),
            (
                run.deterministic && (run.games == 0 || run.minutes > 0.0 || run.generations > 0),
                &["run.deterministic", "run.games"],
                "a deterministic run needs a budget in games, and has no other: set `run.games`",
            ),
            (
                run.deterministic && (self.rating.gating || replay.reanalyse > 0.0),
                &["run.deterministic", "rating.gating", "replay.reanalyse"],
                "a deterministic run can have neither `rating.gating` nor `replay.reanalyse`",
            ),
            (
                run.deterministic && pretrain.minutes > 0.0,
                &["run.deterministic", "pretrain.minutes"],
                "a deterministic run pretrains for `pretrain.steps`; set `pretrain.minutes` to 0",
            ),
            (
                run.minutes == 0.0 && run.games == 0 && run.generations == 0 && !has_compute_limit,
                &["run.minutes", "run.games", "run.generations"],
                "the run has no end: set `run.minutes`, `run.games` or `run.generations`",
            ),
            (
                run.generation_seconds == 0.0 && run.generation_games == 0,
                &["run.generation_seconds", "run.generation_games"],
                "a generation has no end: set `run.generation_seconds` or `run.generation_games`",
            ),
            (
                pretrain.from.is_empty() != (pretrain.minutes == 0.0 && pretrain.steps == 0),
                &["pretrain.from", "pretrain.minutes", "pretrain.steps"],
                "pretraining needs both `pretrain.from` and one of `pretrain.minutes` and `pretrain.steps`",
            ),
            (
                matches!(self.search.strategy, StrategySettings::Policy(_)),
                &["search.search"],
                "`search.search`: \"policy\" has no target to teach but the policy itself; choose another search",
            ),
            (
                self.selfplay.settle_gain > 0.0 && !self.search.strategy.has_free_visits(),
                &["selfplay.settle_gain", "search.search"],
                "`selfplay.settle_gain` needs a search whose visits settle: puct, graph, regularised or uct",
            ),
            (
                replay.min_positions > replay.max_positions,
                &["replay.min_positions", "replay.max_positions"],
                "`replay.min_positions` is greater than `replay.max_positions`",
            ),
            (
                !self.is_sparse() && self.training.policy_share < 1.0,
                &["training.policy_share", "network.architecture"],
                "`training.policy_share` is for the sparse network; a deep one learns its policy from every sample",
            ),
        ];
        rules.into_iter().find(|rule| rule.0).map(|(_, keys, problem)| (keys, problem))
    }
}
