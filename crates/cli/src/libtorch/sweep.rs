//! `lojfer sweep`: training a config's variations, and rating them in one pool.

use std::path::Path;

use anyhow::Result;
use lojfer_arena::balance::PIECES;
use lojfer_commands::contest::play;
use lojfer_commands::files::default_out;
use lojfer_commands::libtorch::SweepArguments;
use lojfer_commands::output::{failed, note, progress_bar, say, short, stop_flag, table};
use lojfer_experiment::sweep::{ArmBalance, ArmResult, Results, SideEffects, Sweep};
use lojfer_experiment::{DiskPlan, Estimate, Parts, Plan};
use serde_json::json;

use super::display::clock;

fn listing(sweep: &Sweep, out: &Path) -> serde_json::Value {
    let runs = sweep.runs().iter().map(|run| {
        let finished = run.is_finished(out);
        json!({ "arm": run.arm, "seed": run.seed, "folder": run.folder, "inputs": run.inputs, "finished": finished })
    });
    json!({ "out": out.to_string_lossy(), "cores_per_run": sweep.cores_per_run(), "runs": runs.collect::<Vec<_>>() })
}

/// A line for each arm in which a default has followed a varied key.
fn side_effects(sweep: &Sweep, out: &Path) -> Result<Vec<String>> {
    let line = |effects: &SideEffects| {
        let changes: Vec<_> = effects.changes.iter().map(ToString::to_string).collect();
        let (baseline, arm) = (sweep.baseline(), &effects.arm);
        format!("From `{baseline}` to `{arm}` these defaults change too, unless you set them: {}.", changes.join(", "))
    };
    Ok(sweep.side_effects(out)?.iter().map(line).collect())
}

/// How many times as long a run's budget is as another's, by the tightest limit that both have.
fn budget_ratio(plan: &Plan, other: &Plan) -> f64 {
    let limits = |plan: &Plan| plan.run.limits().map(|(_, limit)| limit);
    let shared = limits(plan).into_iter().zip(limits(other)).filter(|&(own, other)| own > 0.0 && other > 0.0);
    shared.map(|(own, other)| own / other).reduce(f64::min).unwrap_or(1.0)
}

fn dry_run(sweep: &Sweep, out: &Path, json: bool) -> Result<()> {
    let cores = sweep.cores_per_run().min(lojfer_eval::cores());
    let mut plan = sweep.runs()[0].plan.clone();
    plan.run.workers = cores;
    plan.cores = cores;
    let one_run = Estimate::of(&plan)?;
    let at_once = lojfer_eval::cores() / cores;
    let unfinished: Vec<_> = sweep.runs().iter().filter(|run| !run.is_finished(out)).collect();
    let waiting = unfinished.len();
    let total_seconds: f64 = unfinished.iter().map(|run| one_run.seconds * budget_ratio(&run.plan, &plan)).sum();
    let mean_seconds = total_seconds / waiting.max(1) as f64;
    let seconds = mean_seconds * waiting.div_ceil(at_once) as f64;
    let memory = one_run.memory_bytes * at_once.min(waiting) as f64;
    let disk = one_run.disk_bytes * waiting as f64;
    let disk_plan = DiskPlan::for_new_runs(disk, out)?;
    if json {
        let mut report = listing(sweep, out);
        report["estimate"] = json!({ "seconds": seconds, "memory_bytes": memory, "disk_bytes": disk });
        report["disk"] = json!(disk_plan);
        report["side_effects"] = json!(sweep.side_effects(out)?);
        say(report);
        return Ok(());
    }
    let rows = sweep.runs().iter().map(|run| {
        let state = if run.is_finished(out) { "done" } else { "to do" };
        vec![run.arm.clone(), run.seed.to_string(), state.to_owned()]
    });
    say(table(&["arm", "seed", "state"], rows));
    side_effects(sweep, out)?.iter().for_each(say);
    let needs =
        format!("{} before the rating games, {}B of memory, {}B of disk", clock(seconds), short(memory), short(disk));
    say(format_args!("{waiting} runs, {at_once} at once. By a trial of the first arm: roughly {needs}."));
    say(disk_plan);
    Ok(())
}

