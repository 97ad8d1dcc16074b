//! Keys that must agree with each other, and with those of a run's earlier launches.

use lojfer_learn::TrainingSettings;
use lojfer_search::strategy::StrategySettings;
use lojfer_store::provenance::Change;

use super::{Config, Plan};

/// A combination of keys that a config must not have.
struct Rule {
    is_broken: bool,
    keys: &'static [&'static str],
    problem: &'static str,
}

/// Such a combination in a plan.
pub(crate) struct Disagreement {
    /// An error points to whichever of these was set last.
    pub keys: &'static [&'static str],
    pub problem: String,
}

/// Why a run cannot go on after this change, if it cannot.
pub(crate) fn why_cannot_resume(change: &Change) -> Option<&'static str> {
    match change.key.as_str() {
        key if key.starts_with("network.") => Some(
            "the saved weights are those of another [network]; restore it, or start a new run on this one's games with \
             `pretrain.from`",
        ),
        "run.rules" => Some("its games and weights are of the old rules; `--fork` starts a new run from its weights"),
        "run.seed" | "run.fork" => Some("a run keeps its origin; choose another `--out`, or use `--fork`"),
        "training.auxiliary_heads" | "training.model" => Some("the saved state has other parameters; use `--fork`"),
        "training.optimiser" => Some("the saved state is another optimiser's; use `--fork`"),
        "replay.validation_every" => Some("games that were trained on would be used to validate; use `--fork`"),
        _ => None,
    }
}

/// The start or the tablebases, if they do not go with the rule set.
fn misfit_with_rules(plan: &Plan) -> Option<Disagreement> {
    if let Err(error) = plan.selfplay.start.check(plan.run.rules) {
        return Some(Disagreement {
            keys: &["selfplay.start", "run.rules"],
            problem: format!("`selfplay.start`: {error}"),
        });
    }
    let problem = plan.search.check_rules(plan.run.rules).err()?.problem;
    Some(Disagreement {
        keys: &["search.syzygy_path", "run.rules"],
        problem: format!("`search.syzygy_path`: {problem}"),
    })
}

