//! Observations as a network gets them: only the legal moves' bytes are kept.

use std::ops::Range;

use burn::tensor::{Device, Int, Tensor, TensorData};
use ndarray::ArrayView2;

use super::{MASKED_LOGIT, RowLists, numbers, sum_rows};
use crate::encoding::highs_of;
use crate::error::ensure;
use crate::{ActionSet, ObservationSpec, Result};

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

/// Refuses what no policy that reads this layout can score.
pub(in crate::learn) fn check_inputs(
    spec: &ObservationSpec,
    observations: ArrayView2<u8>,
    masks: ArrayView2<i8>,
) -> Result<()> {
    let (rows, size, actions) = (masks.nrows(), spec.size(), spec.actions);
    ensure!(
        rows > 0 && observations.dim() == (rows, size) && masks.ncols() == actions,
        "{} needs rows of {size} bytes and masks of {actions}, not shapes {:?} and {:?}",
        spec.name,
        observations.dim(),
        masks.dim()
    );
    let has_action = |mask: ndarray::ArrayView1<i8>| mask.iter().any(|&is_legal| is_legal != 0);
    ensure!(masks.rows().into_iter().all(has_action), "a mask has no legal action");
    Ok(())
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

    /// The positions with these observations and masks, a row for each.
    ///
    /// # Errors
    /// If the shapes do not fit the layout, there is no row, or a mask has no legal action.
    pub fn from_arrays(
        spec: ObservationSpec,
        observations: ArrayView2<u8>,
        masks: ArrayView2<i8>,
    ) -> Result<Self> {
        check_inputs(&spec, observations, masks)?;
        let (observations, masks) = (observations.as_standard_layout(), masks.as_standard_layout());
        let mut batch = Self::new(spec);
        batch.reserve(masks.nrows(), masks.fold(0, |moves, &entry| moves + usize::from(entry != 0)));
        for (observation, mask) in observations.rows().into_iter().zip(masks.rows()) {
            let legal = ActionSet::from_mask(mask.to_slice().expect("a row is contiguous"));
            batch.push(observation.to_slice().expect("a row is contiguous"), legal);
        }
        Ok(batch)
    }

    /// Removes all positions and keeps the memory.
    pub fn clear(&mut self) {
        self.position_bytes.clear();
        self.move_bytes.clear();
        self.actions.clear();
        self.owners.clear();
        self.bounds.truncate(1);
    }

    /// Makes room for this many more positions and legal moves.
    pub fn reserve(&mut self, positions: usize, moves: usize) {
        self.position_bytes.reserve(positions * self.position_len);
        self.bounds.reserve(positions);
        self.move_bytes.reserve(moves * self.move_len);
        self.actions.reserve(moves);
        self.owners.reserve(moves);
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
        scaled(&bytes, &highs, device)
    }

    /// The `position` fields, `[positions, spec.position_len()]`, each byte divided by its highest value.
    pub fn scaled_positions(&self, device: &Device) -> Tensor<2> {
        scaled(&self.position_bytes, &highs_of(self.spec.position, 1), device)
    }

    /// The `per_move` fields, `[legal moves, spec.move_len()]`, scaled in the same way.
    ///
    /// # Panics
    /// If the encoding has none.
    pub fn scaled_moves(&self, device: &Device) -> Tensor<2> {
        scaled(&self.move_bytes, &highs_of(self.spec.per_move, 1), device)
    }

    /// From a row for each position to a copy of it for each of its legal moves.
    pub fn repeat_for_moves(&self, per_position: Tensor<2>) -> Tensor<2> {
        sum_rows(per_position, RowLists::of_equal_length(self.owners.clone(), 1))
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

    /// Turns the legal moves' logits into log-probabilities: a log-softmax over each position's moves.
    pub fn log_softmax(&self, logits: Tensor<1>) -> Tensor<1> {
        // Subtracting a constant changes neither the result nor the gradient, and keeps `exp` finite.
        let mut highest = numbers(logits.clone()).expect("a float tensor reads as f32");
        let mut is_extreme = false;
        for position in 0..self.positions() {
            let logits = &mut highest[self.moves_of(position)];
            let (low, high) = logits
                .iter()
                .fold((f32::MAX, f32::MIN), |(low, high), &logit| (low.min(logit), high.max(logit)));
            is_extreme |= low - high < MASKED_LOGIT;
            logits.fill(high);
        }
        let highest = Tensor::from_floats(highest.as_slice(), &logits.device());
        // The difference can overflow; clamping takes time, so it is done only then.
        let shifted = if is_extreme { (logits - highest).clamp_min(MASKED_LOGIT) } else { logits - highest };
        let log_totals = self.sum_over_moves(shifted.clone().exp()).log();
        shifted - self.repeat_for_moves(log_totals.unsqueeze_dim(1)).squeeze_dim(1)
    }

    /// From a number for each legal move to their sum for each position.
    pub fn sum_over_moves(&self, per_move: Tensor<1>) -> Tensor<1> {
        sum_rows(per_move.unsqueeze_dim(1), RowLists::consecutive(&self.bounds)).squeeze_dim(1)
    }

    /// From a number for each legal move to that of one move of each position, which `choices`
    /// gives by its place among the position's legal moves.
    pub fn chosen(&self, per_move: Tensor<1>, choices: impl IntoIterator<Item = usize>) -> Tensor<1> {
        let moves = self.bounds.iter().zip(choices).map(|(first, choice)| first + choice as u32);
        sum_rows(per_move.unsqueeze_dim(1), RowLists::of_equal_length(moves.collect(), 1)).squeeze_dim(1)
    }
}

/// A row for each run of bytes that is as long as `highs`.
fn scaled(bytes: &[u8], highs: &[u8], device: &Device) -> Tensor<2> {
    let rows = bytes.chunks_exact(highs.len());
    let shape = [rows.len(), highs.len()];
    let numbers =
        rows.flat_map(|row| row.iter().zip(highs).map(|(&byte, &high)| f32::from(byte) / f32::from(high)));
    Tensor::from_data(TensorData::new(numbers.collect(), shape), device)
}
