//! A checksum of what every search variant does, which is the same on every processor.

use anyhow::Result;
use lojfer_eval::Evaluator;
use lojfer_rules::{Game, Move};
use lojfer_search::strategy::StrategySettings;
use lojfer_search::{Purpose, Search, SearchSettings, Task, keys};

use crate::bench::POSITIONS;

const NODES: u64 = 2000;
/// Settings that reach code which no variant's defaults do, each with a name.
const EXTRA_VARIANTS: [(&str, &str); 4] = [
    ("puct_katago", "first_play=explored variance_scale=0.85 lcb_deviations=5 forced_playouts=2"),
    ("puct_alphazero", "first_play=absolute exploration=1.25"),
    ("gumbel_mctx", "search=gumbel inner=mctx rescale_scores=true c_scale=0.1"),
    ("uct_without_rollouts", "search=uct rollout_plies=0"),
];

/// A search of each variant, with its name. PUCT is the first.
pub fn variants() -> Result<Vec<(&'static str, Search)>> {
    let mut variants = Vec::new();
    for &name in StrategySettings::NAMES {
        variants.push((name, Search::new(&SearchSettings::named(name, Purpose::Match)?)));
    }
    for (name, text) in EXTRA_VARIANTS {
        let pairs = text.split(' ').filter_map(|pair| pair.split_once('='));
        let keys = pairs.map(|(key, value)| (key.to_owned(), keys::typed(value))).collect();
        let settings = SearchSettings::new(Purpose::Match).with_keys(&keys, Purpose::Match)?;
        variants.push((name, Search::new(&settings)));
    }
    Ok(variants)
}

/// Searches the bench's positions, and shows `visit` each finished search.
pub fn search_each(
    search: &mut Search,
    evaluator: &mut impl Evaluator,
    mut visit: impl FnMut(&mut Search),
) -> Result<()> {
    for fen in POSITIONS {
        search.reset(0);
        search.begin(&Game::new(fen.parse()?), &Task::nodes(NODES));
        search.run(evaluator)?;
        visit(search);
    }
    Ok(())
}

/// A checksum of every variant's moves and visits. Any change to the rules, the network or search shows in it.
pub fn signature(network: &mut impl Evaluator) -> Result<String> {
    let mut hasher = crc32fast::Hasher::new();
    for (_, mut search) in variants()? {
        search_each(&mut search, network, |search| {
            let mut hash = |mv: Move, visits: u32| {
                hasher.update(&mv.bits().to_le_bytes());
                hasher.update(&visits.to_le_bytes());
            };
            for line in search.lines() {
                hash(line.moves[0], line.visits);
            }
            if let Some(conclusion) = search.conclude() {
                hash(conclusion.best, 0);
            }
        })?;
    }
    Ok(format!("{:08x}", hasher.finalize()))
}
