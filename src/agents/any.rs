//! Agents whose type is known only at run time.
//!
//! [`Agent::Memory`] is part of a seat's type, so here the seats are behind a pointer as well.

use std::any::Any;

use super::{Agent, Policy, Seat, one_each};
use crate::env::Episode;
use crate::{Action, Outcome, Result, Solitaire};

/// Any [`Agent`], in a form that can be boxed. Every agent implements it.
pub trait AnyAgent<G: Solitaire>: Sync {
    /// An empty list of seats, with this agent's memory.
    fn seats(&self) -> Box<dyn Seats<G>>;

    /// An action for each of `seats`, which came from [`AnyAgent::seats`].
    fn choose(&self, seats: &mut dyn Seats<G>) -> Result<Vec<Action>>;

    /// An action for those seats that have one after a step of [thinking](Agent::think).
    fn choose_some(&self, seats: &mut dyn Seats<G>) -> Result<Vec<Option<Action>>>;

    /// See [`Agent::batch_size`].
    fn most_seats(&self) -> usize;

    /// See [`Agent::policy`].
    fn as_policy(&self) -> Option<&dyn Policy>;

    /// See [`Agent::looks_ahead`].
    fn is_lookahead(&self) -> bool;
}

/// The games that one agent is playing, by row.
pub trait Seats<G: Solitaire>: Any + Send + Sync {
    /// Adds the game with this `index` among those played with `seed`.
    fn add(&mut self, episode: Episode<G>, seed: u64, index: u64);

    /// Removes a game; the last one takes its row.
    fn swap_remove(&mut self, row: usize);

    /// Takes an action that the seat allows, and says how the game then stands.
    fn play(&mut self, row: usize, action: Action) -> Result<Outcome>;

    /// Takes any legal action. If only repeats are left after it, they are allowed.
    fn follow(&mut self, row: usize, action: Action) -> Result<()>;

    /// The real game, hidden cards included.
    fn episode(&self, row: usize) -> &Episode<G>;

    /// See [`Seat::network_positions`].
    fn network_positions(&self, row: usize) -> u64;
}

struct SeatList<G: Solitaire, Memory> {
    seats: Vec<Seat<G, Memory>>,
    skip_repeats: bool,
}

impl<G: Solitaire, Memory: 'static> SeatList<G, Memory> {
    fn of(seats: &mut dyn Seats<G>) -> &mut [Seat<G, Memory>] {
        &mut (seats as &mut dyn Any).downcast_mut::<Self>().expect("the seats are this agent's").seats
    }
}

impl<G: Solitaire, Memory: Default + Send + Sync + 'static> Seats<G> for SeatList<G, Memory> {
    fn add(&mut self, episode: Episode<G>, seed: u64, index: u64) {
        self.seats.push(Seat::new(episode, seed, index, self.skip_repeats));
    }

    fn swap_remove(&mut self, row: usize) {
        self.seats.swap_remove(row);
    }

    fn play(&mut self, row: usize, action: Action) -> Result<Outcome> {
        self.seats[row].play(action).map(|()| self.seats[row].outcome())
    }

    fn follow(&mut self, row: usize, action: Action) -> Result<()> {
        self.seats[row].follow(action).map(|()| self.seats[row].allow_something())
    }

    fn episode(&self, row: usize) -> &Episode<G> {
        self.seats[row].episode()
    }

    fn network_positions(&self, row: usize) -> u64 {
        self.seats[row].network_positions
    }
}

impl<G: Solitaire, A: Agent<G>> AnyAgent<G> for A {
    fn seats(&self) -> Box<dyn Seats<G>> {
        Box::new(SeatList::<G, A::Memory> { seats: Vec::new(), skip_repeats: self.skips_repeats() })
    }

    fn choose(&self, seats: &mut dyn Seats<G>) -> Result<Vec<Action>> {
        let seats = SeatList::of(seats);
        one_each(self.act(seats)?, seats.len())
    }

    fn choose_some(&self, seats: &mut dyn Seats<G>) -> Result<Vec<Option<Action>>> {
        let seats = SeatList::of(seats);
        let mut actions = vec![None; seats.len()];
        self.think(seats, &mut actions).map(|()| actions)
    }

    fn most_seats(&self) -> usize {
        self.batch_size()
    }

    fn as_policy(&self) -> Option<&dyn Policy> {
        self.policy()
    }

    fn is_lookahead(&self) -> bool {
        self.looks_ahead()
    }
}
