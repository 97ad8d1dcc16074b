//! `run.json`: what made a run, on what, and from what.

use std::path::Path;

use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

use crate::RunError;
use crate::config::Change;
use crate::error::At;
use lojfer_store::publish;
use lojfer_store::read_versioned;

const FILE: &str = "run.json";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Provenance {
    version: u32,
    pub seed: u64,
    /// Whether the last sitting spent its budget.
    pub finished: bool,
    /// The runs that it was forked from, the oldest first.
    pub lineage: Vec<Ancestor>,
    pub sittings: Vec<Sitting>,
}

/// A run that was forked, with its totals at that checkpoint.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ancestor {
    pub run: String,
    pub generation: u64,
    pub games: u64,
    pub positions: u64,
    pub seconds: f64,
}

/// One start of the command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sitting {
    pub started: String,
    pub after_generation: u64,
    pub lojfer: String,
    pub commit: String,
    pub libtorch: String,
    pub hardware: Hardware,
    /// How its config differs from that of the sitting before.
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Hardware {
    pub cpu: String,
    /// Those that the run could use.
    pub cores: usize,
    pub memory_bytes: u64,
    pub gpus: Vec<String>,
    pub system: String,
}

impl Hardware {
    fn here() -> Self {
        let wanted = RefreshKind::nothing()
            .with_cpu(CpuRefreshKind::nothing())
            .with_memory(MemoryRefreshKind::nothing().with_ram());
        let system = System::new_with_specifics(wanted);
        Self {
            cpu: system.cpus().first().map_or("unknown", |cpu| cpu.brand().trim()).to_owned(),
            cores: lojfer_eval::cores(),
            memory_bytes: system.total_memory(),
            gpus: lojfer_learn::gpus(),
            system: format!("{} on {}", System::long_os_version().unwrap_or_default(), System::cpu_arch()),
        }
    }
}

impl Provenance {
    pub fn new(seed: u64, lineage: Vec<Ancestor>) -> Self {
        Self { version: VERSION, seed, finished: false, lineage, sittings: Vec::new() }
    }

    pub fn read(root: &Path) -> Result<Option<Self>, RunError> {
        let path = root.join(FILE);
        if path.try_exists().at(&path)? { Ok(Some(read_versioned(&path, VERSION)?)) } else { Ok(None) }
    }

    pub fn write(&self, root: &Path) -> Result<(), RunError> {
        Ok(publish(&root.join(FILE), format!("{:#}\n", serde_json::json!(self)).as_bytes())?)
    }

    pub fn begin_sitting(&mut self, after_generation: u64, changes: Vec<Change>) {
        self.finished = false;
        self.sittings.push(Sitting {
            started: jiff::Timestamp::now().strftime("%FT%TZ").to_string(),
            after_generation,
            lojfer: env!("CARGO_PKG_VERSION").to_owned(),
            commit: env!("LOJFER_COMMIT").to_owned(),
            libtorch: lojfer_learn::libtorch_version().to_owned(),
            hardware: Hardware::here(),
            changes,
        });
    }

    /// When the run began, in seconds since 1970.
    pub fn start_time(&self) -> f64 {
        let started = self.sittings.first().and_then(|first| first.started.parse().ok());
        started.unwrap_or_else(jiff::Timestamp::now).as_second() as f64
    }
}
