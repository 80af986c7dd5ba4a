//! Looking ahead with a policy that has a value, in any game and without seeing a hidden card.
//!
//! With every card known, a [`Beam`] looks for a win. Before that, a [`Tree`] averages over what the
//! unseen cards may be. Both rate positions only by the policy.

mod beam;
mod reward;
mod tree;

use std::collections::VecDeque;

use self::beam::Beam;
use self::tree::Tree;
use super::{Agent, DEFAULT_BATCH_SIZE, Policy, Seat, assess_episodes};
use crate::env::{Episode, Reward};
use crate::error::ensure;
use crate::hints::Pruning;
use crate::{Action, ActionSet, Encoding, EnvConfig, Error, Random, Result, Solitaire, interrupt};

/// The budget of a [`Lookahead`] unless one is given.
pub const DEFAULT_LOOKAHEAD_BUDGET: u64 = 100_000;
/// A search keeps about 400 bytes for each position.
const MAX_BUDGET: u64 = 10_000_000;

/// A move among unseen cards gets at most one part in this many of the budget. A network that reads the board
/// takes over ten times as long for a position.
fn tree_share(encoding: Encoding) -> u64 {
    if encoding == Encoding::Board { 400 } else { 10 }
}

/// The agent that searches with a [`Policy`]'s probabilities and values.
///
/// ```
/// # #[cfg(feature = "learn")] {
/// use solitaire_gym::agents::Lookahead;
/// use solitaire_gym::env::Deals;
/// use solitaire_gym::eval::{EvalConfig, evaluate};
/// use solitaire_gym::learn::{Model, Processor};
/// use solitaire_gym::{GameSpec, Tournament};
///
/// let game: GameSpec = "tournament".parse()?;
/// let (rules, config) = (game.rules::<Tournament>()?, EvalConfig::default());
/// let policy = Model::open("pretrained".as_ref(), &game)?.policy::<Tournament>(&Processor::Cpu.device()?)?;
/// let agent = Lookahead::new::<Tournament>(policy, rules, config.env, 10_000)?;
/// let tally = evaluate(&agent, &Deals::<Tournament>::evaluation(rules, 20), &config)?;
/// println!("{}", tally.summary());
/// # }
/// # Ok::<(), solitaire_gym::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Lookahead<P> {
    policy: P,
    reward: Reward,
    budget: u64,
    /// The most games that are searched at once, with one call to the policy for all of them.
    pub batch_size: usize,
}

impl<P: Policy> Lookahead<P> {
    /// An agent that shows the policy at most `budget` positions in its search for a win. While cards
    /// are unseen, a move gets up to a tenth of that, or a 400th if the policy reads the board.
    ///
    /// The policy first plays a few training deals under `rules` and `env`, which shows what
    /// [reward](Lookahead::reward) its values predict.
    ///
    /// # Errors
    /// If the budget is out of range, or the policy fails or has no value.
    pub fn new<G: Solitaire>(policy: P, rules: G::Rules, env: EnvConfig, budget: u64) -> Result<Self> {
        ensure!(
            (1..=MAX_BUDGET).contains(&budget),
            "a lookahead's budget must be from 1 to {MAX_BUDGET} positions, not {budget}"
        );
        let reward = reward::predicted_by::<G>(&policy, rules, env)?;
        Ok(Self { policy, reward, budget, batch_size: DEFAULT_BATCH_SIZE })
    }

    /// The same agent over another handle to the same policy, without playing those deals again.
    pub fn with_policy<Q>(&self, policy: Q) -> Lookahead<Q> {
        Lookahead { policy, reward: self.reward, budget: self.budget, batch_size: self.batch_size }
    }

    /// The reward whose returns fit the policy's values best.
    pub fn reward(&self) -> Reward {
        self.reward
    }

