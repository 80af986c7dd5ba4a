//! The arithmetic of the trainer's parts, and of PPO over them.

use solitaire_gym::burn::module::{Module, Param};
use solitaire_gym::burn::tensor::activation::log_softmax;
use solitaire_gym::burn::tensor::{Device, Tensor};
use solitaire_gym::learn::parts::{Actors, Experience, Loss, Rollout, Samples, Shard};
use solitaire_gym::learn::{Batch, Learner, Network, Output, Trainer};
use solitaire_gym::{ActionSet, Encode, Encoding, Random, Tournament, burn};

use crate::support::{assert_mentions, message};
use crate::training::tiny;

fn numbers(tensor: Tensor<1>) -> Vec<f32> {
    tensor.try_into_vec_as().unwrap()
}

/// Positions with these numbers of legal moves.
fn positions(moves: &[usize]) -> Batch {
    let spec = Tournament::spec(Encoding::Board);
    let mut batch = Batch::new(spec);
    moves.iter().for_each(|&count| batch.push(&vec![0; spec.size()], ActionSet::from_iter(0..count)));
    batch
}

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
    let steps = [
        [step(1.0, 2.0, 4.0, false), step(1.0, 2.0, 4.0, false)],
        [step(3.0, 4.0, 0.0, true), step(3.0, 4.0, 6.0, true)],
        [step(0.0, 1.0, 10.0, false), step(0.0, 1.0, 10.0, false)],
    ];
    let shard =
        Shard { positions: positions(&[1; 6]), rows: steps.concat(), weights: Vec::new(), games: Vec::new() };
    let mut rollout = Rollout { samples: Samples { shards: vec![shard] }, length: 3 };
    let learner =
        Learner::<Tournament, _>::with_network(&tiny("tournament").build().unwrap(), 1, by_action()).unwrap();
    learner.estimate_advantages(&mut rollout, 0.5, 0.5).unwrap();
    // The TD errors are 1, then -1 or 2, then 4; only the first step hears of the next.
    assert!(rollout.samples.rows().map(|step| step.advantage).eq([0.75, 1.5, -1.0, 2.0, 4.0, 4.0]));
    assert!(rollout.samples.rows().map(|step| step.value_target).eq([2.75, 3.5, 3.0, 6.0, 5.0, 5.0]));
}

#[test]
fn the_log_softmax_and_its_gradient_equal_burns_on_each_position_alone() {
    let (device, mut random) = (Device::flex().autodiff(), Random::new(0));
    let batch = positions(&[3, 1, 7, 2, 43]);
    let [logits, weights] = [(); 2].map(|()| {
        let values: Vec<f32> = batch.actions().iter().map(|_| 6.0 * random.fraction()).collect();
        Tensor::<1>::from_floats(values.as_slice(), &device)
    });
    let results = |operation: &dyn Fn(Tensor<1>) -> Tensor<1>| {
        let logits = logits.clone().require_grad();
        let result = operation(logits.clone());
        let gradient = logits.grad(&(result.clone() * weights.clone()).sum().backward()).unwrap();
        [numbers(result), numbers(gradient)].concat()
    };
    let ours = results(&|logits| batch.log_softmax(logits));
    let burns = results(&|logits| {
        Tensor::cat(
            (0..5).map(|position| log_softmax(logits.clone().slice(batch.moves_of(position)), 0)).collect(),
            0,
        )
    });
    assert_eq!(ours.len(), 2 * 56);
    assert!(ours.iter().zip(&burns).all(|(ours, burns)| (ours - burns).abs() < 1e-4), "{ours:?} {burns:?}");
}

#[test]
fn extreme_logits_keep_the_entropy_and_its_gradient_finite() {
    let batch = positions(&[1, 1, 2, 3]);
    let logits = [1e30, -1e30, f32::MAX, f32::MIN, 1e4, -1e4, 0.0];
    let logits = Tensor::<1>::from_floats(logits, &Device::flex().autodiff()).require_grad();
    let log_probabilities = batch.log_softmax(logits.clone());
    let entropy = -batch.sum_over_moves(log_probabilities.clone().exp() * log_probabilities);
    assert_eq!(numbers(entropy.clone()), [0.0; 4]);
    assert!(numbers(logits.grad(&entropy.sum().backward()).unwrap()).iter().all(|slope| slope.is_finite()));
}

