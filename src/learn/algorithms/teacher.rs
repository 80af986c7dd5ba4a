//! Where imitation's games come from: an agent that plays them, or a file of records.

use std::ops::Range;
use std::path::Path;

use xxhash_rust::xxh3::Xxh3;

use crate::agents::{AnyAgent, assess_episodes};
use crate::env::{Deals, Episode, Start, TrainedOn};
use crate::error::ensure;
use crate::eval::{EvalConfig, PlayedGame, play};
use crate::learn::parts::Shard;
use crate::learn::{AgentOptions, ImitationConfig, Processor, TrainConfig, open_agent};
use crate::record::{self, Record, Replay};
use crate::{Action, EnvConfig, GameSpec, Outcome, Random, Result, Solitaire};

/// Keeps the generators that choose a teacher's games apart from the others of a seed.
const TEACHER_STREAMS: u64 = 0x74_6561_6368_6572;

/// A lookahead's move moves its policy's probabilities this far towards itself. All the way would
/// teach a certainty that leaves the pupil's own lookahead no second choice.
const LOOKAHEAD_MOVE_SHARE: f32 = 0.5;

/// What the teacher made of a position.
pub struct Lesson {
    /// For each legal move.
    pub probabilities: Vec<f32>,
    pub value: f32,
}

pub struct Teacher<G: Solitaire> {
    source: Source<G>,
    env: EnvConfig,
    seed: u64,
    gamma: f32,
    lambda: f32,
}

enum Source<G: Solitaire> {
    Agent(Box<dyn AnyAgent<G>>, Deals<G>),
    /// Lines of JSON, shuffled. They take a thirtieth of the memory of their positions.
    Records(Vec<String>),
}

/// A game as its decisions, each with the episode that it was made in; and whether it was won.
type Demonstration<G> = (Vec<(Episode<G>, Action)>, bool);

impl<G: Solitaire> Teacher<G> {
    /// The teacher that `imitation` names, the deals that its pupil will have met, and a checksum of both.
    pub fn open(
        imitation: &ImitationConfig,
        config: &TrainConfig,
        processor: Processor,
    ) -> Result<(Self, TrainedOn, u64)> {
        let (name, lookahead_budget) = (&imitation.teacher, imitation.lookahead_budget);
        let (game, mut checksum) = (config.spec()?, Xxh3::new());
        let is_records =
            Path::new(name).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jsonl"));
        let (source, trained_on) = if is_records {
            let deals = &config.deals;
            ensure!(
                deals.positions.is_none() && deals.count.is_none(),
                "records bring their own deals, so leave deals.positions and deals.count unset"
            );
            let (starts, mut lines) = read_records::<G>(Path::new(name), &game, config.env)?;
            lines.iter().for_each(|line| checksum.update(line.as_bytes()));
            Random::new(config.seed ^ TEACHER_STREAMS).shuffle(&mut lines);
            (Source::Records(lines), TrainedOn::of(&Deals::Listed(starts)))
        } else {
            // A network that samples shows its pupil more kinds of position.
            let options =
                AgentOptions { sample: true, lookahead_budget, processor, ..AgentOptions::default() };
            let named = open_agent::<G>(name, &game, &options)?;
            let deals = config.training_deals::<G>()?;
            deals.check_for_drawing(config.env)?;
            let mut trained_on = TrainedOn::of(&deals);
            if let Deals::Listed(starts) = &deals {
                starts.iter().for_each(|start| checksum.update(&start.digest().to_le_bytes()));
            }
            if let Some(info) = named.info() {
                trained_on = trained_on.union(&info.trained_on);
            }
            if let Some(onnx) = &named.onnx {
                checksum.update(&onnx.digest.to_le_bytes());
            }
            if let Some(model) = &named.model {
                model
                    .weights
                    .values()
                    .flat_map(|weights| &weights.values)
                    .for_each(|weight| checksum.update(&weight.to_le_bytes()));
            }
            (Source::Agent(named.agent, deals), trained_on)
        };
        let (gamma, lambda) = (config.ppo.gamma as f32, config.ppo.lambda as f32);
        let teacher = Self { source, env: config.env, seed: config.seed, gamma, lambda };
        Ok((teacher, trained_on, checksum.digest()))
    }

