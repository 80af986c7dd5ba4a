//! The `solitaire-gym` command: arguments and display only.

mod arguments;
mod bench;
mod compare;
mod eval;
mod export;
mod hint;
mod output;
mod play;
mod player;
mod recorder;
mod replay;
mod screen;
mod solve;
mod sweep;
mod train;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::Error;

/// Train, evaluate and export agents for the solitaires Ten Across and Tournament.
#[derive(Parser)]
#[command(name = "solitaire-gym", version, after_help = format!("Games: {}", crate::GameSpec::names().join(", ")))]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Train a network, then evaluate it on unseen deals
    #[command(
        after_help = "Example:\n  solitaire-gym train tournament --steps 1e7 --set ppo.entropy=0.05 --out runs/mine"
    )]
    Train(train::Arguments),
    /// Train every combination of some settings on several seeds, then compare them
    #[command(
        after_help = "Example:\n  solitaire-gym sweep tournament --vary ppo.entropy=0.02,0.1 --seeds 5 --steps 5e6 --out runs/entropy"
    )]
    Sweep(sweep::Arguments),
    /// Compare the settings of sweeps and runs, over their seeds
    #[command(after_help = "Example:\n  solitaire-gym compare runs/entropy --report report.html")]
    Compare(compare::Arguments),
    /// Play agents on the same deals and compare them
    #[command(
        after_help = "Example:\n  solitaire-gym eval tournament --agent greedy runs/mine pretrained --report report.html"
    )]
    Eval(eval::Arguments),
    /// Write a model as ONNX or safetensors
    #[command(after_help = "Example:\n  solitaire-gym export runs/mine --out model.onnx")]
    Export(export::Arguments),
    /// Check and show recorded games
    #[command(after_help = "Example:\n  solitaire-gym replay games.jsonl --check")]
    Replay(replay::Arguments),
    /// Decide which deals can be won, seeing every card
    #[command(after_help = "Example:\n  solitaire-gym solve ten-across --deals 1000 --record solved.jsonl")]
    Solve(solve::Arguments),
    /// Rank the moves after each record's last one
    #[command(after_help = "Example:\n  solitaire-gym hint game.jsonl --agent pretrained")]
    Hint(hint::Arguments),
    /// Play in the terminal, or watch an agent
    #[command(after_help = "Example:\n  solitaire-gym play tournament --deal 7 --agent pretrained")]
    Play(play::Arguments),
    /// Time this machine
    #[command(after_help = "Example:\n  solitaire-gym bench tournament board envs=256")]
    Bench(bench::Arguments),
}

/// Runs the command on this process's arguments. A program that has registered networks or
/// encodings of its own calls this to get every subcommand for them.
pub fn main() -> ExitCode {
    run(std::env::args_os()).into()
}

/// [`main`] on other arguments, of which the first is the program's name; returns the exit status. The
/// handlers for Ctrl-C and other signals stay in place, so the process should then end.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli.command,
        // `--help` and `--version` end here too.
        Err(error) => {
            error.print().ok();
            return error.exit_code() as u8;
        }
    };
    let result = match command {
        Command::Train(arguments) => train::run(&arguments),
        Command::Sweep(arguments) => sweep::run(&arguments),
        Command::Compare(arguments) => compare::run(&arguments),
        Command::Eval(arguments) => eval::run(&arguments),
        Command::Export(arguments) => export::run(&arguments),
        Command::Replay(arguments) => replay::run(&arguments),
        Command::Solve(arguments) => solve::run(&arguments),
        Command::Hint(arguments) => hint::run(&arguments),
        Command::Play(arguments) => play::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
    };
    match result {
        Ok(()) => 0,
        // Whoever reads the output, such as `head`, has had enough.
        Err(Error::File { cause, .. }) if cause.kind() == std::io::ErrorKind::BrokenPipe => 0,
        Err(Error::Interrupted) => output::INTERRUPTED_STATUS,
        Err(error) => {
            output::note(format_args!("error: {error}"));
            1
        }
    }
}
