//! One run, from its config to its result.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::eval::{Comparison, Difference};
use crate::learn::{
    Algorithm, AnyNetwork, Choice, ConfigBuilder, Imitation, Learner, Metrics, Processor, Run, RunResult,
    TrainConfig, Trainer,
};
use crate::{Error, Result, Solitaire, interrupt, parallel, with_game};

/// How to [`train`].
#[derive(Clone, Copy, Debug, Default)]
pub struct TrainOptions {
    /// By default all cores, or as many as a resumed run had.
    pub threads: Option<usize>,
    /// Where the network runs.
    pub processor: Processor,
    /// Go on with the run in the folder, if there is one. A config that is longer than its own extends it.
    pub resume: bool,
}

/// What [`train`] tells its caller.
#[derive(Clone, Copy, Debug)]
pub enum TrainEvent<'a> {
    /// Training begins or goes on. A run that is already finished skips this.
    Started {
        /// The complete config.
        config: &'a TrainConfig,
        /// The threads that have work.
        threads: usize,
        /// The steps behind it.
        steps: u64,
        /// The share of the run that those are.
        fraction_done: f64,
    },
    /// A batch was learnt from and logged.
    Batch {
        /// Its line of `metrics.jsonl`.
        metrics: &'a Metrics,
        /// The share of the run that is done.
        fraction_done: f64,
    },
    /// The run was stopped, and has saved a checkpoint.
    Stopped {
        /// The checkpoint's steps.
        steps: u64,
        /// Why the folder stands for an earlier network than the last, if it does.
        choice: Option<Choice>,
    },
}

/// A finished run. It serialises as the line of `train --json`.
#[derive(Clone, Debug, Serialize)]
pub struct TrainResult {
    /// The run folder.
    pub run: String,
    /// The steps of training.
    pub steps: u64,
    /// Those behind the network that the run stands for.
    pub model_steps: u64,
    /// The time of training.
    pub seconds: f64,
    /// The number of deals in the final evaluation.
    pub deals: u64,
    /// The number of the first.
    pub first_deal: Option<u64>,
    /// Whether `assist` was on.
    pub assist: Option<bool>,
    /// The step limit.
    pub max_steps: Option<u32>,
    /// The share of those deals that the network won.
    pub win_rate: f64,
    /// Its 95% interval, which covers the deals but not the seed.
    pub ci95: [f64; 2],
    /// The share that random play won.
    pub random_win_rate: f64,
    /// The share that the greedy agent won.
    pub greedy_win_rate: f64,
    /// The share that the `init` model won.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_win_rate: Option<f64>,
    /// The network against that model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<Difference>,
    /// The tallies behind these figures.
    #[serde(skip)]
    pub evaluation: RunResult,
}

impl TrainResult {
    fn new(folder: &Path, evaluation: RunResult) -> Result<Self> {
        let (network, start) = (evaluation.network.summary(), evaluation.start.as_ref());
        Ok(Self {
            run: folder.display().to_string(),
            steps: evaluation.steps,
            model_steps: evaluation.choice.map_or(evaluation.steps, |choice| choice.steps),
            seconds: evaluation.seconds,
            deals: network.deals,
            first_deal: network.first_deal,
            assist: network.assist,
            max_steps: network.max_steps,
            win_rate: network.win_rate,
            ci95: network.ci95,
            random_win_rate: evaluation.random.summary().win_rate,
            greedy_win_rate: evaluation.greedy.summary().win_rate,
            start_win_rate: start.map(|start| start.summary().win_rate),
            difference: start.map(|start| evaluation.network.try_difference_from(start)).transpose()?,
            evaluation,
        })
    }

    /// The network beside its start, random play and the greedy agent.
    pub fn comparison(&self) -> Result<Comparison> {
        let RunResult { start, random, greedy, network, .. } = &self.evaluation;
        let start = start.iter().map(|start| ("start", start));
        let others = [("random", random), ("greedy", greedy), (&self.run, network)];
        Comparison::new(&start.chain(others).collect::<Vec<_>>(), None)
    }
}

/// The next free folder of a game under `runs`, or the latest when resuming.
pub fn default_folder(game: &str, resume: bool) -> PathBuf {
    let number_of = |name: &str| match name.strip_prefix(game)? {
        "" => Some(1),
        suffix => suffix.strip_prefix('-')?.parse::<u32>().ok().map(u64::from),
    };
    let entries = std::fs::read_dir("runs").into_iter().flatten().flatten();
    let latest = entries.filter_map(|entry| number_of(entry.file_name().to_str()?)).max().unwrap_or(0);
    match latest + u64::from(!resume) {
        0 | 1 => Path::new("runs").join(game),
        number => Path::new("runs").join(format!("{game}-{number}")),
    }
}

