//! A run folder: its config, models, checkpoint and logs.

mod algorithm;
mod checkpoint;
mod events;
pub(super) mod folder;
mod keeper;
mod logs;
mod result;
mod status;

use std::fs::{self, File};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

pub use algorithm::Algorithm;
use burn::tensor::Device;
pub use keeper::Choice;
pub use result::RunResult;
pub use status::Divergence;
pub(crate) use status::Status;

use self::checkpoint::Checkpoint;
use self::keeper::{Keeper, Validation};
use self::logs::Logs;
use super::parts::Clock;
use super::{AnyNetwork, ConfigBuilder, Learner, Metrics, Model, Network, TrainConfig};
use crate::error::ensure;
use crate::files::{self, run_folder};
use crate::{Error, Result, Solitaire};

/// A folder that one process is training in.
///
/// ```
/// use std::ops::ControlFlow;
///
/// use solitaire_gym::Tournament;
/// use solitaire_gym::learn::{ConfigBuilder, Processor, Run, Trainer};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let folder = folder.path();
/// let config = ConfigBuilder::game("tournament").set("steps", "1e4").set("report.evaluation_deals", "100").build()?;
/// let mut trainer = Trainer::<Tournament, _>::new(&config, 1, &Processor::Cpu.device()?)?;
/// let mut run = Run::create(folder, &config)?;
/// run.train(&mut trainer, |_, _| ControlFlow::Continue(()))?;
/// println!("{}", run.result(&trainer)?.network.summary());
/// # Ok::<(), solitaire_gym::Error>(())
/// ```
pub struct Run {
    folder: PathBuf,
    config: TrainConfig,
    /// The checkpoint that [`Run::reopen`] read, until it is restored or replaced.
    checkpoint: Option<Checkpoint>,
    logs: Logs,
    keeper: Keeper,
    /// The latest validation that was logged.
    validation: Option<Validation>,
    /// The steps at which this process last wrote the models, and what it chose then.
    published: Option<(u64, Option<Choice>)>,
    /// The steps of the best network that this process last wrote.
    published_best: Option<u64>,
    latest_save: Instant,
    _lock: File,
}

impl Run {
    /// Starts a run in a new or empty folder.
    pub fn create(folder: &Path, config: &TrainConfig) -> Result<Self> {
        let text = config.to_toml()?;
        fs::create_dir_all(folder).map_err(Error::file(folder))?;
        folder::check_vacant(folder)?;
        let lock = folder::lock(folder)?;
        folder::check_vacant(folder)?;
        files::write_run_file(&folder.join(run_folder::CONFIG), text.as_bytes())?;
        Self::start(folder, config.clone(), None, lock)
    }

    /// Opens a run to go on with it. Whatever `asked` sets must agree with the run's config, except that
    /// it may make the run longer. [`Run::restore`] then extends it.
    pub fn reopen(folder: &Path, asked: ConfigBuilder) -> Result<Self> {
        let lock = folder::lock(folder)?;
        let (stored, checkpoint) = (Self::stored_config(folder)?, read_checkpoint(folder)?);
        let asked = asked.over(&stored)?.resolve()?;
        let is_extended = || {
            let Clock { steps, seconds } =
                checkpoint.as_ref().map_or(Ok(Clock::default()), Checkpoint::clock)?;
            stored.is_extended_by(&asked, steps, seconds)
        };
        let is_extended = is_extended().map_err(|error| error.at(folder.display()))?;
        Self::start(folder, if is_extended { asked } else { stored }, checkpoint, lock)
    }

    fn start(folder: &Path, config: TrainConfig, checkpoint: Option<Checkpoint>, lock: File) -> Result<Self> {
        folder::remove_drafts(folder)?;
        Ok(Self {
            folder: folder.to_owned(),
            logs: Logs::open(folder, &config)?,
            config,
            checkpoint,
            keeper: Keeper::default(),
            validation: None,
            published: None,
            published_best: None,
            latest_save: Instant::now(),
            _lock: lock,
        })
    }

    /// Whether a folder holds a run.
    pub fn exists(folder: &Path) -> bool {
        folder.join(run_folder::CONFIG).exists()
    }

    /// The config of the run in a folder.
    pub fn stored_config(folder: &Path) -> Result<TrainConfig> {
        TrainConfig::stored(&folder.join(run_folder::CONFIG))
    }

    /// The metrics that a run has logged, less a last line that is still being written.
    pub fn metrics(folder: &Path) -> Result<Vec<Metrics>> {
        let path = folder.join(run_folder::METRICS);
        let lines = serde_json::Deserializer::from_reader(files::open_text(&path)?).into_iter();
        let whole = lines.filter(|line| !line.as_ref().is_err_and(serde_json::Error::is_eof));
        whole.collect::<Result<_, _>>().map_err(|error| Error::invalid(error).at(path.display()))
    }

