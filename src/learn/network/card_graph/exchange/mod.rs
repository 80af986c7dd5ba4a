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

pub const LANES: usize = 16;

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

/// What each card receives, `[nodes, heads * MESSAGES * LANES]`. A card's signals are its row of
/// `signals` plus its position's row of `shifts`; both have `heads * SIGNALS * LANES` columns.
pub fn exchange(signals: Tensor<2>, shifts: Tensor<2>, nodes: &Arc<Nodes>) -> Tensor<2> {
    if signals.device().without_autodiff() == Device::flex() {
        Tensor::from_dispatch(Dispatch::exchange(
            signals.into_dispatch(),
            shifts.into_dispatch(),
            nodes.clone(),
        ))
    } else {
        plain::exchange(signals, shifts, nodes)
    }
}

#[backend_extension(Autodiff, Flex)]
trait Exchange: Backend {
    fn exchange(
        signals: FloatTensor<Self>,
        shifts: FloatTensor<Self>,
        nodes: Arc<Nodes>,
    ) -> FloatTensor<Self>;
}

impl Exchange for Flex {
    fn exchange(signals: FlexTensor, shifts: FlexTensor, nodes: Arc<Nodes>) -> FlexTensor {
        cpu::forward(&signals, &shifts, &nodes)
    }
}

impl<C: CheckpointStrategy> Exchange for Autodiff<Flex, C> {
    fn exchange(
        signals: FloatTensor<Self>,
        shifts: FloatTensor<Self>,
        nodes: Arc<Nodes>,
    ) -> FloatTensor<Self> {
        let [(signals, of_signals), (shifts, of_shifts)] = [signals.into_parts(), shifts.into_parts()];
        let received = cpu::forward(&signals, &shifts, &nodes);
        match ExchangeBackward.prepare::<C>([of_signals, of_shifts]).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish(([signals, shifts, received.clone()], nodes), received),
            OpsKind::UnTracked(step) => step.finish(received),
        }
    }
}

#[derive(Debug)]
struct ExchangeBackward;

impl Backward<Flex, 2> for ExchangeBackward {
    type State = ([FlexTensor; 3], Arc<Nodes>);

    fn backward(self, ops: Ops<Self::State, 2>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let ([signals, shifts, received], nodes) = ops.state;
        let of_inputs =
            cpu::backward(&signals, &shifts, &received, &gradients.consume::<Flex>(&ops.node), &nodes);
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
        for heads in [1, 3] {
            let mut matrix = |rows: usize, groups: usize| {
                let values: Vec<f32> =
                    (0..rows * heads * groups * LANES).map(|_| random.fraction() - 0.5).collect();
                Tensor::<2>::from_data(TensorData::new(values, [rows, heads * groups * LANES]), &device)
            };
            let (inputs, weights) = ([matrix(144, SIGNALS), matrix(4, SIGNALS)], matrix(144, MESSAGES));
            let results = |operation: &dyn Fn(Tensor<2>, Tensor<2>) -> Tensor<2>| {
                let [signals, shifts] = inputs.clone().map(Tensor::require_grad);
                let received = operation(signals.clone(), shifts.clone());
                let gradients = (received.clone() * weights.clone()).sum().backward();
                let of_inputs =
                    [signals, shifts].map(|input| numbers(input.grad(&gradients).unwrap()).unwrap());
                [numbers(received).unwrap(), of_inputs.concat()].concat()
            };
            let ours = results(&|signals, shifts| exchange(signals, shifts, &nodes));
            let burns = results(&|signals, shifts| plain::exchange(signals, shifts, &nodes));
            assert_eq!(ours.len(), heads * LANES * (144 * MESSAGES + 148 * SIGNALS));
            assert!(
                ours.iter().zip(&burns).all(|(a, b)| (a - b).abs() < 1e-4 * b.abs().max(1.0)),
                "{heads} heads"
            );
        }
    }
}
