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

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::flex::FlexTensor;
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, Dispatch, Flex, backend_extension};
use burn::tensor::{Device, Tensor};

use super::reader::Nodes;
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
    if cards.device().without_autodiff() != Device::flex() {
        return plain::exchange(cards, shifts, send, receive, nodes);
    }
    let [cards, shifts, send, receive] = [cards, shifts, send, receive].map(Tensor::into_dispatch);
    Tensor::from_dispatch(Dispatch::exchange(cards, shifts, send, receive, nodes.clone()))
}

#[backend_extension(Autodiff, Flex)]
trait Exchange: Backend {
    fn exchange(
        cards: FloatTensor<Self>,
        shifts: FloatTensor<Self>,
        send: FloatTensor<Self>,
        receive: FloatTensor<Self>,
        nodes: Arc<Nodes>,
    ) -> FloatTensor<Self>;
}

impl Exchange for Flex {
    fn exchange(
        cards: FlexTensor,
        shifts: FlexTensor,
        send: FlexTensor,
        receive: FlexTensor,
        nodes: Arc<Nodes>,
    ) -> FlexTensor {
        cpu::forward(&[cards, shifts, send, receive].map(|input| input.to_contiguous()), &nodes)
    }
}

impl<C: CheckpointStrategy> Exchange for Autodiff<Flex, C> {
    fn exchange(
        cards: FloatTensor<Self>,
        shifts: FloatTensor<Self>,
        send: FloatTensor<Self>,
        receive: FloatTensor<Self>,
        nodes: Arc<Nodes>,
    ) -> FloatTensor<Self> {
        let parts = [cards, shifts, send, receive].map(|input| input.into_parts());
        let inputs = parts.each_ref().map(|(input, _)| input.to_contiguous());
        let result = cpu::forward(&inputs, &nodes);
        match ExchangeBackward.prepare::<C>(parts.map(|(_, node)| node)).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish((inputs, nodes), result),
            OpsKind::UnTracked(step) => step.finish(result),
        }
    }
}

#[derive(Debug)]
struct ExchangeBackward;

impl Backward<Flex, 4> for ExchangeBackward {
    type State = (cpu::Inputs, Arc<Nodes>);

    fn backward(self, ops: Ops<Self::State, 4>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let (inputs, nodes) = ops.state;
        let of_inputs = cpu::backward(&inputs, &gradients.consume::<Flex>(&ops.node), &nodes);
        for (parent, gradient) in ops.parents.into_iter().zip(of_inputs) {
            if let Some(parent) = parent {
                gradients.register::<Flex>(parent.id, gradient);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use burn::tensor::TensorData;

    use super::*;
    use crate::Random;
    use crate::card::Card;
    use crate::learn::network::numbers;

    #[test]
    fn results_and_gradients_equal_those_of_burns_own_operations() {
        let (device, mut random) = (Device::flex().autodiff(), Random::new(1));
        let bounds = vec![0, 1, 1, 40, 144];
        let cards = (0..144).map(|_| Card::from_code(1 + random.below(52) as u8)).collect();
        let is_bottom = (0..144).map(|node| bounds.contains(&node) || random.below(9) == 0).collect();
        let nodes = Arc::new(Nodes { cards, is_bottom, bounds });
        for (width, heads) in [(32, 1), (48, 3)] {
            let mut matrix = |shape: [usize; 2]| {
                let values: Vec<f32> =
                    (0..shape[0] * shape[1]).map(|_| 0.7 * (random.fraction() - 0.5)).collect();
                Tensor::<2>::from_data(TensorData::new(values, shape), &device)
            };
            let [signals, messages] = [SIGNALS, MESSAGES].map(|groups| heads * groups * LANES);
            let inputs = [[144, width], [4, signals], [width, signals], [messages, width]].map(&mut matrix);
            let weights = matrix([144, width]);
            let results = |operation: &dyn Fn([Tensor<2>; 4]) -> Tensor<2>| {
                let inputs = inputs.clone().map(Tensor::require_grad);
                let result = operation(inputs.clone());
                let gradients = (result.clone() * weights.clone()).sum().backward();
                let of_inputs = inputs.map(|input| numbers(input.grad(&gradients).unwrap()).unwrap());
                [numbers(result).unwrap(), of_inputs.concat()].concat()
            };
            let ours =
                results(&|[cards, shifts, send, receive]| exchange(cards, shifts, send, receive, &nodes));
            let burns = results(&|[cards, shifts, send, receive]| {
                plain::exchange(cards, shifts, send, receive, &nodes)
            });
            assert_eq!(ours.len(), (288 + signals + messages) * width + 4 * signals);
            assert!(
                ours.iter().zip(&burns).all(|(a, b)| (a - b).abs() < 1e-4 * b.abs().max(1.0)),
                "{heads} heads"
            );
        }
    }
}