    /// The run's config.
    pub fn config(&self) -> &TrainConfig {
        &self.config
    }

    /// The number of threads that a reopened run had, until it is restored. With the same number, the
    /// run goes on exactly as it would have without a stop.
    pub fn threads(&self) -> Result<Option<usize>> {
        Ok(self.checkpoint.as_ref().and_then(Checkpoint::threads))
    }

    /// A learner of the run's network, for an algorithm that is then [restored](Run::restore).
    pub fn learner<G: Solitaire>(&self, threads: usize, device: &Device) -> Result<Learner<G, AnyNetwork>> {
        match self.folder.join(run_folder::CHECKPOINT).exists() {
            // The checkpoint replaces the first weights, whose file may be gone by now.
            true => Learner::new(&TrainConfig { init: None, ..self.config.clone() }, threads, device),
            false => Learner::new(&self.config, threads, device),
        }
    }

    /// Brings a new algorithm to the checkpoint, if there is one, and drops what was logged after it.
    pub fn restore<G: Solitaire, N: Network>(&mut self, algorithm: &mut impl Algorithm<G, N>) -> Result<()> {
        let path = self.folder.join(run_folder::CHECKPOINT);
        let model = self.folder.join(run_folder::MODEL);
        let checkpoint = self.checkpoint.take().map(Ok).or_else(|| read_checkpoint(&self.folder).transpose());
        let Some(checkpoint) = checkpoint.transpose()? else {
            ensure!(
                !model.exists(),
                "{} is missing, and starting afresh would overwrite the model; train from that model in another folder",
                path.display()
            );
            return self.go_on_from(0);
        };
        let located = |error: Error| error.at(path.display());
        // Compared with the checkpoint's config, since a kill may have come after the longer one was stored.
        let earlier = checkpoint.config().map_err(located)?;
        let Clock { steps, seconds } = checkpoint.clock().map_err(located)?;
        let is_extended = earlier.is_extended_by(&self.config, steps, seconds).map_err(located)?;
        let logged;
        (self.keeper, logged) = checkpoint.restore(&self.config, algorithm).map_err(located)?;
        let learner = algorithm.learner();
        if is_extended {
            let standing = if model.exists() { Model::load(&model)? } else { learner.model()? };
            self.keeper.extend(learner, standing, earlier.length())?;
        }
        if learner.is_finished() { Ok(()) } else { self.go_on_from(logged) }
    }

    /// Makes the folder that of an unfinished run of this config, whose lines of metrics have this length.
    fn go_on_from(&mut self, logged: u64) -> Result<()> {
        if Self::stored_config(&self.folder)? != self.config {
            files::write_run_file(&self.folder.join(run_folder::CONFIG), self.config.to_toml()?.as_bytes())?;
        }
        Status::clear(&self.folder)?;
        self.logs.rewind(logged, &self.folder, &self.config)
    }

    /// Appends to `metrics.jsonl` and to the TensorBoard events.
    pub fn log(&mut self, metrics: &Metrics) -> Result<()> {
        self.validation =
            metrics.validation_win_rate.map(|win_rate| Validation { steps: metrics.steps, win_rate });
        self.logs.append(metrics)
    }

    /// The logged validation of the network as it is now, if there is one.
    fn win_rate_at(&self, steps: u64) -> Option<f64> {
        self.validation.filter(|validation| validation.steps == steps).map(|validation| validation.win_rate)
    }

    /// Writes the checkpoint and then the models, each whole or not at all.
    pub fn save<G: Solitaire, N: Network>(&mut self, algorithm: &impl Algorithm<G, N>) -> Result<()> {
        let learner = algorithm.learner();
        let last = learner.model().map_err(|error| error.at("training diverged"))?;
        self.keeper.consider(learner, self.win_rate_at(learner.steps()))?;
        let path = self.folder.join(run_folder::CHECKPOINT);
        self.checkpoint = None;
        checkpoint::write(&path, &self.config, algorithm, &self.keeper, self.logs.sync()?)?;
        self.publish(learner, &last)?;
        self.latest_save = Instant::now();
        Ok(())
    }

