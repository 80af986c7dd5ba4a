//! The page that `?` shows: the keys, the rules and the notation.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout as Split;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Wrap};

/// Longer lines are hard to read.
const WIDTH: u16 = 100;

pub struct Help {
    /// Each key, with what it does.
    pub keys: Vec<(&'static str, String)>,
    /// The game's name.
    pub game: String,
    /// Its rules and notation.
    pub paragraphs: Vec<&'static str>,
}

impl Help {
    /// Draws the page from its entry number `skipped` on.
    pub(super) fn draw(&self, frame: &mut Frame, skipped: usize) {
        let [page, footer] = Split::vertical([Fill(1), Length(1)]).areas(frame.area());
        let [page, _] = Split::horizontal([Length(WIDTH), Fill(1)]).areas(page);
        let entries: Vec<Line> = self.entries().skip(skipped).collect();
        frame.render_widget(Paragraph::new(entries).wrap(Wrap { trim: false }), page);
        frame.render_widget("↑↓ scroll  any other key returns to the game".dim(), footer);
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = Line<'_>> {
        let keys = self.keys.iter().map(|(key, effect)| Line::raw(format!("  {key:<10}{effect}")));
        let rules = [Line::default(), format!("The rules and notation of {}", self.game).bold().into()];
        let paragraphs = self.paragraphs.iter().map(|&paragraph| Line::raw(format!("  {paragraph}")));
        std::iter::once("Keys".bold().into()).chain(keys).chain(rules).chain(paragraphs)
    }
}
