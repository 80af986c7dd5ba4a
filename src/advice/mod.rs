//! Advice on a real position: its legal moves, best first, as any agent ranks them.

mod course;
mod history;
mod vote;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt;

pub use history::History;
use serde::Serialize;

use self::course::Course;
use crate::agents::{AnyAgent, assess_episodes};
use crate::layout::Layout;
use crate::record::{Record, Replay};
use crate::{Action, EnvConfig, Outcome, Result, Solitaire};

/// The agent to ask unless the user names one. It needs no network, and plays under any rule options.
pub const DEFAULT_AGENT: &str = "search";

/// What an agent thinks of a position. Nothing in it depends on an unseen card.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Advice {
    /// The game's name.
    pub game: String,
    /// How the game stands.
    pub outcome: Outcome,
    /// The network's value of the position, if the agent has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<f32>,
    /// How many orders of the `??` were guessed and voted on. That is needed only for cards which a
    /// player with a perfect memory would know, such as a stock that was gathered from face-up piles.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guesses: Option<usize>,
    /// Each legal move once, and none if the game is over. The first is the one that the agent plays.
    pub moves: Vec<RankedMove>,
    /// The table that the advice is about.
    #[serde(skip)]
    pub layout: Layout,
}

/// A move in the notation of records and in words. Its `Display` has both, in columns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct NamedMove {
    /// Such as `r3>fa:S`.
    #[serde(rename = "move")]
    pub notation: String,
    /// Such as "7♠ from reserve 3 to the spades' ace foundation".
    pub words: String,
}

impl NamedMove {
    /// Names a move that is legal in `game`.
    pub fn new<G: Solitaire>(game: &G, played: G::Move) -> Self {
        Self { notation: played.to_string(), words: game.describe(played).words }
    }
}

impl fmt::Display for NamedMove {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<10} {}", self.notation, self.words)
    }
}

/// A legal move, and what the agent makes of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RankedMove {
    /// The move.
    #[serde(flatten)]
    pub named: NamedMove,
    /// What kind of move it is.
    pub kind: MoveKind,
    /// The probability that the agent's network starts with this move, if it has a network.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probability: Option<f32>,
    /// The moves that go with it, as far as the first that turns up a card.
    pub then: Vec<NamedMove>,
}

/// What a legal move is to the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MoveKind {
    /// It needs no decision: it never loses a winnable game.
    Automatic,
    /// It is, or prepares, one of the agent's choices.
    Choice,
    /// A choice that leads back to an earlier position of the record.
    Repeat,
    /// Assisted play has no use for it here.
    Needless,
}

/// Ranks the moves after a record's last one. The record's start may have `??` for unseen cards.
///
/// The agent plays under `config`, whose step limit does not count, and `seed` seeds its random choices.
/// After its own move come the others by its network's probabilities or, without a network, by the
/// game's [`Heuristic`](crate::Heuristic).
///
/// ```
/// use solitaire_gym::advice::hint;
/// use solitaire_gym::agents::BuiltIn;
/// use solitaire_gym::record::Record;
/// use solitaire_gym::{EnvConfig, Tournament};
///
/// let record = Record::parse(r#"{"game": "tournament", "deal": 1, "moves": ["t1>fa:S"]}"#)?;
/// let advice = hint::<Tournament>(&record, &BuiltIn::Greedy, EnvConfig::default(), 0)?;
/// assert_eq!(advice.moves[0].named.words, "A♣ from reserve 4 to the clubs' ace foundation");
/// # Ok::<(), solitaire_gym::Error>(())
/// ```
///
/// # Errors
/// If the record is not of the game `G`, a move is illegal or turns up a `??`, or the agent fails.
pub fn hint<G: Solitaire>(
    record: &Record,
    agent: &dyn AnyAgent<G>,
    config: EnvConfig,
    seed: u64,
) -> Result<Advice> {
    let guesses = Replay::<G>::as_seen(record)?;
    let opinions = guesses.iter().map(|replay| advise(replay, agent, config, seed));
    opinions.collect::<Result<_>>().map(vote::combine)
}