    /// Writes the network that the run stands for, the best validated one, and the last if that is not the first.
    fn publish<G: Solitaire, N: Network>(&mut self, learner: &Learner<G, N>, last: &Model) -> Result<()> {
        let write =
            |name, model: &Model| files::write_run_file(&self.folder.join(name), &model.to_safetensors()?);
        let rival = self.keeper.rival(learner, self.win_rate_at(learner.steps()))?;
        write(run_folder::MODEL, rival.map_or(last, |(model, _)| model))?;
        if let Some((best, Validation { steps, .. })) = &self.keeper.best
            && self.published_best != Some(*steps)
        {
            write(run_folder::BEST, best)?;
            self.published_best = Some(*steps);
        }
        let stale = self.folder.join(run_folder::LAST);
        match rival {
            Some(_) => write(run_folder::LAST, last)?,
            None if stale.exists() => fs::remove_file(&stale).map_err(Error::file(&stale))?,
            None => {}
        }
        self.published = Some((learner.steps(), rival.map(|(_, choice)| choice)));
        Ok(())
    }

    /// Why the folder stood for an earlier network than the last at the latest save, if it did.
    pub fn choice(&self) -> Option<Choice> {
        self.published.and_then(|(_, choice)| choice)
    }

    /// Keeps the network if its logged validation is the best so far. Then it [saves](Run::save), if
    /// the configured time has passed or training is finished.
    pub fn save_if_due<G: Solitaire, N: Network>(&mut self, algorithm: &impl Algorithm<G, N>) -> Result<()> {
        let learner = algorithm.learner();
        if learner.is_finished()
            || self.latest_save.elapsed().as_secs_f64() >= self.config.report.checkpoint_seconds
        {
            return self.save(algorithm);
        }
        self.win_rate_at(learner.steps())
            .map_or(Ok(()), |win_rate| self.keeper.consider(learner, Some(win_rate)))
    }

    /// Trains to the end, showing each batch to `watch`. If that breaks, or a step is
    /// [interrupted](crate::interrupt), the run is saved and the result is [`Error::Interrupted`]. If training
    /// diverges, the folder says so from then on.
    pub fn train<G: Solitaire, N: Network, A: Algorithm<G, N>>(
        &mut self,
        algorithm: &mut A,
        watch: impl FnMut(&A, &Metrics) -> ControlFlow<()>,
    ) -> Result<()> {
        let trained = self.train_batches(algorithm, watch);
        self.noting_divergence(algorithm.learner().steps(), trained)
    }

    fn noting_divergence<T>(&self, steps: u64, outcome: Result<T>) -> Result<T> {
        let note = |error: &Error| Divergence::note(&self.folder, steps, &self.keeper.extended_from, error);
        outcome.or_else(|error| note(&error).and(Err(error)))
    }

    fn train_batches<G: Solitaire, N: Network, A: Algorithm<G, N>>(
        &mut self,
        algorithm: &mut A,
        mut watch: impl FnMut(&A, &Metrics) -> ControlFlow<()>,
    ) -> Result<()> {
        while !algorithm.learner().is_finished() {
            let mut metrics = match algorithm.step() {
                Err(Error::Interrupted) => return self.save(algorithm).and(Err(Error::Interrupted)),
                stepped => stepped?,
            };
            metrics.validation_win_rate = algorithm.learner().validate_if_due()?;
            self.log(&metrics)?;
            if watch(algorithm, &metrics).is_break() {
                self.save(algorithm)?;
                return Err(Error::Interrupted);
            }
            self.save_if_due(algorithm)?;
        }
        Ok(())
    }

    /// Evaluates a finished run on unseen deals, or reads the result if that was done before.
    pub fn result<G: Solitaire, N: Network>(
        &mut self,
        algorithm: &impl Algorithm<G, N>,
    ) -> Result<RunResult> {
        let (learner, path) = (algorithm.learner(), self.folder.join(run_folder::RESULT));
        let stored = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<RunResult>(&bytes).ok());
        if let Some(result) = stored
            .filter(|result| result.steps == learner.steps() && self.folder.join(run_folder::MODEL).exists())
        {
            return Ok(result);
        }
        // The last process may have ended between writing the checkpoint and the models.
        if self.published.is_none_or(|(steps, _)| steps != learner.steps()) {
            self.save(algorithm)?;
        }
        let extended_from = self.keeper.extended_from.clone();
        let result = RunResult::measure(learner, &Model::load(&self.folder)?, self.choice(), extended_from);
        let result = self.noting_divergence(learner.steps(), result)?;
        files::write_run_file(&path, &serde_json::to_vec(&result).map_err(Error::invalid)?)?;
        Ok(result)
    }
}

fn read_checkpoint(folder: &Path) -> Result<Option<Checkpoint>> {
    let path = folder.join(run_folder::CHECKPOINT);
    path.exists().then(|| Checkpoint::read(&path)).transpose()
}