/// A move's logit is a parameter of its action, and every position has the last parameter as its value.
#[derive(Module, Debug)]
struct ByAction {
    numbers: Param<Tensor<1>>,
}

impl Network for ByAction {
    fn forward(&self, batch: &Batch, _: &Device) -> Output {
        let rows = self.numbers.val().unsqueeze_dim::<2>(0).expand([batch.positions(), 44]) * 1.0;
        Output {
            logits: batch.legal_logits(rows.clone().narrow(1, 0, 43)),
            values: rows.narrow(1, 43, 1).squeeze_dim(1),
        }
    }

    fn architecture(&self) -> serde_json::Value {
        serde_json::json!({"name": "by-action"})
    }
}

fn by_action() -> ByAction {
    let mut random = Random::new(1);
    ByAction { numbers: Param::from_data([(); 44].map(|()| random.fraction()), &Device::flex()) }
}

/// Each step's terms by the textbook, in plain arithmetic: policy loss, value loss, entropy, and whether it is clipped.
fn textbook_terms(parameters: &[f64], rollout: &Rollout, clip: f64) -> Vec<[f64; 4]> {
    let Shard { positions, rows, .. } = &rollout.samples.shards[0];
    let terms = |(position, step): (usize, &Experience)| {
        let weights: Vec<f64> = positions.actions()[positions.moves_of(position)]
            .iter()
            .map(|&action| parameters[usize::from(action)].exp())
            .collect();
        let probabilities: Vec<f64> =
            weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect();
        let (ratio, advantage) =
            (probabilities[step.choice] / f64::from(step.log_probability).exp(), f64::from(step.advantage));
        [
            -(ratio * advantage).min(ratio.clamp(1.0 - clip, 1.0 + clip) * advantage),
            0.5 * (parameters[43] - f64::from(step.value_target)).powi(2),
            -probabilities.iter().map(|probability| probability * probability.ln()).sum::<f64>(),
            f64::from((ratio - 1.0).abs() > clip),
        ]
    };
    rows.iter().enumerate().map(terms).collect()
}

#[test]
fn ppos_second_epoch_has_the_textbooks_losses_and_gradient() {
    let config = |epochs: &str| {
        let config = tiny("tournament")
            .set("ppo.minibatches", "1")
            .set("ppo.learning_rate", "0.2")
            .set("ppo.epochs", epochs);
        config
            .set("ppo.shaping_fade", "0")
            .set("ppo.entropy", "0.3")
            .set("ppo.value_weight", "0.7")
            .build()
            .unwrap()
    };
    let trainer = |epochs| Trainer::<Tournament, _>::with_network(&config(epochs), 1, by_action()).unwrap();
    let ([mut one, mut two, mut observer], ppo) = (["1", "2", "1"].map(trainer), config("1").ppo);
    let [first, both] = [&mut one, &mut two]
        .map(|trainer| trainer.collect().and_then(|()| trainer.update()).unwrap().figures);
    let second_epoch = |name: &str| 2.0 * both[name] - first[name];

    let mut rollout =
        observer.actors.rollout(&observer.learner, ppo.rollout_steps, |_, _, reward| reward).unwrap();
    observer.estimate_advantages(&mut rollout, ppo.gamma, ppo.lambda).unwrap();
    observer.normalise_advantages(&mut rollout).unwrap();
    let parameters: Vec<f64> = numbers(one.network().numbers.val()).into_iter().map(f64::from).collect();
    let means = |parameters: &[f64]| -> [f64; 4] {
        let terms = textbook_terms(parameters, &rollout, ppo.clip);
        std::array::from_fn(|term| terms.iter().map(|step| step[term]).sum::<f64>() / terms.len() as f64)
    };
    for (name, expected) in
        ["policy_loss", "value_loss", "entropy", "clip_fraction"].into_iter().zip(means(&parameters))
    {
        assert!(
            (second_epoch(name) - expected).abs() < 1e-4,
            "{name}: {} against {expected}",
            second_epoch(name)
        );
    }
    assert!((0.1..0.9).contains(&second_epoch("clip_fraction")));

    let slope = |index: usize| {
        let [low, high] = [-1e-6, 1e-6].map(|change| {
            let mut moved = parameters.clone();
            moved[index] += change;
            let [policy, value, entropy, _] = means(&moved);
            policy + 0.7 * value - 0.3 * entropy
        });
        (high - low) / 2e-6
    };
    let norm = (0..44).map(|index| slope(index).powi(2)).sum::<f64>().sqrt();
    assert!(
        (second_epoch("gradient_norm") / norm - 1.0).abs() < 1e-3,
        "{} against {norm}",
        second_epoch("gradient_norm")
    );
}

