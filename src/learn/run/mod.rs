//! A run folder: its config, model, checkpoint and logs.

mod logs;

use std::fs::{self, File, TryLockError};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

use safetensors::Dtype;
use serde::{Deserialize, Serialize};

use self::logs::Logs;
use super::export::Container;
use super::{ConfigBuilder, Metrics, MoveScorer, Network, TrainConfig, Trainer};
use crate::agents::BuiltIn;
use crate::error::ensure;
use crate::eval::{Tally, evaluate};
use crate::files::{self, FormatVersion};
use crate::{Error, Result, Solitaire};

const CHECKPOINT_KIND: &str = "checkpoint";
const CHECKPOINT_PARTS: [&str; 3] = ["network", "optimizer", "progress"];

/// A folder that one process is training in.
pub struct Run {
    folder: PathBuf,
    config: TrainConfig,
    logs: Logs,
    latest_save: Instant,
    /// Locked until this is dropped or the process ends.
    _lock: File,
}

/// How a finished run's network and the two baselines did on unseen deals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunResult {
    version: FormatVersion<1>,
    /// The steps of training.
    pub steps: u64,
    /// The time that they took.
    pub seconds: f64,
    /// Random play.
    pub random: Tally,
    /// The greedy agent.
    pub greedy: Tally,
    /// The trained network.
    pub network: Tally,
}

impl Run {
    /// The complete config.
    pub const CONFIG: &str = "config.toml";
    /// The network as of the latest checkpoint.
    pub const MODEL: &str = "model.safetensors";
    /// All that is needed to go on.
    pub const CHECKPOINT: &str = "checkpoint.bin";
    /// A line of [`Metrics`] for each batch.
    pub const METRICS: &str = "metrics.jsonl";
    /// The [`RunResult`] of a finished run.
    pub const RESULT: &str = "result.json";
    const LOCK: &str = ".lock";

    /// Starts a run in a new or empty folder.
    pub fn create(folder: &Path, config: &TrainConfig) -> Result<Self> {
        let check_vacant = || {
            ensure!(
                !Self::exists(folder),
                "{} already holds a run; resume it, or choose another folder",
                folder.display()
            );
            let is_ours = |name: &str| name == Self::LOCK || name.starts_with(files::DRAFT_PREFIX);
            let stranger = entries(folder)?.into_iter().find(|name| !is_ours(name));
            ensure!(stranger.is_none(), "{} is not empty; a run needs a folder of its own", folder.display());
            Ok(())
        };
        let text = config.to_toml()?;
        fs::create_dir_all(folder).map_err(Error::file(folder))?;
        check_vacant()?;
        let lock = Self::lock(folder)?;
        check_vacant()?;
        files::write_run_file(&folder.join(Self::CONFIG), text.as_bytes())?;
        Self::start(folder, config.clone(), lock)
    }

    /// Opens a run to go on with it. Whatever `asked` sets must agree with the run's config.
    pub fn reopen(folder: &Path, asked: ConfigBuilder) -> Result<Self> {
        let lock = Self::lock(folder)?;
        let config = ConfigBuilder::file(&folder.join(Self::CONFIG))?.resolve()?;
        check_unchanged(&config, &asked.over(&config)?.resolve()?)
            .map_err(|error| error.at(folder.display()))?;
        Self::start(folder, config, lock)
    }

    /// Whether a folder holds a run.
    pub fn exists(folder: &Path) -> bool {
        folder.join(Self::CONFIG).exists()
    }

    /// The metrics that a run has logged, less a last line that is still being written.
    pub fn metrics(folder: &Path) -> Result<Vec<Metrics>> {
        let path = folder.join(Self::METRICS);
        let lines = serde_json::Deserializer::from_reader(files::open_text(&path)?).into_iter();
        let whole = lines.filter(|line| !line.as_ref().is_err_and(serde_json::Error::is_eof));
        whole.collect::<Result<_, _>>().map_err(|error| Error::invalid(error).at(path.display()))
    }

