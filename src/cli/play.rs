//! `play`.

use std::path::PathBuf;
use std::time::Duration;

use crate::agents::{Policy, assess_episodes};
use crate::env::{MAX_STEPS_LIMIT, Start};
use crate::learn::own_settings;
use crate::record::Record;
use crate::{EnvConfig, GameSpec, Random, Result, Solitaire, with_game};
use clap::Args;
use ratatui::crossterm::event::KeyCode;

use crate::cli::arguments::{GameArguments, count};
use crate::cli::history::History;
use crate::cli::output::print;
use crate::cli::player::PlayerArguments;
use crate::cli::screen::{self, Input, Screen, View, describe_move};

const PLAYING_KEYS: &str = "↑↓ choose  enter play  u undo  h hint  s save  n next deal  q quit";
const WATCHING_KEYS: &str = "space pause  → step  ← undo  +/- speed  s save  n next deal  q quit";
/// The time between a watched agent's moves: the shortest, the first and the longest.
const DELAYS: [Duration; 3] =
    [Duration::from_millis(10), Duration::from_millis(640), Duration::from_millis(5120)];
/// Random deals are below this, so that their numbers are easy to note.
const RANDOM_DEALS: u64 = 1_000_000;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    game: GameArguments,
    /// The deal's number [default: a random one]
    #[arg(long, value_name = "N", value_parser = count)]
    deal: Option<u64>,
    /// Watch this agent: random, greedy, pretrained, pretrained-board, search, a run folder or a model file
    #[arg(long)]
    agent: Option<String>,
    /// The file that the key `s` appends the game to
    #[arg(long, value_name = "FILE", default_value = "games.jsonl")]
    save_to: PathBuf,
    #[command(flatten)]
    players: PlayerArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let game = arguments.game.spec()?;
    with_game!(game, G => run_on::<G>(arguments, &game))
}

fn run_on<G: Solitaire>(arguments: &Arguments, game: &GameSpec) -> Result<()> {
    let named = arguments.players.agent::<G>(arguments.agent.as_deref().unwrap_or("search"), game)?;
    let clock = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
    let mut deal = arguments.deal.unwrap_or_else(|| Random::new(clock).below(RANDOM_DEALS));
    let own = arguments.players.settings(own_settings(std::slice::from_ref(&named))[0]);
    // A person gets all the steps that they want.
    let config =
        if arguments.agent.is_some() { own } else { EnvConfig { max_steps: Some(MAX_STEPS_LIMIT), ..own } };
    let rules = game.rules::<G>()?;
    let lay_out = |deal| {
        let title = format!("{game}, deal {deal}");
        Table::new(
            arguments,
            title,
            History::<G>::new(Start::deal(rules, deal), config, named.agent.as_ref(), arguments.players.seed),
        )
    };
    if !screen::is_available() {
        return lay_out(deal).print_plainly();
    }
    let (mut screen, mut table) = (Screen::open()?, lay_out(deal));
    loop {
        let patience = (table.is_running && !table.history.episode().is_over()).then_some(table.delay);
        match screen.ask(&table.view(named.agent.as_policy())?, patience)? {
            Input::Quit => return Ok(()),
            Input::Key(KeyCode::Char('n')) => {
                deal = deal.wrapping_add(1);
                table = Table { delay: table.delay, ..lay_out(deal) };
            }
            Input::Key(key) => table.press(key)?,
            Input::Nothing if table.is_running => table.take_advice()?,
            Input::Nothing => {}
        }
    }
}

/// A game with the state of its controls.
struct Table<'a, G: Solitaire> {
    arguments: &'a Arguments,
    title: String,
    history: History<'a, G>,
    selected: usize,
    /// The watched agent moves by itself.
    is_running: bool,
    delay: Duration,
    message: String,
}

impl<'a, G: Solitaire> Table<'a, G> {
    fn new(arguments: &'a Arguments, title: String, history: History<'a, G>) -> Self {
        Self {
            arguments,
            title,
            history,
            selected: 0,
            is_running: arguments.agent.is_some(),
            delay: DELAYS[1],
            message: String::new(),
        }
    }

