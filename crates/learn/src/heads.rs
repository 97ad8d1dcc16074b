//! The key `training.auxiliary_heads`: further outputs on the sparse network's trunk, each with a usual loss.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_SIZE: usize = 4096;
const MAX_HEADS: usize = 64;
/// About the policy's. A label that is easy to learn would otherwise take the trunk from the value.
const DEFAULT_WEIGHT: f32 = 0.05;
/// The names of the built-in losses, and of what every batch has.
const RESERVED: [&str; 8] = ["value", "policy", "planes", "inputs", "moves", "mask", "weight", "plies_left"];

/// How a head's outputs are held to its labels. Each is a mean over the outputs, but for the softmax's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HeadLoss {
    /// The squared error.
    Mse,
    /// That of the outputs' softmax.
    CrossEntropy,
    /// That of each output's sigmoid.
    BinaryCrossEntropy,
}

/// A linear layer that learns the target's label of the same name.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct Head {
    pub name: String,
    pub loss: HeadLoss,
    /// Its outputs.
    pub size: usize,
    /// That of its loss, beside the value loss's 1.
    pub weight: f32,
}

impl FromStr for Head {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let form = || format!("write `{text}` as `name: mse` or `name: cross-entropy(size=3, weight=0.1)`");
        let (name, rest) = text.split_once(':').ok_or_else(form)?;
        let name = name.trim();
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') || RESERVED.contains(&name) {
            return Err(format!(
                "`{name}` cannot name a head: take letters, digits and `_`, and none of {}",
                RESERVED.join(", ")
            ));
        }
        let (loss, arguments) = rest.split_once('(').unwrap_or((rest, ")"));
        let loss = serde_json::from_value(loss.trim().into()).map_err(|error| format!("`{name}`: {error}"))?;
        let mut head = Self { name: name.to_owned(), loss, size: 1, weight: DEFAULT_WEIGHT };
        let arguments = arguments.trim().strip_suffix(')').ok_or_else(form)?;
        for argument in arguments.split(',').filter(|argument| !argument.trim().is_empty()) {
            match argument.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
                Some(("size", size)) => head.size = size.parse().map_err(|_| form())?,
                Some(("weight", weight)) => head.weight = weight.parse().map_err(|_| form())?,
                _ => return Err(form()),
            }
        }
        let least = if loss == HeadLoss::CrossEntropy { 2 } else { 1 };
        if !(least..=MAX_SIZE).contains(&head.size) || !(0.0..=1000.0).contains(&head.weight) {
            return Err(format!("`{name}` needs a `size` from {least} to {MAX_SIZE}, and a `weight` from 0 to 1000"));
        }
        Ok(head)
    }
}

/// Heads, as a config writes them: parted by semicolons or lines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline)]
pub struct Heads {
    text: String,
    list: Vec<Head>,
}

impl Heads {
    /// In the order of their names, which is that of a target's labels.
    pub fn list(&self) -> &[Head] {
        &self.list
    }
}

impl TryFrom<String> for Heads {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parts: Vec<_> = text.split([';', '\n']).map(str::trim).filter(|part| !part.is_empty()).collect();
        let mut list = parts.iter().map(|part| part.parse()).collect::<Result<Vec<Head>, _>>()?;
        list.sort_by(|a, b| a.name.cmp(&b.name));
        if list.len() > MAX_HEADS || list.windows(2).any(|pair| pair[0].name == pair[1].name) {
            return Err(format!("give at most {MAX_HEADS} heads, each with a name of its own"));
        }
        Ok(Self { text: parts.join("; "), list })
    }
}

impl From<Heads> for String {
    fn from(heads: Heads) -> Self {
        heads.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heads_are_read_in_the_order_of_their_names_and_faults_are_named() {
        let read = |text: &str| Heads::try_from(text.to_owned());
        let heads = read(" king : cross-entropy(size=64, weight=0.5)\n captures: mse;").unwrap();
        let found: Vec<_> = heads.list().iter().map(|head| (&*head.name, head.loss, head.size, head.weight)).collect();
        assert_eq!(found, [("captures", HeadLoss::Mse, 1, 0.05), ("king", HeadLoss::CrossEntropy, 64, 0.5)]);
        for (text, expected) in [
            ("mse", "write `mse` as"),
            ("a: huber", "unknown variant `huber`"),
            ("a: cross-entropy", "a `size` from 2"),
            ("a: mse(weight=nan)", "a `weight` from 0"),
            ("a: mse(3)", "write `a: mse(3)` as"),
            ("value: mse", "cannot name a head"),
            ("a: mse; a: mse", "a name of its own"),
        ] {
            assert!(read(text).unwrap_err().contains(expected), "{text}");
        }
    }
}
