//! The exchanges recorded from the real agents, whole and corrupted.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::{Replay, recordings, seeded};

#[test]
fn each_recording_gives_its_transcript() {
    for (name, lines) in recordings() {
        insta::assert_snapshot!(name.clone(), Replay::play(&name, &lines).summary());
    }
}

/// Replaces the `nth` value within `value`, counting depth first.
fn corrupt(value: &mut Value, nth: &mut usize, with: &Value) {
    let is_it = *nth == 0;
    *nth = nth.wrapping_sub(1);
    match value {
        _ if is_it => *value = with.clone(),
        Value::Array(items) => items.iter_mut().for_each(|item| corrupt(item, nth, with)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| corrupt(field, nth, with)),
        _ => {}
    }
}

#[test]
fn no_corruption_of_what_an_agent_says_leaves_a_turn_that_cannot_be_ended() {
    let recordings = recordings();
    let junk = vec![
        json!(null),
        json!(-1),
        json!(u64::MAX),
        json!(""),
        json!("\u{1b}é"),
        json!([[]]),
        json!({"": 0}),
    ];
    let damage = prop::collection::vec(
        (
            any::<prop::sample::Index>(),
            0..30_usize,
            prop::sample::select(junk),
        ),
        30,
    );
    proptest!(seeded(200), |(index in 0..recordings.len(), damage in damage)| {
        let (name, mut lines) = recordings[index].clone();
        for (line, mut nth, with) in damage {
            let line = line.get_mut(&mut lines);
            if line["dir"] == "out" {
                corrupt(&mut line["msg"], &mut nth, &with);
            }
        }
        let mut replay = Replay::play(&name, &lines);
        replay.machine.shut_down();
        replay.machine.on_grace_expired();
        prop_assert!(!replay.machine.task().is_busy());
    });
}
