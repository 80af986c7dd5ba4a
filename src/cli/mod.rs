//! The `solitaire-gym` command: arguments and display only.

mod arguments;
mod bench;
mod eval;
mod export;
mod output;
mod play;
mod player;
mod recorder;
mod replay;
mod report;
mod screen;
mod sitting;
mod solve;
mod table;
mod train;

use std::process::ExitCode;

use crate::Error;
use clap::{Parser, Subcommand};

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
    Train(train::Arguments),
    /// Play agents on the same deals and compare them
    Eval(eval::Arguments),
    /// Write a model as ONNX or safetensors
    Export(export::Arguments),
    /// Check and show recorded games
    Replay(replay::Arguments),
    /// Decide which deals can be won, seeing every card
    Solve(solve::Arguments),
    /// Play in the terminal, or watch an agent
    Play(play::Arguments),
    /// Time this machine
    Bench(bench::Arguments),
}

/// Runs the command on this process's arguments. A program that has registered networks or
/// encodings of its own calls this to get every subcommand for them.
pub fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Train(arguments) => train::run(&arguments),
        Command::Eval(arguments) => eval::run(&arguments),
        Command::Export(arguments) => export::run(&arguments),
        Command::Replay(arguments) => replay::run(&arguments),
        Command::Solve(arguments) => solve::run(&arguments),
        Command::Play(arguments) => play::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever reads the output, such as `head`, has had enough.
        Err(Error::File { cause, .. }) if cause.kind() == std::io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(Error::Interrupted) => ExitCode::from(output::INTERRUPTED_STATUS),
        Err(error) => {
            output::note(format_args!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}
