//! A round's exchange on the CPU, one position at a time, so that its signals never leave the cache.
//!
//! The backward pass works them out again, which is quicker than keeping them.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{Simd, dispatch};

use super::sweeps::{Head, Signals};
use super::{LANES, MESSAGES, Nodes, SIGNALS};
use crate::learn::network::ops::kernel::{Kernel, Matrix};
use crate::learn::network::ops::products::{add_product, add_transposed_product};
use crate::support::simd::level;

/// The inputs, and one position's signals and what its cards receive.
struct Workspace<'a> {
    inputs: [&'a [f32]; 4],
    nodes: &'a Nodes,
    width: usize,
    heads: usize,
    signals: Vec<f32>,
    received: Vec<f32>,
}

impl<'a> Workspace<'a> {
    fn new(inputs: [Matrix<'a>; 4], nodes: &'a Nodes) -> Self {
        let (width, heads) = (inputs[0].width, inputs[1].width / (SIGNALS * LANES));
        Self {
            inputs: inputs.map(|input| input.numbers),
            nodes,
            width,
            heads,
            signals: Vec::new(),
            received: Vec::new(),
        }
    }

    #[inline(always)]
    fn nodes_of(&self, position: usize) -> Range<usize> {
        self.nodes.bounds[position] as usize..self.nodes.bounds[position + 1] as usize
    }

    /// Where a position's numbers are among those of the cards.
    #[inline(always)]
    fn span_of(&self, position: usize) -> Range<usize> {
        self.nodes_of(position).start * self.width..self.nodes_of(position).end * self.width
    }

    #[inline(always)]
    fn head<S: Simd>(&self, simd: S, position: usize, head: usize) -> Head<'_, S> {
        let (cards, is_bottom) =
            (&self.nodes.cards[self.nodes_of(position)], &self.nodes.is_bottom[self.nodes_of(position)]);
        Head { simd, signals: cast_slice(&self.signals), cards, is_bottom, head, heads: self.heads }
    }

    /// Fills `signals` and `received` for a position.
    #[inline(always)]
    fn exchange<S: Simd>(&mut self, simd: S, position: usize) {
        let ([cards, shifts, send, _], span) = (self.inputs, self.span_of(position));
        let (count, signals) = (self.nodes_of(position).len(), self.heads * SIGNALS * LANES);
        self.signals.resize(count * signals, 0.0);
        let shifts: &[Signals] = cast_slice(&shifts[position * signals..][..signals]);
        for of_card in cast_slice_mut::<_, Signals>(&mut self.signals).chunks_exact_mut(self.heads) {
            of_card.iter_mut().zip(shifts).for_each(|(signals, shift)| *signals = *shift);
        }
        add_product(simd, &mut self.signals, &cards[span], send, signals);
        let mut received = std::mem::take(&mut self.received);
        received.resize(count * self.heads * MESSAGES * LANES, 0.0);
        for head in 0..self.heads {
            self.head(simd, position, head).forward(cast_slice_mut(&mut received));
        }
        self.received = received;
    }
}

/// From the cards, the shifts, and the weights that send and that receive, to the cards after the exchange.
impl Kernel for Nodes {
    fn forward(&self, inputs: [Matrix; 4], _: Option<&mut Vec<f32>>) -> Vec<f32> {
        let mut work = Workspace::new(inputs, self);
        let mut cards = work.inputs[0].to_vec();
        dispatch!(level(), simd => {
            for position in 0..self.bounds.len() - 1 {
                work.exchange(simd, position);
                add_product(simd, &mut cards[work.span_of(position)], &work.received, work.inputs[3], work.width);
            }
        });
        cards
    }

    fn backward(&self, inputs: [Matrix; 4], _: &[f32], gradient: &[f32]) -> [Vec<f32>; 4] {
        let mut work = Workspace::new(inputs, self);
        let [send_back, receive_back] = [inputs[2], inputs[3]].map(Matrix::transposed);
        let (width, heads) = (work.width, work.heads);
        let [signals, messages] = [SIGNALS, MESSAGES].map(|groups| heads * groups * LANES);
        let mut of_cards = gradient.to_vec();
        let [mut of_shifts, mut of_send, mut of_receive] =
            [1, 2, 3].map(|input| vec![0.0; work.inputs[input].len()]);
        let (mut of_received, mut of_signals) = (Vec::new(), Vec::new());
        dispatch!(level(), simd => {
            for (position, of_shift) in cast_slice_mut::<f32, Signals>(&mut of_shifts).chunks_exact_mut(heads).enumerate() {
                work.exchange(simd, position);
                let span = work.span_of(position);
                let of_result = &gradient[span.clone()];
                add_transposed_product(simd, &mut of_receive, &work.received, of_result, width);
                of_received.clear();
                of_received.resize(work.received.len(), 0.0);
                add_product(simd, &mut of_received, of_result, &receive_back, messages);
                of_signals.resize(work.signals.len(), 0.0);
                for (head, of_shift) in of_shift.iter_mut().enumerate() {
                    let head = work.head(simd, position, head);
                    *of_shift = head.backward(cast_slice(&work.received), cast_slice(&of_received), cast_slice_mut(&mut of_signals));
                }
                add_transposed_product(simd, &mut of_send, &work.inputs[0][span.clone()], &of_signals, signals);
                add_product(simd, &mut of_cards[span], &of_signals, &send_back, width);
            }
        });
        [of_cards, of_shifts, of_send, of_receive]
    }
}
