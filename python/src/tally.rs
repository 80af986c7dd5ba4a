//! The figures of evaluations, whose tallies Python holds as JSON.

use pyo3::prelude::*;
use serde_json::json;
use solitaire_gym::Error;
use solitaire_gym::eval::Tally;

use crate::Fallible;

#[pyfunction]
pub fn summarise(tally: &str) -> Fallible<String> {
    Ok(json!(serde_json::from_str::<Tally>(tally)?.summary()).to_string())
}

#[pyfunction]
pub fn join_tallies(earlier: &str, later: &str) -> Fallible<String> {
    let mut tally = identified(earlier)?;
    tally.append(&identified(later)?)?;
    Ok(json!(tally).to_string())
}

#[pyfunction]
pub fn tally_difference(tally: &str, baseline: &str) -> Fallible<(f64, [f64; 2], bool)> {
    let difference = identified(tally)?.try_difference_from(&identified(baseline)?)?;
    Ok((difference.win_rate, difference.ci95, difference.same_settings))
}

/// A tally that knows what it played.
fn identified(tally: &str) -> Fallible<Tally> {
    let tally: Tally = serde_json::from_str(tally)?;
    let unknown =
        "an evaluation that was pickled by version 0.1 does not say which deals it played; evaluate again";
    if tally.summary().assist.is_some() { Ok(tally) } else { Err(Error::invalid(unknown).into()) }
}
