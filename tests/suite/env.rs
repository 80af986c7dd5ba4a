//! Single and batched environments.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::HashSet;

use solitaire_gym::deal::FIRST_TRAINING_DEAL;
use solitaire_gym::env::{Autoreset, Deals, Episode, Start, Transitions};
use solitaire_gym::games::{ten_across, tournament};
use solitaire_gym::{
    ActionSet, BatchEnv, Encoding, Env, EnvConfig, Game, Outcome, Random, Solitaire, TenAcross, Tournament,
};

use crate::support::{assert_mentions, for_all_rules, message};

for_all_rules!(
    a_batch_equals_single_environments,
    a_copy_matches_through_later_resets,
    stepping_does_not_allocate
);

struct CountingAllocator;

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

const SHORT: EnvConfig = EnvConfig {
    observation: Encoding::Features,
    reward: solitaire_gym::env::Reward::Progress,
    assist: true,
    max_steps: Some(40),
};

fn sample_masks(out: &Transitions, random: &mut Random) -> Vec<usize> {
    out.masks
        .rows()
        .into_iter()
        .map(|mask| ActionSet::from_mask(mask.to_slice().unwrap()).choose(random).unwrap())
        .collect()
}

fn a_batch_equals_single_environments<G: Solitaire>(rules: G::Rules) {
    for (autoreset, threads, envs) in [(Autoreset::SameStep, 3, 201), (Autoreset::NextStep, 1, 7)] {
        let mut batch =
            BatchEnv::<G>::new(rules, SHORT, envs).unwrap().autoreset(autoreset).threads(threads).unwrap();
        let (mut out, mut random, mut endings) = (batch.buffers(), Random::new(0), 0);
        batch.reset(11, &mut out).unwrap();
        let mut singles = vec![Env::<G>::new(rules, SHORT).unwrap(); envs];
        singles.iter_mut().zip(BatchEnv::<G>::row_seeds(11)).for_each(|(env, seed)| env.reset(Some(seed)));
        for _ in 0..90 {
            let actions = sample_masks(&out, &mut random);
            batch.step(&actions, &mut out).unwrap();
            for (row, env) in singles.iter_mut().enumerate() {
                let mut expected = (0.0, false, false, false);
                if env.episode().is_over() {
                    env.reset(None);
                } else {
                    let step = env.step(actions[row]).unwrap();
                    expected = (step.reward, step.terminated, step.truncated, env.game().is_won());
                }
                assert_eq!(
                    (out.rewards[row], out.terminated[row], out.truncated[row], out.won[row]),
                    expected
                );
                endings += usize::from(env.episode().is_over());
                if env.episode().is_over() && autoreset == Autoreset::SameStep {
                    assert_eq!(
                        (out.final_observations.row(row), out.final_masks.row(row)),
                        (env.observation().view(), env.action_mask().view())
                    );
                    env.reset(None);
                }
                assert_eq!(
                    (out.observations.row(row), out.masks.row(row)),
                    (env.observation().view(), env.action_mask().view())
                );
            }
        }
        assert!(endings >= 2 * envs);
    }
}

fn a_copy_matches_through_later_resets<G: Solitaire>(rules: G::Rules) {
    let play = |env: &mut Env<G>, steps: usize| {
        let step = |_| {
            let step = env.step(env.legal_actions().iter().last().unwrap()).unwrap();
            if env.episode().is_over() {
                env.reset(None);
            }
            (step, env.observation(), *env.game())
        };
        (0..steps).map(step).collect::<Vec<_>>()
    };
    let mut env = Env::<G>::new(rules, SHORT).unwrap();
    play(&mut env, 13);
    let (mut clone, mut restored) =
        (env.clone(), serde_json::from_str(&serde_json::to_string(&env).unwrap()).unwrap());
    let expected = play(&mut env, 100);
    assert_eq!(play(&mut clone, 100), expected);
    assert_eq!(play(&mut restored, 100), expected);
}

fn stepping_does_not_allocate<G: Solitaire>(rules: G::Rules) {
    let mut batch = BatchEnv::<G>::new(rules, SHORT, 8).unwrap();
    let (mut out, mut random) = (batch.buffers(), Random::new(0));
    for _ in 0..100 {
        let (actions, before) = (sample_masks(&out, &mut random), ALLOCATIONS.get());
        batch.step(&actions, &mut out).unwrap();
        assert_eq!(ALLOCATIONS.get(), before);
    }
}

fn tournament(config: EnvConfig) -> Env<Tournament> {
    Env::new(tournament::Rules::STANDARD, config).unwrap()
}

#[test]
fn deals_differ_across_rows_episodes_and_seeds() {
    let mut batch = BatchEnv::<Tournament>::new(tournament::Rules::STANDARD, SHORT, 50).unwrap();
    let (mut out, mut starts) = (batch.buffers(), HashSet::new());
    for seed in [0, 1] {
        batch.reset(seed, &mut out).unwrap();
        starts.extend(batch.episodes().map(|episode| *episode.game()));
        batch.reset_rows((0..50).map(|row| (row, None)), None, &mut out).unwrap();
        starts.extend(batch.episodes().map(|episode| *episode.game()));
    }
    assert_eq!(starts.len(), 200);
}

