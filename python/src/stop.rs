//! Long native work that an exception ends, be it Ctrl-C or a policy's own.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use solitaire_gym::interrupt::Interrupt;
use solitaire_gym::record::Recorder;
use solitaire_gym::{Error, Result};

use crate::Fallible;

/// How often a thread that waits without the GIL runs Python's signal handlers.
pub const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// One call's interrupt, and the first exception that raised it.
#[derive(Clone, Default)]
pub struct Stop {
    interrupt: Interrupt,
    exception: Arc<OnceLock<PyErr>>,
}

impl Stop {
    /// Ends the work on every thread.
    pub fn raise(&self, exception: PyErr) -> Error {
        self.exception.set(exception).ok();
        self.interrupt.raise();
        Error::Interrupted
    }

    /// Whether the work was ended by Ctrl-C.
    pub fn is_ctrl_c(&self, py: Python) -> bool {
        self.exception.get().is_some_and(|raised| raised.is_instance_of::<PyKeyboardInterrupt>(py))
    }

    /// Does `work` without the GIL, running Python's signal handlers now and then.
    pub fn run<T: Send>(&self, py: Python, work: impl FnOnce() -> Result<T> + Send) -> Fallible<T> {
        let result = self.watch(py, work);
        Ok(self.explain(py, result)?)
    }

    /// [`Stop::run`] for a job with records. Standard error says where those of an unfinished one are.
    pub fn record<T: Send>(
        &self,
        py: Python,
        mut recorder: Recorder,
        work: impl FnOnce(&mut Recorder) -> Result<T> + Send,
    ) -> Fallible<T> {
        let result = self.watch(py, || work(&mut recorder));
        let (result, mut kept) = (if self.is_ctrl_c(py) { result } else { self.explain(py, result) }, None);
        let result = py.detach(|| recorder.finish(result, |records| kept = Some(records)));
        kept.into_iter().for_each(|kept| note(py, kept));
        Ok(self.explain(py, result)?)
    }

    fn watch<T: Send>(&self, py: Python, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let stop = self.clone();
        let has_signal =
            move || Python::attach(|py| py.check_signals()).map_err(|raised| stop.raise(raised)).is_err();
        py.detach(|| self.interrupt.watch_polling(has_signal, work))
    }

    /// The exception, if there was one, even if the work had just finished.
    fn explain<T>(&self, py: Python, result: Result<T>) -> Result<T> {
        self.exception.get().map_or(result, |raised| Err(Error::External(raised.clone_ref(py).into())))
    }
}

/// Writes a line to Python's standard error, which a notebook shows.
pub fn note(py: Python, line: impl std::fmt::Display) {
    let write = || py.import("sys")?.getattr("stderr")?.call_method1("write", (format!("{line}\n"),));
    write().ok();
}
