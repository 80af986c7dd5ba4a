//! Training configs.

use solitaire_gym::env::Deals;
use solitaire_gym::learn::{ConfigBuilder, TrainConfig};
use solitaire_gym::{Encoding, GameSpec, Result, Tournament};

use crate::support::{assert_mentions, message};

fn from_text(text: &str) -> Result<TrainConfig> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ma config é.toml");
    std::fs::write(&path, text).unwrap();
    ConfigBuilder::file(&path)?.build()
}

#[test]
fn each_games_default_is_its_file_and_survives_being_written() {
    for game in GameSpec::names() {
        let config = ConfigBuilder::game(game).build().unwrap();
        assert_eq!(
            ConfigBuilder::game_or_file(&format!("configs/{game}.toml")).unwrap().build().unwrap(),
            config
        );
        assert_eq!(from_text(&config.to_toml().unwrap()).unwrap(), config);
    }
}

#[test]
fn a_config_as_people_type_it_needs_only_what_differs() {
    let mut expected = ConfigBuilder::game("ten-across").build().unwrap();
    (expected.steps, expected.seconds, expected.ppo.gamma, expected.env.observation) =
        (Some(1_000_000), None, 1.0, Encoding::Board);
    let typed = [
        "game = 'ten-across'\nsteps = 1_000_000\nenv.observation = 'board'\n[ppo]\ngamma = 1.0",
        "\u{feff}\r\nGame = \"Ten_Across\"\r\n\r\nsteps=1e6\r\n[Env]\r\nobservation = \"Board\"\r\n[PPO]\r\n  gamma = 1 \r\n",
    ];
    for text in typed {
        assert_eq!(from_text(text).unwrap(), expected);
    }
    let set = ConfigBuilder::game("ten across")
        .set("steps", "1e6")
        .set("env.observation", "board")
        .set("ppo.gamma", "1");
    assert_eq!(set.build().unwrap(), expected);
}

#[test]
fn a_bad_config_is_named_by_file_key_and_cause() {
    let cases: [(&str, &[&str]); 12] = [
        ("[ppo]\nlearning_rte = 1", &["did you mean `ppo.learning_rate`"]),
        ("learning_rate = 0.1", &["did you mean `ppo.learning_rate`"]),
        ("rules.gahter = true", &["did you mean `rules.gather`"]),
        ("ppo.gamma = 1.5", &["ppo.gamma", "from 0 to 1"]),
        ("ppo.clip = nan", &["ppo.clip", "NaN"]),
        ("ppo.envs = 1e12", &["ppo.envs", "65536"]),
        ("ppo.envs = -1", &["ppo.envs", "-1"]),
        ("network.width = 1000000", &["network.width", "2048"]),
        ("network.width = 2048\nppo.envs = 9000", &["ppo.envs times"]),
        ("env.reward = 'dense'", &["env.reward", "sparse"]),
        ("steps = 5\nseconds = 5", &["not both"]),
        ("seed = = 1", &["line 2"]),
    ];
    for (text, parts) in cases {
        assert_mentions(
            &message(from_text(&format!("game = 'tournament'\n{text}"))),
            &[&["config é.toml"], parts].concat(),
        );
    }
    assert_mentions(&message(from_text("seed = 1")), &["config é.toml", "game = "]);
    assert_mentions(&message(from_text(&"#".repeat(2 << 20))), &["1 MB"]);
}

#[test]
fn the_final_evaluation_avoids_the_deals_that_were_trained_on() {
    let first_unseen = |first: &str, count: &str| {
        let config = ConfigBuilder::game("tournament")
            .set("deals.first", first)
            .set("deals.count", count)
            .build()
            .unwrap();
        let Deals::Numbered { first, .. } = config.unseen_deals::<Tournament>().unwrap() else {
            panic!("numbered deals")
        };
        first
    };
    assert_eq!(
        [first_unseen("0", "500"), first_unseen("19999", "2"), first_unseen("20000", "9")],
        [500, 20_001, 0]
    );
}
