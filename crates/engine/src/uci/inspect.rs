//! The commands beyond the protocol that show what the engine sees: `d`, `eval` and `spsa`.

use anyhow::Result;
use lojfer_eval::{Batch, Model, Wanted, softmax};
use lojfer_rules::{CastlingStyle, Color, Game};
use lojfer_search::{SearchSettings, keys};

use super::host::Host;
use super::search_keys::MEMORY;
use crate::diagram;

const SHOWN_MOVES: usize = 8;
/// A setting may go this many times lower or higher in a tuning.
const SPSA_RANGE_FACTOR: f64 = 4.0;
/// OpenBench's `C_end`, the last perturbation, as a share of the range.
const SPSA_STEP: f64 = 0.05;
/// OpenBench's `R_end`, the last learning rate.
const SPSA_RATE: f64 = 0.002;

pub fn display(host: &dyn Host, game: &Game) {
    let position = game.position();
    let board = diagram::in_letters(position, Color::White);
    host.send(&format!("{board}\nFen: {position}\nKey: {:016X}", position.hash()));
}

/// The evaluator's own opinion, with no search.
pub fn evaluate(host: &dyn Host, model: &dyn Model, game: &Game, castling: CastlingStyle) -> Result<()> {
    let position = game.position();
    if let Some(outcome) = position.final_outcome() {
        host.send(&format!("Final evaluation: none ({})", outcome.termination));
        return Ok(());
    }
    let mut evaluator = model.evaluator();
    let mut batch = Batch::new(evaluator.needs());
    let request = batch.push(game.positions(), Wanted::Both);
    evaluator.evaluate(&mut batch)?;

    let (moves, logits) = batch.policy(request);
    let mut priors = logits.to_vec();
    softmax(&mut priors, 1.0);
    let mut policy: Vec<_> = moves.iter().zip(priors).collect();
    policy.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let shown =
        policy.iter().take(SHOWN_MOVES).map(|(mv, prior)| format!("{} {:.1}%", mv.uci(castling), 100.0 * prior));
    host.send(&format!("Policy: {}", shown.collect::<Vec<_>>().join(", ")));

    let value = batch.value(request);
    let value = if position.turn() == Color::White { value } else { value.flipped() };
    let [win, draw, loss] = [value.win, value.draw, value.loss].map(|chance| 100.0 * chance);
    host.send(&format!("White wins {win:.1}%, draw {draw:.1}%, Black wins {loss:.1}%"));
    host.send(&format!("Final evaluation {:+.2} (white side)", f64::from(value.centipawns()) / 100.0));
    Ok(())
}

/// A line for each numeric key, as OpenBench's SPSA takes them: name, type, value, min, max, step and rate.
pub fn spsa_inputs(host: &dyn Host, settings: &SearchSettings) {
    for (key, value) in keys::of(settings).iter().filter(|(key, _)| *key != MEMORY) {
        let Some(number) = value.as_f64().filter(|&number| number > 0.0) else { continue };
        let (min, max) = SearchSettings::range(key).unwrap_or((f64::MIN, f64::MAX));
        let low = (number / SPSA_RANGE_FACTOR).max(min);
        let high = (number * SPSA_RANGE_FACTOR).min(max);
        let step = SPSA_STEP * (high - low);
        if value.is_f64() {
            host.send(&format!("{key}, float, {value}, {low:.4}, {high:.4}, {step:.4}, {SPSA_RATE}"));
        } else {
            let step = step.max(0.5);
            host.send(&format!("{key}, int, {value}, {}, {}, {step:.2}, {SPSA_RATE}", low.ceil(), high.floor()));
        }
    }
}