    fn lock(folder: &Path) -> Result<File> {
        let file = File::options()
            .append(true)
            .create(true)
            .open(folder.join(Self::LOCK))
            .map_err(Error::file(folder))?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => Err(Error::Invalid(format!(
                "{}: another process is training in this folder",
                folder.display()
            ))),
            Err(TryLockError::Error(cause)) => Err(Error::file(folder)(cause)),
        }
    }

    fn start(folder: &Path, config: TrainConfig, lock: File) -> Result<Self> {
        // Those of a process that was killed.
        for draft in entries(folder)?.iter().filter(|name| name.starts_with(files::DRAFT_PREFIX)) {
            fs::remove_file(folder.join(draft)).map_err(Error::file(folder))?;
        }
        Ok(Self {
            folder: folder.to_owned(),
            config,
            logs: Logs::open(folder)?,
            latest_save: Instant::now(),
            _lock: lock,
        })
    }

    /// The run's config.
    pub fn config(&self) -> &TrainConfig {
        &self.config
    }

    /// A trainer of the built-in network, [restored](Run::restore) to where the run stands.
    pub fn trainer<G: Solitaire>(
        &mut self,
        threads: usize,
        device: &burn::tensor::Device,
    ) -> Result<Trainer<G, MoveScorer>> {
        // A checkpoint replaces the first weights, whose file may be gone by now.
        let init = self.config.init.clone().filter(|_| !self.folder.join(Self::CHECKPOINT).exists());
        let mut trainer = Trainer::new(&TrainConfig { init, ..self.config.clone() }, threads, device)?;
        self.restore(&mut trainer)?;
        Ok(trainer)
    }

    /// Brings a new trainer to the checkpoint, if there is one, and drops what was logged after it.
    pub fn restore<G: Solitaire, N: Network>(&mut self, trainer: &mut Trainer<G, N>) -> Result<()> {
        let path = self.folder.join(Self::CHECKPOINT);
        if !path.exists() {
            ensure!(
                !self.folder.join(Self::MODEL).exists(),
                "{} is missing, and starting afresh would overwrite the model; train from that model in another folder",
                path.display()
            );
            return self.logs.rewind([0, 0]);
        }
        let bytes = Container::read(&path, CHECKPOINT_KIND)?;
        let mut take_up = || {
            let mut file = Container::parse(&bytes, CHECKPOINT_KIND)?;
            file.verify()?;
            check_unchanged(&file.get_json("config")?, &self.config)?;
            trainer.restore(
                CHECKPOINT_PARTS
                    .map(|part| file.tensors.remove(part).map(|(.., bytes)| bytes).unwrap_or_default()),
            )?;
            file.get_json("log_lengths")
        };
        let log_lengths = take_up().map_err(|error| error.at(path.display()))?;
        self.logs.rewind(log_lengths)?;
        // The last process may have ended between writing the checkpoint and the model.
        files::write_run_file(&self.folder.join(Self::MODEL), &trainer.model()?.to_safetensors()?)
    }

    /// Appends to `metrics.jsonl` and to the TensorBoard events.
    pub fn log(&mut self, metrics: &Metrics) -> Result<()> {
        self.logs.append(metrics)
    }

    /// Writes the checkpoint and the model, each whole or not at all.
    pub fn save<G: Solitaire, N: Network>(&mut self, trainer: &Trainer<G, N>) -> Result<()> {
        let model = trainer.model().map_err(|error| error.at("training diverged"))?;
        let metadata = [
            ("config", serde_json::json!(self.config)),
            ("log_lengths", serde_json::json!(self.logs.sync()?)),
        ];
        let parts = CHECKPOINT_PARTS.into_iter().zip(trainer.snapshot()?);
        let checkpoint = Container {
            metadata: metadata.map(|(key, value)| (key.to_owned(), value.to_string())).into(),
            tensors: parts
                .map(|(part, bytes)| (part.to_owned(), (Dtype::U8, vec![bytes.len()], bytes)))
                .collect(),
        };
        files::write_run_file(&self.folder.join(Self::CHECKPOINT), &checkpoint.into_bytes(CHECKPOINT_KIND)?)?;
        files::write_run_file(&self.folder.join(Self::MODEL), &model.to_safetensors()?)?;
        self.latest_save = Instant::now();
        Ok(())
    }

    /// [`Run::save`], if the configured time has passed or training is finished.
    pub fn save_if_due<G: Solitaire, N: Network>(&mut self, trainer: &Trainer<G, N>) -> Result<()> {
        let is_due = self.latest_save.elapsed().as_secs_f64() >= self.config.report.checkpoint_seconds;
        if is_due || trainer.is_finished() { self.save(trainer) } else { Ok(()) }
    }

    /// Trains to the end, showing each batch to `watch`. If that breaks, the run is saved and the
    /// result is [`Error::Interrupted`].
    pub fn train<G: Solitaire, N: Network>(
        &mut self,
        trainer: &mut Trainer<G, N>,
        mut watch: impl FnMut(&Trainer<G, N>, &Metrics) -> ControlFlow<()>,
    ) -> Result<()> {
        while !trainer.is_finished() {
            trainer.collect()?;
            let mut metrics = trainer.update()?;
            metrics.validation_win_rate = trainer.validate_if_due()?;
            self.log(&metrics)?;
            if watch(trainer, &metrics).is_break() {
                self.save(trainer)?;
                return Err(Error::Interrupted);
            }
            self.save_if_due(trainer)?;
        }
        Ok(())
    }

    /// Evaluates a finished run on unseen deals, or reads the result if that was done before.
    pub fn result<G: Solitaire, N: Network>(&self, trainer: &Trainer<G, N>) -> Result<RunResult> {
        let path = self.folder.join(Self::RESULT);
        let stored = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<RunResult>(&bytes).ok());
        if let Some(result) = stored.filter(|result| result.steps == trainer.steps()) {
            return Ok(result);
        }
        let (deals, config) = (self.config.unseen_deals::<G>()?, trainer.eval_config());
        let result = RunResult {
            version: FormatVersion,
            steps: trainer.steps(),
            seconds: trainer.seconds(),
            random: evaluate(&BuiltIn::Random, &deals, &config)?,
            greedy: evaluate(&BuiltIn::Greedy, &deals, &config)?,
            network: evaluate(&trainer.agent(), &deals, &config)?,
        };
        files::write_run_file(&path, &serde_json::to_vec(&result).map_err(Error::invalid)?)?;
        Ok(result)
    }
}

fn entries(folder: &Path) -> Result<Vec<String>> {
    let name = |entry: std::io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
    fs::read_dir(folder).and_then(|entries| entries.map(name).collect()).map_err(Error::file(folder))
}

fn check_unchanged(started: &TrainConfig, asked: &TrainConfig) -> Result<()> {
    let changes = started
        .differences(asked)?
        .into_iter()
        .map(|(key, [old, new])| format!("{key} was {old}, and is now {new}"));
    let changes: Vec<String> = changes.collect();
    ensure!(
        changes.is_empty(),
        "cannot resume with a changed config: {}. To go on with other settings, start a new run from this one's model",
        changes.join("; ")
    );
    Ok(())
}
