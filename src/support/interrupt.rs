//! Stopping long work from outside, such as on Ctrl-C.
//!
//! Work that runs inside [`Interrupt::watch`] ends with [`Error::Interrupted`] within a moment of
//! [`Interrupt::raise`]. That holds for evaluations, searches, the solver and reading records, with all
//! the threads that they start. A long loop of your own takes part by calling [`check`].
//!
//! ```
//! use solitaire_gym::agents::BuiltIn;
//! use solitaire_gym::env::Deals;
//! use solitaire_gym::eval::{EvalConfig, evaluate};
//! use solitaire_gym::games::tournament::{Rules, Tournament};
//! use solitaire_gym::interrupt::Interrupt;
//!
//! let interrupt = Interrupt::default();
//! let remote = interrupt.clone();
//! std::thread::spawn(move || remote.raise());
//!
//! let deals = Deals::<Tournament>::evaluation(Rules::STANDARD, 1_000_000_000);
//! let result = interrupt.watch(|| evaluate(&BuiltIn::Random, &deals, &EvalConfig::default()));
//! assert!(matches!(result, Err(solitaire_gym::Error::Interrupted)));
//! ```

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::OnDrop;
use crate::{Error, Result};

/// How often [`Interrupt::watch_polling`] asks.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A request to stop, which its clones share. Once raised, it stays so.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

struct Watch {
    interrupt: Interrupt,
    poll: Option<Poll>,
}

struct Poll {
    should_raise: Box<dyn Fn() -> bool>,
    latest: Cell<Instant>,
}

thread_local! {
    static WATCH: RefCell<Option<Rc<Watch>>> = const { RefCell::new(None) };
}

impl Interrupt {
    /// The one that this thread is watching, or else a new one. Work that is handed to another thread
    /// should [`watch`](Self::watch) it there.
    pub fn current() -> Self {
        WATCH.with_borrow(|watch| watch.as_ref().map(|watch| watch.interrupt.clone())).unwrap_or_default()
    }

    /// Asks the work to stop.
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether the work was asked to stop.
    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Runs `work` on this thread, where [`check`] then answers for this interrupt alone.
    pub fn watch<T>(&self, work: impl FnOnce() -> T) -> T {
        self.watch_with(None, work)
    }

    /// [`Interrupt::watch`] for a request that only this thread can notice, such as a signal in Python.
    /// The work calls `should_raise` on this thread every 50 ms.
    pub fn watch_polling<T>(&self, should_raise: impl Fn() -> bool + 'static, work: impl FnOnce() -> T) -> T {
        self.watch_with(
            Some(Poll { should_raise: Box::new(should_raise), latest: Instant::now().into() }),
            work,
        )
    }

    fn watch_with<T>(&self, poll: Option<Poll>, work: impl FnOnce() -> T) -> T {
        let mut outer = WATCH.replace(Some(Rc::new(Watch { interrupt: self.clone(), poll })));
        let _restore = OnDrop(|| WATCH.set(outer.take()));
        work()
    }
}

/// Fails with [`Error::Interrupted`] if the interrupt that this thread is watching has been raised.
pub fn check() -> Result<()> {
    // A clone, because polling may run code that starts a watch of its own.
    let Some(watch) = WATCH.with_borrow(Clone::clone) else { return Ok(()) };
    if let Some(poll) = &watch.poll
        && !watch.interrupt.is_raised()
        && poll.latest.get().elapsed() >= POLL_INTERVAL
    {
        if (poll.should_raise)() {
            watch.interrupt.raise();
        }
        poll.latest.set(Instant::now());
    }
    if watch.interrupt.is_raised() { Err(Error::Interrupted) } else { Ok(()) }
}

/// [`check`] for a loop whose turns are too short to pay for one each.
#[derive(Default)]
pub(crate) struct Pacer {
    turns: u8,
}

impl Pacer {
    /// Looks in the first turn, and then in every 256th.
    #[inline]
    pub fn is_interrupted(&mut self) -> bool {
        self.turns = self.turns.wrapping_add(1);
        self.turns == 1 && check().is_err()
    }
}
