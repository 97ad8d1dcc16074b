//! The search variants in `bench`: their own costs.

use std::time::{Duration, Instant};

use anyhow::Result;
use lojfer_engine::signature::{search_each, variants};
use lojfer_eval::Uniform;

use super::Report;

/// Nanoseconds a simulation with an evaluator that costs nothing. The variants take turns, as a machine's speed drifts.
pub fn measure_overheads(time: Duration, report: &mut Report) -> Result<()> {
    let mut variants = variants()?;
    let mut spent = vec![Duration::ZERO; variants.len()];
    let mut simulations = vec![0; variants.len()];
    while spent[0] <= time / variants.len() as u32 {
        for (index, (_, search)) in variants.iter_mut().enumerate() {
            let began = Instant::now();
            search_each(search, &mut Uniform, |search| simulations[index] += search.counts().simulations)?;
            spent[index] += began.elapsed();
        }
    }
    let nanoseconds = |index: usize| spent[index].as_nanos() as f64 / simulations[index] as f64;
    report.add("puct_nanoseconds", nanoseconds(0));
    for index in (1..variants.len()).filter(|&index| simulations[index] > 0) {
        report.add(&format!("{}_times_puct", variants[index].0), nanoseconds(index) / nanoseconds(0));
    }
    Ok(())
}
