//! Subagents, the plan, the queue, the task list and the pickers.

use agent_tui::agent::Report;
use agent_tui::model::*;
use agent_tui::session::{Origin, SourcedRule};
use agent_tui::tui::{Catalogue, Update};

use super::window::{Window, busy_day, shell};
use crate::support::keys::*;

const FOCUS_LOST: &str = "\x1b[O";
const SHIFT_TAB: &str = "\x1b[Z";

fn spawn(window: &mut Window, parent: Option<&str>, name: &str, kind: SubagentKind) {
    let spawn = Spawn {
        id: name.into(),
        kind,
        call: None,
        role: None,
        description: name.to_owned(),
    };
    window.report(Report::Event(
        parent.map(Into::into),
        EventKind::SubagentStarted { spawn },
    ));
}

fn delegating() -> Window {
    let mut window = Window::working();
    let step = |text: &str, status| Step {
        text: text.to_owned(),
        status,
    };
    let steps = vec![
        step("Find the cause", StepStatus::Completed),
        step("Fix it", StepStatus::InProgress),
        step("Test it", StepStatus::Pending),
    ];
    window.event(EventKind::PlanUpdated { steps });
    for (parent, name) in [
        (None, "explore-auth"),
        (None, "run-tests"),
        (Some("explore-auth"), "read-docs"),
    ] {
        spawn(&mut window, parent, name, SubagentKind::Agent);
        window
            .speaking_as(name)
            .say(Voice::Reply, &format!("Words of {name}"));
    }
    window
        .speaking_as("run-tests")
        .ask(shell("npm test"))
        .speaking_as("");
    spawn(&mut window, None, "npm run dev", SubagentKind::Command);
    window.event(EventKind::TextDelta {
        id: "npm run dev".into(),
        text: "listening on 3000".into(),
    });
    let ended = EventKind::SubagentEnded {
        id: "read-docs".into(),
        status: SubagentStatus::Completed,
        result: Some("Found it".into()),
    };
    window.wait(12_000).event(ended);
    window
}

#[test]
fn a_subagent_is_found_by_name_and_then_has_the_keys() {
    let mut window = delegating();
    window
        .press(CTRL_X)
        .press("a")
        .press("/")
        .press("npm run")
        .shows("enter go to it");
    window.press(ENTER).press("x");
    let stopping = EventKind::SubagentStopping {
        id: "npm run dev".into(),
    };
    assert!(window.log.iter().any(|event| event.kind == stopping));
}

#[test]
fn subagents() {
    let mut window = delegating();
    window.snapshot("subagents_beside");
    window
        .press(CTRL_X)
        .press("a")
        .snapshot("subagents_focused");
    window.press("jj").press(ENTER).snapshot("subagent_zoomed");
    window
        .press("x")
        .press("x")
        .shows("npm test")
        .press(ESC)
        .shows("run-tests");
    assert_eq!(
        window
            .log
            .iter()
            .filter(|event| event.kind
                == EventKind::SubagentStopping {
                    id: "run-tests".into()
                })
            .count(),
        1
    );
}

#[test]
fn a_request_from_a_subagent_that_nobody_announced_still_shows() {
    let mut window = Window::working();
    window
        .speaking_as("stranger")
        .ask(shell("make"))
        .shows("(claude › subagent) wants to run")
        .shows("1 needs you");
    window
        .report(Report::Lost(Failure::new(FailureCode::AgentError, "Gone")))
        .agent_exits();
    assert_eq!(
        window.task().subagents[0].status,
        SubagentStatus::Interrupted
    );
}

#[test]
fn the_queue_can_be_edited_reordered_and_sent() {
    let mut window = Window::working();
    window
        .press("one\ttwo\tthree\tfour\t")
        .press(CTRL_X)
        .press("u")
        .press("j")
        .snapshot("queue");
    window.press("K").press("e").press(" more").press(ENTER);
    window
        .press(CTRL_X)
        .press("u")
        .press("jj")
        .press("x")
        .press("s")
        .press(ESC);
    let queue: Vec<_> = window
        .task()
        .queue
        .iter()
        .map(|message| message.text.as_str())
        .collect();
    assert_eq!(queue, ["two more", "one"]);
    window.shows("steering  four").press(UP).shows("│ three");
}

#[test]
fn a_word_typed_into_the_task_list_deletes_nothing() {
    let mut window = Window::working();
    window.press("\x1b[Ddynamic");
    assert!(!window.sent.contains(&Command::Delete { force: true }));
}

#[test]
fn numbers_stay_until_a_task_is_settled() {
    let mut window = busy_day();
    window.size = (160, 48);
    window
        .press(CTRL_X)
        .press("l")
        .press("p")
        .press("s")
        .shows("is working");
    window.press("jj").press("k").press("s").snapshot("settled");
    window
        .press(ESC)
        .start("Write docs")
        .shows("1●write-docs")
        .shows("3◆fix-login");
    window
        .press(CTRL_X)
        .press("l")
        .press("jjjj")
        .press(ENTER)
        .press("j")
        .press(ENTER)
        .shows("enter reopen");
    window.press(ENTER).shows("4✓bump-deps");
}

