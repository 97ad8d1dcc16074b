use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use lojfer_arena::Player;
use lojfer_eval::{Model, NetworkFile};
use lojfer_rules::Position;
use lojfer_search::SearchSettings;
use lojfer_selfplay::{Plan, Pool};
use lojfer_sparse::{Kernel, SparseNetwork, SparseShape};
use serde_json::{Map, Value};

use super::bench_search::{BENCH_DEPTH, engine_speed, measure_overheads, signature};
use crate::output::{Exit, say, short};

pub const KIWIPETE: &str = "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -";

#[derive(clap::Args)]
pub struct Arguments {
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
    pub fn add(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        if !self.json {
            let shown = value.as_f64().map(short).or(value.as_str().map(str::to_owned)).unwrap_or_default();
            say(format_args!("{:<48} {shown}", key.replace('_', " ")));
        }
        self.figures.insert(key.to_owned(), value);
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let time = Duration::try_from_secs_f64(arguments.seconds).context("--seconds")?;
    let mut report = Report { json: arguments.json, figures: Map::new() };
    if arguments.deep {
        #[cfg(feature = "torch")]
        super::bench_deep::measure(&arguments.device, time, &mut report)?;
        ensure!(cfg!(feature = "torch"), "this build has no libtorch for deep networks on `{}`", arguments.device);
    } else if arguments.search {
        measure_overheads(time, &mut report)?;
    } else {
        measure_sparse(arguments, time, &mut report)?;
    }
    if report.json {
        say(Value::Object(report.figures));
    }
    Ok(())
}

fn measure_sparse(arguments: &Arguments, time: Duration, report: &mut Report) -> Result<()> {
    let noise = SparseNetwork::new(&SparseShape::default().noise(1, 0.1))?;
    let network = match &arguments.net {
        Some(path) => NetworkFile::read(path)
            .and_then(|file| SparseNetwork::new(&file))
            .with_context(|| path.display().to_string())?,
        None => noise.clone(),
    };
    let (kernels, cores) = (Kernel::available(), lojfer_eval::cores());
    report.add("kernel", kernels[0].to_string());
    report.add("cores", cores);

    for (name, position, depth) in [("start", Position::default(), 5), ("kiwipete", KIWIPETE.parse()?, 4)] {
        report
            .add(&format!("perft_{name}_per_second"), rate(time, || Ok(std::hint::black_box(&position).perft(depth)))?);
    }
    let one = selfplay_rate(Arc::new(network.clone()), 1, time)?;
    report.add("selfplay_nodes_per_second", one);
    let all = selfplay_rate(Arc::new(network.clone()), cores, time)?;
    report.add("selfplay_all_cores_nodes_per_second", all);
    report.add("selfplay_scaling", all / one);
    for kernel in &kernels[1..] {
        let nodes = selfplay_rate(Arc::new(network.clone().with_kernel(*kernel)), 1, time)?;
        report.add(&format!("selfplay_{kernel}_nodes_per_second"), nodes);
    }
    #[cfg(feature = "torch")]
    super::bench_training::measure(&network, time, (all / one / cores as f64).min(1.0), report)?;

    let signatures =
        kernels.iter().map(|&kernel| signature(&mut noise.clone().with_kernel(kernel))).collect::<Result<Vec<_>>>()?;
    ensure!(
        signatures.iter().all(|other| *other == signatures[0]),
        Exit::Failed(format!("the kernels disagree: {signatures:?}"))
    );
    report.add("signature", signatures[0].clone());

    let built_in = arguments.net.is_none().then(|| crate::network::player("default")).transpose()?;
    let model: &dyn Model = built_in.as_ref().and_then(Player::search).map_or(&network, |(model, _)| model.as_ref());
    let speed = engine_speed(model, &SearchSettings::alpha_beta(), BENCH_DEPTH)?;
    if report.json {
        report.add("engine_nodes", speed.nodes);
        report.add("engine_nodes_per_second", speed.nodes_per_second);
    } else {
        say(speed);
    }
    Ok(())
}

/// Repeats `work` for `time` after one warm-up, and returns what it counted a second.
pub fn rate(time: Duration, mut work: impl FnMut() -> Result<u64>) -> Result<f64> {
    work()?;
    let (began, mut count) = (Instant::now(), 0);
    while count == 0 || began.elapsed() < time {
        count += work()?;
    }
    Ok(count as f64 / began.elapsed().as_secs_f64())
}

fn selfplay_rate(model: Arc<dyn Model>, workers: usize, time: Duration) -> Result<f64> {
    let mut pool = Pool::start(Plan::default(), model, workers, 0..u64::MAX)?;
    rate(time, || Ok(pool.next().context("the workers stopped")??.counts.evaluations))
}