#[test]
fn seeded_resets_draw_only_training_deals() {
    let mut env = tournament(SHORT);
    for seed in 0..500 {
        env.reset(Some(seed));
        let number = env.start().deal.unwrap();
        assert!(number >= FIRST_TRAINING_DEAL);
        assert_eq!(*env.game(), Tournament::deal(tournament::Rules::STANDARD, number));
    }
}

pub fn dead_classic_deal() -> u64 {
    (0..)
        .find(|&number| Episode::new(TenAcross::deal(ten_across::Rules::CLASSIC, number), SHORT).is_over())
        .unwrap()
}

#[test]
fn a_game_that_is_over_at_once_is_skipped_or_refused() {
    let (rules, dead) = (ten_across::Rules::CLASSIC, dead_classic_deal());
    let mut env =
        Env::<TenAcross>::with_deals(Deals::Numbered { rules, first: dead, count: 2 }, SHORT).unwrap();
    for seed in 0..20 {
        env.reset(Some(seed));
        assert_eq!(env.start().deal, Some(dead + 1));
    }
    let before = env.clone();
    assert_mentions(&message(env.reset_to_deal(dead)), &[&dead.to_string(), "lost before its first action"]);
    assert_eq!(env, before);
    assert_mentions(
        &message(Env::<TenAcross>::with_deals(Deals::Listed(vec![Start::deal(rules, dead)]), SHORT)),
        &["over before"],
    );
}

#[test]
fn the_step_limit_truncates() {
    assert_eq!(
        [true, false].map(|assist| EnvConfig { assist, ..EnvConfig::default() }.step_limit()),
        [500, 2000]
    );
    let mut env = tournament(EnvConfig { max_steps: Some(3), ..SHORT });
    let steps = [(); 3].map(|()| env.step(env.legal_actions().iter().next().unwrap()).unwrap());
    assert_eq!(
        steps.map(|step| (step.terminated, step.truncated)),
        [(false, false), (false, false), (false, true)]
    );
    assert_eq!(env.episode().outcome(), Outcome::Truncated);
    assert_mentions(&message(env.step(0)), &["reset"]);
}

#[test]
fn an_observation_that_is_kept_does_not_change() {
    let mut env = tournament(SHORT);
    let (kept, bytes) = (env.observation(), env.observation().to_vec());
    env.step(env.legal_actions().iter().next().unwrap()).unwrap();
    assert_eq!(kept.to_vec(), bytes);
    assert_ne!(env.observation(), kept);
}

#[test]
fn a_bad_step_changes_no_game_of_a_batch() {
    let mut batch = BatchEnv::<Tournament>::new(tournament::Rules::STANDARD, SHORT, 4).unwrap();
    let (mut out, before) = (batch.buffers(), serde_json::to_string(&batch).unwrap());
    let mut actions = sample_masks(&out, &mut Random::new(0));
    assert_mentions(&message(batch.step(&actions[1..], &mut out)), &["3 actions for 4"]);
    assert_mentions(&message(batch.step(&actions, &mut Transitions::new(5, &batch.spec()))), &["do not fit"]);
    actions[3] = 42;
    assert_mentions(&message(batch.step(&actions, &mut out)), &["environment 3", "action 42", "not legal"]);
    assert_eq!(serde_json::to_string(&batch).unwrap(), before);
}

#[test]
fn a_custom_reward_sees_both_positions() {
    let mut batch = BatchEnv::<Tournament>::new(tournament::Rules::STANDARD, SHORT, 4).unwrap();
    let mut out = batch.buffers();
    let builds: Vec<usize> =
        batch.episodes().map(|episode| episode.legal_actions().iter().next().unwrap()).collect();
    batch
        .step_rewarding(&builds, &mut out, |before, after, _| {
            (after.cards_built() - before.cards_built()) as f32
        })
        .unwrap();
    assert_eq!(out.rewards.to_vec(), [1.0; 4]);
}

#[test]
fn a_stored_environment_of_version_1_goes_on_as_it_would_have() {
    let stored = std::fs::read_to_string(crate::support::data("env-v1.json")).unwrap();
    let (mut stored, mut fresh) =
        (serde_json::from_str::<Env<Tournament>>(&stored).unwrap(), tournament(EnvConfig::default()));
    fresh.reset(Some(1));
    assert_eq!(stored, fresh);
    stored.reset(None);
    assert_ne!(stored.start(), fresh.start());
}

#[test]
fn revisiting_returns_only_to_deals_that_were_not_won() {
    let batch = BatchEnv::<TenAcross>::new(ten_across::Rules::NO_REFILL, EnvConfig::default(), 1).unwrap();
    let (mut batch, mut random) = (batch.revisit_failures(0.5), Random::new(0));
    let (mut out, mut first_results, mut revisits) = (batch.buffers(), std::collections::HashMap::new(), 0);
    for _ in 0..400 {
        let start = *batch.episodes().next().unwrap().game();
        out.terminated[0] = false;
        while !out.terminated[0] {
            batch.step(&sample_masks(&out, &mut random), &mut out).unwrap();
        }
        assert_ne!(first_results.get(&start), Some(&true));
        revisits += usize::from(first_results.contains_key(&start));
        first_results.entry(start).or_insert(out.won[0]);
    }
    assert!((150..240).contains(&revisits), "{revisits}");
}
