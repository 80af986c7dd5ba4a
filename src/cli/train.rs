//! `train`.

use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::Args;

use crate::cli::arguments::{CommonArguments, assignment, count, rule};
use crate::cli::output::{self, BAR_LENGTH, note, print};
use crate::learn::experiment::{self, TrainEvent, TrainOptions};
use crate::learn::{Choice, ConfigBuilder, Metrics, Processor};
use crate::support::words::{counted, percent};
use crate::{Error, Result, report};

/// How many lines of progress a whole run prints.
const PROGRESS_LINES: f64 = 10.0;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    config: ConfigArguments,
    /// The run folder [default: runs/GAME, then runs/GAME-2 and so on]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Go on from the run's checkpoint, or extend the run to more --steps or --seconds; without --out, the game's latest run
    #[arg(long)]
    resume: bool,
    /// Where the network runs: cpu or gpu
    #[arg(long, default_value = "cpu")]
    device: Processor,
    #[command(flatten)]
    common: CommonArguments,
}

// What to train, in `train` and in `sweep`.
#[derive(Args)]
pub struct ConfigArguments {
    /// A game, such as tournament or ten-across, or a TOML config
    #[arg(value_name = "GAME|CONFIG")]
    config: String,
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
    /// Start from a model file, a run folder, `pretrained` or `pretrained-board`
    #[arg(long, value_name = "MODEL")]
    init: Option<String>,
    /// Learn from this agent as it plays, or from a .jsonl file of records, instead of with PPO
    #[arg(long, value_name = "AGENT|FILE.jsonl")]
    imitate: Option<String>,
}

impl ConfigArguments {
    pub fn builder(&self) -> Result<ConfigBuilder> {
        let flags = [
            ("steps", self.steps.map(|steps| steps.to_string())),
            ("seconds", self.seconds.map(|seconds| seconds.to_string())),
            ("seed", self.seed.map(|seed| seed.to_string())),
            ("init", self.init.clone()),
            ("imitation.teacher", self.imitate.clone()),
        ];
        let flags = flags.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
        let rules = self.rules.iter().map(|(option, value)| (format!("rules.{option}"), value.to_string()));
        let settings = self.settings.iter().cloned().chain(rules).chain(flags);
        Ok(settings.fold(ConfigBuilder::game_or_file(&self.config)?, |config, (key, value)| {
            config.set(&key, &value)
        }))
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { out, resume, device, common, .. } = arguments;
    let config = arguments.config.builder()?;
    let game = config.game_spec()?;
    let folder = out.clone().unwrap_or_else(|| experiment::default_folder(game.name(), *resume));
    let options = TrainOptions { threads: common.asked_threads(), processor: *device, resume: *resume };
    output::catch_interrupts()?;
    let (name, mut progress) = (folder.display().to_string(), None);
    let watch = move |event: TrainEvent| {
        show(event, &name, &mut progress);
        ControlFlow::Continue(())
    };
    let result = output::interruptible(|| experiment::train(&config, &folder, &options, watch))?;
    result.evaluation.choice.into_iter().for_each(explain);
    if common.json {
        return print(serde_json::to_string(&result).map_err(Error::invalid)?);
    }
    let comparison = result.comparison()?;
    let (caption, table) = (comparison.caption(), report::table(&comparison.cells()));
    print(format_args!(
        "Trained for {} steps in {:.1} s. It had seen none of these {caption}:\n\n{table}",
        result.steps, result.seconds
    ))
}

fn explain(Choice { steps, deals, win_rate, last_win_rate }: Choice) {
    let chosen =
        if steps == 0 { "the one that it started with".into() } else { format!("that of step {steps}") };
    let verdict = if win_rate > last_win_rate { "the best" } else { "surely as good as an earlier one" };
    note(format_args!(
        "The last network was not {verdict}, so the run stands for {chosen}, which won {} of {deals} validation deals against {}. The last is in last.safetensors.",
        percent(win_rate),
        percent(last_win_rate)
    ));
}

fn show(event: TrainEvent, folder: &str, progress: &mut Option<Progress>) {
    match event {
        TrainEvent::Started { config, threads, steps, fraction_done } => {
            let game = config.spec().map_or_else(|_| config.game.clone(), |game| game.to_string());
            note(format_args!(
                "Training {game} on {} in {folder}, from step {steps}",
                counted(threads, "thread")
            ));
            *progress = Some(Progress::new(fraction_done));
        }
        TrainEvent::Batch { metrics, fraction_done } => {
            progress.iter_mut().for_each(|progress| progress.show(fraction_done, metrics));
            progress.take_if(|_| fraction_done >= 1.0);
        }
        TrainEvent::Stopped { steps, choice } => {
            *progress = None;
            choice.into_iter().for_each(explain);
            note(format_args!(
                "Saved a checkpoint at step {steps}. Run the same command with --resume to go on."
            ));
        }
    }
}

/// A bar on a terminal, and a line for each tenth of the run anywhere.
struct Progress {
    bar: indicatif::ProgressBar,
    lines_printed: u32,
    /// Since the latest line.
    wins: f64,
    games: u64,
    latest_validation: Option<f64>,
}

impl Progress {
    fn new(done: f64) -> Self {
        let bar = output::progress_bar(BAR_LENGTH as u64).with_position((done * BAR_LENGTH) as u64);
        bar.reset_eta();
        Self {
            bar,
            lines_printed: (done * PROGRESS_LINES) as u32,
            wins: 0.0,
            games: 0,
            latest_validation: None,
        }
    }

    fn show(&mut self, done: f64, metrics: &Metrics) {
        self.wins += metrics.win_rate.unwrap_or(0.0) * metrics.games as f64;
        self.games += metrics.games;
        self.latest_validation = metrics.validation_win_rate.or(self.latest_validation);
        let wins = match (self.games, self.latest_validation) {
            (0, None) => String::new(),
            (0, Some(rate)) => format!(", won {:.1}% of the latest validation", 100.0 * rate),
            (games, _) => format!(", won {:.1}% of {games} games", 100.0 * self.wins / games as f64),
        };
        let steps = metrics.steps as f64;
        let status = format!("{:.1} M steps, {:.0} k/s{wins}", steps / 1e6, steps / metrics.seconds / 1e3);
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
