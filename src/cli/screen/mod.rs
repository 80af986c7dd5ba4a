//! The full-screen view that `play` and `replay` share.

mod help;
mod view;

use std::io::IsTerminal;
use std::path::Path;
use std::time::Duration;

pub use help::Help;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
pub use view::{Entry, View};

use crate::{Error, Result};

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

    /// Shows the view and waits for a key, at most for `patience`. The key `?` shows `help` meanwhile.
    pub fn ask(&mut self, view: &View, help: &Help, patience: Option<Duration>) -> Result<Input> {
        self.0.draw(|frame| view.draw(frame)).map_err(failed)?;
        let Some(key) = wait_for_key(patience)? else { return Ok(Input::Nothing) };
        Ok(match key.code {
            _ if is_ctrl_c(key) => Input::Quit,
            KeyCode::Char('?') => return self.show(help),
            KeyCode::Char('q' | 'Q') | KeyCode::Esc => Input::Quit,
            KeyCode::Char(letter) => Input::Key(KeyCode::Char(letter.to_ascii_lowercase())),
            code => Input::Key(code),
        })
    }

    /// Here `q` and Escape only close the page, so that nobody loses a game by them.
    fn show(&mut self, help: &Help) -> Result<Input> {
        let mut skipped = 0;
        loop {
            self.0.draw(|frame| help.draw(frame, skipped)).map_err(failed)?;
            let Some(key) = wait_for_key(None)? else { continue };
            match key.code {
                _ if is_ctrl_c(key) => return Ok(Input::Quit),
                KeyCode::Up => skipped = skipped.saturating_sub(1),
                KeyCode::Down => skipped = (skipped + 1).min(help.entries().count() - 1),
                _ => return Ok(Input::Key(KeyCode::Null)),
            }
        }
    }
}

/// `None` if the time runs out or something else happens, such as a change of the window.
fn wait_for_key(patience: Option<Duration>) -> Result<Option<KeyEvent>> {
    if !patience.map_or(Ok(true), event::poll).map_err(failed)? {
        return Ok(None);
    }
    Ok(match event::read().map_err(failed)? {
        Event::Key(key) if key.is_press() => Some(key),
        _ => None,
    })
}

fn is_ctrl_c(key: KeyEvent) -> bool {
    key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL)
}

impl Drop for Screen {
    fn drop(&mut self) {
        ratatui::restore();
    }
}
