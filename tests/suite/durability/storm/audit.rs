//! Holds the logs against what callers were told and what the agents really got.

use std::collections::HashMap;

use agent_tui::model::{Delivery, Event, EventKind, Task};

use crate::support::Sandbox;

/// What the command line said had worked.
#[derive(Default)]
pub struct Promises {
    pub messages: Vec<String>,
    pub answers: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Figures {
    pub turns: usize,
    pub requests: usize,
    pub accepted: usize,
    pub uncertain: usize,
    pub not_sent: usize,
    pub still_queued: usize,
}

pub fn audit(sandbox: &Sandbox, tasks: &[&str], promises: &Promises, journal: &str) -> Figures {
    let mut figures = Figures::default();
    let mut fates = HashMap::new();
    for name in tasks {
        audit_log(sandbox, name, &mut fates, &mut figures);
    }
    assert_each_once(journal.lines(), "reached an agent");
    assert_each_once(
        promises.answers.iter().map(String::as_str),
        "was called answered",
    );
    for text in &promises.messages {
        assert!(
            fates.contains_key(text),
            "{text} was acknowledged and is lost"
        );
    }
    let delivered: Vec<_> = journal
        .lines()
        .filter_map(|line| line.strip_prefix("prompt "))
        .collect();
    for text in &delivered {
        assert!(
            fates.contains_key(*text),
            "{text} reached an agent with no record"
        );
    }
    for (text, fate) in &fates {
        let (count, is_true) = match (fate, delivered.contains(&text.as_str())) {
            (Some(Delivery::Accepted), arrived) => (&mut figures.accepted, arrived),
            (Some(Delivery::Uncertain), _) => (&mut figures.uncertain, true),
            (Some(_), arrived) => (&mut figures.not_sent, !arrived),
            (None, arrived) => (&mut figures.still_queued, !arrived),
        };
        assert!(is_true, "the log is wrong to say {fate:?} of {text}");
        *count += 1;
    }
    figures
}

/// Adds each message's text to `fates`, with `None` for one that is still queued.
fn audit_log(
    sandbox: &Sandbox,
    name: &str,
    fates: &mut HashMap<String, Option<Delivery>>,
    figures: &mut Figures,
) {
    let events = sandbox
        .events(name)
        .into_iter()
        .map(serde_json::from_value::<Event>);
    let events: Vec<_> = events.map(Result::unwrap).collect();
    let mut task = Task::begun_by(&events[0]).unwrap();
    let mut unsettled = HashMap::new();
    for event in &events[1..] {
        let is_in_order = match &event.kind {
            EventKind::TurnStarted => task.phase().is_none(),
            EventKind::TurnFinished { .. } => task.phase().is_some(),
            EventKind::RequestResolved { id, .. } => {
                task.requests.iter().any(|open| open.id == *id)
            }
            EventKind::MessageQueued { message, .. }
            | EventKind::MessageSending { message, .. } => {
                unsettled.insert(message.id.clone(), message.text.clone());
                !fates.contains_key(&message.text)
            }
            EventKind::MessageSettled { id, delivery } => {
                let text = unsettled.remove(id);
                text.is_some_and(|text| fates.insert(text, Some(delivery.clone())).is_none())
            }
            _ => true,
        };
        assert!(
            is_in_order && event.seq == task.seq + 1,
            "{name}: {event:?}"
        );
        figures.requests += usize::from(matches!(event.kind, EventKind::RequestRaised { .. }));
        task.apply(event);
    }
    assert!(
        !task.needs_owner() && unsettled.len() == task.queue.len(),
        "{task:#?}"
    );
    let shown: Task = serde_json::from_str(&sandbox.run(&["show", name, "--json"]).stdout).unwrap();
    assert_eq!(shown, task);
    figures.turns += task.turns as usize;
    fates.extend(task.queue.into_iter().map(|message| (message.text, None)));
}

fn assert_each_once<'a>(things: impl Iterator<Item = &'a str>, what: &str) {
    let mut seen = std::collections::HashSet::new();
    things.for_each(|thing| assert!(seen.insert(thing), "twice, `{thing}` {what}"));
}
