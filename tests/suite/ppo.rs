//! The arithmetic of PPO.

use solitaire_gym::Random;
use solitaire_gym::burn::tensor::activation::log_softmax;
use solitaire_gym::burn::tensor::{Device, Tensor};
use solitaire_gym::learn::ppo::{Experience, Objective, estimate_advantages};

const OBJECTIVE: Objective = Objective {
    clip: 0.2,
    entropy_weight: 0.3,
    value_weight: 0.7,
    advantage_mean: 0.1,
    advantage_scale: 2.0,
};

#[test]
fn advantages_match_a_worked_example_for_both_endings() {
    let step = |reward, value, next_value, ends_game| Experience {
        reward,
        value,
        next_value,
        ends_game,
        ..Experience::default()
    };
    // Two environments, whose second steps end their games: by the rules, and by the step limit.
    let mut steps = [
        [step(1.0, 2.0, 4.0, false), step(1.0, 2.0, 4.0, false)],
        [step(3.0, 4.0, 0.0, true), step(3.0, 4.0, 6.0, true)],
        [step(0.0, 1.0, 10.0, false), step(0.0, 1.0, 10.0, false)],
    ];
    estimate_advantages(steps.as_flattened_mut(), 2, 0.5, 0.5);
    // The surprises are 1, then -1 or 2, then 4; only the first step hears of the next.
    assert_eq!(steps.map(|pair| pair.map(|step| step.advantage)), [[0.75, 1.5], [-1.0, 2.0], [4.0, 4.0]]);
}

#[test]
fn the_loss_and_its_gradient_equal_burns_autodiff_of_the_textbook_formula() {
    let (device, mut random, mut clipped) = (Device::flex().autodiff(), Random::new(0), 0.0);
    for _ in 0..200 {
        let moves = 1 + random.below(6) as usize;
        let mut logits: Vec<f32> = (0..moves).map(|_| 3.0 * random.fraction()).collect();
        let [mut value, old_value, advantage, drift] = [(); 4].map(|()| random.fraction() - 0.5);
        let choice = random.below(moves as u64) as usize;

        let [inputs, predicted] =
            [&logits[..], &[value]].map(|numbers| Tensor::<1>::from_floats(numbers, &device).require_grad());
        let log_probabilities = log_softmax(inputs.clone(), 0);
        let chosen = log_probabilities.clone().narrow(0, choice, 1);
        let log_probability = chosen.clone().into_scalar::<f32>() + drift;
        let (ratio, normalised) = ((chosen - log_probability).exp(), (advantage - 0.1) * 2.0);
        let policy = -(ratio.clone() * normalised).min_pair(ratio.clamp(0.8, 1.2) * normalised);
        let entropy = -(log_probabilities.clone().exp() * log_probabilities).sum();
        let error = predicted.clone() - (old_value + advantage);
        let loss = policy + error.clone() * error * (0.5 * 0.7) - entropy * 0.3;
        let gradients = loss.backward();
        let mut expected = [inputs, predicted]
            .map(|input| input.grad(&gradients).unwrap().try_into_vec_as::<f32>().unwrap())
            .concat();
        expected.push(loss.into_scalar());

        let step =
            Experience { choice, log_probability, value: old_value, advantage, ..Experience::default() };
        let totals = OBJECTIVE.differentiate(&step, &mut logits, &mut value);
        logits.extend([value, (totals.policy + 0.7 * totals.value - 0.3 * totals.entropy) as f32]);
        assert!(
            logits.iter().zip(&expected).all(|(ours, burns)| (ours - burns).abs() < 1e-5),
            "{logits:?} against {expected:?}"
        );
        clipped += totals.clipped;
    }
    assert!((50.0..150.0).contains(&clipped));
}

#[test]
fn extreme_logits_keep_everything_finite() {
    for mut logits in [vec![1e30], vec![-1e30], vec![f32::MAX, f32::MIN], vec![1e4, -1e4, 0.0]] {
        let totals = OBJECTIVE.differentiate(
            &Experience { advantage: 1.0, ..Experience::default() },
            &mut logits,
            &mut 0.0,
        );
        assert!(logits.iter().all(|derivative| derivative.is_finite()), "{logits:?}");
        assert!((totals.policy + totals.kl).is_finite() && totals.entropy == 0.0);
    }
}
