//! The buffers that a batched environment writes into.

use ndarray::{Array1, Array2};

use crate::ObservationSpec;

/// The results of a batch's latest reset or step, a row for each environment.
#[derive(Clone, Debug, PartialEq)]
pub struct Transitions {
    /// What to act on next.
    pub observations: Array2<u8>,
    /// 1 for a legal action; no row is all zeros.
    pub masks: Array2<i8>,
    /// What the step earned.
    pub rewards: Array1<f32>,
    /// The step won or lost the game.
    pub terminated: Array1<bool>,
    /// The step limit stopped the game.
    pub truncated: Array1<bool>,
    /// The step won the game.
    pub won: Array1<bool>,
    /// The action was illegal, and [passed over](super::OnIllegal::Pass).
    pub illegal: Array1<bool>,
    /// The last observation of a game that this step ended and [reset](super::Autoreset::SameStep).
    /// Other rows are left as they were.
    pub final_observations: Array2<u8>,
    /// The masks that go with `final_observations`.
    pub final_masks: Array2<i8>,
}

/// [`Transitions`] in the caller's own memory, row after row.
#[allow(missing_docs)]
pub struct TransitionsMut<'a> {
    pub observations: &'a mut [u8],
    pub masks: &'a mut [i8],
    pub rewards: &'a mut [f32],
    pub terminated: &'a mut [bool],
    pub truncated: &'a mut [bool],
    pub won: &'a mut [bool],
    pub illegal: &'a mut [bool],
    /// May be empty, as may `final_masks`, unless games are reset in the same step.
    pub final_observations: &'a mut [u8],
    pub final_masks: &'a mut [i8],
}

impl Transitions {
    /// Zeroed buffers for `envs` environments.
    pub fn new(envs: usize, spec: &ObservationSpec) -> Self {
        let flags = || Array1::from_elem(envs, false);
        Self {
            observations: Array2::zeros((envs, spec.size())),
            masks: Array2::zeros((envs, spec.actions)),
            rewards: Array1::zeros(envs),
            terminated: flags(),
            truncated: flags(),
            won: flags(),
            illegal: flags(),
            final_observations: Array2::zeros((envs, spec.size())),
            final_masks: Array2::zeros((envs, spec.actions)),
        }
    }
}

impl<'a> From<&'a mut Transitions> for TransitionsMut<'a> {
    /// An array that is not in row-major order becomes an empty slice, which a batch refuses.
    fn from(buffers: &'a mut Transitions) -> Self {
        Self {
            observations: buffers.observations.as_slice_mut().unwrap_or_default(),
            masks: buffers.masks.as_slice_mut().unwrap_or_default(),
            rewards: buffers.rewards.as_slice_mut().unwrap_or_default(),
            terminated: buffers.terminated.as_slice_mut().unwrap_or_default(),
            truncated: buffers.truncated.as_slice_mut().unwrap_or_default(),
            won: buffers.won.as_slice_mut().unwrap_or_default(),
            illegal: buffers.illegal.as_slice_mut().unwrap_or_default(),
            final_observations: buffers.final_observations.as_slice_mut().unwrap_or_default(),
            final_masks: buffers.final_masks.as_slice_mut().unwrap_or_default(),
        }
    }
}

impl<'a> TransitionsMut<'a> {
    /// Whether every buffer has the size for `envs` environments.
    pub(super) fn fits(&self, envs: usize, spec: &ObservationSpec, needs_finals: bool) -> bool {
        let sizes = (envs * spec.size(), envs * spec.actions);
        let finals = (self.final_observations.len(), self.final_masks.len());
        let columns = [
            self.rewards.len(),
            self.terminated.len(),
            self.truncated.len(),
            self.won.len(),
            self.illegal.len(),
        ];
        (self.observations.len(), self.masks.len()) == sizes
            && (finals == sizes || (!needs_finals && finals == (0, 0)))
            && columns == [envs; 5]
    }

    /// Takes the first `rows` rows away.
    pub(super) fn split_off(&mut self, rows: usize) -> Self {
        fn front<'a, T>(buffer: &mut &'a mut [T], rows: usize, of: usize) -> &'a mut [T] {
            buffer.split_off_mut(..buffer.len() / of * rows).unwrap_or_default()
        }
        let all = self.rewards.len();
        Self {
            observations: front(&mut self.observations, rows, all),
            masks: front(&mut self.masks, rows, all),
            rewards: front(&mut self.rewards, rows, all),
            terminated: front(&mut self.terminated, rows, all),
            truncated: front(&mut self.truncated, rows, all),
            won: front(&mut self.won, rows, all),
            illegal: front(&mut self.illegal, rows, all),
            final_observations: front(&mut self.final_observations, rows, all),
            final_masks: front(&mut self.final_masks, rows, all),
        }
    }
}