fn show_balances(balances: &[ArmBalance], conditions: &str) {
    let cells = |ArmBalance { arm, balance }: &ArmBalance| {
        let mut cells = vec![arm.clone()];
        cells.extend([balance.white, balance.draws, balance.black].map(|games| games.to_string()));
        for share in [balance.shares.decisive, balance.white_score] {
            cells.push(format!("{:.1} ± {:.1}", 100.0 * share.value, 100.0 * share.error()));
        }
        cells.push(format!("{:.0} ± {:.0}", balance.plies.value, balance.plies.error()));
        let values = PIECES[1..].iter().map(|piece| balance.piece_value(piece));
        cells.extend(
            values.map(|known| known.map_or("-".to_owned(), |(value, error)| format!("{value:.1} ± {error:.1}"))),
        );
        cells
    };
    let heading =
        [&["arm", "White wins", "draws", "Black wins", "decisive %", "White's score %", "plies"], &PIECES[1..]];
    say(table(&heading.concat(), balances.iter().map(cells)));
    say(format_args!(
        "\nEach run played itself, with {conditions}. Intervals are 95%, from the games alone. Pieces are in pawns, or in \
         knights where there are none."
    ));
}

fn show_ratings(results: &Results) {
    let cells = |arm: &ArmResult| {
        let elo = match arm.elo.zip(arm.elo_error) {
            Some(_) if arm.arm == results.baseline => "baseline".to_owned(),
            Some((elo, error)) => format!("{elo:+.0} ± {error:.0}"),
            None => "failed".to_owned(),
        };
        let spread = arm.seed_spread.map_or("-".to_owned(), |spread| format!("{spread:.0}"));
        let seeds = format!("{} of {}", arm.seeds, arm.seeds + arm.failed);
        let [positions, cpu_seconds, flops] = [arm.positions as f64, arm.cpu_seconds, arm.flops].map(short);
        vec![arm.arm.clone(), elo, spread, seeds, arm.games.to_string(), positions, cpu_seconds, flops]
    };
    let heading = ["arm", "Elo", "seed spread", "seeds", "rating games", "positions a run", "CPU seconds", "FLOPs"];
    say(table(&heading, results.arms.iter().map(cells)));
    let caveat = if results.arms.iter().any(|arm| arm.seeds == 1) {
        " An arm with one seed has no spread, so its interval is too narrow."
    } else {
        ""
    };
    say(format_args!(
        "\nRated with {}. Intervals are 95%, from the games and the spread across seeds.{caveat}",
        results.conditions
    ));
}

fn show(results: &Results, side_effects: &[String], out: &Path) {
    match &results.balance {
        Some(balances) => show_balances(balances, &results.conditions),
        None => show_ratings(results),
    }
    side_effects.iter().for_each(say);
    if !results.verdict.is_empty() {
        say(&results.verdict);
    }
    say(format_args!("report.html, figures/, and results.json, .csv and .tex are in {}", out.display()));
}

pub fn run(arguments: &SweepArguments, parts: &Parts) -> Result<()> {
    let out = arguments.out.clone().unwrap_or_else(|| default_out(&arguments.file));
    let mut sweep = Sweep::load(&arguments.file, &arguments.set, parts, &out)?;
    if arguments.trust_code {
        sweep.trust_code();
    }
    sweep.fresh_starts(&out).iter().for_each(note);
    if arguments.dry_run {
        return dry_run(&sweep, &out, arguments.output.json);
    }
    side_effects(&sweep, &out)?.iter().for_each(note);
    if arguments.prepare {
        sweep.prepare(&out)?;
        say(listing(&sweep, &out));
        return Ok(());
    }
    let total = sweep.runs().len();
    let done = sweep.runs().iter().filter(|run| run.is_finished(&out)).count();
    note(format_args!("{total} runs in {}, {done} of them already done; Ctrl-C saves and exits", out.display()));
    let stop = stop_flag()?;
    let bar = progress_bar(Some(total as u64), "runs").with_position(done as u64);
    bar.enable_steady_tick(std::time::Duration::from_secs(1));
    let results = sweep.run(
        &std::env::current_exe()?,
        &out,
        &stop,
        &mut |run, error| {
            bar.inc(1);
            let outcome = error.map_or("done".to_owned(), |error| format!("failed: {error}"));
            let line = format!("[{}/{total}] {}, seed {}: {outcome}", bar.position(), run.arm, run.seed);
            bar.suspend(|| note(line));
        },
        &mut |contest, label| {
            bar.finish_and_clear();
            play(contest, &stop, |_| format!("rating, {label}"))
        },
    );
    drop(bar);
    let results = results?;
    if arguments.output.json {
        say(json!(results));
    } else {
        show(&results, &side_effects(&sweep, &out)?, &out);
    }
    arguments.output.write_table(&results.table())?;
    let failures: Vec<_> = results.runs.iter().filter_map(|run| Some((run, run.error.as_ref()?))).collect();
    let Some((run, error)) = failures.first() else { return Ok(()) };
    let count = failures.len();
    Err(failed(format!("{count} of {total} runs failed; the first was {}, seed {}: {error}", run.arm, run.seed)))
}