    /// The positions of the games with these indices as the pupil sees them, each with its lesson;
    /// and how many of the games were won.
    pub fn show(&self, games: Range<u64>) -> Result<(Shard<Lesson>, u64)> {
        let encoder = G::encoder(self.env.observation)?;
        let (mut shard, mut wins, mut observation) =
            (Shard::new(encoder.spec), 0, vec![0; encoder.spec.size()]);
        let mut add = |(decisions, is_won): Demonstration<G>| {
            for (episode, _) in &decisions {
                episode.write_observation(&encoder, &mut observation);
                shard.positions.push(&observation, episode.legal_actions());
            }
            shard.rows.extend(self.lessons(&decisions)?);
            wins += u64::from(is_won);
            Ok(())
        };
        match &self.source {
            Source::Agent(agent, deals) => {
                let draw = |index| {
                    deals.get(deals.draw(self.env, &mut Random::stream(self.seed ^ TEACHER_STREAMS, index)).0)
                };
                let starts = Deals::Listed(games.clone().map(draw).collect());
                let config =
                    EvalConfig { env: self.env, seed: self.seed, first_index: games.start, threads: 1 };
                let played = play(agent.as_ref(), &starts, 0..starts.count(), &config)?;
                played.iter().try_for_each(|game| add(retraced(game, self.env)?))?;
            }
            Source::Records(lines) => {
                for index in games {
                    add(replayed(&Record::parse(&lines[(index % lines.len() as u64) as usize])?, self.env)?)?;
                }
            }
        }
        Ok((shard, wins))
    }

    /// The moves that were made and the returns that followed, unless a policy knows better.
    fn lessons(&self, decisions: &[(Episode<G>, Action)]) -> Result<Vec<Lesson>> {
        let agent = match &self.source {
            Source::Agent(agent, _) => Some(agent),
            Source::Records(_) => None,
        };
        let opinions = match agent.and_then(|agent| agent.as_policy()).filter(|_| !decisions.is_empty()) {
            Some(policy) => assess_episodes(policy, decisions.iter().map(|(episode, _)| episode))?,
            None => Vec::new(),
        };
        // The share of a lesson that comes from what the teacher did, and not from what its policy thinks.
        let (from_move, from_return) = match agent {
            Some(agent) if agent.is_lookahead() => (LOOKAHEAD_MOVE_SHARE, self.lambda),
            _ => (0.0, 0.0),
        };
        let (mut lessons, mut later) = (Vec::with_capacity(decisions.len()), 0.0);
        for (index, &(mut episode, action)) in decisions.iter().enumerate().rev() {
            let (opinion, legal) = (opinions.get(index), episode.legal_actions());
            let mut probabilities: Vec<f32> = legal.iter().map(|legal| f32::from(legal == action)).collect();
            for (made, thought) in
                probabilities.iter_mut().zip(opinion.iter().flat_map(|opinion| &opinion.probabilities))
            {
                *made = from_move * *made + (1.0 - from_move) * thought;
            }
            let followed = episode.step(action)?.reward + self.gamma * later;
            let thought = opinion.and_then(|opinion| opinion.value);
            later =
                thought.map_or(followed, |thought| from_return * followed + (1.0 - from_return) * thought);
            lessons.push(Lesson { probabilities, value: later });
        }
        lessons.reverse();
        Ok(lessons)
    }
}

fn retraced<G: Solitaire>(game: &PlayedGame<G>, env: EnvConfig) -> Result<Demonstration<G>> {
    let mut episode = Episode::new(game.start.game, env);
    let decide = |&action: &u8| {
        let before = episode;
        episode.step(action.into()).map(|_| (before, action.into()))
    };
    Ok((game.actions.iter().map(decide).collect::<Result<_>>()?, game.outcome == Outcome::Won))
}

fn replayed<G: Solitaire>(record: &Record, env: EnvConfig) -> Result<Demonstration<G>> {
    let replay = Replay::<G>::new(record)?;
    let decisions = replay.decisions(env.assist)?.into_iter();
    Ok((
        decisions.map(|(game, action)| (Episode::new(game, env), action)).collect(),
        replay.outcome == Outcome::Won,
    ))
}

/// Checks every record, and keeps the start and the line of those that hold a decision.
fn read_records<G: Solitaire>(
    path: &Path,
    game: &GameSpec,
    env: EnvConfig,
) -> Result<(Vec<Start<G>>, Vec<String>)> {
    let (mut starts, mut lines) = (Vec::new(), Vec::new());
    for line in record::lines(path)? {
        line?.with_record(|record| {
            let played = record.spec()?;
            ensure!(
                played.options() == game.options(),
                "this is a game of {played}, but the run trains on {game}"
            );
            if !replayed::<G>(&record, env)?.0.is_empty() {
                starts.push(record.start(game.rules::<G>()?)?);
                lines.push(record.to_line());
            }
            Ok(())
        })?;
    }
    ensure!(!lines.is_empty(), "{}: no record has a move to learn from", path.display());
    Ok((starts, lines))
}
