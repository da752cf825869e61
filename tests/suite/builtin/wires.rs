//! What must hold on every wire.

use serde_json::json;

use super::call;
use crate::pinned::{KEY, Pinned};
use crate::real_agents::Stage;
use crate::scripted_model::{ScriptedModel, Step, Upset};

fn passing_faults_are_retried_and_no_call_runs_twice(stage: Stage) {
    stage.configure("context_window = 100000");
    stage.model.upset([
        Upset::status(429, "Retry-After: 0", "slow down"),
        Upset::Cut,
        Upset::None,
        Upset::status(500, "Retry-After: 0", "oops"),
    ]);
    let run = stage.run(&["--yolo"], [Step::say("Once.").shell("echo ran >> log")]);
    run.assert(0, "HTTP 429: slow down. Attempt 2 of 10 in 0 s");
    assert_eq!(stage.file("log").unwrap(), "ran\n");
    assert_eq!(
        (stage.model.requests().len(), stage.model_saw("Once.")),
        (5, 1)
    );
    assert_eq!(
        stage
            .sandbox
            .run(&["log", "task"])
            .stdout
            .matches("END")
            .count(),
        1
    );
}

fn the_key_is_sent_but_never_kept_shown_or_redirected(stage: Stage) {
    stage
        .run(&["--yolo"], [Step::say("").shell("env")])
        .assert(0, "");
    assert!(stage.model.heads()[0].contains(KEY));

    stage
        .model
        .upset([Upset::status(401, "", &format!("{KEY} is wrong"))]);
    stage.say("hello", &[]).assert(1, "[secret] is wrong");

    let elsewhere = ScriptedModel::start();
    stage.model.upset([Upset::status(
        307,
        &format!("Location: {}/v1/messages", elsewhere.url()),
        "",
    )]);
    stage
        .say("hello", &[])
        .assert(1, "redirects to another server");
    assert_eq!(elsewhere.heads().len(), 0);
    assert_eq!(stage.files_holding(KEY).len(), 0);
}

fn images_reach_the_model_until_it_refuses_them(stage: Stage) {
    std::fs::write(stage.sandbox.project.join("a.png"), b"\x89PNG\r\n\x1a\n!").unwrap();
    stage
        .run(&[], [call("read", json!({ "path": "a.png" }))])
        .assert(0, "");
    stage.say("and @a.png", &[]).assert(0, "");
    assert_eq!(stage.model_saw("iVBORw0KGgoh"), 2);

    stage
        .model
        .upset([Upset::status(400, "", "this model takes no image input")]);
    stage.say("again", &[]).assert(0, "goes on without images");
    assert_eq!(stage.model_saw("iVBORw0KGgoh"), 0);
}

fn tokens_are_counted_and_priced(stage: Stage) {
    stage.configure("price = { input = 2, output = 10 }\ncontext_window = 100000");
    stage.say("one", &[]).assert(0, "");
    stage.say("two", &[]).assert(0, "");
    let events = stage.sandbox.events("task");
    let usage = &events
        .iter()
        .rfind(|event| event["type"] == "usage")
        .unwrap()["usage"];
    assert_eq!(
        *usage,
        json!({ "context_tokens": 1050, "context_window": 100_000, "cost_usd": 0.005 })
    );
}

macro_rules! on_every_wire {
    ($($scene:ident),+ $(,)?) => {$(
        mod $scene {
            crate::real_agents::on_every_wire!($scene);
        }
    )+};
}

on_every_wire!(
    passing_faults_are_retried_and_no_call_runs_twice,
    the_key_is_sent_but_never_kept_shown_or_redirected,
    images_reach_the_model_until_it_refuses_them,
    tokens_are_counted_and_priced,
);

#[test]
fn each_request_extends_the_last_and_marks_what_to_cache() {
    let stage = Stage::new(Pinned::Builtin("anthropic"));
    let steps = [
        Step::say("").think("Hm").shell("true"),
        Step::say("").shell("false"),
    ];
    stage.run(&["--yolo"], steps).assert(0, "");
    let requests = stage.model.requests();
    let [.., before, last] = &requests[..] else {
        panic!()
    };
    assert_eq!(
        (&before["system"], &before["tools"]),
        (&last["system"], &last["tools"])
    );
    assert_eq!(before["messages"][1], last["messages"][1]);
    assert_eq!(last["messages"][1]["content"][0]["signature"], "c2lnbmVk");
    assert_eq!(stage.model_saw("cache_control"), 2);
}

/// Three bytes to a token is well short of what any tokenizer manages on this text.
#[test]
fn the_prompt_and_the_tools_take_under_three_thousand_tokens() {
    let stage = super::stage();
    stage.say("hi", &[]).assert(0, "");
    let bytes = stage.model.requests()[0].to_string().len();
    assert!(bytes < 3 * 3000, "{bytes} bytes");
}

#[test]
fn a_fault_that_does_not_pass_ends_in_a_clear_message() {
    let stage = super::stage();
    stage
        .model
        .upset((0..10).map(|_| Upset::status(500, "Retry-After: 0", "oops")));
    stage
        .say("hello", &[])
        .assert(1, "did not answer properly.\nHTTP 500: oops");
    stage
        .model
        .upset([Upset::status(429, "Retry-After: 7200", "later")]);
    stage.say("hello", &[]).assert(1, "a wait of 7200 s");
    stage
        .model
        .upset([Upset::status(429, "", "insufficient_quota")]);
    stage.say("hello", &[]).assert(1, "quota is used up");
    assert_eq!(stage.model.requests().len(), 12);
}

#[test]
fn a_model_that_says_nothing_or_repeats_itself_is_stopped() {
    let stage = super::stage();
    stage
        .run(&[], [Step::say("")])
        .assert(0, "the model said nothing");
    let repeats = std::iter::repeat_n(call("glob", json!({ "pattern": "*" })), 50);
    stage
        .run(&[], repeats)
        .assert(0, "kept making the same call");
    assert_eq!(stage.model.requests().len(), 2 + 3);
    stage.run(&[], []).assert(0, "");
    assert_eq!(stage.results().len(), 3);
}

#[test]
fn calls_written_as_text_run_only_where_that_is_turned_on() {
    let stage = super::stage();
    let text = r#"{"name": "shell", "arguments": {"command": "touch made"}}"#;
    assert_eq!(
        stage.run(&["--yolo"], [Step::say(text)]).stdout.trim(),
        text
    );
    assert_eq!(stage.file("made"), None);
    stage.configure("text_tool_calls = true");
    assert!(stage.run(&[], [Step::say(text)]).stdout.ends_with("END\n"));
    assert!(stage.file("made").is_some());
}
