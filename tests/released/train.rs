//! The training loop, laid open to be changed. `solitaire-gym train` is made of the same calls.
//!
//!     cargo run --release --example train -- configs/tournament.toml runs/my-experiment

use std::path::Path;
use std::process::ExitCode;

use solitaire_gym::learn::{ConfigBuilder, Processor, Run, TrainConfig, Trainer};
use solitaire_gym::{Result, Solitaire, parallel, with_game};

fn train<G: Solitaire>(config: &TrainConfig, folder: &Path) -> Result<()> {
    let mut trainer = Trainer::<G, _>::new(config, parallel::all_cores(), &Processor::Cpu.device()?)?;
    let mut run = Run::create(folder, config)?;
    while !trainer.is_finished() {
        // For a reward of your own: `trainer.collect_rewarding(|before, after, reward| ...)`.
        trainer.collect()?;
        let mut metrics = trainer.update()?;
        metrics.validation_win_rate = trainer.validate_if_due()?;
        if let Some(rate) = metrics.validation_win_rate {
            eprintln!(
                "{} steps: won {:.1}% of {} validation deals",
                metrics.steps,
                100.0 * rate,
                config.report.validation_deals
            );
        }
        run.log(&metrics)?;
        run.save_if_due(&trainer)?;
    }
    let result = run.result(&trainer)?;
    println!("network: {}\nrandom: {}", result.network.summary(), result.random.summary());
    Ok(())
}

fn run(config: &str, folder: &str) -> Result<()> {
    let config = ConfigBuilder::game_or_file(config)?.build()?;
    with_game!(config.spec()?, G => train::<G>(&config, Path::new(folder)))
}

fn main() -> ExitCode {
    let result = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [config] => run(config, "runs/example"),
        [config, folder] => run(config, folder),
        _ => Err(solitaire_gym::Error::invalid("usage: train GAME|CONFIG [FOLDER]")),
    };
    result.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
