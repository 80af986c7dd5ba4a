//! An environment that Python's threads share by taking turns.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::stop::SIGNAL_INTERVAL;

/// A lock that is handed over in the order of asking, and that is waited for without the GIL.
/// Unlike a `Mutex`, it answers Ctrl-C, and a thread that steps without pause cannot starve another.
pub struct Turns<T> {
    slot: Mutex<Slot<T>>,
    changed: Condvar,
}

struct Slot<T> {
    /// `None` during a turn.
    value: Option<T>,
    holder: Option<ThreadId>,
    waiting: VecDeque<ThreadId>,
}

impl<T> Slot<T> {
    fn is_free_for(&self, thread: ThreadId) -> bool {
        self.value.is_some() && self.waiting.front().is_none_or(|&first| first == thread)
    }
}

/// The value, until this is dropped.
pub struct Turn<'a, T> {
    turns: &'a Turns<T>,
    value: Option<T>,
}

impl<T> Turns<T> {
    pub fn new(value: T) -> Self {
        let slot = Slot { value: Some(value), holder: None, waiting: VecDeque::new() };
        Self { slot: Mutex::new(slot), changed: Condvar::new() }
    }

    fn slot(&self) -> MutexGuard<'_, Slot<T>> {
        self.slot.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Send> Turns<T> {
    /// Waits for this thread's turn.
    pub fn take(&self, py: Python) -> PyResult<Turn<'_, T>> {
        let thread = thread::current().id();
        let mut slot = self.slot();
        if slot.holder == Some(thread) || slot.waiting.contains(&thread) {
            return Err(PyRuntimeError::new_err(
                "this environment is in the middle of a call, so its policy or a signal handler cannot use it",
            ));
        }
        if !slot.is_free_for(thread) {
            slot.waiting.push_back(thread);
            drop(slot);
            let waited = self.wait(py, thread);
            slot = self.slot();
            slot.waiting.retain(|&other| other != thread);
            waited.inspect_err(|_| self.changed.notify_all())?;
        }
        slot.holder = Some(thread);
        Ok(Turn { turns: self, value: slot.value.take() })
    }

    /// Once the value is free for a waiting thread, it stays so until that thread leaves the queue.
    fn wait(&self, py: Python, thread: ThreadId) -> PyResult<()> {
        let is_free_soon = || {
            let waited = self
                .changed
                .wait_timeout_while(self.slot(), SIGNAL_INTERVAL, |slot| !slot.is_free_for(thread));
            waited.unwrap_or_else(PoisonError::into_inner).0.is_free_for(thread)
        };
        while !py.detach(is_free_soon) {
            py.check_signals()?;
        }
        Ok(())
    }
}

impl<T> Drop for Turn<'_, T> {
    fn drop(&mut self) {
        let mut slot = self.turns.slot();
        (slot.value, slot.holder) = (self.value.take(), None);
        if !slot.waiting.is_empty() {
            self.turns.changed.notify_all();
        }
    }
}

impl<T> Deref for Turn<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("a turn holds the value")
    }
}

impl<T> DerefMut for Turn<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.value.as_mut().expect("a turn holds the value")
    }
}
