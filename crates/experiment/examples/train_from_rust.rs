//! Self-play and training from the library's parts, with no config file or run directory.
//!
//! `cargo run --release --example train_from_rust -- my.safetensors`

use lojfer_data::{TdLambda, Window};
use lojfer_eval::Placement;
use lojfer_learn::{NetworkSettings, Trainer, TrainingSettings};
use lojfer_selfplay::{Plan, Pool};

const GAMES: u64 = 3000;
const GAMES_PER_UPDATE: u64 = 50;
const STEPS_PER_UPDATE: u64 = 15;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("name the file to write the network to")?;
    let settings = TrainingSettings::default();
    let mut trainer = Trainer::new(&NetworkSettings::default(), &settings, &Placement::default(), 1)?;
    let mut window = Window::new(TdLambda(0.8));
    let mut pool = Pool::start(Plan::default(), trainer.model()?, 2, 0..GAMES)?;

    for update in 1..=GAMES / GAMES_PER_UPDATE {
        for played in pool.by_ref().take(GAMES_PER_UPDATE as usize) {
            window.push(played?.record);
        }
        window.trim(100_000);
        let progress = (update * GAMES_PER_UPDATE) as f64 / GAMES as f64;
        for _ in 0..STEPS_PER_UPDATE {
            trainer.step(&window.sample(settings.batch_size, trainer.steps()), progress)?;
        }
        pool.set_model(trainer.model()?);
    }

    println!("{:?}", trainer.losses(&window.sample(4096, 0))?);
    Ok(std::fs::write(path, trainer.export()?.to_bytes())?)
}
