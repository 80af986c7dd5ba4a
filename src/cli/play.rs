//! `play`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use ratatui::crossterm::event::KeyCode;

use crate::advice::{DEFAULT_AGENT, History, NamedMove};
use crate::agents::{AnyAgent, assess_episodes};
use crate::cli::arguments::{GameArguments, count};
use crate::cli::output::print;
use crate::cli::player::PlayerArguments;
use crate::cli::screen::{self, Entry, Help, Input, Screen, View};
use crate::env::{MAX_STEPS_LIMIT, Start};
use crate::learn::own_settings;
use crate::record::{self, Record, Replay};
use crate::{Action, EnvConfig, Error, GameSpec, Random, Result, Solitaire, with_game};

const PLAYING_KEYS: &str = "↑↓ choose  enter play  u undo  h hint  s save  n next deal  ? help  q quit";
const WATCHING_KEYS: &str = "space pause  → step  ← undo  +/- speed  s save  n next deal  ? help  q quit";
/// The time between a watched agent's moves: the shortest, the first and the longest.
const DELAYS: [Duration; 3] =
    [Duration::from_millis(10), Duration::from_millis(640), Duration::from_millis(5120)];
/// Random deals are below this, so that their numbers are easy to note.
const RANDOM_DEALS: u64 = 1_000_000;

#[derive(Args)]
#[command(mut_arg("game", |game| game.required(false).required_unless_present("from")))]
pub struct Arguments {
    #[command(flatten)]
    game: Option<GameArguments>,
    /// The deal's number [default: a random one]
    #[arg(long, value_name = "N", value_parser = count)]
    deal: Option<u64>,
    /// Go on with the last saved game or typed position in this file, or with its last one of GAME
    #[arg(long, value_name = "FILE", conflicts_with = "deal")]
    from: Option<PathBuf>,
    /// With --from, take the record that starts on this line
    #[arg(long, value_name = "N", requires = "from", conflicts_with = "deal")]
    line: Option<usize>,
    /// Watch this agent: any that `eval` takes, such as search or pretrained
    #[arg(long)]
    agent: Option<String>,
    /// The file that the key `s` appends the game to
    #[arg(long, value_name = "FILE", default_value = "games.jsonl")]
    save_to: PathBuf,
    #[command(flatten)]
    players: PlayerArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let asked = arguments.game.as_ref().map(GameArguments::spec).transpose()?;
    let saved =
        arguments.from.as_ref().map(|path| find_saved(path, asked.as_ref(), arguments.line)).transpose()?;
    let game =
        saved.as_ref().map(Record::spec).transpose()?.or(asked).expect("the arguments need a game or a file");
    with_game!(game, G => run_on::<G>(arguments, &game, saved))
}

/// The last record in a file that is of this game and starts on this line, where those are given.
fn find_saved(path: &Path, game: Option<&GameSpec>, number: Option<usize>) -> Result<Record> {
    let mut found = None;
    for line in record::lines(path)? {
        let line = line?;
        if number.is_none_or(|number| number == line.number())
            && line
                .with_record(|record| record.spec().map(|own| game.is_none_or(|game| game.covers(&own))))?
        {
            found = Some(line);
        }
    }
    let line = found.ok_or_else(|| {
        let game = game.map(|game| format!(" of {game}")).unwrap_or_default();
        let line = number.map(|number| format!(" that starts on line {number}")).unwrap_or_default();
        Error::Invalid(format!("{}: holds no record{game}{line}", path.display()))
    })?;
    line.with_record(|record| {
        with_game!(record.spec()?, G => Replay::<G>::new(&record).map(drop)).map(|()| record)
    })
}

fn run_on<G: Solitaire>(arguments: &Arguments, game: &GameSpec, saved: Option<Record>) -> Result<()> {
    let named = arguments.players.agent::<G>(arguments.agent.as_deref().unwrap_or(DEFAULT_AGENT), game)?;
    let own = arguments.players.settings(own_settings(std::slice::from_ref(&named))[0]);
    // A person gets all the steps that they want.
    let config =
        if arguments.agent.is_some() { own } else { EnvConfig { max_steps: Some(MAX_STEPS_LIMIT), ..own } };
    let rules = game.rules::<G>()?;
    let dealt = |deal: Option<u64>| {
        let clock = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let deal = deal.unwrap_or_else(|| Random::new(clock).below(RANDOM_DEALS));
        History::new(Start::<G>::deal(rules, deal), config)
    };
    let lay_out = |history| Table::new(arguments, game, named.agent.as_ref(), history);
    let saved = saved.map(|record| History::from_record(&record, config)).transpose()?;
    let mut table = lay_out(saved.unwrap_or_else(|| dealt(arguments.deal)));
    if !screen::is_available() {
        return table.print_plainly();
    }
    let (mut screen, help) = (Screen::open()?, help(arguments, game, G::instructions(rules), config.assist));
    loop {
        let patience = (table.is_running && !table.history.episode().is_over()).then_some(table.delay);
        match screen.ask(&table.view()?, &help, patience)? {
            Input::Quit => return Ok(()),
            Input::Key(KeyCode::Char('n')) => {
                let next = table.history.start().deal.map(|deal| deal.wrapping_add(1));
                table = Table { delay: table.delay, ..lay_out(dealt(next)) };
            }
            Input::Key(key) => table.press(key)?,
            Input::Nothing if table.is_running => table.take_advice()?,
            Input::Nothing => {}
        }
    }
}

