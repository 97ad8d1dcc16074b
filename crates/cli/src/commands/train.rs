use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// A TOML file, or the name of a built-in config
    #[arg(default_value = "quick")]
    config: PathBuf,
    /// The run directory [default: runs/<config name>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The run's whole length; short for --set run.minutes=N
    #[arg(long, value_name = "N")]
    minutes: Option<f64>,
    /// Override a key, as in --set selfplay.nodes=64
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Check the config and print it with every key, without training
    #[arg(long)]
    dry_run: bool,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

#[cfg(not(feature = "torch"))]
pub fn run(_: &Arguments) -> anyhow::Result<()> {
    anyhow::bail!("this build has no libtorch and cannot train; build it with the default feature `torch`")
}

#[cfg(feature = "torch")]
pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    use lojfer_experiment::{Config, train};

    use super::train_display::{Display, closing_lines};
    use crate::output::{Exit, finished, say, stop_flag};

    let minutes = arguments.minutes.map(|minutes| format!("run.minutes={minutes}"));
    let config = Config::load(&arguments.config, &arguments.set.iter().cloned().chain(minutes).collect::<Vec<_>>())?;
    if arguments.dry_run {
        say(if arguments.json { serde_json::to_string(&config)? } else { config.to_toml().trim_end().to_owned() });
        return Ok(());
    }
    let default_out = || PathBuf::from("runs").join(arguments.config.file_stem().unwrap_or_default());
    let out = arguments.out.clone().unwrap_or_else(default_out);

    let summary = train(&config, &out, &mut Display::new(&config, &out), &*stop_flag()?);
    let summary = summary.map_err(|error| match error.is_bad_input() {
        true => anyhow::Error::from(error),
        false => Exit::Failed(error.to_string()).into(),
    })?;
    if arguments.json {
        let network = summary.network.to_string_lossy();
        say(serde_json::json!({ "finished": summary.finished, "network": network, "metrics": summary.metrics }));
    } else {
        say(closing_lines(&summary, &out));
    }
    finished(summary.finished)
}
