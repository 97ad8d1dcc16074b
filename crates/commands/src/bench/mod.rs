//! `lojfer bench`: speeds, and the search's signature.

mod search;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use lojfer_engine::bench::{self, KIWIPETE};
use lojfer_engine::signature::signature;
use lojfer_eval::Model;
use lojfer_models::Source;
use lojfer_rules::Position;
use lojfer_search::SearchSettings;
use lojfer_selfplay::{Plan, Pool};
use lojfer_sparse::{Kernel, SparseNetwork};
use search::measure_overheads;
use serde_json::{Map, Value};

use crate::Context;
use crate::output::{failed, say, short};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Measure with this sparse network [default: random weights in self-play, the built-in network in the engine]
    #[arg(long, value_name = "FILE")]
    net: Option<PathBuf>,
    /// Measure deep networks and batching instead
    #[arg(long, conflicts_with = "net")]
    deep: bool,
    /// Measure each search variant's own time for a simulation instead
    #[arg(long, conflicts_with_all = ["net", "deep"])]
    search: bool,
    /// With --deep, where the networks run
    #[arg(long, default_value = "auto", requires = "deep")]
    device: String,
    /// The length of each measurement
    #[arg(long, default_value_t = 2.0)]
    seconds: f64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// Prints each figure as it comes, or all of them at the end as JSON.
pub struct Report {
    json: bool,
    figures: Map<String, Value>,
}

impl Report {
    /// Adds a figure.
    pub fn add(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        if !self.json {
            let shown = value.as_f64().map_or_else(|| value.as_str().unwrap_or_default().to_owned(), short);
            say(format_args!("{:<48} {shown}", key.replace('_', " ")));
        }
        self.figures.insert(key.to_owned(), value);
    }
}

/// Repeats `work` for `time` after one warm-up, and returns what it counted a second.
pub fn rate(time: Duration, mut work: impl FnMut() -> Result<u64>) -> Result<f64> {
    work()?;
    let began = Instant::now();
    let mut count = 0;
    while count == 0 || began.elapsed() < time {
        count += work()?;
    }
    Ok(count as f64 / began.elapsed().as_secs_f64())
}

pub(crate) fn run(arguments: &Arguments, context: &Context) -> Result<()> {
    let time = Duration::try_from_secs_f64(arguments.seconds).context("--seconds")?;
    let mut report = Report { json: arguments.json, figures: Map::new() };
    if arguments.deep {
        (context.require_libtorch("deep networks")?.bench_deep)(&arguments.device, time, &mut report)?;
    } else if arguments.search {
        measure_overheads(time, &mut report)?;
    } else {
        measure_sparse(arguments, context, time, &mut report)?;
    }
    if arguments.json {
        say(Value::Object(report.figures));
    }
    Ok(())
}

fn measure_sparse(arguments: &Arguments, context: &Context, time: Duration, report: &mut Report) -> Result<()> {
    let libtorch = context.prefer_libtorch()?;
    let random_network = SparseNetwork::of_signature()?;
    let network = match &arguments.net {
        Some(path) => lojfer_models::read_network(path)
            .and_then(|file| SparseNetwork::new(&file))
            .with_context(|| path.display().to_string())?,
        None => random_network.clone(),
    };
    let kernels = Kernel::available();
    let cores = lojfer_eval::cores();
    report.add("kernel", kernels[0].to_string());
    report.add("cores", cores);

    for (name, position, depth) in [("start", Position::default(), 5), ("kiwipete", KIWIPETE.parse()?, 4)] {
        let speed = rate(time, || Ok(std::hint::black_box(&position).perft(depth)))?;
        report.add(&format!("perft_{name}_per_second"), speed);
    }
    let one_core = selfplay_rate(Arc::new(network.clone()), 1, time)?;
    report.add("selfplay_nodes_per_second", one_core);
    let all_cores = selfplay_rate(Arc::new(network.clone()), cores, time)?;
    report.add("selfplay_all_cores_nodes_per_second", all_cores);
    report.add("selfplay_scaling", all_cores / one_core);
    for kernel in &kernels[1..] {
        let nodes = selfplay_rate(Arc::new(network.clone().with_kernel(*kernel)), 1, time)?;
        report.add(&format!("selfplay_{kernel}_nodes_per_second"), nodes);
    }
    if let Some(libtorch) = libtorch {
        let parallel_efficiency = (all_cores / one_core / cores as f64).min(1.0);
        (libtorch.bench_training)(&network, time, parallel_efficiency, report)?;
    }

    let signature_by = |&kernel| signature(&mut random_network.clone().with_kernel(kernel));
    let signatures = kernels.iter().map(signature_by).collect::<Result<Vec<_>>>()?;
    let is_agreed = signatures.iter().all(|other| *other == signatures[0]);
    ensure!(is_agreed, failed(format!("the kernels disagree: {signatures:?}")));
    report.add("signature", signatures[0].clone());

    let played = if arguments.net.is_some() { network } else { SparseNetwork::new(&Source::Default.network()?)? };
    let began = Instant::now();
    let speed = bench::measure(&played, &SearchSettings::alpha_beta(), bench::DEPTH, || began.elapsed())?;
    if arguments.json {
        report.add("engine_nodes", speed.nodes);
        report.add("engine_nodes_per_second", speed.nodes_per_second);
    } else {
        say(speed);
    }
    Ok(())
}

fn selfplay_rate(model: Arc<dyn Model>, workers: usize, time: Duration) -> Result<f64> {
    let mut pool = Pool::start(Plan::default(), model, workers, 0..u64::MAX)?;
    rate(time, || {
        let played = pool.next().context("the workers stopped")??;
        Ok(played.counts.evaluations)
    })
}
