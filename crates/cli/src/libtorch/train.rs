//! `lojfer train`: starting, resuming or forking a run.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::Result;
use lojfer_commands::files::default_out;
use lojfer_commands::libtorch::TrainArguments;
use lojfer_commands::output::{ensure_finished, note, say, short, stop_flag};
use lojfer_commands::{Context, watch};
use lojfer_experiment::{
    Config, DiskPlan, Estimate, Link, Parts, Plan, Threads, check_start, config_for_fork, is_run, plan_for_run, train,
};
use serde_json::json;

use super::display::{Display, clock, closing_lines};

fn forecast(estimate: &Estimate) -> String {
    let [games, memory, disk] = [estimate.games.round(), estimate.memory_bytes, estimate.disk_bytes].map(short);
    format!("{}, {games} games, {memory}B of memory, {disk}B of disk", clock(estimate.seconds))
}

fn dry_run(plan: &Plan, out: &Path, json: bool) -> Result<()> {
    check_start(plan, out)?;
    let threads = plan.threads();
    let estimate = Estimate::of(plan)?;
    let disk = DiskPlan::new(estimate.disk_bytes, out)?;
    if json {
        say(json!({ "config": lojfer_search::keys::of(plan), "threads": threads, "estimate": estimate, "disk": disk }));
    } else {
        let basis =
            estimate.missing_device.as_ref().map_or("this machine".to_owned(), |why| format!("this CPU, as {why}"));
        let Threads { cores, workers, loaders, learners, .. } = threads;
        say(plan.to_toml());
        say(format_args!("# Cores: {cores}. Workers: {workers}. Loaders: {loaders}. Learner threads: {learners}."));
        say(format_args!("# Roughly {}.", forecast(&estimate)));
        say(format_args!("# That is from a second's trial on {basis}.\n# {disk}"));
    }
    Ok(())
}

pub fn run(arguments: &TrainArguments, parts: &Parts, context: &Context) -> Result<()> {
    let source = arguments.config.as_deref().unwrap_or(Path::new("quick"));
    let mut overrides = arguments.set.clone();
    if let Some(minutes) = arguments.minutes {
        overrides.push(format!("run.minutes={minutes}"));
    }
    if let Some(fork) = &arguments.fork {
        overrides.push(format!("run.fork={}", json!(fork)));
    }
    let names_own_run =
        arguments.config.is_some() && is_run(source) && arguments.out.as_ref().is_none_or(|out| out == source);
    let mut config = match (&arguments.config, &arguments.fork) {
        (None, Some(fork)) => config_for_fork(fork, &overrides, parts)?,
        _ if names_own_run => Config::of_run(source, &overrides, parts)?,
        _ => Config::load(source, &overrides, parts)?,
    };
    let out = match &arguments.out {
        Some(out) => out.clone(),
        None if names_own_run => source.to_owned(),
        None => default_out(source),
    };
    let plan = plan_for_run(&config, &out)?;
    if arguments.trust_code {
        config.trust_code();
    }
    if let Some(digest) = &arguments.inputs {
        config.expect_inputs(digest);
    }
    if arguments.dry_run {
        return dry_run(&plan, &out, arguments.json);
    }

    let server = arguments.watch.then(|| watch::start(Some(&out), arguments.port, context)).transpose()?;
    if let Some(server) = &server {
        if arguments.json { note(server.url()) } else { say(server.url()) }
    }
    let mut display = Display::new(&plan, &out, arguments.remote);
    let stop = stop_flag()?;
    let link =
        arguments.remote.then(|| Link { input: Box::new(std::io::stdin()), output: Box::new(std::io::stdout()) });
    let summary = train(&config, &out, link, &mut display, &stop);
    drop(display);
    let summary = summary?;
    if arguments.json {
        let run = out.to_string_lossy();
        let network = summary.network.to_string_lossy();
        say(json!({ "finished": summary.finished, "run": run, "network": network, "metrics": summary.metrics }));
    } else {
        say(closing_lines(&summary, &plan, &out));
    }
    // A person wants to play the result, and a script wants the command to end.
    if arguments.watch && summary.finished && std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
        note("\nthe page stays up until Ctrl-C");
        watch::wait_for(&stop);
    } else if let Some(server) = &server {
        server.let_page_catch_up();
    }
    ensure_finished(summary.finished || summary.stopped_early)
}
