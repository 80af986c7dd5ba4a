//! Drawing a table and a list of moves in 80 by 24 characters.
//!
//! crossterm drops the colours when `NO_COLOR` is set, so nothing here is told by colour alone.

use crate::card::Card;
use crate::layout::{Layout, Spot};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout as Split, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, List, ListState};

const MOVES_WIDTH: u16 = 22;
const CARD_WIDTH: u16 = 3;

/// Everything on the screen.
pub struct View {
    pub title: String,
    pub layout: Layout,
    /// The heading of the list.
    pub heading: String,
    /// Each move's text, and what to show for it.
    pub moves: Vec<(String, String)>,
    pub selected: Option<usize>,
    pub message: String,
    pub keys: &'static str,
}

/// The spot that a move such as `t3:2>t7` leaves with how many cards, and the one that it reaches.
fn ends(played: &str) -> Option<(&str, usize, &str)> {
    let (source, destination) = played.split_once('>')?;
    let counted = source.rsplit_once(':').and_then(|(name, count)| Some((name, count.parse().ok()?)));
    let (source, count) = counted.unwrap_or((source, 1));
    Some((source, count, destination))
}

/// A move with the card that it moves in front.
pub fn describe_move(layout: &Layout, played: &str) -> String {
    let moved = ends(played).and_then(|(source, count, _)| {
        let spot = layout.shelves.iter().flatten().chain(&layout.piles).find(|spot| spot.name == source)?;
        spot.cards.iter().rev().nth(count - 1)
    });
    format!("{:>3} {played:<10}", moved.map(|&card| face(card)).unwrap_or_default())
}

fn face(card: Card) -> String {
    let rank = card.to_string()[..1].replace('T', "10");
    format!("{rank}{}", ['♣', '♦', '♥', '♠'][card.suit()])
}

fn card_span(card: Card, is_moving: bool) -> Span<'static> {
    let span = match card {
        Card::NONE => Span::raw(" --"),
        Card::UNSEEN => "▒▒▒".fg(Color::Blue),
        card => format!("{:>3}", face(card))
            .fg(if card.is_red() { Color::Red } else { Color::Black })
            .bg(Color::White),
    };
    if is_moving { span.reversed() } else { span }
}

impl View {
    pub fn draw(&self, frame: &mut Frame) {
        let [title, body, message, keys] =
            Split::vertical([Length(1), Fill(1), Length(1), Length(1)]).areas(frame.area());
        let [table, moves] = Split::horizontal([Fill(1), Length(MOVES_WIDTH)]).areas(body);
        frame.render_widget(self.title.as_str().bold(), title);
        frame.render_widget(self.message.as_str().bold(), message);
        frame.render_widget(self.keys.dim(), keys);
        self.draw_table(frame, table);
        let list = List::new(self.moves.iter().map(|(_, shown)| shown.as_str()))
            .block(Block::new().borders(Borders::LEFT).title(self.heading.as_str()))
            .highlight_style(Style::new().reversed())
            .highlight_symbol(">");
        frame.render_stateful_widget(list, moves, &mut ListState::default().with_selected(self.selected));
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
        let chosen = self.selected.and_then(|index| ends(&self.moves.get(index)?.0));
        let mut left = area.x;
        for spot in spots {
            let mut put = |line: Line, column: usize, row: usize| {
                let place =
                    Rect::new(left + column as u16 * CARD_WIDTH, area.y + row as u16, CARD_WIDTH + gap, 1);
                frame.render_widget(line, place.intersection(area));
            };
            let label = Span::raw(format!("{:>3}", spot.name));
            put(
                if chosen.is_some_and(|(.., to)| to == spot.name) { label.reversed() } else { label }.into(),
                0,
                0,
            );
            let moving = chosen.filter(|(from, ..)| *from == spot.name).map_or(0, |(_, count, _)| count);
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
        ] {
            let mut rest = &cards[..];
            let piles = lengths
                .map(|length| Spot::new("t0", rest.split_off(..length).unwrap().iter().copied()))
                .to_vec();
            let layout = Layout { shelves: vec![vec![Spot::new("c0", [])]], piles, caption: String::new() };
            let [title, heading, message] = Default::default();
            let view = View { title, layout, heading, moves: Vec::new(), selected: None, message, keys: "" };
            let screen = drawn(&view, 80, 24);
            assert!(cards.iter().all(|&card| screen.contains(&face(card))), "{screen}");
            assert!(!drawn(&view, 3, 2).is_empty());
        }
    }
}