    /// The seat's action, or else `None` with the positions that its search needs rated added to `asked`.
    fn advance<G: Solitaire>(
        &self,
        seat: &mut Seat<G, Thoughts<G>>,
        asked: &mut Vec<Episode<G>>,
    ) -> Option<Action> {
        let (present, allowed) = (seat.episode().game().fingerprint(), seat.allowed());
        if allowed.len() == 1 {
            return allowed.iter().next();
        }
        loop {
            match &mut seat.memory.0 {
                State::Beam(beam) if beam.root() == present => {
                    if beam.ask(asked) {
                        return None;
                    }
                    let (line, is_win) = beam.best_line();
                    seat.memory.0 = State::Plan { line, is_win };
                }
                State::Plan { line, is_win } => {
                    match line.iter().position(|&(expected, _)| expected == present) {
                        Some(place) => {
                            line.drain(..place);
                            return Some(line[0].1);
                        }
                        // Someone else has moved.
                        None if *is_win || line.len() > 1 => seat.memory.0 = State::Idle,
                        None => seat.memory.0 = State::Resigned,
                    }
                }
                State::Resigned => return allowed.choose(&mut seat.random),
                State::Tree(tree) if tree.root() == present => {
                    if tree.ask(asked) {
                        return None;
                    }
                    seat.memory.0 = match tree.best_action() {
                        Some(action) => return Some(action),
                        None if tree.is_whole() => State::Resigned,
                        None => State::Idle,
                    };
                }
                _ => self.begin(seat),
            }
        }
    }

    /// Starts a search of the seat's position, with what the last one found of it.
    fn begin<G: Solitaire>(&self, seat: &mut Seat<G, Thoughts<G>>) {
        let episode = seat.imagine().with_reward(self.reward);
        if episode.game().unseen_cards() == 0 {
            seat.memory.0 = State::Beam(Beam::new(episode, self.budget));
            return;
        }
        // Where every card is seen before the game is decided, the budget is better kept for then.
        let will_see_all = episode.game().action_while_waiting().is_some();
        let share = tree_share(self.policy.encoding());
        let budget = if will_see_all { 1 } else { self.budget.div_ceil(share) as u32 };
        let earlier = match std::mem::take(&mut seat.memory.0) {
            State::Tree(tree) => tree.moved_to(episode),
            _ => None,
        };
        seat.memory.0 =
            State::Tree(earlier.unwrap_or_else(|| Tree::new(episode, budget, seat.random.word())));
    }
}

/// What a [`Lookahead`] keeps from move to move.
pub struct Thoughts<G: Solitaire>(State<G>);

impl<G: Solitaire> Default for Thoughts<G> {
    fn default() -> Self {
        Self(State::Idle)
    }
}

#[derive(Default)]
enum State<G: Solitaire> {
    #[default]
    Idle,
    Tree(Tree<G>),
    Beam(Beam<G>),
    /// The beam's best line: each action with the fingerprint of the position that it is for.
    Plan {
        line: VecDeque<(u64, Action)>,
        is_win: bool,
    },
    /// The search found nothing better to reach, so any action is as good as another.
    Resigned,
}

impl<G: Solitaire, P: Policy> Agent<G> for Lookahead<P> {
    type Memory = Thoughts<G>;

    fn act(&self, seats: &mut [Seat<G, Thoughts<G>>]) -> Result<Vec<Action>> {
        let mut actions = vec![None; seats.len()];
        while actions.contains(&None) {
            interrupt::check()?;
            self.think(seats, &mut actions)?;
        }
        Ok(actions.into_iter().flatten().collect())
    }