/// The first rule that a plan breaks.
pub(crate) fn broken_rule(plan: &Plan) -> Option<Disagreement> {
    let Plan { run, replay, pretrain, training, .. } = plan;
    let has_compute_limit = run.evaluations > 0 || run.samples > 0 || run.cpu_seconds > 0.0;
    let has_heads = !training.auxiliary_heads.list().is_empty();
    let has_pretraining_limit = pretrain.minutes > 0.0 || pretrain.steps > 0 || pretrain.epochs > 0.0;
    let usual = TrainingSettings::default();
    let sets_auxiliary_loss = [
        (training.reply_weight, usual.reply_weight),
        (training.soft_policy_weight, usual.soft_policy_weight),
        (training.moves_left_weight, usual.moves_left_weight),
    ]
    .iter()
    .any(|&(weight, default)| weight != 0.0 && weight != default);
    let rules = [
        Rule {
            is_broken: !training.loss.is_empty() && !plan.is_module() && !plan.is_sparse(),
            keys: &["training.loss", "network.architecture"],
            problem: "`training.loss` needs the sparse network or a PyTorch module; for a ResNet, set \
                      `network.module` to \"lojfer.nn:ResNet\"",
        },
        Rule {
            is_broken: (has_heads || !training.model.is_empty()) && !plan.is_sparse(),
            keys: &["training.auxiliary_heads", "training.model", "network.architecture", "network.module"],
            problem: "`training.auxiliary_heads` and `training.model` are for the sparse network; a module has its own outputs",
        },
        Rule {
            is_broken: has_heads && plan.learns_in_python(),
            keys: &["training.auxiliary_heads", "training.loss", "training.model"],
            problem: "`training.auxiliary_heads` have their own losses; beside a loss of yours, put the heads in your model",
        },
        Rule {
            is_broken: has_heads && !replay.has_python_target(),
            keys: &["training.auxiliary_heads", "replay.value_target"],
            problem: "`training.auxiliary_heads` learn a Python target's labels; set `replay.value_target`, or give `target`",
        },
        Rule {
            is_broken: plan.is_module() && sets_auxiliary_loss,
            keys: &["training.reply_weight", "training.soft_policy_weight", "training.moves_left_weight"],
            problem: "a module has only the losses that `training.loss` gives it; set the auxiliary heads' \
                      weights to 0",
        },
        Rule {
            is_broken: (plan.learns_in_python() || !run.starts.is_empty()) && run.deterministic,
            keys: &["run.deterministic", "network.module", "training.loss", "training.model", "run.starts"],
            problem: "a run of a PyTorch module, a loss or `run.starts` cannot be deterministic",
        },
        Rule {
            is_broken: !run.book.is_empty() && !run.starts.is_empty(),
            keys: &["run.book", "run.starts"],
            problem: "games begin either from `run.book` or from `run.starts`; set only one",
        },
        Rule {
            is_broken: !run.book.is_empty() && plan.selfplay.is_start_unused_with_book(),
            keys: &["run.book", "selfplay.start"],
            problem: "games begin either from `run.book` or from `selfplay.start`; set only one, or lower \
                      `selfplay.book_share`",
        },
        Rule {
            is_broken: run.deterministic && has_compute_limit,
            keys: &["run.deterministic", "run.evaluations", "run.samples", "run.cpu_seconds"],
            problem: "a deterministic run is limited by `run.games` alone",
        },
        Rule {
            is_broken: run.deterministic && (run.games == 0 || run.minutes > 0.0 || run.generations > 0),
            keys: &["run.deterministic", "run.games", "run.minutes", "run.generations"],
            problem: "a deterministic run needs a budget in games, and has no other: set `run.games`",
        },
        Rule {
            is_broken: run.deterministic && (plan.rating.gating || replay.reanalyse > 0.0),
            keys: &["run.deterministic", "rating.gating", "replay.reanalyse"],
            problem: "a deterministic run can have neither `rating.gating` nor `replay.reanalyse`",
        },
        Rule {
            is_broken: run.deterministic && pretrain.minutes > 0.0,
            keys: &["run.deterministic", "pretrain.minutes"],
            problem: "a deterministic run pretrains for `pretrain.steps`; set `pretrain.minutes` to 0",
        },
        Rule {
            is_broken: run.minutes == 0.0
                && run.games == 0
                && run.generations == 0
                && !has_compute_limit
                && !pretrain.only,
            keys: &["run.minutes", "run.games", "run.generations"],
            problem: "the run has no end: set `run.minutes`, `run.games` or `run.generations`",
        },
        Rule {
            is_broken: run.generation_seconds == 0.0 && run.generation_games == 0,
            keys: &["run.generation_seconds", "run.generation_games"],
            problem: "a generation has no end: set `run.generation_seconds` or `run.generation_games`",
        },
        Rule {
            is_broken: if pretrain.from.is_empty() {
                has_pretraining_limit || pretrain.only
            } else {
                !has_pretraining_limit
            },
            keys: &["pretrain.from", "pretrain.minutes", "pretrain.steps", "pretrain.epochs", "pretrain.only"],
            problem: "pretraining needs both `pretrain.from` and one of `pretrain.minutes`, `pretrain.steps` and \
                      `pretrain.epochs`",
        },
        Rule {
            is_broken: matches!(plan.search.strategy, StrategySettings::Policy(_)),
            keys: &["search.search"],
            problem: "`search.search`: \"policy\" has no target to teach but the policy itself; choose \
                      another search",
        },
        Rule {
            is_broken: plan.selfplay.settle_gain > 0.0 && !plan.search.strategy.has_free_visits(),
            keys: &["selfplay.settle_gain", "search.search"],
            problem: "`selfplay.settle_gain` needs a search whose visits settle: puct, graph, regularised or uct",
        },
        Rule {
            is_broken: replay.min_positions > replay.max_positions,
            keys: &["replay.min_positions", "replay.max_positions"],
            problem: "`replay.min_positions` is greater than `replay.max_positions`",
        },
        Rule {
            is_broken: (!plan.is_sparse() || plan.learns_in_python()) && plan.training.policy_share < 1.0,
            keys: &["training.policy_share", "network.architecture", "training.loss", "training.model"],
            problem: "`training.policy_share` is for the sparse network with its usual losses; any other learns its \
                      policy from every sample",
        },
    ];
    let broken = rules.into_iter().find(|rule| rule.is_broken);
    broken
        .map(|rule| Disagreement { keys: rule.keys, problem: rule.problem.to_owned() })
        .or_else(|| misfit_with_rules(plan))
}

/// A notice for each key that the user has changed, and that such a run does not read. They are not errors, because
/// configs for several kinds of run may share them. `is_remote` says whether a cluster plays the games.
pub(crate) fn unused_keys(asked: &Config, is_remote: bool) -> Vec<String> {
    let plan = &asked.values;
    let purpose = |key: &str| match key.split_once('.')? {
        ("cluster", _) if !is_remote => Some("a run on a cluster"),
        ("inference", _)
        | ("selfplay", "groups")
        | ("training", "reply_weight" | "soft_policy_weight" | "moves_left_weight")
            if plan.is_sparse() =>
        {
            Some("deep networks")
        }
        ("training", "gradients" | "tactical_weight") if !plan.is_sparse() => Some("the sparse network"),
        ("training", "gradients") if plan.learns_in_python() => Some("a run without a loss or a model of yours"),
        ("selfplay", "book_share") if plan.run.book.is_empty() && plan.run.starts.is_empty() => {
            Some("a run with `run.book` or `run.starts`")
        }
        ("run", "round_games") if !plan.run.deterministic => Some("a run with `run.deterministic`"),
        ("rating", "gate_games" | "gate_score") if !plan.rating.gating => Some("a run with `rating.gating`"),
        ("selfplay", "fast_nodes") if plan.selfplay.fast_share == 0.0 => Some("a run with `selfplay.fast_share`"),
        ("selfplay", "settle_nodes") if plan.selfplay.settle_gain == 0.0 => Some("a run with `selfplay.settle_gain`"),
        _ => None,
    };
    let notice = |change: Change| {
        let entry = asked.entry(&change.key).filter(|entry| !entry.is_inherited)?;
        Some(entry.error(format!("it has no effect here, and is for {}", purpose(&change.key)?)).to_string())
    };
    plan.changes_since(&Plan::default()).into_iter().filter_map(notice).collect()
}
