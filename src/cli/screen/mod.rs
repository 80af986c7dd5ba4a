//! The full-screen view that `play` and `replay` share.

mod view;

pub use view::{View, describe_move};

use std::io::IsTerminal;
use std::path::Path;
use std::time::Duration;

use crate::{Error, Result};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers};

/// Whether there is a person at a terminal.
pub fn is_available() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}

/// What the person did.
pub enum Input {
    Key(KeyCode),
    Quit,
    /// The time ran out, or the window changed.
    Nothing,
}

/// The terminal in full-screen mode, until this is dropped.
pub struct Screen(DefaultTerminal);

fn failed(cause: std::io::Error) -> Error {
    Error::file(Path::new("the terminal"))(cause)
}

impl Screen {
    pub fn open() -> Result<Self> {
        ratatui::try_init().map(Self).map_err(failed)
    }

    /// Shows the view and waits for a key, at most for `patience`.
    pub fn ask(&mut self, view: &View, patience: Option<Duration>) -> Result<Input> {
        self.0.draw(|frame| view.draw(frame)).map_err(failed)?;
        if !patience.map_or(Ok(true), event::poll).map_err(failed)? {
            return Ok(Input::Nothing);
        }
        Ok(match event::read().map_err(failed)? {
            Event::Key(key) if key.is_press() => match key.code {
                KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => Input::Quit,
                KeyCode::Char('q' | 'Q') | KeyCode::Esc => Input::Quit,
                KeyCode::Char(letter) => Input::Key(KeyCode::Char(letter.to_ascii_lowercase())),
                code => Input::Key(code),
            },
            _ => Input::Nothing,
        })
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        ratatui::restore();
    }
}