    fn think(&self, seats: &mut [Seat<G, Thoughts<G>>], actions: &mut [Option<Action>]) -> Result<()> {
        let (mut asked, mut askers) = (Vec::new(), Vec::new());
        for (seat, action) in seats.iter_mut().zip(actions).filter(|(_, action)| action.is_none()) {
            let first = asked.len();
            *action = self.advance(seat, &mut asked);
            askers.extend(action.is_none().then_some((seat, first..asked.len())));
        }
        // A search that gets no answer cannot go on.
        let ratings = rate(&self.policy, &asked)
            .inspect_err(|_| askers.iter_mut().for_each(|(seat, _)| seat.memory = Thoughts::default()))?;
        for (seat, range) in askers {
            seat.network_positions += range.len() as u64;
            match &mut seat.memory.0 {
                State::Beam(beam) => beam.hear(&ratings[range]),
                State::Tree(tree) => tree.hear(&asked[range.start], &ratings[range.start]),
                _ => unreachable!("only a search asks"),
            }
        }
        Ok(())
    }

    /// A win may lead back through an earlier position.
    fn skips_repeats(&self) -> bool {
        false
    }

    fn batch_size(&self) -> usize {
        self.batch_size
    }

    fn policy(&self) -> Option<&dyn Policy> {
        Some(&self.policy)
    }

    fn looks_ahead(&self) -> bool {
        true
    }
}

/// A policy's probability for each legal action of a position, and its value.
struct Rating {
    probabilities: Vec<f32>,
    value: f32,
}

impl Rating {
    /// Some of the legal actions of the rated position, each with its probability.
    fn of_actions<G: Solitaire>(
        &self,
        rated: &Episode<G>,
        actions: ActionSet,
    ) -> impl Iterator<Item = (Action, f32)> + use<'_, G> {
        let all = rated.legal_actions().iter().zip(self.probabilities.iter().copied());
        all.filter(move |&(action, _)| actions.contains(action))
    }
}

fn rate<G: Solitaire>(policy: &dyn Policy, episodes: &[Episode<G>]) -> Result<Vec<Rating>> {
    /// Wide layers of many beams at once would not fit the cache.
    const MOST_POSITIONS: usize = 2 * DEFAULT_BATCH_SIZE;
    let mut ratings = Vec::with_capacity(episodes.len());
    for episodes in episodes.chunks(MOST_POSITIONS) {
        for opinion in assess_episodes(policy, episodes.iter())? {
            let value = opinion.value.ok_or_else(|| {
                Error::invalid("looking ahead needs a value, but this policy gives only logits")
            })?;
            ensure!(value.is_finite(), "the policy gave {value} for a position's value");
            ratings.push(Rating { probabilities: opinion.probabilities, value });
        }
    }
    Ok(ratings)
}

/// The return of the whole game that a position's value predicts, as a share of a win's.
fn share_of_a_win<G: Solitaire>(episode: &Episode<G>, value: f32) -> f32 {
    match episode.config().reward {
        Reward::Sparse => value,
        Reward::Progress => (value + episode.game().progress()) / 2.0,
    }
}

/// The legal actions, less those that the game's safe prunings show to be needless.
///
/// The prunings keep a win among whole lines. Taking only each line's first action could lead in a circle,
/// so nothing is left out where positions can repeat.
fn useful_actions<G: Solitaire>(episode: &Episode<G>) -> ActionSet {
    if G::CAN_REPEAT || !episode.config().assist || episode.is_over() {
        return episode.legal_actions();
    }
    let mut useful = ActionSet::default();
    episode.game().expand(Pruning::Safe, |line, _| useful = useful | line.actions().take(1).collect());
    useful
}

/// Equal for positions that are the same to the player, whatever the order of the unseen cards.
fn transposition_key<G: Solitaire>(episode: &Episode<G>) -> u64 {
    let mut game = *episode.game();
    if !episode.config().assist {
        return game.fingerprint();
    }
    if game.unseen_cards() > 0 {
        game.resample_unseen(&mut Random::new(0));
    }
    game.search_key() as u64
}

/// Where positions can repeat, values are trained with about this discount, and it keeps lines short.
fn discount<G: Solitaire>(env: &EnvConfig) -> f32 {
    if G::CAN_REPEAT || !env.assist { 0.99 } else { 1.0 }
}
