//! Metrics as TensorBoard's event records.

use prost::Message;
use serde_json::Value;

use crate::Metrics;

#[derive(Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(int64, tag = "2")]
    step: i64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Scalar>,
}

#[derive(Message)]
struct Scalar {
    #[prost(string, tag = "1")]
    tag: String,
    #[prost(float, optional, tag = "2")]
    value: Option<f32>,
}

/// The length and the message, each followed by its masked checksum.
fn record(event: &Event) -> Vec<u8> {
    const MASK: u32 = 0xa282_ead8;
    let checksum = |bytes: &[u8]| crc32c::crc32c(bytes).rotate_right(15).wrapping_add(MASK).to_le_bytes();
    let message = event.encode_to_vec();
    let length = (message.len() as u64).to_le_bytes();
    [&length[..], &checksum(&length), &message, &checksum(&message)].concat()
}

/// The record with which a file begins.
pub(super) fn heading(start_time: f64) -> Vec<u8> {
    record(&Event { wall_time: start_time, file_version: Some("brain.Event:2".to_owned()), ..Event::default() })
}

/// TensorBoard shows the tags of one group together.
fn group(key: &str) -> &'static str {
    match key {
        _ if key.ends_with("_loss") => "loss",
        _ if key.ends_with("_per_second") => "speed",
        "elo" | "elo_error" | "gate_score" | "champion" => "strength",
        _ => "run",
    }
}

/// A generation's numbers. Its wall time leaves out the pauses between sittings.
pub(super) fn generation(row: &Metrics, start_time: f64) -> Vec<u8> {
    let mut values = Vec::new();
    let mut add =
        |tag, value: &Value| values.extend(value.as_f64().map(|value| Scalar { tag, value: Some(value as f32) }));
    for (key, value) in &lojfer_search::keys::of(row) {
        match value.as_object() {
            Some(_) if key == "openings" || key == "first_moves" => {}
            Some(parts) => parts.iter().for_each(|(part, value)| add(format!("{key}/{part}"), value)),
            None => add(format!("{}/{key}", group(key)), value),
        }
    }
    let (wall_time, step) = (start_time + row.seconds, row.generation as i64);
    record(&Event { wall_time, step, file_version: None, summary: Some(Summary { values }) })
}
