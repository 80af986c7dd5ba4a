//! `replay`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use ratatui::crossterm::event::KeyCode;

use crate::cli::arguments::CommonArguments;
use crate::cli::output::{note, print};
use crate::cli::screen::{self, Entry, Help, Input, Screen, View};
use crate::record::{self, Record, RecordLine, Replay, Verdict};
use crate::{GameSpec, Result, Solitaire, parallel, with_game};

const KEYS: [(&str, &str); 5] = [
    ("← →", "Step back or on"),
    ("home end", "Go to the start or to the end"),
    ("space", "Play the moves, or pause"),
    ("n p", "Show the next or the previous record"),
    ("q", "Quit"),
];

#[derive(Args)]
pub struct Arguments {
    /// A file of records
    file: PathBuf,
    /// Print the table after every move, as plain text
    #[arg(long, conflicts_with_all = ["json", "check"])]
    boards: bool,
    /// Only check the records, and print each one's outcome
    #[arg(long, conflicts_with = "json")]
    check: bool,
    #[command(flatten)]
    common: CommonArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let is_browsing = screen::is_available()
        && arguments.file.is_file()
        && !(arguments.common.json || arguments.check || arguments.boards);
    let show = |line: Result<RecordLine>| {
        let line = line?;
        line.with_record(|record| {
            let game = record.spec()?;
            with_game!(game, G => describe::<G>(arguments, arguments.check || is_browsing, line.number(), &game, &record))
        })
    };
    let mut records = 0;
    parallel::in_order(arguments.common.threads(), record::lines(&arguments.file)?, show, |text| {
        records += 1;
        if is_browsing { Ok(()) } else { print(text) }
    })?;
    if is_browsing { browse(arguments, records) } else { Ok(()) }
}

/// Shows one record at a time on the full screen.
fn browse(arguments: &Arguments, records: usize) -> Result<()> {
    let (mut screen, mut index) = (Screen::open()?, 0);
    while let Some(line) = record::lines(&arguments.file)?.nth(index) {
        let (game, record) = line?.with_record(|record| Ok((record.spec()?, record)))?;
        let title = format!("record {} of {records}: {}", index + 1, name(&game, &record));
        match with_game!(game, G => step_through(&mut screen, &title, &Replay::<G>::new(&record)?))? {
            Some(offset) => index = (index + records).saturating_add_signed(offset) % records,
            None => break,
        }
    }
    Ok(())
}

/// Returns how many records to go on by, or `None` to quit.
fn step_through<G: Solitaire>(screen: &mut Screen, title: &str, replay: &Replay<G>) -> Result<Option<isize>> {
    let entry = |(position, (played, _)): (&G, &(G::Move, _))| Entry::new(position, *played);
    let rules = replay.end().rules();
    let help = Help {
        keys: KEYS.map(|(key, effect)| (key, effect.to_owned())).to_vec(),
        game: GameSpec::of::<G>(rules).to_string(),
        paragraphs: G::instructions(rules),
    };
    let last = replay.moves.len();
    let mut view = View {
        title: title.to_owned(),
        layout: replay.end().layout(),
        heading: " Moves".into(),
        moves: replay
            .positions
            .iter()
            .zip(&replay.moves)
            .map(entry)
            .chain([Entry { notation: replay.outcome.to_string(), ..Entry::default() }])
            .collect(),
        selected: None,
        message: String::new(),
        keys: "←→ step  home/end  space play  n/p next/previous record  ? help  q quit",
    };
    let (mut step, mut is_running) = (0, false);
    loop {
        (view.layout, view.selected) = (replay.positions[step].layout(), Some(step));
        view.message = format!("After {step} of {last} moves.");
        match screen.ask(&view, &help, (is_running && step < last).then_some(Duration::from_millis(400)))? {
            Input::Quit => return Ok(None),
            Input::Key(KeyCode::Char('n')) => return Ok(Some(1)),
            Input::Key(KeyCode::Char('p')) => return Ok(Some(-1)),
            Input::Key(KeyCode::Char(' ')) => is_running ^= true,
            Input::Key(KeyCode::Left | KeyCode::Up) => step = step.saturating_sub(1),
            Input::Key(KeyCode::Right | KeyCode::Down | KeyCode::Enter) => step = last.min(step + 1),
            Input::Key(KeyCode::Home) => step = 0,
            Input::Key(KeyCode::End) => step = last,
            Input::Nothing if is_running => step = last.min(step + 1),
            _ => {}
        }
    }
}

fn name(game: &GameSpec, record: &Record) -> String {
    record.deal.map_or_else(|| game.to_string(), |number| format!("{game}, deal {number}"))
}

/// Such as "line 3: tournament, deal 7".
pub fn heading(line: usize, game: &GameSpec, record: &Record) -> String {
    format!("line {line}: {}", name(game, record))
}

fn describe<G: Solitaire>(
    arguments: &Arguments,
    is_brief: bool,
    line: usize,
    game: &GameSpec,
    record: &Record,
) -> Result<String> {
    let replay = Replay::<G>::new(record)?;
    if matches!(record.outcome, Some(Verdict::Won | Verdict::Lost))
        && record.outcome != Some(replay.outcome.into())
    {
        let (file, outcome) = (arguments.file.display(), replay.outcome);
        note(format_args!(
            "warning: {file}, line {line}: its outcome is wrong; after these moves the game is {outcome}"
        ));
    }
    if arguments.common.json {
        return Ok(replay.to_json());
    }
    let heading =
        format!("{}: {} after {} moves", heading(line, game, record), replay.outcome, replay.moves.len());
    if is_brief {
        return Ok(heading);
    }
    let mut text = format!("{heading}\n\n{}", replay.positions[0].layout());
    let moves: Vec<String> = replay.moves.iter().map(|(played, _)| played.to_string()).collect();
    let stride = if arguments.boards { 1 } else { moves.len().max(1) };
    for (moves, after) in moves.chunks(stride).zip(replay.positions.iter().step_by(stride).skip(1)) {
        let rows: Vec<String> = moves.chunks(8).map(|row| row.join(" ")).collect();
        text += &format!("\n{}\n\n{}", rows.join("\n"), after.layout());
    }
    Ok(text)
}
