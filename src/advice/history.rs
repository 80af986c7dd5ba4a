//! A game that remembers how it came about.

use super::Course;
use crate::agents::AnyAgent;
use crate::env::{Episode, Start};
use crate::record::{Record, Replay};
use crate::{Action, EnvConfig, Result, Solitaire};

/// A game in progress that can be undone, saved as a record, and shown to an agent for advice.
///
/// ```
/// use solitaire_gym::advice::History;
/// use solitaire_gym::agents::BuiltIn;
/// use solitaire_gym::record::Record;
/// use solitaire_gym::{EnvConfig, Tournament};
///
/// let saved = Record::parse(r#"{"game": "tournament", "deal": 1, "moves": ["t1>fa:S"]}"#)?;
/// let mut history = History::<Tournament>::from_record(&saved, EnvConfig::default())?;
/// let advised = history.advice(&BuiltIn::Greedy, 0)?.expect("the game goes on");
/// history.play(advised)?;
/// assert_eq!(history.record().moves, ["t1>fa:S", "r4>fa:C"]);
/// history.undo();
/// assert_eq!(history.record().moves, saved.moves);
/// # Ok::<(), solitaire_gym::Error>(())
/// ```
pub struct History<G: Solitaire> {
    start: Start<G>,
    /// The moves of the rules.
    moves: Vec<G::Move>,
    /// Each position in which the player had to choose, and the present one.
    turns: Vec<Turn<G>>,
    /// The game as the agent follows it, once it has been asked.
    course: Option<Course<G>>,
    /// The advice for the present position, once asked for.
    advice: Option<Action>,
}

struct Turn<G: Solitaire> {
    episode: Episode<G>,
    /// The number of moves before it.
    moves: usize,
}

impl<G: Solitaire> History<G> {
    /// A game before its first choice.
    pub fn new(start: Start<G>, config: EnvConfig) -> Self {
        Self::through(start, &[start.game], Vec::new(), config)
    }

    /// Takes a game up after its record's moves, which can be undone like any others.
    ///
    /// # Errors
    /// If the record is not of the game `G`, has `??`, or has an illegal move.
    pub fn from_record(record: &Record, config: EnvConfig) -> Result<Self> {
        let Replay { positions, moves, .. } = Replay::<G>::new(record)?;
        let moves = moves.into_iter().map(|(played, _)| played).collect();
        Ok(Self::through(record.start(positions[0].rules())?, &positions, moves, config))
    }

    fn through(start: Start<G>, positions: &[G], mut moves: Vec<G::Move>, config: EnvConfig) -> Self {
        let turn = |(game, moves): (&G, _)| Turn { episode: Episode::new(*game, config), moves };
        let needs_choice = |(game, _): &(&G, _)| !config.assist || game.automatic_action().is_none();
        let mut turns: Vec<Turn<G>> = positions.iter().zip(0..).filter(needs_choice).map(turn).collect();
        let mut end = positions[moves.len()];
        if config.assist {
            // Moves that only prepare a choice lead to an equivalent position.
            turns.dedup_by_key(|turn| turn.episode.game().search_key());
            end.settle(|game, action| moves.push(game.move_for(action)));
        }
        if turns.last().is_none_or(|last| last.moves != moves.len()) {
            turns.push(turn((&end, moves.len())));
        }
        Self { start, moves, turns, course: None, advice: None }
    }

    /// Where the game started.
    pub fn start(&self) -> &Start<G> {
        &self.start
    }

    /// The number of choices so far.
    pub fn choices(&self) -> usize {
        self.turns.len() - 1
    }

    /// The game as it stands.
    pub fn episode(&self) -> &Episode<G> {
        &self.turns[self.choices()].episode
    }

    /// Takes an action. An illegal one is an error and changes nothing.
    pub fn play(&mut self, action: Action) -> Result<()> {
        let (mut episode, mut game) = (*self.episode(), *self.episode().game());
        episode.step(action)?;
        game.apply_with(episode.config().assist, action, |game, made| self.moves.push(game.move_for(made)));
        self.turns.push(Turn { episode, moves: self.moves.len() });
        self.course.iter_mut().for_each(|course| course.follow(&game));
        self.advice = None;
        Ok(())
    }

    /// Takes the last choice back, if there is one.
    pub fn undo(&mut self) {
        self.turns.truncate(self.choices().max(1));
        self.moves.truncate(self.turns[self.choices()].moves);
        self.forget_advice();
    }

    /// Drops the agent's memory of this game. Call it before asking another agent, or with another seed.
    pub fn forget_advice(&mut self) {
        (self.course, self.advice) = (None, None);
    }

    /// What the agent would play, unless the game is over. It keeps its plans from move to move.
    ///
    /// # Panics
    /// If another type of agent was asked since [`History::forget_advice`].
    pub fn advice(&mut self, agent: &dyn AnyAgent<G>, seed: u64) -> Result<Option<Action>> {
        let episode = *self.episode();
        if self.advice.is_none() && !episode.is_over() {
            let course = self.course.get_or_insert_with(|| {
                let positions: Vec<G> = self.turns.iter().map(|turn| *turn.episode.game()).collect();
                Course::through(&positions, *episode.config(), seed)
            });
            let advised = course.advise(agent)?;
            self.advice = Some(course.translate(advised, episode.game()));
        }
        Ok(self.advice)
    }

    /// The move that a legal action stands for, without the assisted ones around it, and the position
    /// that it is made in.
    ///
    /// # Panics
    /// It may, if the action is illegal.
    pub fn move_for(&self, action: Action) -> (G, G::Move) {
        let (mut game, mut own) = (*self.episode().game(), None);
        game.apply_with(self.episode().config().assist, action, |game, made| {
            if made == action {
                own.get_or_insert_with(|| (*game, game.move_for(made)));
            }
        });
        own.expect("an action is among its own moves")
    }

    /// The game so far.
    pub fn record(&self) -> Record {
        Record::of_moves(&self.start, self.moves.iter().copied(), self.episode().outcome())
    }
}
