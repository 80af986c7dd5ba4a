//! Running the command as a user does.

use std::fs;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::assert_mentions;

pub const TINY: &str = "--threads 2 --set ppo.envs=32 --set ppo.rollout_steps=16 --set report.validation_deals=4 --set report.evaluation_deals=20";

/// An empty folder to run the command in.
pub struct Desk(TempDir);

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::Builder::new().prefix("bureau é ").tempdir().unwrap())
    }

    pub fn spawn(&self, arguments: &str) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_solitaire-gym"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    #[track_caller]
    pub fn outputs(&self, arguments: &str, status: i32) -> [String; 2] {
        let output = self.spawn(arguments).wait_with_output().unwrap();
        let texts = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{arguments}: {}", texts[1]);
        texts
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        self.outputs(arguments, 0)[0].clone()
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Vec<Value> {
        self.run(&format!("{arguments} --json"))
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    #[track_caller]
    pub fn refuses(&self, arguments: &str, parts: &[&str]) {
        assert_mentions(&self.outputs(arguments, 1)[1], parts);
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_default()
    }

    pub fn wait_until(&self, child: &mut Child, is_ready: impl Fn(&Self) -> bool) {
        while !is_ready(self) && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
    }
}