#[test]
fn what_ends_out_of_sight_is_announced_and_marked_new() {
    let mut window = Window::working();
    window.say(Voice::Reply, "Seen").ask(shell("make"));
    assert!(window.alerts.is_empty());
    assert_eq!(window.app.title(), "◆ 1 needs you · agent-tui");

    window.press(CTRL_O).press("y").press(CTRL_X).press("n");
    window
        .say(Voice::Reply, "Unseen")
        .report(Report::TurnEnded(Outcome::DONE))
        .shows("1✓fix-login-redirect•");
    window.press("\x1b1").shows("new since you last looked");
    assert!(!window.task().unseen);
    window
        .press(FOCUS_LOST)
        .press("again")
        .press(ENTER)
        .ask(shell("make"));
    assert_eq!(
        window.alerts,
        [
            "fix-login-redirect is done",
            "fix-login-redirect needs you: run make"
        ]
    );
}

#[test]
fn a_task_says_how_long_its_agent_has_been_silent() {
    let mut window = Window::working();
    window
        .say(Voice::Reply, "All done")
        .wait(75_000)
        .shows("silent 1m · writing");
    assert!(!window.say(Voice::Reply, "More").screen().contains("silent"));
}

#[test]
fn the_mode_key_skips_what_the_agent_lacks_and_never_reaches_yolo() {
    let mut window = Window::working();
    let modes = [(); 3].map(|()| window.press(SHIFT_TAB).task().settings.mode);
    assert_eq!(modes, [Mode::Edits, Mode::Plan, Mode::Safe]);
    window
        .press("/mode auto")
        .press(ENTER)
        .shows("claude has no auto mode");
}

#[test]
fn a_new_task_starts_from_the_last_choices_but_never_in_yolo() {
    let mut window = Window::new();
    window
        .press("/model opus")
        .press(ENTER)
        .press("/mode yolo")
        .press(ENTER)
        .press("first\x13")
        .shows("New task");
    assert_eq!(window.task().settings.mode, Mode::Yolo);
    window
        .press("second")
        .press(ENTER)
        .shows("second  claude · opus · safe");
}

#[test]
fn models() {
    let mut window = Window::new();
    let model = |id: &str, efforts: &[&str]| ModelInfo {
        id: id.to_owned(),
        name: id.to_uppercase(),
        efforts: efforts.iter().map(|&effort| effort.to_owned()).collect(),
        takes_images: true,
        fast_mode: None,
    };
    let models = vec![model("opus", &["low", "high"]), model("haiku", &[])];
    window
        .press(CTRL_X)
        .press("m")
        .update(Update::Models(
            "claude".into(),
            Catalogue {
                models,
                remark: None,
            },
        ))
        .snapshot("models");
    window
        .press("opu")
        .press(ENTER)
        .press("hi")
        .press(ENTER)
        .shows("opus high");
}

#[test]
fn rules() {
    let rule = |rule: &str, list, origin| SourcedRule {
        rule: rule.parse().unwrap(),
        list,
        origin,
    };
    let rules = vec![
        rule("shell(git push *)", RuleList::Deny, Origin::User),
        rule("edit(src/**)", RuleList::Allow, Origin::UntrustedProject),
    ];
    let mut window = Window::working();
    window
        .ask(shell("cargo test"))
        .press(CTRL_O)
        .press("a")
        .press("a");
    window
        .press(CTRL_X)
        .press("g")
        .update(Update::Rules(rules))
        .snapshot("rules");
    assert!(window.press("jjx").task().grants.is_empty());
}

#[test]
fn usage() {
    let mut window = Window::working();
    let tokens = Tokens {
        input: Some(12_000),
        output: Some(800),
        ..Tokens::default()
    };
    let window_of = |name: &str, used_percent| QuotaWindow {
        name: name.to_owned(),
        used_percent,
        resets_at: None,
    };
    window
        .event(EventKind::TokensUsed { tokens })
        .event(EventKind::TokensUsed { tokens });
    window.event(EventKind::ModelUsed {
        model: "priced".into(),
    });
    window.event(EventKind::QuotaKnown {
        windows: vec![window_of("5h", 92), window_of("7d", 30)],
    });
    window
        .wait(120_000)
        .press("/status")
        .press(ENTER)
        .snapshot("status");
}

#[test]
fn a_dropped_image_becomes_an_attachment_and_other_paths_stay_text() {
    let paste = |text: &str| format!("\x1b[200~{text}\x1b[201~");
    let mut window = Window::working();
    window
        .press("see")
        .press(&paste("/tmp/my\\ shot.png "))
        .press(&paste("/tmp/a.txt"))
        .shows("│ see @\"/tmp/my shot.png\" /tmp/a.txt");
}
