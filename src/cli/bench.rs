//! `bench`.

use std::time::Duration;

use clap::Args;
use serde_json::{Value, json};

use crate::agents::{BuiltIn, Policy, PolicyAgent};
use crate::cli::arguments::CommonArguments;
use crate::cli::output::print;
use crate::env::Deals;
use crate::env::bench::{RecordedRun, rate};
use crate::eval::{EvalConfig, PlayedGame, evaluate, evaluate_watching};
use crate::learn::{ConfigBuilder, Model, Processor, TrainConfig, Trainer};
use crate::record::{Record, Replay};
use crate::support::simd;
use crate::{BatchEnv, Encoding, EnvConfig, Error, GameSpec, Result, Solitaire, with_game};

const USUAL_BATCH: usize = 256;
const OTHER_BATCHES: [usize; 4] = [1, 16, 4096, 65_536];
/// A whole short run, since a step costs more as the policy comes to keep more moves open.
const TRAINING_BATCHES: u64 = 62;
/// Enough deals to keep a thread busy for several of its jobs.
const DEALS_PER_THREAD: u64 = 4096;

#[derive(Args)]
pub struct Arguments {
    /// Run only the measurements whose names hold all these words, such as `tournament train`
    words: Vec<String>,
    /// The least time for each measurement, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 300)]
    duration: u32,
    /// Use only the vector instructions of an older processor; Burn's own operations still use the best
    #[arg(long, ignore_case = true)]
    instructions: Option<simd::Instructions>,
    /// Where networks run: cpu or gpu
    #[arg(long, default_value = "cpu")]
    device: Processor,
    #[command(flatten)]
    common: CommonArguments,
}

struct Bench<'a> {
    arguments: &'a Arguments,
    /// One thread, and all that were asked for.
    thread_counts: Vec<usize>,
    measured: usize,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    arguments.instructions.map(simd::limit).transpose()?;
    let mut bench = Bench { arguments, thread_counts: vec![1, arguments.common.threads()], measured: 0 };
    bench.thread_counts.dedup();
    for game in GameSpec::all() {
        with_game!(game, G => bench.game::<G>(&game))?;
    }
    if bench.measured == 0 {
        Err(Error::Invalid(format!("no measurement is named `{}`", arguments.words.join(" "))))
    } else {
        Ok(())
    }
}

