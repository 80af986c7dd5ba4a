//! One round's exchange between cards: each sends messages along its stack and along its suit.
//!
//! A card's signals are [`SIGNALS`] groups of [`LANES`] numbers, for each head. Six groups are
//! messages, and pass through a rectifier. The card receives a group for each:
//!
//! | Group | What a card receives |
//! | --- | --- |
//! | [`OWN`] | Its own message |
//! | [`FROM_UNDER`], [`FROM_OVER`] | What reaches it along its stack |
//! | [`FROM_LOWER`], [`FROM_HIGHER`] | What reaches its rank along the suit, where a rank sends the sum over its copies |
//! | [`FROM_COPIES`] | The sum over its copies, itself included |
//!
//! The other two groups are gates, from 0 to 1. A card or rank passes on its own message plus its
//! gate times what it received. So a lane can carry just a neighbour's message, the total of a whole
//! pile, or the length of an unbroken run, in a single round.

mod cpu;
mod plain;
mod sweeps;

use std::sync::Arc;

use burn::tensor::Tensor;

use super::reader::Nodes;
use crate::learn::network::ops::kernel;
pub use crate::learn::network::ops::products::LANES;

pub const OWN: usize = 0;
pub const FROM_UNDER: usize = 1;
pub const FROM_OVER: usize = 2;
pub const FROM_LOWER: usize = 3;
pub const FROM_HIGHER: usize = 4;
pub const FROM_COPIES: usize = 5;
pub const MESSAGES: usize = 6;
pub const STACK_GATE: usize = 6;
pub const SUIT_GATE: usize = 7;
pub const SIGNALS: usize = 8;

/// By lane: the gate of a signal of 0, and so of a rank with no seen card. An untrained network
/// thus has lanes of every reach.
pub const RESTING_GATES: [f32; LANES] = {
    let (mut gates, mut lane) = ([0.0; LANES], 0);
    while lane < LANES {
        gates[lane] = (lane as f32 + 0.5) / LANES as f32;
        lane += 1;
    }
    gates
};

/// The cards' vectors after an exchange. A card's signals are its vector times `send`, plus its
/// position's row of `shifts`. What it receives, times `receive`, is added to its vector.
pub fn exchange(
    cards: Tensor<2>,
    shifts: Tensor<2>,
    send: Tensor<2>,
    receive: Tensor<2>,
    nodes: &Arc<Nodes>,
) -> Tensor<2> {
    if !kernel::is_on_cpu(&cards) {
        return plain::exchange(cards, shifts, send, receive, nodes);
    }
    let shape = cards.dims();
    kernel::apply(nodes.clone(), [cards, shifts, send, receive]).reshape(shape)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Random;
    use crate::card::Card;

    #[test]
    fn results_and_gradients_equal_those_of_burns_own_operations() {
        let (mut random, bounds) = (Random::new(1), vec![0, 1, 1, 40, 144]);
        let cards = (0..144).map(|_| Card::from_code(1 + random.below(52) as u8)).collect();
        let is_bottom = (0..144).map(|node| bounds.contains(&node) || random.below(9) == 0).collect();
        let nodes = Arc::new(Nodes { cards, is_bottom, bounds });
        for (width, heads) in [(32, 1), (48, 3)] {
            let [signals, messages] = [SIGNALS, MESSAGES].map(|groups| heads * groups * LANES);
            kernel::assert_agree(
                [[144, width], [4, signals], [width, signals], [messages, width]],
                [
                    &|[cards, shifts, send, receive]| exchange(cards, shifts, send, receive, &nodes),
                    &|[cards, shifts, send, receive]| plain::exchange(cards, shifts, send, receive, &nodes),
                ],
            );
        }
    }
}