#[test]
fn minibatches_hold_each_step_once_and_a_wrong_loss_is_an_error() {
    let mut learner =
        Learner::<Tournament, _>::with_network(&tiny("tournament").build().unwrap(), 3, by_action()).unwrap();
    let mut rollout =
        Actors::new(&mut learner, 50).unwrap().rollout(&learner, 7, |_, _, reward| reward).unwrap();
    rollout.samples.rows_mut().zip(0..).for_each(|(step, index)| step.reward = index as f32);
    let seen = std::sync::Mutex::new(Vec::new());
    let minibatches = learner.minibatches(&rollout.samples, 4).unwrap();
    for minibatch in &minibatches {
        assert!((85..=90).contains(&minibatch.count()));
        let noted = learner.gradient(minibatch, |network, chunk| {
            seen.lock().unwrap().extend(chunk.rows.iter().map(|step| step.reward as usize));
            Loss::new(network.forward(&chunk.positions, &chunk.device).values)
        });
        assert!((noted.unwrap().norm() - 1.0).abs() < 1e-6);
    }
    let mut seen = seen.into_inner().unwrap();
    seen.sort_unstable();
    assert!(seen.into_iter().eq(0..350));

    let mean = learner.gradient(&minibatches[0], |network, chunk| {
        Loss::new(network.forward(&chunk.positions, &chunk.device).values.mean())
    });
    assert_mentions(&message(mean), &["the loss has 1 numbers"]);
}

#[test]
fn thinning_keeps_the_share_favours_important_steps_and_leaves_the_mean_loss() {
    let mut learner =
        Learner::<Tournament, _>::with_network(&tiny("tournament").build().unwrap(), 2, by_action()).unwrap();
    let mut rollout =
        Actors::new(&mut learner, 256).unwrap().rollout(&learner, 100, |_, _, reward| reward).unwrap();
    // A tenth of the steps have a slope of 10 and the others of 1, so the mean is 1.9.
    rollout
        .samples
        .rows_mut()
        .zip(0..)
        .for_each(|(step, index)| step.advantage = if index % 10 == 0 { 10.0 } else { 1.0 });
    learner.thin(&mut rollout.samples, 0.3, |step| step.advantage).unwrap();
    let minibatch = learner.minibatches(&rollout.samples, 1).unwrap().remove(0);
    assert!((minibatch.count() as f64 / 25_600.0 - 0.3).abs() < 0.01);
    let weights = rollout.samples.shards.iter().flat_map(|shard| &shard.weights);
    assert!(rollout.samples.rows().zip(weights).all(|(step, &weight)| step.advantage < 10.0 || weight > 0.0));
    let gradient = learner.gradient(&minibatch, |network, chunk| {
        Loss::new(
            network.forward(&chunk.positions, &chunk.device).values * chunk.column(|step| step.advantage),
        )
    });
    assert!((gradient.unwrap().norm() - 1.9).abs() < 0.04);
}