fn advise<G: Solitaire>(
    replay: &Replay<G>,
    agent: &dyn AnyAgent<G>,
    config: EnvConfig,
    seed: u64,
) -> Result<Advice> {
    let (game, outcome) = (replay.end(), replay.end().outcome());
    let (mut moves, mut value) = (Vec::<RankedMove>::new(), None);
    if outcome == Outcome::Playing {
        let options;
        (options, value) = rank(&replay.positions, agent, config, seed)?;
        options.into_iter().for_each(|option| merge(&mut moves, option));
        let probability = agent.as_policy().map(|_| 0.0);
        for action in game.legal_actions().iter() {
            let named = NamedMove::new(game, game.move_for(action));
            merge(&mut moves, RankedMove { named, kind: MoveKind::Needless, probability, then: Vec::new() });
        }
    }
    let name = crate::GameSpec::of::<G>(game.rules()).name().to_owned();
    Ok(Advice { game: name, outcome, value, guesses: None, moves, layout: game.layout() })
}

/// Adds a move, or only its probability if a better choice starts with the same move.
fn merge(moves: &mut Vec<RankedMove>, next: RankedMove) {
    match moves.iter_mut().find(|listed| listed.named == next.named) {
        Some(listed) => {
            listed.probability = listed.probability.zip(next.probability).map(|(a, b)| (a + b).min(1.0));
        }
        None => moves.push(next),
    }
}

/// The agent's choices after these positions, best first, and its value.
fn rank<G: Solitaire>(
    positions: &[G],
    agent: &dyn AnyAgent<G>,
    config: EnvConfig,
    seed: u64,
) -> Result<(Vec<RankedMove>, Option<f32>)> {
    let (game, assist) = (positions[positions.len() - 1], config.assist);
    let (mut settled, mut automatic) = (game, Vec::new());
    if assist {
        settled.settle(|before, action| automatic.push((*before, action)));
    }
    let ranked = |steps: &[(G, Action)], kind, probability| {
        let mut names = (steps.iter().take_while(|(before, _)| before.unseen_cards() == game.unseen_cards()))
            .map(|(before, action)| NamedMove::new(before, before.move_for(*action)));
        let kind = if automatic.is_empty() { kind } else { MoveKind::Automatic };
        RankedMove {
            named: names.next().expect("a choice is a move"),
            kind,
            probability,
            then: names.collect(),
        }
    };
    // The next choice cannot be made before the automatic moves have shown their card.
    if settled.unseen_cards() != game.unseen_cards() || settled.outcome() != Outcome::Playing {
        return Ok((vec![ranked(&automatic, MoveKind::Automatic, agent.as_policy().map(|_| 1.0))], None));
    }

    let mut course = Course::through(positions, config, seed);
    let (advised, episode) = (course.advise_throughout(agent)?, *course.episode());
    let opinion = agent.as_policy().map(|policy| assess_episodes(policy, std::iter::once(&episode)));
    let opinion = opinion.transpose()?.and_then(|mut opinions| opinions.pop());
    let earlier: HashSet<u128> = positions.iter().map(|position| course.key(position)).collect();
    let mut choices = Vec::new();
    for (index, action) in episode.legal_actions().iter().enumerate() {
        let (mut next, mut steps) = (settled, automatic.clone());
        next.apply_with(assist, course.translate(action, &settled), |before, made| {
            steps.push((*before, made))
        });
        let is_repeat = earlier.contains(&course.key(&next));
        let probability = opinion.as_ref().map(|opinion| opinion.probabilities[index]);
        // The bits of positive floats are in the same order as the floats.
        let merit = (probability.map(f32::to_bits), episode.game().rate(action));
        let kind = if is_repeat { MoveKind::Repeat } else { MoveKind::Choice };
        choices.push(((action != advised, is_repeat, Reverse(merit)), ranked(&steps, kind, probability)));
    }
    choices.sort_by_key(|(order, _)| *order);
    Ok((choices.into_iter().map(|(_, choice)| choice).collect(), opinion.and_then(|opinion| opinion.value)))
}
