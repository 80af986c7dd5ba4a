//! One game of `play`: its history, and an agent's advice.

use crate::agents::{Advisor, AnyAgent};
use crate::env::{Episode, Start};
use crate::record::Record;
use crate::{Action, EnvConfig, Result, Solitaire};

pub struct History<'a, G: Solitaire> {
    start: Start<G>,
    actions: Vec<Action>,
    /// The game before each action, and after the last.
    episodes: Vec<Episode<G>>,
    agent: &'a dyn AnyAgent<G>,
    seed: u64,
    advisor: Option<Advisor<G>>,
    /// The advice for the present position, once asked for.
    advice: Option<Action>,
}

impl<'a, G: Solitaire> History<'a, G> {
    pub fn new(start: Start<G>, config: EnvConfig, agent: &'a dyn AnyAgent<G>, seed: u64) -> Self {
        Self {
            start,
            actions: Vec::new(),
            episodes: vec![Episode::new(start.game, config)],
            agent,
            seed,
            advisor: None,
            advice: None,
        }
    }

    pub fn episode(&self) -> &Episode<G> {
        &self.episodes[self.actions.len()]
    }

    pub fn play(&mut self, action: Action) -> Result<()> {
        let mut next = *self.episode();
        next.step(action)?;
        self.episodes.push(next);
        self.actions.push(action);
        self.advice = None;
        Ok(())
    }

    pub fn undo(&mut self) {
        self.actions.pop();
        self.episodes.truncate(self.actions.len() + 1);
        (self.advisor, self.advice) = (None, None);
    }

    /// What the agent would play, unless the game is over.
    pub fn advice(&mut self) -> Result<Option<Action>> {
        if self.advice.is_none() && !self.episode().is_over() {
            let advisor =
                self.advisor.get_or_insert_with(|| Advisor::new(self.agent, self.episodes[0], self.seed));
            self.advice = Some(advisor.advise(self.agent, &self.actions)?);
        }
        Ok(self.advice)
    }

    /// The move that a legal action stands for, without the assisted ones around it.
    pub fn move_text(&self, action: Action) -> String {
        let (mut game, mut text) = (*self.episode().game(), None);
        game.apply_with(self.episode().config().assist, action, |game, taken| {
            if taken == action {
                text.get_or_insert_with(|| game.move_for(taken).to_string());
            }
        });
        text.unwrap_or_default()
    }

    pub fn record(&self) -> Record {
        Record::of_actions(
            &self.start,
            self.episode().config().assist,
            self.actions.iter().copied(),
            self.episode().outcome(),
        )
    }
}