impl Bench<'_> {
    /// `prepare` returns the work, which returns how many `unit`s it did.
    fn measure<Work: FnMut() -> Result<usize>>(
        &mut self,
        name: String,
        unit: &str,
        prepare: impl FnOnce() -> Result<Work>,
    ) -> Result<()> {
        if !self.wants(&name) {
            return Ok(());
        }
        let per_second = rate(Duration::from_millis(self.arguments.duration.into()), prepare()?)?;
        let line = format!("{per_second:>10.0} {unit} a second");
        self.report(&name, &format!("{unit}_per_second"), (per_second.round() as u64).into(), &line)
    }

    fn wants(&self, name: &str) -> bool {
        self.arguments
            .words
            .iter()
            .all(|wanted| name.split(' ').any(|word| word.eq_ignore_ascii_case(wanted)))
    }

    fn report(&mut self, name: &str, key: &str, figure: Value, line: &str) -> Result<()> {
        self.measured += 1;
        match self.arguments.common.json {
            true => print(json!({"name": name, key: figure})),
            false => print(format_args!("{name:<66} {line}")),
        }
    }

    /// The first game of each family also gets the other batch sizes, the networks and the records.
    fn game<G: Solitaire>(&mut self, game: &GameSpec) -> Result<()> {
        let is_first = game.name() == G::VARIANTS[0].0;
        let mut shapes = vec![(USUAL_BATCH, 1, true)];
        if is_first {
            shapes.push((USUAL_BATCH, 1, false));
            shapes.extend(OTHER_BATCHES.map(|envs| (envs, 1, true)));
            shapes.extend(
                self.thread_counts[1..]
                    .iter()
                    .flat_map(|&threads| [(4096, threads, true), (65_536, threads, true)]),
            );
        }
        for (observation, encoding) in [(Encoding::Board, "board"), (Encoding::Features, "features")] {
            for &(envs, threads, assist) in &shapes {
                let name = format!("{game} env {encoding} envs={envs} threads={threads} assist={assist}");
                self.measure(name, "steps", || {
                    let mut run = RecordedRun::<G>::new(
                        game.rules::<G>()?,
                        EnvConfig { observation, assist, ..EnvConfig::default() },
                        envs,
                        threads,
                    )?;
                    Ok(move || run.replay())
                })?;
            }
        }
        if is_first { self.networks::<G>(game).and_then(|()| self.records::<G>(game)) } else { Ok(()) }
    }

    fn networks<G: Solitaire>(&mut self, game: &GameSpec) -> Result<()> {
        let (rules, processor) = (game.rules::<G>()?, self.arguments.device);
        let device = processor.device()?;
        let policy = || Model::pretrained(game)?.policy::<G>(&device);
        self.measure(format!("{game} inference one-position"), "positions", || {
            let (policy, one) = (policy()?, BatchEnv::<G>::new(rules, EnvConfig::default(), 1)?.buffers());
            Ok(move || policy.logits(one.observations.view(), one.masks.view()).map(|_| 1))
        })?;
        for threads in self.thread_counts.clone() {
            let train = || {
                // The batch that a default run has on these threads.
                let config = ConfigBuilder::game(game.name()).for_threads(threads).build()?;
                let steps = Some(TRAINING_BATCHES * (config.ppo.envs * config.ppo.rollout_steps) as u64);
                let mut trainer =
                    Trainer::<G, _>::new(&TrainConfig { steps, seconds: None, ..config }, threads, &device)?;
                while !trainer.is_finished() {
                    trainer.collect()?;
                    trainer.update()?;
                }
                Ok(trainer)
            };
            let name = format!("{game} train threads={threads}");
            self.measure(name, "steps", || Ok(|| train().map(|trainer| trainer.steps() as usize)))?;
            let name = format!("{game} serial-share threads={threads}");
            if self.wants(&name) {
                let share = train().map(|trainer| 1.0 - trainer.parallel_seconds() / trainer.seconds())?;
                let line = format!("{:>9.1}% of the training time", 100.0 * share);
                self.report(&name, "share", share.into(), &line)?;
            }
            self.measure(format!("{game} eval pretrained threads={threads}"), "deals", || {
                let agent = PolicyAgent { batch_size: processor.batch_size(), ..PolicyAgent::new(policy()?) };
                let (deals, config) = (
                    Deals::<G>::validation(rules, DEALS_PER_THREAD * threads as u64),
                    EvalConfig { threads, ..EvalConfig::default() },
                );
                Ok(move || evaluate(&agent, &deals, &config).map(|_| deals.count() as usize))
            })?;
        }
        Ok(())
    }

    fn records<G: Solitaire>(&mut self, game: &GameSpec) -> Result<()> {
        let (deals, config) = (
            Deals::<G>::validation(game.rules::<G>()?, DEALS_PER_THREAD),
            EvalConfig { threads: 1, ..EvalConfig::default() },
        );
        let record = || {
            let mut lines = Vec::new();
            let keep = |_: &PlayedGame<G>, line| {
                lines.push(line);
                Ok(())
            };
            evaluate_watching(&BuiltIn::Greedy, &deals, &config, |game| game.record().to_line(), keep)
                .map(|_| lines)
        };
        self.measure(format!("{game} record greedy threads=1"), "games", || {
            Ok(|| record().map(|lines| lines.len()))
        })?;
        self.measure(format!("{game} replay greedy threads=1"), "games", || {
            let lines = record()?;
            Ok(move || {
                lines
                    .iter()
                    .try_for_each(|line| Replay::<G>::new(&Record::parse(line)?).map(drop))
                    .map(|()| lines.len())
            })
        })
    }
}
