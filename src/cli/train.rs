//! `train`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::eval::Comparison;
use crate::learn::{
    Algorithm, AnyNetwork, Choice, ConfigBuilder, Imitation, Learner, Metrics, Processor, Run, RunResult,
    Trainer,
};
use crate::{Error, Result, Solitaire, with_game};
use clap::Args;
use serde_json::json;

use crate::cli::arguments::{CommonArguments, assignment, count, rule};
use crate::cli::output::{self, note, print};
use crate::cli::table;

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
    /// Start from a model file, a run folder, `pretrained` or `pretrained-board`
    #[arg(long, value_name = "MODEL")]
    init: Option<String>,
    /// Learn from this agent as it plays, or from a .jsonl file of records, instead of with PPO
    #[arg(long, value_name = "AGENT|FILE.jsonl")]
    imitate: Option<String>,
    /// Go on from the run's checkpoint, by default on as many threads as before; without --out, the game's latest run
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
            ("imitation.teacher", self.imitate.clone()),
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
    output::catch_interrupts()?;
    let result = output::interruptible(|| with_game!(game, G => start::<G>(arguments, config, &folder)))?;
    if let Some(choice) = result.choice {
        explain(choice);
    }
    let name = folder.display().to_string();
    let start = result.start.iter().map(|start| ("start", start));
    let agents: Vec<_> = start
        .chain([("random", &result.random), ("greedy", &result.greedy), (&name, &result.network)])
        .collect();
    let comparison = Comparison::new(&agents, None)?;
    if !arguments.common.json {
        let (caption, table) = (comparison.caption(), table::draw(&comparison));
        return print(format_args!(
            "Trained for {} steps in {:.1} s. It had seen none of these {caption}:\n\n{table}",
            result.steps, result.seconds
        ));
    }
    let network = result.network.summary();
    let mut line = json!({
        "run": name,
        "steps": result.steps,
        "model_steps": result.choice.map_or(result.steps, |choice| choice.steps),
        "seconds": result.seconds,
        "deals": network.deals,
        "first_deal": network.first_deal,
        "assist": network.assist,
        "max_steps": network.max_steps,
        "win_rate": network.win_rate,
        "ci95": network.ci95,
        "random_win_rate": result.random.summary().win_rate,
        "greedy_win_rate": result.greedy.summary().win_rate,
    });
    if let Some(start) = &result.start {
        line["start_win_rate"] = start.summary().win_rate.into();
        line["difference"] = json!(result.network.try_difference_from(start)?);
    }
    print(line)
}

fn explain(Choice { steps, deals, win_rate, last_win_rate }: Choice) {
    let chosen =
        if steps == 0 { "the one that it started with".into() } else { format!("that of step {steps}") };
    let verdict = if win_rate > last_win_rate { "the best" } else { "surely as good as the start" };
    note(format_args!(
        "The last network was not {verdict}, so the run stands for {chosen}, which won {:.2}% of {deals} validation deals against {:.2}%. The last is in last.safetensors.",
        100.0 * win_rate,
        100.0 * last_win_rate
    ));
}

fn start<G: Solitaire>(arguments: &Arguments, config: ConfigBuilder, folder: &Path) -> Result<RunResult> {
    let device = arguments.device.device()?;
    let (run, learner) = if arguments.resume && Run::exists(folder) {
        let run = Run::reopen(folder, config)?;
        let threads =
            arguments.common.asked_threads().or(run.threads()?).unwrap_or_else(|| arguments.common.threads());
        let learner = run.learner::<G>(threads, &device)?;
        (Some(run), learner)
    } else {
        (None, Learner::new(&config.build()?, arguments.common.threads(), &device)?)
    };
    if learner.config().imitation.is_some() {
        let threads = learner.threads();
        return train(Imitation::of(learner, arguments.device)?, threads, run, folder);
    }
    let trainer = Trainer::of(learner)?;
    let threads = trainer.actors.threads();
    train(trainer, threads, run, folder)
}

fn train<G: Solitaire>(
    mut algorithm: impl Algorithm<G, AnyNetwork>,
    threads: usize,
    resumed: Option<Run>,
    folder: &Path,
) -> Result<RunResult> {
    let mut run = match resumed {
        Some(mut run) => run.restore(&mut algorithm).map(|()| run)?,
        // Only now, so that bad input leaves no folder behind.
        None => Run::create(folder, algorithm.learner().config())?,
    };
    let learner = algorithm.learner();
    if !learner.is_finished() {
        let (game, plural) = (run.config().spec()?, if threads == 1 { "" } else { "s" });
        note(format_args!(
            "Training {game} on {threads} thread{plural} in {}, from step {}",
            folder.display(),
            learner.steps()
        ));
    }
    let mut progress = Progress::new(learner.fraction_done());
    let trained = run.train(&mut algorithm, |algorithm, metrics| {
        progress.show(algorithm.learner().fraction_done(), metrics);
        if output::stop_asked() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    drop(progress);
    let result = trained.and_then(|()| run.result(&algorithm));
    if let Err(Error::Interrupted) = result {
        run.choice().into_iter().for_each(explain);
        note(format_args!(
            "Saved a checkpoint at step {}. Run the same command with --resume to go on.",
            algorithm.learner().steps()
        ));
    }
    result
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
