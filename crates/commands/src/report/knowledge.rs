//! Measuring what a run's checkpoints know: the piece values that they imply, and their skill in won endings.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use lojfer_arena::{Allowance, Contest, Openings, Player, PlayerSpec};
use lojfer_eval::{Batch, Evaluator, Wanted};
use lojfer_report::{Knowledge, Report};
use lojfer_rules::{Bitboard, Position, Role, Rules};
use lojfer_selfplay::{GameDriver, Plan};
use lojfer_sparse::SparseNetwork;
use lojfer_store::layout::NETWORKS;

use crate::Context;
use crate::contest::play;
use crate::output::{ensure_finished, stop_flag};

/// Each is half as old as the next.
const CHECKPOINTS: u32 = 6;
const PIECES: [(&str, Role); 5] = [
    ("pawn", Role::Pawn),
    ("knight", Role::Knight),
    ("bishop", Role::Bishop),
    ("rook", Role::Rook),
    ("queen", Role::Queen),
];
/// The built-in network plays this many games, for positions to take pieces from.
const SAMPLE_GAMES: u64 = 8;
/// It sees the mover's score there within this of a half.
const MAX_IMBALANCE: f32 = 0.2;
const ENDINGS: [(&str, &str); 4] = [
    ("KQ-K", "8/8/8/4k3/8/8/8/KQ6 w - -"),
    ("KR-K", "8/8/8/4k3/8/8/8/KR6 w - -"),
    ("KBB-K", "8/8/8/4k3/8/8/8/KBB5 w - -"),
    ("KBN-K", "8/8/8/4k3/8/8/8/KBN5 w - -"),
];
const ENDING_PAIRS: usize = 4;
const ENDING_NODES: u64 = 200;

fn level_positions(player: &Player) -> Result<Vec<Position>> {
    let (model, _) = player.search().expect("the built-in network searches");
    let mut driver = GameDriver::new(&Plan::default());
    let mut positions = Vec::new();
    for number in 0..SAMPLE_GAMES {
        let record = driver.play(number, model.evaluator().as_mut())?.record;
        let game = record.game();
        let searched = game.positions().iter().zip(game.moves()).skip(record.opening_plies());
        for (index, (position, &mv)) in searched.enumerate() {
            if position.is_quiet(mv) && (record.value(index).score() - 0.5).abs() < MAX_IMBALANCE {
                positions.push(*position);
            }
        }
    }
    Ok(positions)
}

/// The mean loss of centipawns to the owner of a piece of this kind that is taken off the board.
fn piece_value(network: &mut SparseNetwork, positions: &[Position], role: Role) -> Result<f64> {
    let mut batch = Batch::new(network.needs());
    let mut signs = Vec::new();
    for position in positions {
        for square in position.by_role(role) {
            let mut setup = position.setup();
            setup.pieces[square.index()] = None;
            setup.castling_rooks &= !Bitboard::from(square);
            if let Ok(without) = setup.validate() {
                batch.push(&[*position], Wanted::Value);
                batch.push(&[without], Wanted::Value);
                signs.push(if position.by_color(position.turn()).contains(square) { 1 } else { -1 });
            }
        }
    }
    network.evaluate(&mut batch)?;
    let centipawns = |index| batch.value(index).centipawns();
    let losses = signs.iter().enumerate().map(|(pair, sign)| sign * (centipawns(2 * pair) - centipawns(2 * pair + 1)));
    Ok((losses.map(f64::from).sum::<f64>() / signs.len() as f64).round())
}

fn percent_won(players: [&Player; 2], fen: &str, label: &str, stop: &AtomicBool) -> Result<f64> {
    let mut contest = Contest::new(players.map(Player::clone).into(), ENDING_PAIRS);
    contest.openings = Openings::from_position(fen, Rules::CHESS, 0)?;
    contest.fixed_colours = true;
    contest.allowance = Allowance::nodes(ENDING_NODES);
    let standings = play(&contest, stop, |_| label.to_owned())?;
    ensure_finished(standings.finished)?;
    Ok(100.0 * standings.tallies[0].wins as f64 / (2 * ENDING_PAIRS) as f64)
}

/// The checkpoint, if it is a sparse network for chess. A damaged one is no reason to withhold the report.
fn chess_network(path: &Path) -> Option<SparseNetwork> {
    let file = lojfer_models::read_network(path).ok().filter(|file| file.rules().is_ok_and(Rules::is_chess))?;
    SparseNetwork::new(&file).ok()
}

/// Adds the section for a run of the sparse network. A deep one's games would take minutes, and the positions and the
/// endings are those of standard chess.
pub(super) fn add(report: &mut Report, root: &Path, context: &Context) -> Result<()> {
    let kept = NETWORKS.generations(root)?;
    let Some(&last) = kept.last() else { return Ok(()) };
    let at_least = |wanted: u64| kept.iter().copied().find(|&generation| generation >= wanted);
    let mut generations: Vec<_> = (0..CHECKPOINTS).rev().filter_map(|halvings| at_least(last >> halvings)).collect();
    generations.dedup();
    let read = |generation| Some((generation, chess_network(&NETWORKS.path(root, generation))?));
    let networks: Vec<_> = generations.into_iter().filter_map(read).collect();

    let stop = stop_flag()?;
    let defender = context.player("default,search=alphabeta")?;
    let positions = if networks.is_empty() { Vec::new() } else { level_positions(&defender)? };
    let mut checkpoints = Vec::new();
    for (generation, mut network) in networks {
        let label = format!("generation {generation}");
        let mut spec = PlayerSpec::of_file(&label, NETWORKS.path(root, generation));
        spec.keys.insert("search".to_owned(), "alphabeta".into());
        let player = Player::load(spec, &context.catalogue)?;
        let mut known = Knowledge { generation, piece_values: Default::default(), endings: Default::default() };
        for (name, role) in PIECES {
            known.piece_values.insert(name, piece_value(&mut network, &positions, role)?);
        }
        for (name, fen) in ENDINGS {
            known.endings.insert(name, percent_won([&player, &defender], fen, &label, &stop)?);
        }
        checkpoints.push(known);
    }
    let about = format!(
        "A piece's value is what the network thinks its owner loses with it, in level positions. Each ending is {} games \
         against the built-in network, by alpha-beta at {ENDING_NODES} nodes.",
        2 * ENDING_PAIRS
    );
    report.add_knowledge(&checkpoints, &about);
    Ok(())
}
