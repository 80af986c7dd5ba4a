//! The set of deals that a model has met, against a plain set.

use std::collections::BTreeSet;

use serde_json::json;
use solitaire_gym::deal::FIRST_VALIDATION_DEAL;
use solitaire_gym::env::{Deals, Start, TrainedOn};
use solitaire_gym::games::ten_across::Rules;
use solitaire_gym::{Game, Random, TenAcross};

fn start(number: u64) -> Start<TenAcross> {
    Start::deal(Rules::STANDARD, number)
}

fn range(first: u64, count: u64) -> TrainedOn {
    TrainedOn::of(&Deals::<TenAcross>::Numbered { rules: Rules::STANDARD, first, count })
}

fn listed(numbers: impl IntoIterator<Item = u64>) -> TrainedOn {
    TrainedOn::of(&Deals::Listed(numbers.into_iter().map(start).collect()))
}

#[test]
fn unions_of_ranges_and_lists_answer_as_a_plain_set_does() {
    let mut random = Random::new(0);
    for _ in 0..50 {
        let (mut set, mut plain) = (TrainedOn::default(), BTreeSet::new());
        for _ in 0..random.below(6) {
            let (first, count) = (random.below(100), random.below(12));
            let singles = [(); 3].map(|()| random.below(100));
            set = set.union(&range(first, count)).union(&listed(singles));
            plain.extend((first..first + count).chain(singles));
        }
        assert_eq!(set, listed(plain.iter().copied()), "equal sets are stored alike");
        assert_eq!(serde_json::from_value::<TrainedOn>(json!(set)).unwrap(), set);
        for from in 0..120 {
            assert_eq!(set.contains(&start(from)), plain.contains(&from));
            let count = 1 + random.below(10);
            let unseen = (from..).find(|&first| plain.range(first..first + count).next().is_none());
            assert_eq!(Some(set.first_unseen(from, count)), unseen);
        }
    }
}

#[test]
fn a_stored_set_may_have_its_ranges_in_any_order() {
    let stored: TrainedOn =
        serde_json::from_value(json!({"deals": [[20, 29], [0, 9], [5, 6], [10, 12]]})).unwrap();
    assert_eq!(stored, range(0, 13).union(&range(20, 10)));
}

#[test]
fn too_many_ranges_are_joined_across_the_narrowest_gaps_and_lose_no_deal() {
    // Each gap is wider than the one before.
    let numbers: Vec<u64> = (1..=1500).map(|index| index * index).collect();
    let set = listed(numbers.iter().copied());
    assert_eq!(json!(set)["deals"].as_array().unwrap().len(), 1024);
    assert!(numbers.iter().all(|&number| set.contains(&start(number))));
    assert!(set.contains(&start(2)) && !set.contains(&start(1500 * 1500 - 1)));
}

#[test]
fn a_position_without_a_number_is_known_by_its_cards() {
    let unnumbered = |number| Start::position(TenAcross::deal(Rules::STANDARD, number));
    let set = TrainedOn::of_starts([7, FIRST_VALIDATION_DEAL + 3, 1 << 40].map(unnumbered).iter());
    assert!(set.contains(&unnumbered(1 << 40)) && !set.contains(&unnumbered(8)));
    assert!(set.contains(&start(7)) && set.contains(&start(FIRST_VALIDATION_DEAL + 3)));
    assert_eq!(set.first_unseen(0, 10), 8);
}

#[test]
fn many_scattered_training_deals_leave_the_evaluation_deals_unseen() {
    use solitaire_gym::env::Start;
    use solitaire_gym::games::tournament::{Rules, Tournament};
    let mut random = solitaire_gym::Random::new(3);
    let numbers = std::iter::repeat_with(|| random.word() | 1 << 32).take(3000).chain([5, 1 << 32]);
    let starts = numbers.map(|number| Start::<Tournament>::deal(Rules::STANDARD, number)).collect();
    assert_eq!(TrainedOn::of(&solitaire_gym::env::Deals::Listed(starts)).first_unseen(0, 20_000), 6);
}
