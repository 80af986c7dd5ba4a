//! Drawing a table and a list of moves in 80 by 24 characters.
//!
//! crossterm drops the colours when `NO_COLOR` is set, so nothing here is told by colour alone.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout as Split, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, List, ListState};

use crate::Solitaire;
use crate::card::Card;
use crate::description::MoveDescription;
use crate::layout::{Layout, Spot};

const MOVES_WIDTH: u16 = 22;
/// The widest that ten piles get.
const TABLE_WIDTH: u16 = 58;
/// On a screen this wide, the list has every move's words too.
const WIDE_SCREEN: u16 = 132;
const CARD_WIDTH: u16 = 3;

/// Everything on the screen.
pub struct View {
    pub title: String,
    pub layout: Layout,
    /// The heading of the list.
    pub heading: String,
    pub moves: Vec<Entry>,
    pub selected: Option<usize>,
    pub message: String,
    pub keys: &'static str,
}

/// A line of the list.
#[derive(Default)]
pub struct Entry {
    pub notation: String,
    pub description: MoveDescription,
    pub probability: Option<f32>,
}

impl Entry {
    /// The entry of a move that is legal in `game`.
    pub fn new<G: Solitaire>(game: &G, played: G::Move) -> Self {
        Self { notation: played.to_string(), description: game.describe(played), probability: None }
    }

    fn text(&self, with_words: bool) -> String {
        let card = self.description.carries.as_ref().map(|carried| carried.card.face()).unwrap_or_default();
        let probability = self.probability.map(|probability| format!("{:>4.0}%", 100.0 * probability));
        let words = if with_words { self.description.words.as_str() } else { "" };
        format!("{card:>3} {:<10}{} {words}", self.notation, probability.unwrap_or_default())
    }
}

fn card_span(card: Card, is_moving: bool) -> Span<'static> {
    let span = match card {
        Card::NONE => Span::raw(" --"),
        Card::UNSEEN => "▒▒▒".fg(Color::Blue),
        card => format!("{:>3}", card.face())
            .fg(if card.is_red() { Color::Red } else { Color::Black })
            .bg(Color::White),
    };
    if is_moving { span.reversed() } else { span }
}

impl View {
    pub fn draw(&self, frame: &mut Frame) {
        let [title, body, words, message, keys] =
            Split::vertical([Length(1), Fill(1), Length(1), Length(1), Length(1)]).areas(frame.area());
        let is_wide = body.width >= WIDE_SCREEN;
        let widths = if is_wide { [Length(TABLE_WIDTH), Fill(1)] } else { [Fill(1), Length(MOVES_WIDTH)] };
        let [table, moves] = Split::horizontal(widths).areas(body);
        frame.render_widget(self.chosen().map(|chosen| chosen.words.as_str()), words);
        frame.render_widget(self.title.as_str().bold(), title);
        frame.render_widget(self.message.as_str().bold(), message);
        frame.render_widget(self.keys.dim(), keys);
        self.draw_table(frame, table);
        let list = List::new(self.moves.iter().map(|entry| entry.text(is_wide)))
            .block(Block::new().borders(Borders::LEFT).title(self.heading.as_str()))
            .highlight_style(Style::new().reversed())
            .highlight_symbol(">");
        frame.render_stateful_widget(list, moves, &mut ListState::default().with_selected(self.selected));
    }

    fn chosen(&self) -> Option<&MoveDescription> {
        self.moves.get(self.selected?).map(|entry| &entry.description)
    }

    fn draw_table(&self, frame: &mut Frame, area: Rect) {
        let Layout { shelves, piles, caption } = &self.layout;
        let heights = [Length(2 * shelves.len() as u16), Length(1), Fill(1)];
        let [shelf_area, caption_area, pile_area] = Split::vertical(heights).areas(area);
        for (shelf, area) in
            shelves.iter().zip(Split::vertical(vec![Length(2); shelves.len()]).split(shelf_area).iter())
        {
            self.draw_spots(frame, shelf, *area, 3);
        }
        frame.render_widget(caption.as_str(), caption_area);
        self.draw_spots(frame, piles, pile_area, 2);
    }

    /// A pile that is too long for the area goes on at the top of another column.
    fn draw_spots(&self, frame: &mut Frame, spots: &[Spot], area: Rect, gap: u16) {
        let rows = usize::from(area.height.saturating_sub(1)).max(1);
        let chosen = self.chosen().and_then(|chosen| chosen.carries.as_ref());
        let mut left = area.x;
        for spot in spots {
            let mut put = |line: Line, column: usize, row: usize| {
                let place =
                    Rect::new(left + column as u16 * CARD_WIDTH, area.y + row as u16, CARD_WIDTH + gap, 1);
                frame.render_widget(line, place.intersection(area));
            };
            let label = Span::raw(format!("{:>3}", spot.name));
            put(
                if chosen.is_some_and(|carried| carried.to == spot.name) { label.reversed() } else { label }
                    .into(),
                0,
                0,
            );
            let moving =
                chosen.filter(|carried| carried.from == spot.name).map_or(0, |carried| carried.count);
            let cards = if spot.cards.is_empty() { &[Card::NONE][..] } else { &spot.cards };
            for (level, &card) in cards.iter().enumerate() {
                put(card_span(card, level + moving >= cards.len()).into(), level / rows, 1 + level % rows);
            }
            left += cards.len().div_ceil(rows) as u16 * CARD_WIDTH + gap;
        }
    }
}

#[cfg(test)]
mod tests {
    use ratatui::Terminal;
    use ratatui::backend::TestBackend;

    use super::*;

    fn drawn(view: &View, width: u16, height: u16) -> String {
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| view.draw(frame)).unwrap();
        terminal.backend().to_string()
    }

    #[test]
    fn every_card_shows_at_80_by_24_however_long_the_piles() {
        let cards: Vec<Card> = Card::all().collect();
        for lengths in [
            [0, 0, 0, 0, 0, 0, 0, 0, 0, 52],
            [22, 22, 1, 1, 1, 1, 1, 1, 1, 1],
            [0, 0, 0, 0, 0, 0, 0, 14, 19, 19],
            [17, 17, 17, 0, 0, 0, 0, 0, 0, 1],
        ] {
            let mut rest = &cards[..];
            let piles = lengths
                .map(|length| Spot::new("t0", rest.split_off(..length).unwrap().iter().copied()))
                .to_vec();
            let layout = Layout { shelves: vec![vec![Spot::new("c0", [])]], piles, caption: String::new() };
            let [title, heading, message] = Default::default();
            let view = View { title, layout, heading, moves: Vec::new(), selected: None, message, keys: "" };
            let screen = drawn(&view, 80, 24);
            assert!(cards.iter().all(|&card| screen.contains(&card.face())), "{screen}");
            assert!(!drawn(&view, 3, 2).is_empty());
        }
    }
}