    fn press(&mut self, key: KeyCode) -> Result<()> {
        let choices = self.history.episode().legal_actions().len().max(1);
        let is_watching = self.arguments.agent.is_some();
        self.message.clear();
        match key {
            KeyCode::Char('u') | KeyCode::Left | KeyCode::Backspace => {
                self.history.undo();
                (self.selected, self.is_running) = (0, false);
            }
            KeyCode::Char('s') => {
                let (record, path) = (
                    Record { agent: self.arguments.agent.clone(), ..self.history.record() },
                    &self.arguments.save_to,
                );
                self.message = record.append_to(path).map_or_else(
                    |error| format!("Not saved: {error}"),
                    |()| format!("Saved to {}.", path.display()),
                );
            }
            KeyCode::Char(' ') if is_watching => self.is_running ^= true,
            KeyCode::Right | KeyCode::Enter if is_watching => {
                self.is_running = false;
                self.take_advice()?;
            }
            KeyCode::Char('+' | '=') => self.delay = (self.delay / 2).max(DELAYS[0]),
            KeyCode::Char('-') => self.delay = (self.delay * 2).min(DELAYS[2]),
            KeyCode::Up | KeyCode::Char('k') => self.selected = (self.selected + choices - 1) % choices,
            KeyCode::Down | KeyCode::Char('j') | KeyCode::Tab => {
                self.selected = (self.selected + 1) % choices
            }
            KeyCode::Enter | KeyCode::Char(' ') => self.play_selected()?,
            KeyCode::Char('h') if self.select_advice()? => self.message = "Hint: the selected move.".into(),
            _ => {}
        }
        Ok(())
    }

    /// Returns whether there was any.
    fn select_advice(&mut self) -> Result<bool> {
        let advice = self.history.advice()?;
        let place = self.history.episode().legal_actions().iter().position(|action| Some(action) == advice);
        self.selected = place.unwrap_or(0);
        Ok(place.is_some())
    }

    fn play_selected(&mut self) -> Result<()> {
        let action = self.history.episode().legal_actions().iter().nth(std::mem::take(&mut self.selected));
        action.map_or(Ok(()), |action| self.history.play(action))
    }

    fn take_advice(&mut self) -> Result<()> {
        self.select_advice()?;
        self.play_selected()
    }

    fn view(&mut self, policy: Option<&dyn Policy>) -> Result<View> {
        let watched = self.arguments.agent.as_deref();
        if watched.is_some() {
            self.select_advice()?;
        }
        let episode = self.history.episode();
        let opinions = policy
            .filter(|_| !episode.is_over())
            .map(|policy| assess_episodes(policy, std::iter::once(episode)));
        let (layout, opinion) =
            (episode.game().layout(), opinions.transpose()?.and_then(|mut opinions| opinions.pop()));
        let entry = |(place, action): (usize, _)| {
            let played = self.history.move_text(action);
            let probability =
                opinion.as_ref().map(|opinion| format!("{:>4.0}%", 100.0 * opinion.probabilities[place]));
            (played.clone(), describe_move(&layout, &played) + &probability.unwrap_or_default())
        };
        let pace = if self.is_running {
            format!("{:.1} moves a second", 1.0 / self.delay.as_secs_f64())
        } else {
            "paused".into()
        };
        let status = match watched {
            _ if episode.is_over() => format!("The game is {}.", episode.outcome()),
            Some(agent) => format!("Watching {agent}, {pace}."),
            None => String::new(),
        };
        Ok(View {
            title: format!("{}, move {}", self.title, episode.steps()),
            moves: episode.legal_actions().iter().enumerate().map(entry).collect(),
            heading: opinion
                .and_then(|opinion| opinion.value)
                .map_or(" Moves".into(), |value| format!(" Moves (value {value:.2})")),
            layout,
            selected: Some(self.selected),
            message: format!("{status} {}", self.message).trim().to_owned(),
            keys: if watched.is_some() { WATCHING_KEYS } else { PLAYING_KEYS },
        })
    }

    /// The table and its legal moves or, with an agent, the whole game.
    fn print_plainly(mut self) -> Result<()> {
        print(format_args!("{}\n\n{}", self.title, self.history.episode().game().layout()))?;
        if self.arguments.agent.is_none() {
            let moves: Vec<String> = self
                .history
                .episode()
                .legal_actions()
                .iter()
                .map(|action| self.history.move_text(action))
                .collect();
            return print(format_args!("Legal moves: {}\nPlaying needs a terminal.", moves.join(" ")));
        }
        while let Some(action) = self.history.advice()? {
            let played = self.history.move_text(action);
            self.history.play(action)?;
            print(format_args!("{played}\n\n{}", self.history.episode().game().layout()))?;
        }
        let episode = self.history.episode();
        print(format_args!("The game is {} after {} moves.", episode.outcome(), episode.steps()))
    }
}
