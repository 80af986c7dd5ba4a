//! The length of a run, and making it longer.

use super::TrainConfig;
use crate::Result;
use crate::error::ensure;

impl TrainConfig {
    /// The share of the run that is used up after so many steps and seconds.
    pub(in crate::learn) fn fraction_at(&self, steps: u64, seconds: f64) -> f64 {
        let by_steps = self.steps.map(|length| steps as f64 / length as f64);
        let by_seconds = self.seconds.map(|length| seconds / length);
        by_steps.or(by_seconds).map_or(1.0, |fraction| fraction.min(1.0))
    }

    /// Such as `30 seconds`.
    pub(in crate::learn) fn length(&self) -> String {
        match self.steps {
            Some(steps) => format!("{steps} steps"),
            None => format!("{} seconds", self.seconds.unwrap_or_default()),
        }
    }

    /// Whether `asked` leaves more to do for a run of this config that has had so many steps and seconds.
    ///
    /// # Errors
    /// If it changes anything but the length, or makes the run shorter.
    pub(in crate::learn) fn is_extended_by(&self, asked: &Self, steps: u64, seconds: f64) -> Result<bool> {
        let changes =
            Self { steps: asked.steps, seconds: asked.seconds, ..self.clone() }.changes_to(asked)?;
        ensure!(
            changes.is_empty(),
            "cannot resume with a changed config: {changes}. To go on with other settings, start a new run from this one's model"
        );
        if (self.steps, self.seconds) == (asked.steps, asked.seconds) {
            return Ok(false);
        }
        let has_more = asked.fraction_at(steps, seconds) < 1.0;
        let is_longer = match self.steps.is_some() == asked.steps.is_some() {
            true => (asked.steps, asked.seconds) > (self.steps, self.seconds),
            false => has_more,
        };
        ensure!(
            is_longer,
            "cannot shorten a run of {} to {}. The length counts from its start, and it has had {steps} steps in {seconds:.1} seconds",
            self.length(),
            asked.length()
        );
        Ok(has_more)
    }
}
