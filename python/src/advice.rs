//! Asking an agent what it would do in each of some games that Python plays.

use std::ops::Range;

use solitaire_gym::agents::{AnyAgent, Seats};
use solitaire_gym::env::{Episode, Start};
use solitaire_gym::{Action, Result, Solitaire, parallel};

use crate::agent::SeatKey;

/// This many agents keep their seats, so that asking them in turn does not restart their plans and generators.
const AGENTS_KEPT: usize = 8;

/// Differs between any two games of one row.
pub type GameId = (u64, i64);

/// Games in progress, by row.
pub trait Games<G: Solitaire>: Sync {
    fn count(&self) -> usize;
    fn id(&self, row: usize) -> GameId;
    fn episode(&self, row: usize) -> &Episode<G>;
    fn start(&self, row: usize) -> Start<G>;
    /// The actions after the first `skip`. There may be illegal ones, which were passed over.
    fn actions(&self, row: usize, skip: usize) -> impl Iterator<Item = Action>;
}

/// Who is asked, and how.
pub struct Question<'a, G: Solitaire> {
    pub agent: &'a dyn AnyAgent<G>,
    pub key: SeatKey,
    /// Row `i` has the seed `first_seed + i * seed_step`.
    pub first_seed: u64,
    pub seed_step: u64,
    pub threads: usize,
}

/// The seats of the agents that were asked last, the latest at the end. If an agent's advice is always
/// taken, a row's game is the one that it plays first in an evaluation with that row's seed.
pub struct Advisors<G: Solitaire>(Vec<Advisor<G>>);

struct Advisor<G: Solitaire> {
    key: SeatKey,
    seeds: (u64, u64),
    groups: Vec<Group<G>>,
}

/// The rows that the agent gets in one call.
struct Group<G: Solitaire> {
    rows: Range<usize>,
    seats: Box<dyn Seats<G>>,
    /// In the order of `seats`.
    seated: Vec<Seated>,
}

struct Seated {
    row: usize,
    game: GameId,
    followed: usize,
}

impl<G: Solitaire> Default for Advisors<G> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<G: Solitaire> Advisors<G> {
    /// An action for each row. A game that is over gets the first action of its mask.
    pub fn ask(&mut self, question: &Question<G>, games: &impl Games<G>) -> Result<Vec<Action>> {
        let seeds = (question.first_seed, question.seed_step);
        let known = self.0.iter().position(|advisor| advisor.key == question.key && advisor.seeds == seeds);
        let mut advisor = known.map(|index| self.0.remove(index)).unwrap_or_else(|| {
            let size = question.agent.most_seats().min(games.count().div_ceil(question.threads));
            let group = |first: usize| Group {
                rows: first..games.count().min(first + size),
                seats: question.agent.seats(),
                seated: Vec::new(),
            };
            let groups = (0..games.count()).step_by(size).map(group).collect();
            Advisor { key: question.key, seeds, groups }
        });
        let actions =
            parallel::map(question.threads, advisor.groups.iter_mut(), |group| group.ask(question, games));
        if self.0.len() == AGENTS_KEPT {
            self.0.remove(0);
        }
        self.0.push(advisor);
        Ok(actions?.concat())
    }
}

impl<G: Solitaire> Group<G> {
    fn ask(&mut self, question: &Question<G>, games: &impl Games<G>) -> Result<Vec<Action>> {
        self.catch_up(question, games)?;
        let first_of_mask = |row| games.episode(row).masked_actions().iter().next().unwrap_or_default();
        let mut actions: Vec<Action> = self.rows.clone().map(first_of_mask).collect();
        if !self.seated.is_empty() {
            for (seated, action) in self.seated.iter().zip(question.agent.choose(self.seats.as_mut())?) {
                actions[seated.row - self.rows.start] = action;
            }
        }
        Ok(actions)
    }

    /// Gives each game in play a seat, at its present position.
    fn catch_up(&mut self, question: &Question<G>, games: &impl Games<G>) -> Result<()> {
        let mut needs_seat: Vec<bool> = self.rows.clone().map(|row| !games.episode(row).is_over()).collect();
        for seat in (0..self.seated.len()).rev() {
            let Seated { row, game, .. } = self.seated[seat];
            if game == games.id(row) && !games.episode(row).is_over() {
                needs_seat[row - self.rows.start] = false;
            } else {
                self.seats.swap_remove(seat);
                self.seated.swap_remove(seat);
            }
        }
        for (row, _) in self.rows.clone().zip(needs_seat).filter(|(_, needs_seat)| *needs_seat) {
            let start = Episode::new(games.start(row).game, *games.episode(row).config());
            self.seats.add(start, question.first_seed.wrapping_add(row as u64 * question.seed_step), 0);
            self.seated.push(Seated { row, game: games.id(row), followed: 0 });
        }
        for (seat, seated) in self.seated.iter_mut().enumerate() {
            for action in games.actions(seated.row, seated.followed) {
                if self.seats.episode(seat).legal_actions().contains(action) {
                    self.seats.follow(seat, action)?;
                }
                seated.followed += 1;
            }
        }
        Ok(())
    }
}
