//! `train`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::learn::{ConfigBuilder, Metrics, Processor, Run, RunResult, Trainer};
use crate::{Error, Result, Solitaire, with_game};
use clap::Args;
use serde_json::json;

use crate::cli::arguments::{CommonArguments, assignment, count, rule};
use crate::cli::output::{self, note, print};
use crate::cli::{eval, table};

/// The progress bar's resolution.
const BAR_LENGTH: f64 = 10_000.0;
/// How many lines of progress a whole run prints.
const PROGRESS_LINES: f64 = 10.0;

#[derive(Args)]
pub struct Arguments {
    /// A game, such as tournament or ten-across, or a TOML config
    #[arg(value_name = "GAME|CONFIG")]
    config: String,
    /// The run folder [default: runs/GAME, then runs/GAME-2 and so on]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Train for this many steps, rounded up to whole batches
    #[arg(long, value_name = "N", value_parser = count, conflicts_with = "seconds")]
    steps: Option<u64>,
    /// Train for this long
    #[arg(long, value_name = "N")]
    seconds: Option<f64>,
    /// Fixes the first weights, the deals and the sampled actions
    #[arg(long, value_name = "N", value_parser = count)]
    seed: Option<u64>,
    /// Override a config key, such as ppo.learning_rate=0.001
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = assignment)]
    settings: Vec<(String, String)>,
    /// Override a rule option, such as deal_any_time=true
    #[arg(long = "rule", value_name = "KEY=VALUE", value_parser = rule)]
    rules: Vec<(String, bool)>,
    /// Start from a model file, a run folder or `pretrained`
    #[arg(long, value_name = "MODEL")]
    init: Option<String>,
    /// Go on from the run's checkpoint; without --out, the game's latest run
    #[arg(long)]
    resume: bool,
    /// Where the network runs: cpu or gpu
    #[arg(long, default_value = "cpu")]
    device: Processor,
    #[command(flatten)]
    common: CommonArguments,
}

impl Arguments {
    fn config(&self) -> Result<ConfigBuilder> {
        let flags = [
            ("steps", self.steps.map(|steps| steps.to_string())),
            ("seconds", self.seconds.map(|seconds| seconds.to_string())),
            ("seed", self.seed.map(|seed| seed.to_string())),
            ("init", self.init.clone()),
        ];
        let flags = flags.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
        let rules = self.rules.iter().map(|(option, value)| (format!("rules.{option}"), value.to_string()));
        let settings = self.settings.iter().cloned().chain(rules).chain(flags);
        Ok(settings.fold(ConfigBuilder::game_or_file(&self.config)?, |config, (key, value)| {
            config.set(&key, &value)
        }))
    }

    /// The next folder of a game under `runs`, or the latest when resuming.
    fn default_folder(&self, game: &str) -> PathBuf {
        let number_of = |name: &str| match name.strip_prefix(game)? {
            "" => Some(1),
            suffix => suffix.strip_prefix('-')?.parse::<u32>().ok().map(u64::from),
        };
        let entries = std::fs::read_dir("runs").into_iter().flatten().flatten();
        let latest = entries.filter_map(|entry| number_of(entry.file_name().to_str()?)).max().unwrap_or(0);
        match latest + u64::from(!self.resume) {
            0 | 1 => Path::new("runs").join(game),
            number => Path::new("runs").join(format!("{game}-{number}")),
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let config = arguments.config()?;
    let game = config.game_spec()?;
    let folder = arguments.out.clone().unwrap_or_else(|| arguments.default_folder(game.name()));
    let result = with_game!(game, G => train::<G>(arguments, config, &folder))?;
    let network = result.network.summary();
    if arguments.common.json {
        return print(json!({
            "run": folder.display().to_string(),
            "steps": result.steps,
            "seconds": result.seconds,
            "deals": network.deals,
            "win_rate": network.win_rate,
            "ci95": network.ci95,
            "random_win_rate": result.random.summary().win_rate,
            "greedy_win_rate": result.greedy.summary().win_rate,
        }));
    }
    print(format_args!(
        "Trained for {} steps in {:.1} s. On {} unseen deals:\n",
        result.steps, result.seconds, network.deals
    ))?;
    let name = folder.display().to_string();
    print(table::comparison(&eval::compare(
        &[("random", &result.random), ("greedy", &result.greedy), (&name, &result.network)],
        None,
    )?))
}

fn train<G: Solitaire>(arguments: &Arguments, config: ConfigBuilder, folder: &Path) -> Result<RunResult> {
    let (threads, device) = (arguments.common.threads(), arguments.device.device()?);
    output::catch_interrupts()?;
    let (mut run, mut trainer) = if arguments.resume && Run::exists(folder) {
        let mut run = Run::reopen(folder, config)?;
        let trainer = run.trainer::<G>(threads, &device)?;
        (run, trainer)
    } else {
        // The trainer first, so that bad input leaves no folder behind.
        let trainer = Trainer::new(&config.build()?, threads, &device)?;
        (Run::create(folder, trainer.config())?, trainer)
    };
    if !trainer.is_finished() {
        let game = run.config().spec()?;
        note(format_args!(
            "Training {game} on {threads} threads in {}, from step {}",
            folder.display(),
            trainer.steps()
        ));
    }
    let mut progress = Progress::new(trainer.fraction_done());
    let trained = run.train(&mut trainer, |trainer, metrics| {
        progress.show(trainer.fraction_done(), metrics);
        if output::stop_asked() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    drop(progress);
    if let Err(Error::Interrupted) = trained {
        note(format_args!(
            "Saved a checkpoint at step {}. Run the same command with --resume to go on.",
            trainer.steps()
        ));
    }
    trained?;
    run.result(&trainer)
}

/// A bar on a terminal, and a line for each tenth of the run anywhere.
struct Progress {
    bar: indicatif::ProgressBar,
    lines_printed: u32,
    /// Since the latest line.
    wins: f64,
    games: u64,
}

impl Progress {
    fn new(done: f64) -> Self {
        let bar = output::progress_bar(BAR_LENGTH as u64).with_position((done * BAR_LENGTH) as u64);
        bar.reset_eta();
        Self { bar, lines_printed: (done * PROGRESS_LINES) as u32, wins: 0.0, games: 0 }
    }

    fn show(&mut self, done: f64, metrics: &Metrics) {
        self.wins += metrics.win_rate.unwrap_or(0.0) * metrics.games as f64;
        self.games += metrics.games;
        let status = format!(
            "{:.1} M steps, {:.0} k/s, won {:.1}% of {} games",
            metrics.steps as f64 / 1e6,
            metrics.steps as f64 / metrics.seconds / 1e3,
            100.0 * self.wins / self.games.max(1) as f64,
            self.games
        );
        let lines_due = (done * PROGRESS_LINES) as u32;
        if lines_due > self.lines_printed {
            self.bar.suspend(|| {
                note(format_args!("{:>4.0}% {:>5.0} s  {status}", 100.0 * done, metrics.seconds))
            });
            (self.lines_printed, self.wins, self.games) = (lines_due, 0.0, 0);
        }
        self.bar.set_position((done * BAR_LENGTH) as u64);
        self.bar.set_message(status);
    }
}