/// Trains in `folder` with PPO, or by imitation if the config has a teacher, and then evaluates the
/// network on unseen deals. `watch` is called on this thread.
///
/// ```
/// use std::ops::ControlFlow;
///
/// use solitaire_gym::learn::ConfigBuilder;
/// use solitaire_gym::learn::experiment::{TrainOptions, train};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let folder = folder.path();
/// let config = ConfigBuilder::game("tournament").set("steps", "1e4").set("report.evaluation_deals", "100");
/// let result = train(&config, folder, &TrainOptions::default(), |_| ControlFlow::Continue(()))?;
/// println!("won {} of {} deals", result.win_rate, result.deals);
/// # Ok::<(), solitaire_gym::Error>(())
/// ```
///
/// # Errors
/// [`Error::Interrupted`] if `watch` breaks after a batch, or on an [interrupt](crate::interrupt); the run
/// is then saved, and can be resumed. A bad config leaves no folder behind.
pub fn train(
    config: &ConfigBuilder,
    folder: &Path,
    options: &TrainOptions,
    mut watch: impl FnMut(TrainEvent) -> ControlFlow<()>,
) -> Result<TrainResult> {
    let evaluation = with_game!(config.game_spec()?, G => start::<G>(config, folder, options, &mut watch))?;
    TrainResult::new(folder, evaluation)
}

/// Finds whatever [`train`] would refuse in a config, such as a teacher that does not open.
pub(super) fn rehearse(config: &TrainConfig, processor: Processor) -> Result<()> {
    fn prepare<G: Solitaire>(config: &TrainConfig, processor: Processor) -> Result<()> {
        let learner = Learner::<G, _>::new(config, 1, &processor.device()?)?;
        match config.imitation {
            Some(_) => Imitation::of(learner, processor).map(drop),
            None => Trainer::of(learner).map(drop),
        }
    }
    with_game!(config.spec()?, G => prepare::<G>(config, processor))
}

type Watch<'a> = &'a mut dyn FnMut(TrainEvent) -> ControlFlow<()>;

fn start<G: Solitaire>(
    config: &ConfigBuilder,
    folder: &Path,
    options: &TrainOptions,
    watch: Watch,
) -> Result<RunResult> {
    let device = options.processor.device()?;
    let (run, learner) = if options.resume && Run::exists(folder) {
        let run = Run::reopen(folder, config.clone())?;
        let threads = options.threads.or(run.threads()?).unwrap_or_else(parallel::all_cores);
        let learner = run.learner::<G>(threads, &device)?;
        (Some(run), learner)
    } else {
        let threads = options.threads.unwrap_or_else(parallel::all_cores);
        (None, Learner::new(&config.clone().for_threads(threads).build()?, threads, &device)?)
    };
    if learner.config().imitation.is_some() {
        let threads = learner.threads();
        return finish(Imitation::of(learner, options.processor)?, threads, run, folder, watch);
    }
    let trainer = Trainer::of(learner)?;
    let threads = trainer.actors.threads();
    finish(trainer, threads, run, folder, watch)
}

fn finish<G: Solitaire>(
    mut algorithm: impl Algorithm<G, AnyNetwork>,
    threads: usize,
    resumed: Option<Run>,
    folder: &Path,
    watch: Watch,
) -> Result<RunResult> {
    let mut run = match resumed {
        Some(mut run) => run.restore(&mut algorithm).map(|()| run)?,
        // Only now, so that bad input leaves no folder behind.
        None => Run::create(folder, algorithm.learner().config())?,
    };
    let learner = algorithm.learner();
    if !learner.is_finished() {
        let (steps, fraction_done) = (learner.steps(), learner.fraction_done());
        let _ = watch(TrainEvent::Started { config: run.config(), threads, steps, fraction_done });
    }
    let trained = run.train(&mut algorithm, |algorithm, metrics| {
        watch(TrainEvent::Batch { metrics, fraction_done: algorithm.learner().fraction_done() })?;
        interrupt::check().map_or(ControlFlow::Break(()), ControlFlow::Continue)
    });
    let result = trained.and_then(|()| run.result(&algorithm));
    if let Err(Error::Interrupted) = result {
        let _ = watch(TrainEvent::Stopped { steps: algorithm.learner().steps(), choice: run.choice() });
    }
    result
}
