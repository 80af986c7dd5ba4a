//! The solver and the search agent.

use solitaire_gym::agents::{Agent, BuiltIn};
use solitaire_gym::env::{Deals, Episode, Start};
use solitaire_gym::eval::{EvalConfig, evaluate};
use solitaire_gym::games::{ten_across, tournament};
use solitaire_gym::record::Replay;
use solitaire_gym::solver::{
    Budget, Solution, SolvedGame, search_quickly, solve, solve_exhaustively, survey,
};
use solitaire_gym::stats::wilson_interval;
use solitaire_gym::{Encoding, EnvConfig, Outcome, Random, Solitaire, TenAcross, Tournament};

use crate::evaluation::games;
use crate::support::{Endgames, for_all_rules, judged_endgames};

for_all_rules!(
    pruned_search_agrees_with_brute_force,
    no_position_on_the_way_to_a_win_is_called_lost,
    the_agent_does_not_peek
);

const SMALL: Budget = Budget { nodes: 30_000, memory_mb: 64 };

fn replayed<G: Solitaire>(game: G, solution: &Solution) -> Replay<G> {
    let solved =
        SolvedGame { start: Start::position(game), solution: solution.clone(), positions_searched: 0 };
    Replay::new(&solved.record()).unwrap()
}

/// `SOLITAIRE_GYM_ENDGAMES` sets how many lost positions, and as many won ones, are tried.
fn pruned_search_agrees_with_brute_force<G: Endgames>(rules: G::Rules) {
    let each = std::env::var("SOLITAIRE_GYM_ENDGAMES").map_or(50, |count| count.parse().unwrap());
    for (mut game, is_winnable) in judged_endgames::<G>(rules, each) {
        game.settle(|_, _| ());
        for solution in [solve_exhaustively(&game, Budget::default()), solve(&game, Budget::default())] {
            assert_eq!(solution == Solution::Unwinnable, !is_winnable, "{rules:?} {:?}", game.position());
            assert_eq!(replayed(game, &solution).outcome == Outcome::Won, is_winnable);
        }
    }
}

/// Random and greedy play know nothing of the prunings, so their wins test those on full deals. Where
/// they rarely win, the quick search supplies the wins; each is replayed through the plain rules.
fn no_position_on_the_way_to_a_win_is_called_lost<G: Solitaire>(rules: G::Rules) {
    const WINS: usize = 25;
    let deals = Deals::<G>::validation(rules, 150);
    let played =
        [BuiltIn::Random, BuiltIn::Greedy].map(|agent| games(&agent, &deals, &EvalConfig::default()));
    let played = played.iter().flatten().map(|game| Replay::<G>::new(&game.record()).unwrap());
    let searched = (0..2000).map(|index| {
        let mut game = G::deal(rules, (1 << 31) + index);
        game.settle(|_, _| ());
        replayed(game, &Solution::Won(search_quickly(&game, SMALL).actions))
    });
    let wins: Vec<_> =
        played.chain(searched).filter(|game| game.outcome == Outcome::Won).take(WINS).collect();
    assert_eq!(wins.len(), WINS, "{rules:?}");
    for (position, _) in wins.iter().flat_map(|game| game.decisions(true).unwrap()) {
        assert_ne!(solve_exhaustively(&position, Budget { nodes: 100, ..SMALL }), Solution::Unwinnable);
        assert!(!position.is_provably_lost(), "{rules:?} {:?}", position.position());
    }
}

fn the_agent_does_not_peek<G: Solitaire>(rules: G::Rules) {
    assert_does_not_peek::<G>(&BuiltIn::Search { nodes: 20_000 }, rules);
}

/// The agent plays two orders of the unseen cards alike for as long as they look alike.
pub fn assert_does_not_peek<G: Solitaire>(agent: &impl Agent<G>, rules: G::Rules) {
    let mut compared = 0;
    for (number, assist) in [(1 << 31, true), ((1 << 31) + 1, true), ((1 << 31) + 2, false)] {
        let config = EvalConfig {
            env: EnvConfig { assist, observation: Encoding::Board, ..EnvConfig::default() },
            ..EvalConfig::default()
        };
        let mut worlds = [G::deal(rules, number); 2];
        worlds[1].resample_unseen(&mut Random::new(number));
        let played =
            worlds.map(|world| games(agent, &Deals::Listed(vec![Start::position(world)]), &config).remove(0));
        let mut episodes = worlds.map(|world| Episode::new(world, config.env));
        for (first, second) in played[0].actions.iter().zip(&played[1].actions) {
            if episodes[0].observation() != episodes[1].observation() {
                break;
            }
            assert_eq!(first, second);
            compared += usize::from(episodes[0].game() != episodes[1].game());
            for episode in &mut episodes {
                episode.step((*first).into()).unwrap();
            }
        }
    }
    assert_eq!(compared > 0, G::deal(rules, 0).unseen_cards() > 0, "{rules:?}");
}

#[test]
fn the_agent_wins_with_assist_on_and_off() {
    for assist in [true, false] {
        let config =
            EvalConfig { env: EnvConfig { assist, ..EnvConfig::default() }, ..EvalConfig::default() };
        let agent = BuiltIn::Search { nodes: 100_000 };
        assert!(
            evaluate(&agent, &Deals::<Tournament>::validation(tournament::Rules::STANDARD, 30), &config)
                .unwrap()
                .summary()
                .wins
                >= 24
        );
        assert_eq!(
            evaluate(&agent, &Deals::<TenAcross>::validation(ten_across::Rules::STANDARD, 100), &config)
                .unwrap()
                .summary()
                .wins,
            100
        );
    }
}

#[test]
fn undecided_deals_count_against_both_bounds() {
    let deals = Deals::<TenAcross>::validation(ten_across::Rules::CLASSIC, 60);
    let check = |game: &SolvedGame<TenAcross>| {
        assert_eq!(
            replayed(game.start.game, &game.solution).outcome == Outcome::Won,
            matches!(game.solution, Solution::Won(_))
        );
    };
    let found = survey(&deals, SMALL, 2, check, |()| Ok(())).unwrap();
    assert!(found.winnable > 0 && found.unwinnable > 0 && found.unknown > 0, "{found:?}");
    assert_eq!(found.winnable + found.unwinnable + found.unknown, 60);
    assert_eq!(
        found.ci95,
        [wilson_interval(found.winnable, 60)[0], wilson_interval(60 - found.unwinnable, 60)[1]]
    );
    let cramped =
        survey(&deals, Budget { memory_mb: 1, ..Budget::default() }, 2, check, |()| Ok(())).unwrap();
    assert!(cramped.unknown > 0);
}
