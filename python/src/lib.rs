//! The native module under the Python package. Arrays cross as NumPy arrays, all else as JSON.

mod batch;
mod evaluation;
mod records;
mod settings;
mod single;
mod stop;
mod tally;

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use solitaire_gym::Error;

/// A library error on its way to Python.
struct Failure(Error);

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
    use crate::batch::Batch;
    #[pymodule_export]
    use crate::evaluation::{evaluate, solve};
    #[pymodule_export]
    use crate::records::read_decisions;
    #[pymodule_export]
    use crate::settings::{Settings, game_names};
    #[pymodule_export]
    use crate::single::Single;
    #[pymodule_export]
    use crate::tally::{join_tallies, summarise, tally_difference};
}
