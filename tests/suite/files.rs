//! No output destroys a file that it was not meant to replace.

use std::fs;
use std::path::Path;

use solitaire_gym::files::{AtomicFile, check_distinct, write_atomically};
use solitaire_gym::record::{Record, Recorder};
use solitaire_gym::{Error, Result};
use tempfile::TempDir;

use crate::support::{assert_mentions, message};

const LINE: &str = "{\"game\": \"tournament\", \"deal\": 0}\n";

/// A folder with these files, each of which holds a record.
fn folder_with(names: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for path in names.iter().map(|name| folder.path().join(name)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, LINE).unwrap();
    }
    folder
}

fn append(path: &Path) -> Result<()> {
    Record::parse(LINE)?.append_to(path)
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_guarded(path: &Path) {
    for result in [write_atomically(path, b""), append(path)] {
        assert_mentions(&message(result), &[path.to_str().unwrap(), "training run"]);
    }
}

#[test]
fn a_runs_own_files_are_refused_whether_they_exist_or_not() {
    let folder = folder_with(&["run/config.toml", "run/model.safetensors", "notes/config.toml"]);
    let path = |name: &str| folder.path().join(name);
    let own = "config.toml model.safetensors best.safetensors last.safetensors checkpoint.bin metrics.jsonl \
               result.json .lock events.out.tfevents.1 Model.SafeTensors ../notes/../run/result.json";
    own.split(' ').for_each(|name| assert_guarded(&path("run").join(name)));
    assert_eq!(names(&path("run")), ["config.toml", "model.safetensors"]);
    assert_eq!(fs::read_to_string(path("run/model.safetensors")).unwrap(), LINE);
    for name in
        ["run/report.html", "run/model.onnx", "notes/config.toml", "notes/result.json", "metrics.jsonl"]
    {
        write_atomically(&path(name), b"new").unwrap();
        assert_eq!(fs::read(path(name)).unwrap(), b"new");
    }
}

#[cfg(unix)]
#[test]
fn links_do_not_lead_round_the_guard() {
    use std::os::unix::fs::symlink;
    let folder = folder_with(&["run/config.toml", "stored"]);
    let path = |name: &str| folder.path().join(name);
    fs::write(path("run/checkpoint.bin"), "weights").unwrap();
    symlink("../stored", path("run/model.safetensors")).unwrap();
    let links =
        [("folder", "run"), ("old", "run/checkpoint.bin"), ("new", "run/result.json"), ("chain", "new")];
    links.iter().for_each(|(link, target)| symlink(target, path(link)).unwrap());
    for link in ["run/twin", "twin"] {
        fs::hard_link(path("run/checkpoint.bin"), path(link)).unwrap();
    }
    for name in ["folder/.lock", "old", "new", "chain", "run/twin", "run/model.safetensors"] {
        assert_guarded(&path(name));
    }
    for (output, input) in [("twin", "old"), ("chain", "folder/result.json")] {
        assert_mentions(&message(check_distinct(&path(output), [&*path(input)])), &["something else"]);
    }
    assert_mentions(&message(append(&path("twin"))), &["other than records"]);
    write_atomically(&path("twin"), b"new").unwrap();
    assert_eq!(fs::read(path("run/checkpoint.bin")).unwrap(), b"weights");

    symlink("later.jsonl", path("dangling")).unwrap();
    write_atomically(&path("dangling"), b"through").unwrap();
    assert_eq!(fs::read(path("later.jsonl")).unwrap(), b"through");
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_mode_and_its_draft_is_no_more_open() {
    use std::os::unix::fs::PermissionsExt;
    let mode_of = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o7777;
    for mode in [0o600, 0o666, 0o440] {
        let folder = folder_with(&["old"]);
        let path = folder.path().join("old");
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        let file = AtomicFile::create(&path).unwrap();
        assert_eq!(mode_of(&folder.path().join(&names(folder.path())[0])), mode & 0o700);
        file.commit().unwrap();
        assert_eq!((mode_of(&path), fs::read(&path).unwrap().len()), (mode, 0));
    }
}

#[test]
fn an_unfinished_job_keeps_its_records_under_an_unused_name() {
    let folder = folder_with(&["old.jsonl"]);
    let run = |name: &str, records: usize, result: Result<()>| {
        let (mut recorder, mut told) = (Recorder::new(Some(&folder.path().join(name)), []).unwrap(), None);
        (0..records).for_each(|_| recorder.add(Some(LINE.into())).unwrap());
        assert_eq!(result.is_ok(), recorder.finish(result, |kept| told = Some(kept)).is_ok());
        told.map(|kept| {
            assert_eq!(
                (kept.records, fs::read_to_string(&kept.path).unwrap()),
                (records as u64, LINE.repeat(records))
            );
            kept.path.file_name().unwrap().to_str().unwrap().to_owned()
        })
    };
    assert_eq!(run("old.jsonl", 0, Err(Error::Interrupted)), None);
    assert_eq!(run("old.jsonl", 2, Err(Error::Interrupted)).unwrap(), "old.partial.jsonl");
    assert_eq!(run("old.jsonl", 3, Err(Error::invalid("no"))).unwrap(), "old.partial-2.jsonl");
    assert_eq!(run("new", 2, Err(Error::invalid("no"))).unwrap(), "new.partial");
    assert_eq!(run("new", 2, Err(Error::Interrupted)).unwrap(), "new");
    assert_eq!(fs::read_to_string(folder.path().join("old.jsonl")).unwrap(), LINE);
    assert_eq!(run("old.jsonl", 4, Ok(())), None);
    assert_eq!(fs::read_to_string(folder.path().join("old.jsonl")).unwrap(), LINE.repeat(4));
    assert_eq!(names(folder.path()).len(), 5);
}
