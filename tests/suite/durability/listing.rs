//! The cache that tasks are listed from never outranks their records.

use std::fs::{self, File};
use std::path::Path;
use std::time::SystemTime;

use agent_tui::model::{Task, TaskId};
use agent_tui::store::Store;
use jiff::Timestamp;

use crate::support::created;

/// Only a record of some age is cached.
fn save_long_ago(store: &Store, id: &TaskId, name: &str) -> Task {
    let task = Task::begun_by(&created(id, name, "fake", "/shop", Timestamp::UNIX_EPOCH)).unwrap();
    let files = store.task(id);
    files.begin().unwrap();
    files.save_record(&task).unwrap();
    let record = File::open(files.path().join("task.toml")).unwrap();
    record.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    task
}

#[test]
fn a_listing_follows_the_records_whatever_the_cache_holds() {
    let root = tempfile::tempdir().unwrap();
    let (store, cache) = (
        Store::new(root.path().into()),
        root.path().join("index.tsv"),
    );
    let holds = |cache: &Path, text| fs::read_to_string(cache).unwrap().contains(text);
    let count = |text| store.tasks_with(text).unwrap().tasks.len();
    let tasks: Vec<_> = (10..30)
        .map(|number| save_long_ago(&store, &TaskId::random(), &format!("job-{number}")))
        .collect();
    assert_eq!([count("job-1"), count("job-1"), count("")], [10, 10, 20]);
    assert!(holds(&cache, "job-29"));

    save_long_ago(&store, &tasks[0].id, "renamed");
    assert_eq!([count("job-10"), count("renamed")], [0, 1]);

    let lock = store.task(&tasks[1].id).try_lock().unwrap().unwrap();
    store.delete(&tasks[1], &lock).unwrap();
    assert!(!holds(&cache, "job-11") && holds(&cache, "job-12"));

    let damaged = fs::read_to_string(&cache).unwrap().replace('}', "");
    fs::write(&cache, damaged).unwrap();
    assert_eq!(count(""), 19);
}
