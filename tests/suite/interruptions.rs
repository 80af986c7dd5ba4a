//! An interrupt ends long work, and leaves no wrong result behind.

use solitaire_gym::agents::{Advisor, BuiltIn};
use solitaire_gym::env::{Deals, Episode};
use solitaire_gym::eval::{EvalConfig, evaluate_watching};
use solitaire_gym::games::ten_across::{Rules, TenAcross};
use solitaire_gym::interrupt::Interrupt;
use solitaire_gym::solver::{Budget, Solution, SolvedGame, solve, solve_exhaustively, survey};
use solitaire_gym::{EnvConfig, Error, Game, Outcome, record};

use crate::support::data;

fn raised() -> Interrupt {
    let interrupt = Interrupt::default();
    interrupt.raise();
    interrupt
}

#[test]
fn only_the_work_that_watches_is_interrupted() {
    let game = TenAcross::deal(Rules::STANDARD, 0);
    for solve in [solve, solve_exhaustively] {
        assert_eq!(raised().watch(|| solve(&game, Budget::default())), Solution::Unknown);
        assert!(matches!(solve(&game, Budget::default()), Solution::Won(_)));
    }
    let path = data("records-v1.jsonl");
    assert!(matches!(raised().watch(|| record::lines(&path).map(drop)), Err(Error::Interrupted)));
}

#[test]
fn every_game_that_was_finished_is_handed_over_and_no_other() {
    let deals = Deals::<TenAcross>::evaluation(Rules::STANDARD, 1000);
    let (interrupt, mut solved) = (Interrupt::default(), Vec::new());
    let digest = |game: &SolvedGame<TenAcross>| {
        (game.start.deal == Some(2)).then(|| interrupt.raise());
        game.solution.clone()
    };
    let keep = |solution| {
        solved.push(matches!(solution, Solution::Won(_)));
        Ok(())
    };
    let result = interrupt.watch(|| survey(&deals, Budget::default(), 1, digest, keep));
    assert!(matches!(result, Err(Error::Interrupted)));
    assert_eq!(solved, [true; 3]);

    let (interrupt, mut played) = (Interrupt::default(), 0);
    let (agent, config) =
        (BuiltIn::Search { nodes: 100_000 }, EvalConfig { threads: 3, ..EvalConfig::default() });
    let result = interrupt.watch(|| {
        evaluate_watching(
            &agent,
            &deals,
            &config,
            |_| (),
            |game, ()| {
                assert_eq!((game.index, game.outcome), (played, Outcome::Won));
                played += 1;
                interrupt.raise();
                Ok(())
            },
        )
    });
    assert!(matches!(result, Err(Error::Interrupted)) && (8..1000).contains(&played), "{played}");
}

#[test]
fn an_interrupted_search_changes_no_later_advice() {
    let agent = BuiltIn::Search { nodes: 20_000 };
    let play = |is_disturbed: bool| {
        let mut episode = Episode::new(TenAcross::deal(Rules::CLASSIC, 1), EnvConfig::default());
        let (mut advisor, mut taken, mut interruptions) = (Advisor::new(&agent, episode, 0), Vec::new(), 0);
        while !episode.is_over() {
            let disturbed =
                is_disturbed.then(|| raised().watch(|| advisor.advise(&agent, &taken)).ok()).flatten();
            interruptions += usize::from(is_disturbed && disturbed.is_none());
            let action = disturbed.unwrap_or_else(|| advisor.advise(&agent, &taken).unwrap());
            episode.step(action).unwrap();
            taken.push(action);
        }
        assert_eq!(interruptions > 1, is_disturbed);
        taken
    };
    assert_eq!(play(true), play(false));
}
