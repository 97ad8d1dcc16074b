//! The publisher makes snapshots of the weights ready for whoever plays the games.

use std::sync::Arc;

use crossbeam::channel::{Receiver, Sender};
use lojfer_eval::{Model, NetworkFile};
use lojfer_learn::Inference;

use super::signals::Signals;
use crate::RunError;

pub(super) enum Weights {
    /// For workers in this process.
    Model(Arc<dyn Model>),
    /// For a cluster: a network file.
    Bytes(Vec<u8>),
}

/// Puts each snapshot in a channel that has room for one. Weights that nobody has taken give way, so it never waits.
/// `models` is `None` for a cluster.
pub(super) fn run(
    models: Option<Inference>,
    snapshots: &Receiver<NetworkFile>,
    (sender, mailbox): (Sender<Weights>, Receiver<Weights>),
    signals: &Signals,
) -> Result<(), RunError> {
    for file in snapshots {
        let weights = match &models {
            Some(models) => signals.unless_set_back(models.model(file))?.map(Weights::Model),
            None => Some(Weights::Bytes(file.to_bytes())),
        };
        if let Some(weights) = weights {
            mailbox.try_recv().ok();
            sender.send(weights).ok();
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crossbeam::channel::bounded;

    use super::*;
    use crate::pipeline::testing::{plan, queue, signals};

    #[test]
    fn weights_that_nobody_took_give_way_to_newer_ones() {
        let plan = plan("");
        let files = [1, 2, 3].map(|seed| plan.trainer(1, seed).unwrap().export().unwrap());
        let (sender, mailbox) = bounded(1);
        run(None, &queue(files.clone()), (sender, mailbox.clone()), &signals()).unwrap();
        let arrived: Vec<_> = mailbox.iter().collect();
        assert!(matches!(&arrived[..], [Weights::Bytes(bytes)] if *bytes == files[2].to_bytes()));
    }
}
