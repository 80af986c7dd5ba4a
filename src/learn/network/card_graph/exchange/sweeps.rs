//! From one position's signals to what its cards receive, and the gradient of that: a few sweeps over the
//! cards, a vector at a time.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::{
    FROM_COPIES, FROM_HIGHER, FROM_LOWER, FROM_OVER, FROM_UNDER, LANES, MESSAGES, OWN, RESTING_GATES,
    SIGNALS, STACK_GATE, SUIT_GATE,
};
use crate::card::Card;

type Group = [f32; LANES];
pub type Signals = [Group; SIGNALS];
pub type Messages = [Group; MESSAGES];
/// A vector for each card code.
type ByCard<S> = [f32x16<S>; 54];

/// One head of one position. Its slices of signals and messages have an item for each card and head.
pub struct Head<'a, S: Simd> {
    pub simd: S,
    pub signals: &'a [Signals],
    pub cards: &'a [Card],
    pub is_bottom: &'a [bool],
    pub head: usize,
    pub heads: usize,
}

impl<S: Simd> Head<'_, S> {
    #[inline(always)]
    fn zero(&self) -> f32x16<S> {
        f32x16::splat(self.simd, 0.0)
    }

    #[inline(always)]
    fn item(&self, node: usize) -> usize {
        node * self.heads + self.head
    }

    #[inline(always)]
    fn load(&self, group: &Group) -> f32x16<S> {
        f32x16::load_array(self.simd, *group)
    }

    #[inline(always)]
    fn signal(&self, node: usize, group: usize) -> f32x16<S> {
        self.load(&self.signals[self.item(node)][group])
    }

    #[inline(always)]
    fn message(&self, node: usize, group: usize) -> f32x16<S> {
        self.signal(node, group).max(self.zero())
    }

    #[inline(always)]
    fn gate(&self, signal: f32x16<S>) -> f32x16<S> {
        (signal + self.load(&RESTING_GATES)).max(self.zero()).min(1.0)
    }

    /// `value`, unless it would have to pass under this node to another stack.
    #[inline(always)]
    fn within_stack(&self, node: usize, value: f32x16<S>) -> f32x16<S> {
        value * f32::from(!self.is_bottom[node])
    }

    /// The gradient of a gate's signal, from that of the gate.
    #[inline(always)]
    fn through_gate(&self, gate: f32x16<S>, gradient: f32x16<S>) -> f32x16<S> {
        (gate.simd_gt(self.zero()) & gate.simd_lt(1.0)).select(gradient, self.zero())
    }

    /// The gradient of a message's signal, from that of the message.
    #[inline(always)]
    fn through_rectifier(&self, node: usize, group: usize, gradient: f32x16<S>) -> f32x16<S> {
        self.signal(node, group).simd_gt(self.zero()).select(gradient, self.zero())
    }

    /// Replaces what each rank sends up, and what it sends down, by what it receives from those directions.
    #[inline(always)]
    fn scan_suits(&self, upward: &mut ByCard<S>, downward: &mut ByCard<S>, gate_signals: &ByCard<S>) {
        for ace in [1, 14, 27, 40] {
            let (mut rising, mut falling) = (self.zero(), self.zero());
            for step in 0..13 {
                let (low, high) = (ace + step, ace + 12 - step);
                rising = std::mem::replace(&mut upward[low], rising) + self.gate(gate_signals[low]) * rising;
                falling =
                    std::mem::replace(&mut downward[high], falling) + self.gate(gate_signals[high]) * falling;
            }
        }
    }

    #[inline(always)]
    pub fn forward(&self, received: &mut [Messages]) {
        let [mut lower, mut higher, mut copies, mut gate_signals] = [[self.zero(); 54]; 4];
        let mut carried = self.zero();
        for node in 0..self.cards.len() {
            let (out, card) = (&mut received[self.item(node)], self.cards[node].index());
            carried = self.within_stack(node, carried);
            (out[OWN], out[FROM_UNDER]) = (self.message(node, OWN).to_array(), carried.to_array());
            carried = self.message(node, FROM_UNDER) + self.gate(self.signal(node, STACK_GATE)) * carried;
            lower[card] += self.message(node, FROM_LOWER);
            higher[card] += self.message(node, FROM_HIGHER);
            copies[card] += self.message(node, FROM_COPIES);
            gate_signals[card] += self.signal(node, SUIT_GATE);
        }
        self.scan_suits(&mut lower, &mut higher, &gate_signals);
        carried = self.zero();
        for node in (0..self.cards.len()).rev() {
            let (out, card) = (&mut received[self.item(node)], self.cards[node].index());
            out[FROM_OVER] = carried.to_array();
            carried = self.within_stack(
                node,
                self.message(node, FROM_OVER) + self.gate(self.signal(node, STACK_GATE)) * carried,
            );
            (out[FROM_LOWER], out[FROM_HIGHER], out[FROM_COPIES]) =
                (lower[card].to_array(), higher[card].to_array(), copies[card].to_array());
        }
    }

    /// Writes the gradients of the signals, and returns their sum. The gradient of a scan's messages is
    /// the same scan in the other direction, and a gate's is that times what the gate let through.
    #[inline(always)]
    pub fn backward(
        &self,
        received: &[Messages],
        gradients: &[Messages],
        of_signals: &mut [Signals],
    ) -> Signals {
        let [mut lower, mut higher, mut copies, mut gate_signals] = [[self.zero(); 54]; 4];
        let mut carried = self.zero();
        for node in 0..self.cards.len() {
            let (item, card) = (self.item(node), self.cards[node].index());
            let (out, gradient) = (&mut of_signals[item], &gradients[item]);
            carried = self.within_stack(node, carried);
            out[FROM_OVER] = carried.to_array();
            carried = self.load(&gradient[FROM_OVER]) + self.gate(self.signal(node, STACK_GATE)) * carried;
            lower[card] += self.load(&gradient[FROM_LOWER]);
            higher[card] += self.load(&gradient[FROM_HIGHER]);
            copies[card] += self.load(&gradient[FROM_COPIES]);
            gate_signals[card] += self.signal(node, SUIT_GATE);
        }
        self.scan_suits(&mut higher, &mut lower, &gate_signals);
        let mut total = [self.zero(); SIGNALS];
        carried = self.zero();
        for node in (0..self.cards.len()).rev() {
            let (item, card) = (self.item(node), self.cards[node].index());
            let (out, gradient, passed) = (&mut of_signals[item], &gradients[item], &received[item]);
            let (over, gate) = (self.load(&out[FROM_OVER]), self.gate(self.signal(node, STACK_GATE)));
            let of_messages =
                [self.load(&gradient[OWN]), carried, over, lower[card], higher[card], copies[card]];
            let mut of_node = [self.zero(); SIGNALS];
            for group in 0..MESSAGES {
                of_node[group] = self.through_rectifier(node, group, of_messages[group]);
            }
            of_node[STACK_GATE] = self.through_gate(
                gate,
                carried * self.load(&passed[FROM_UNDER]) + over * self.load(&passed[FROM_OVER]),
            );
            of_node[SUIT_GATE] = self.through_gate(
                self.gate(gate_signals[card]),
                lower[card] * self.load(&passed[FROM_LOWER]) + higher[card] * self.load(&passed[FROM_HIGHER]),
            );
            carried = self.within_stack(node, self.load(&gradient[FROM_UNDER]) + gate * carried);
            for group in 0..SIGNALS {
                total[group] += of_node[group];
                out[group] = of_node[group].to_array();
            }
        }
        let mut sums = Signals::default();
        for group in 0..SIGNALS {
            sums[group] = total[group].to_array();
        }
        sums
    }
}
