//! Observations as a network gets them: only the legal moves' bytes are kept.

use std::ops::Range;

use burn::tensor::{Device, Int, Tensor, TensorData};

use crate::{ActionSet, ObservationSpec};

/// Positions, each with at least one legal move.
#[derive(Clone, Debug)]
pub struct Batch {
    spec: ObservationSpec,
    position_len: usize,
    move_len: usize,
    position_bytes: Vec<u8>,
    move_bytes: Vec<u8>,
    actions: Vec<u8>,
    owners: Vec<u32>,
    /// Where each position's moves start, and then where the last one's end.
    bounds: Vec<u32>,
}

impl Batch {
    /// A batch with no position yet.
    pub fn new(spec: ObservationSpec) -> Self {
        Self {
            spec,
            position_len: spec.position_len(),
            move_len: spec.move_len(),
            position_bytes: Vec::new(),
            move_bytes: Vec::new(),
            actions: Vec::new(),
            owners: Vec::new(),
            bounds: vec![0],
        }
    }

    /// Removes all positions and keeps the memory.
    pub fn clear(&mut self) {
        self.position_bytes.clear();
        self.move_bytes.clear();
        self.actions.clear();
        self.owners.clear();
        self.bounds.truncate(1);
    }

    /// Adds a position.
    pub fn push(&mut self, observation: &[u8], legal: ActionSet) {
        let (position, per_move) = observation.split_at(self.position_len);
        self.position_bytes.extend_from_slice(position);
        for action in legal.iter() {
            self.move_bytes.extend(per_move.chunks_exact(self.spec.actions).map(|row| row[action]));
            self.actions.push(action as u8);
        }
        self.close_position();
    }

    /// Adds a position of another batch.
    pub fn push_from(&mut self, other: &Self, position: usize) {
        let moves = other.moves_of(position);
        self.position_bytes
            .extend_from_slice(&other.position_bytes[position * self.position_len..][..self.position_len]);
        self.move_bytes
            .extend_from_slice(&other.move_bytes[moves.start * self.move_len..moves.end * self.move_len]);
        self.actions.extend_from_slice(&other.actions[moves]);
        self.close_position();
    }

    fn close_position(&mut self) {
        self.owners.resize(self.actions.len(), self.positions() as u32);
        self.bounds.push(self.actions.len() as u32);
    }

    /// The layout of the observations.
    pub fn spec(&self) -> &ObservationSpec {
        &self.spec
    }

    /// The number of positions.
    pub fn positions(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The action of each legal move: the first position's in rising order, then the next one's.
    pub fn actions(&self) -> &[u8] {
        &self.actions
    }

    /// The position that each legal move belongs to.
    pub fn owners(&self) -> &[u32] {
        &self.owners
    }

    /// Where each position's moves start, and then where the last one's end.
    pub fn bounds(&self) -> &[u32] {
        &self.bounds
    }

    /// The indices of a position's legal moves.
    #[inline]
    pub fn moves_of(&self, position: usize) -> Range<usize> {
        self.bounds[position] as usize..self.bounds[position + 1] as usize
    }

    /// The spec's `position` fields, for one position after another.
    pub fn position_bytes(&self) -> &[u8] {
        &self.position_bytes
    }

    /// The spec's `per_move` fields, for one legal move after another.
    pub fn move_bytes(&self) -> &[u8] {
        &self.move_bytes
    }

    /// The whole observations, `[positions, spec.size()]`, each byte divided by its highest value.
    pub fn scaled_observations(&self, device: &Device) -> Tensor<2> {
        let highs = self.spec.highs();
        let mut bytes = vec![0; self.positions() * highs.len()];
        for (position, observation) in bytes.chunks_exact_mut(highs.len()).enumerate() {
            let (front, rows) = observation.split_at_mut(self.position_len);
            front.copy_from_slice(&self.position_bytes[position * self.position_len..][..self.position_len]);
            for index in self.moves_of(position) {
                for (row, &byte) in
                    rows.chunks_exact_mut(self.spec.actions).zip(&self.move_bytes[index * self.move_len..])
                {
                    row[usize::from(self.actions[index])] = byte;
                }
            }
        }
        let scaled =
            bytes.iter().zip(highs.iter().cycle()).map(|(&byte, &high)| f32::from(byte) / f32::from(high));
        Tensor::from_data(TensorData::new(scaled.collect(), [self.positions(), highs.len()]), device)
    }

    /// Picks the legal moves' logits out of `[positions, spec.actions]`.
    pub fn legal_logits(&self, logits: Tensor<2>) -> Tensor<1> {
        let flat = |(&owner, &action): (&u32, &u8)| {
            (owner as usize * self.spec.actions + usize::from(action)) as i32
        };
        let indices: Vec<i32> = self.owners.iter().zip(&self.actions).map(flat).collect();
        let indices = Tensor::<1, Int>::from_data(indices.as_slice(), &logits.device());
        logits.flatten::<1>(0, 1).select(0, indices)
    }
}
