//! The native module under the Python package. Arrays cross as NumPy arrays, all else as JSON.

mod advice;
mod agent;
mod batch;
mod callable;
#[cfg(feature = "learn")]
mod comparison;
mod deals;
mod evaluation;
#[cfg(feature = "learn")]
mod experiments;
mod hint;
mod history;
#[cfg(feature = "learn")]
mod models;
mod named;
mod records;
mod settings;
mod single;
mod stop;
mod tally;
#[cfg(feature = "learn")]
mod training;
mod turns;

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use solitaire_gym::Error;

// Burn allocates each temporary tensor; glibc would hand the large ones back to the kernel every time.
#[cfg(feature = "learn")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Says that this is the light build, which lacks `what`.
#[pyfunction]
fn missing(what: &str) -> String {
    format!(
        "{what} needs the full build of solitaire-gym, and this is the light one; \
         install it again without --no-default-features"
    )
}

/// Runs the `solitaire-gym` command, and returns its exit status.
#[cfg(feature = "learn")]
#[pyfunction]
fn command(py: Python, arguments: Vec<std::ffi::OsString>) -> u8 {
    use std::io::Write;

    let status = py.detach(|| solitaire_gym::cli::run(arguments));
    // Only a Rust program does this by itself at its end.
    std::io::stdout().flush().ok();
    status
}

/// A library error on its way to Python.
pub struct Failure(Error);

type Fallible<T> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self(Error::invalid(error))
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(Error::External(error.into()))
    }
}

impl From<Failure> for PyErr {
    fn from(Failure(error): Failure) -> Self {
        let message = error.to_string();
        match error {
            Error::External(raised) => {
                raised.downcast().map_or_else(|_| PyValueError::new_err(message), |raised| *raised)
            }
            // With a number, `OSError` turns itself into `FileNotFoundError` and the like.
            Error::File { cause, .. } => match cause.raw_os_error() {
                // A Win32 code is no errno: it goes fourth, and Python translates it.
                Some(code) if cfg!(windows) => PyOSError::new_err((0, message, None::<String>, code)),
                Some(errno) => PyOSError::new_err((errno, message)),
                None => std::io::Error::new(cause.kind(), message).into(),
            },
            _ => PyValueError::new_err(message),
        }
    }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    const LIGHT_BUILD: bool = cfg!(not(feature = "learn"));

    #[cfg(feature = "learn")]
    #[pymodule_export]
    use crate::{
        command,
        comparison::compare_agents,
        experiments::{compare_runs, plan_sweep, sweep, train_planned},
        models::{card_graph_inputs, new_model, open_model, read_model, save_model},
        training::train,
    };

    #[pymodule_export]
    use crate::agent::Agent;
    #[pymodule_export]
    use crate::batch::Batch;
    #[pymodule_export]
    use crate::evaluation::{evaluate, solve};
    #[pymodule_export]
    use crate::hint::hint;
    #[pymodule_export]
    use crate::missing;
    #[pymodule_export]
    use crate::records::read_decisions;
    #[pymodule_export]
    use crate::settings::{Settings, check_spelling, game_names};
    #[pymodule_export]
    use crate::single::Single;
    #[pymodule_export]
    use crate::tally::{join_tallies, summarise, tally_difference};
}
