//! Generalised advantage estimation.

/// One step of one environment.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Experience {
    /// The chosen move's place among the position's legal moves.
    pub choice: usize,
    /// Its log-probability when it was chosen.
    pub log_probability: f32,
    /// The value of the position.
    pub value: f32,
    /// What the step earned.
    pub reward: f32,
    /// The value of the position after the step: 0 if the rules ended the game, but not if the step limit did.
    pub next_value: f32,
    /// The game ended, either way, so the environment's next step belongs to another.
    pub ends_game: bool,
    /// Set by [`estimate_advantages`].
    pub advantage: f32,
}

/// Sets the advantages of `steps`, which hold one step of each of `envs` environments, then the next.
pub fn estimate_advantages(steps: &mut [Experience], envs: usize, gamma: f32, lambda: f32) {
    for index in (0..steps.len()).rev() {
        let later = steps.get(index + envs).map_or(0.0, |next| next.advantage);
        let step = &mut steps[index];
        let surprise = step.reward + gamma * step.next_value - step.value;
        step.advantage = surprise + if step.ends_game { 0.0 } else { gamma * lambda * later };
    }
}