fn help(arguments: &Arguments, game: &GameSpec, mut paragraphs: Vec<&'static str>, assist: bool) -> Help {
    let own = match arguments.agent {
        Some(_) => [
            ("space", "Pause, or go on".to_owned()),
            ("→ ←", "Make the agent's next move, or undo one".to_owned()),
            ("+ -", "Play faster or slower".to_owned()),
        ],
        None => [
            ("↑ ↓ enter", "Choose a move, and make it".to_owned()),
            ("u", "Undo a move".to_owned()),
            ("h", format!("Select the move that `{DEFAULT_AGENT}` would make")),
        ],
    };
    let shared = [
        ("s", format!("Add the game to {}; `play --from` goes on with it", arguments.save_to.display())),
        ("n", "Start the next deal".to_owned()),
        ("q", "Quit".to_owned()),
    ];
    paragraphs.extend(
        assist.then_some("Moves that need no decision are made for you, unless you pass --no-assist."),
    );
    Help { keys: [own, shared].concat(), game: game.to_string(), paragraphs }
}

/// A game with the state of its controls.
struct Table<'a, G: Solitaire> {
    arguments: &'a Arguments,
    title: String,
    agent: &'a dyn AnyAgent<G>,
    history: History<G>,
    selected: usize,
    /// The watched agent moves by itself.
    is_running: bool,
    delay: Duration,
    message: String,
}

impl<'a, G: Solitaire> Table<'a, G> {
    fn new(
        arguments: &'a Arguments,
        game: &GameSpec,
        agent: &'a dyn AnyAgent<G>,
        history: History<G>,
    ) -> Self {
        Self {
            arguments,
            title: history
                .start()
                .deal
                .map_or_else(|| game.to_string(), |deal| format!("{game}, deal {deal}")),
            agent,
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

    fn advice(&mut self) -> Result<Option<Action>> {
        self.history.advice(self.agent, self.arguments.players.seed)
    }

    /// Returns whether there was any.
    fn select_advice(&mut self) -> Result<bool> {
        let advice = self.advice()?;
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

    fn view(&mut self) -> Result<View> {
        let watched = self.arguments.agent.as_deref();
        if watched.is_some() {
            self.select_advice()?;
        }
        let episode = self.history.episode();
        let opinions = self
            .agent
            .as_policy()
            .filter(|_| !episode.is_over())
            .map(|policy| assess_episodes(policy, std::iter::once(episode)));
        let (layout, opinion) =
            (episode.game().layout(), opinions.transpose()?.and_then(|mut opinions| opinions.pop()));
        let entry = |(place, action): (usize, _)| {
            let (game, played) = self.history.move_for(action);
            let probability = opinion.as_ref().map(|opinion| opinion.probabilities[place]);
            Entry { probability, ..Entry::new(&game, played) }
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
            title: format!("{}, move {}", self.title, self.history.choices()),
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
        if self.arguments.agent.is_none() && !self.history.episode().is_over() {
            let actions = self.history.episode().legal_actions();
            let moves: Vec<NamedMove> = actions.iter().map(|action| self.name(action)).collect();
            let notations: Vec<&str> = moves.iter().map(|named| named.notation.as_str()).collect();
            print(format_args!("Legal moves: {}", notations.join(" ")))?;
            moves.iter().try_for_each(|named| print(format_args!("  {named}")))?;
            return print("Playing needs a terminal.");
        }
        while let Some(action) = self.advice()? {
            let named = self.name(action);
            self.history.play(action)?;
            print(format_args!("{named}\n\n{}", self.history.episode().game().layout()))?;
        }
        let (outcome, moves) = (self.history.episode().outcome(), self.history.choices());
        print(format_args!("The game is {outcome} after {moves} moves."))
    }

    fn name(&self, action: Action) -> NamedMove {
        let (game, played) = self.history.move_for(action);
        NamedMove::new(&game, played)
    }
}
