//! Training configs.

use solitaire_gym::learn::{ConfigBuilder, Model, TrainConfig};
use solitaire_gym::{Assist, Encoding, GameSpec, Result, with_game};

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
    let mut expected = ConfigBuilder::game("ten-across").set("env.observation", "board").build().unwrap();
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
        ("rules.gahter = true", &["did you mean `gather`"]),
        ("ppo.gamma = 1.5", &["ppo.gamma", "from 0 to 1"]),
        ("ppo.clip = nan", &["ppo.clip", "NaN"]),
        ("ppo.envs = 1e12", &["ppo.envs", "65536"]),
        ("ppo.envs = -1", &["ppo.envs", "-1"]),
        ("network.width = 1000000", &["network.width", "2048"]),
        ("ppo.rollout_steps = 2048\nppo.envs = 9000", &["ppo.envs times"]),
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
fn an_unknown_key_or_rule_lists_only_its_own_kind() {
    let refusal = |key: &str| message(ConfigBuilder::game("tournament").set(key, "true").build());
    assert!(refusal("rules.foo").ends_with("(choices: deal_any_time, fill_before_deal, gather)"));
    assert!(refusal("network.foo").ends_with("(choices: network.hidden, network.name, network.width)"));
    assert_mentions(&refusal("when.tuesday.seed"), &["situation `tuesday`", "no_assist"]);
    assert_mentions(&refusal("when.init.env.assist"), &["env.assist decides"]);
}

#[test]
fn an_error_names_the_file_only_if_the_file_is_at_fault() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.toml");
    std::fs::write(&path, "game = 'tournament'\nsteps = 5\nppo.clip = 0.1").unwrap();
    let file = ConfigBuilder::file(&path).unwrap();
    assert!(message(file.set("ppo.rollout_steps", "0").build()).starts_with("ppo.rollout_steps must"));
    std::fs::write(&path, "game = 'tournament'\nppo.gamma = 2").unwrap();
    assert_mentions(
        &message(ConfigBuilder::file(&path).unwrap().set("seed", "1").build()),
        &["mine.toml: ppo.gamma"],
    );
}

#[test]
fn no_default_is_undiscounted_where_positions_can_repeat() {
    for game in GameSpec::all() {
        for (assist, init) in [(true, false), (false, false), (true, true), (false, true)] {
            let config = ConfigBuilder::game(game.name()).set("env.assist", &assist.to_string());
            let config = if init { config.set("init", "pretrained") } else { config }.build().unwrap();
            let can_repeat = !assist || with_game!(game, G => G::CAN_REPEAT);
            assert_eq!(config.ppo.gamma < 1.0, can_repeat, "{game} {assist}");
            assert_eq!(config.ppo.learning_rate < 0.001 && config.ppo.entropy < 0.01, init, "{game}");
        }
    }
    assert!(
        from_text(&format!("game = 'tournament'\n{}", include_str!("../../configs/defaults.toml")))
            .unwrap()
            .ppo
            .gamma
            < 1.0
    );
}

#[test]
fn a_when_table_overrides_its_own_file_but_not_a_later_setting() {
    let text = "game = 'tournament'\nppo.clip = 0.3\nppo.learning_rate = 0.01\n[when.no_assist]\nppo.clip = 0.4\n[when.no_assist.when.init]\nppo.clip = 0.5";
    let with = |first_lines: &str| from_text(&format!("{first_lines}\n{text}")).unwrap().ppo;
    let all = ["", "init = 'pretrained'", "env.assist = false", "env.assist = false\ninit = 'pretrained'"]
        .map(with);
    assert_eq!(all.each_ref().map(|ppo| ppo.clip), [0.3, 0.3, 0.4, 0.5]);
    assert!(all.iter().all(|ppo| ppo.learning_rate == 0.01));
}

#[test]
fn the_rules_and_not_the_name_choose_the_defaults_and_the_pretrained_model() {
    let renamed =
        ConfigBuilder::game("ten-across").set("rules.face_down", "true").set("rules.whole_runs", "true");
    let (renamed, classic) =
        (renamed.build().unwrap(), ConfigBuilder::game("ten-across-classic").build().unwrap());
    assert_eq!(renamed.differences(&classic).unwrap().into_keys().collect::<Vec<_>>(), ["game"]);
    let trained_on = |game: &str, rule: &str, value: bool| {
        let game =
            game.parse::<GameSpec>().unwrap().with_options(&[(rule.to_owned(), value)].into()).unwrap();
        Model::pretrained(&game).unwrap().info.game.name()
    };
    assert_eq!(trained_on("ten-across", "face_down", true), "ten-across-classic");
    assert_eq!(trained_on("ten-across-classic", "whole_runs", false), "ten-across-classic");
    assert_eq!(trained_on("ten-across-no-refill", "refill_cells", true), "ten-across");
    assert_eq!(trained_on("tournament", "gather", false), "tournament-two-deals");
    assert_eq!(trained_on("tournament", "deal_any_time", true), "tournament");
}

#[test]
fn the_board_selects_the_card_graph_unless_the_config_means_another_network() {
    let network = |text: &str| from_text(&format!("game = 'tournament'\n{text}")).unwrap().network;
    assert_eq!(network("env.observation = 'board'").name, "card-graph");
    assert_eq!(network("env.observation = 'board'\nnetwork.hidden = 8").name, "move-scorer");
    assert_eq!(network("[when.board]\nnetwork.rounds = 2").name, "move-scorer");
    assert_eq!(network("env.observation = 'board'\n[when.board]\nnetwork.rounds = 2").sizes["rounds"], 2);
    let own = ConfigBuilder::game("tournament").set("network.name", "mine").set("network.hidden", "8");
    assert_eq!(own.build().unwrap().network.name, "mine");
    assert_mentions(
        &message(from_text("game = 'tournament'\nnetwork.name = 'card-graph'")),
        &["reads a game's `board`"],
    );
}

#[test]
fn only_the_default_batch_of_a_timed_run_grows_with_the_threads() {
    let envs = |threads, settings: &[(&str, &str)]| {
        let config = ConfigBuilder::game("tournament").for_threads(threads);
        settings.iter().fold(config, |config, (key, value)| config.set(key, value)).build().unwrap().ppo.envs
    };
    assert_eq!([1, 4, 5, 64, 1024].map(|threads| envs(threads, &[])), [256, 256, 320, 4096, 16_384]);
    assert_eq!(envs(64, &[("ppo.envs", "32")]), 32);
    for setting in [("steps", "1e6"), ("ppo.rollout_steps", "4096"), ("env.observation", "board")] {
        assert_eq!(envs(64, &[setting]), 256, "{setting:?}");
    }
}

#[test]
fn going_on_from_a_model_explores_little_whether_the_game_or_its_file_is_named() {
    for source in
        GameSpec::names().into_iter().flat_map(|game| [game.to_owned(), format!("configs/{game}.toml")])
    {
        let config = ConfigBuilder::game_or_file(&source).unwrap().set("init", "pretrained");
        assert_eq!(config.build().unwrap().ppo.entropy, 0.005, "{source}");
    }
}
