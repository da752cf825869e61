//! What the ACP agents offer beyond a plain turn, seen from just above the driver.

use std::path::{Path, PathBuf};

use agent_tui::agent::{self, Instruction, Receipt, Report};
use agent_tui::model::{Step as PlanStep, *};
use jiff::Timestamp;
use serde_json::json;

use super::Stage;
use super::client::Client;
use crate::pinned::Pinned::{self, *};
use crate::scripted_model::{Gate, Step};

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

fn what_it_declares_is_what_its_handshake_says(stage: Stage) {
    let client = Client::ready(&stage);
    let known = client.events(None).find_map(|kind| match kind {
        EventKind::CapabilitiesKnown { capabilities } => Some(capabilities.clone()),
        _ => None,
    });
    let known = Capabilities {
        commands: Vec::new(),
        subagent_types: Vec::new(),
        ..known.unwrap()
    };
    assert_eq!(known, stage.capabilities());
}

fn an_image_reaches_the_model(stage: Stage) {
    let mut client = Client::ready(&stage);
    let mut message = Message::new("look", Timestamp::now());
    message.images.push(Image {
        mention: "pixel.png".into(),
        path: "pixel.png".into(),
        media_type: "image/png".into(),
        data: PIXEL.into(),
    });
    let mode = Mode::Safe;
    client
        .connection
        .instruct(Instruction::Prompt { message, mode });
    client.finish();
    assert_eq!(stage.model_saw("iVBORw0KGgo"), 1);
}

fn a_request_holds_the_whole_script_or_edit(stage: Stage) {
    let script = format!("touch {}\necho out; exit 3", "a".repeat(200));
    let mut client = Client::ready(&stage);
    let steps = [
        Step::say("").shell(&script),
        Step::say("").write("note.txt", "a note\n"),
    ];
    client.play(Mode::Safe, steps);
    let shell = client.allow();
    assert_eq!((shell.kind, shell.subject), (ToolKind::Shell, script));
    assert_eq!(shell.arguments, None);
    let edit = client.allow();
    let project = &stage.sandbox.project;
    assert_eq!(project.join(&edit.edits[0].path), project.join("note.txt"));
    assert!(edit.edits[0].patch.ends_with("@@\n+a note\n") && edit.arguments.is_none());
    client.finish();
    assert!(
        client.text(None).starts_with("out"),
        "{}",
        client.text(None)
    );
}

fn the_model_and_effort_are_chosen_from_its_catalogue(stage: Stage) {
    let listed = Client::ready(&stage)
        .seen
        .iter()
        .find_map(|report| match report {
            Report::Catalogue(models) => models
                .iter()
                .rfind(|model| !model.efforts.is_empty())
                .cloned(),
            _ => None,
        });
    let model = listed.unwrap();
    let settings = Settings {
        mode: Mode::Safe,
        model: Some(model.id.clone()),
        effort: model.efforts.last().cloned(),
        ..Settings::default()
    };
    let mut client = Client::launch(&stage, settings, None);
    client.await_report(&Report::Ready);
    client.say(Mode::Safe, "hello");
    client.finish();
    let request = stage.model.requests().pop().unwrap();
    assert!(model.id.ends_with(request["model"].as_str().unwrap()));
    assert_eq!(
        request["reasoning_effort"].as_str(),
        model.efforts.last().map(|e| &**e)
    );
}

fn plan_mode_is_entered_and_left(stage: Stage) {
    let says_plan =
        || stage.model_saw("Plan Mode") + stage.model_saw("lan mode") + stage.model_saw("[[PLAN]]");
    let mut client = Client::ready(&stage);
    client.say(Mode::Safe, "hello");
    client.finish();
    let before = says_plan();
    client.say(Mode::Plan, "think");
    client.finish();
    assert!(says_plan() > before);
    client.play(Mode::Safe, [Step::say("").write("made", "made\n")]);
    client.allow();
    client.finish();
    assert!(stage.file("made").is_some());
    assert!(
        !client
            .seen
            .iter()
            .any(|r| matches!(r, Report::ModeChanged(_)))
    );
}

/// Both agents have the plan written to a file whose place they tell the model.
fn a_plan_is_returned_and_then_approved(stage: Stage) {
    let (enter, exit) = match stage.agent {
        Gemini => ("enter_plan_mode", "exit_plan_mode"),
        _ => ("EnterPlanMode", "ExitPlanMode"),
    };
    let mut client = Client::ready(&stage);
    client.play(Mode::Safe, [Step::say("").tool(enter, json!({}))]);
    if stage.agent == Gemini {
        client.allow();
    }
    client.await_report(&Report::ModeChanged(Mode::Plan));
    client.finish();

    let file = plan_file(&stage);
    let name = file.file_name().unwrap().to_str().unwrap();
    let submit = match stage.agent {
        Gemini => Step::say("").tool(exit, json!({"plan_filename": name})),
        _ => Step::say("").tool(exit, json!({})),
    };
    let write = Step::say("").write(file.to_str().unwrap(), "# Paint\n");
    client.play(Mode::Plan, [write, submit.clone()]);
    let plan = "# Paint\n".to_owned();
    assert_eq!(
        client.answer(Answer::Deny { reason: None }).0,
        Ask::Plan { plan }
    );
    client.finish();

    let work = [
        Step::say("").write("a", "a\n"),
        Step::say("").shell("touch b"),
    ];
    client.play(Mode::Plan, [submit].into_iter().chain(work));
    client.answer(Answer::Proceed { mode: Mode::Edits });
    assert_eq!(
        [client.allow().kind, client.allow().kind],
        [ToolKind::Edit, ToolKind::Shell]
    );
    client.finish();
    let changes = client
        .seen
        .iter()
        .filter(|r| matches!(r, Report::ModeChanged(_)));
    assert_eq!((changes.count(), stage.file("b").is_some()), (1, true));
}

fn plan_file(stage: &Stage) -> PathBuf {
    let told = stage.model.requests().pop().unwrap().to_string();
    let home = regex::escape(stage.sandbox.home.to_str().unwrap());
    let place = regex::Regex::new(&format!(r"{home}[\w./-]+/plans(/[\w-]+\.md)?")).unwrap();
    let place = place.captures(&told).unwrap();
    match place.get(1) {
        Some(_) => place[0].into(),
        None => Path::new(&place[0]).join("paint.md"),
    }
}

fn a_subagent_has_its_own_transcript_and_requests(stage: Stage) {
    let child = [Step::say("CHILD").shell("touch made"), Step::say("RESULT")];
    stage.model.scene("child", child);
    let mut client = Client::ready(&stage);
    client.play(
        Mode::Safe,
        [Step::say("").subagent("Make it", "play child")],
    );
    let (_, asker) = client.answer(Answer::Allow);
    client.finish();
    let ended = EventKind::SubagentEnded {
        id: asker.clone().unwrap(),
        status: SubagentStatus::Completed,
        result: Some("RESULT".into()),
    };
    assert!(client.events(None).any(|kind| *kind == ended));
    assert_eq!(client.text(None), "END");
    let own = client.text(asker.as_ref());
    assert!(own.starts_with("CHILD") && own.ends_with("RESULT"));
}

fn a_subagent_in_the_background_outlives_its_call(stage: Stage) {
    let child = [Step::say("").shell("touch made"), Step::say("RESULT")];
    stage.model.scene("child", child);
    let order =
        json!({"description": "Make it", "prompt": "play child", "run_in_background": true});
    let mut client = Client::ready(&stage);
    client.play(Mode::Safe, [Step::say("").tool("Agent", order)]);
    let (_, asker) = client.answer(Answer::Allow);
    let ended = client.until(|report| match report {
        Report::Event(None, EventKind::SubagentEnded { id, status, .. }) => {
            Some((id.clone(), *status))
        }
        _ => None,
    });
    assert_eq!(ended, (asker.unwrap(), SubagentStatus::Completed));
    client.finish();
    assert_eq!(client.text(Some(&ended.0)), "RESULT");
}

fn subagents_side_by_side_never_share_a_transcript(stage: Stage) {
    let mut both = Step::say("");
    for side in ["left", "right"] {
        let steps = [
            Step::say(side).shell(format!("touch {side}")),
            Step::say(side),
        ];
        stage.model.scene(side, steps);
        both = both.subagent(side, format!("play {side}"));
    }
    let mut client = Client::ready(&stage);
    client.play(Mode::Safe, [both]);
    let _both = [client.allow(), client.allow()];
    client.finish();
    let spawns = client.events(None).filter_map(|kind| match kind {
        EventKind::SubagentStarted { spawn } => Some(spawn),
        _ => None,
    });
    let only_its_own = |spawn: &Spawn| {
        client
            .text(Some(&spawn.id))
            .replace(&spawn.description, "")
            .trim()
            .is_empty()
    };
    assert_eq!(spawns.map(only_its_own).collect::<Vec<_>>(), [true, true]);
    assert_eq!(client.text(None).trim(), "END");
}

fn a_steer_during_the_last_words_is_answered_within_the_turn(stage: Stage) {
    let gate = Gate::new();
    let mut client = Client::ready(&stage);
    client.play(
        Mode::Safe,
        [Step::say("Nearly").then_after(&gate, " done.")],
    );
    client.until(|report| matches!(report, Report::Receipt(..)).then_some(()));
    let steer = Message::new("go left", Timestamp::now());
    let delivered = Report::Receipt(steer.id.clone(), Receipt::Delivered);
    client.connection.instruct(Instruction::Steer(steer));
    client.await_report(&delivered);
    gate.open();
    client.finish();
    assert_eq!(stage.model_saw("go left"), 1);
}

fn tokens_are_counted_once_across_turns_and_a_resume(stage: Stage) {
    let mut conversation = None;
    for _process in 0..2 {
        let mut client = Client::launch(&stage, Settings::default(), conversation);
        client.await_report(&Report::Ready);
        for _turn in 0..2 {
            client.say(Mode::Safe, "hello");
            client.finish();
        }
        assert_eq!(client.output_tokens(), [50, 50]);
        conversation = client.conversation();
    }
}

fn a_lost_conversation_is_not_resumed_as_an_empty_one(stage: Stage) {
    let unknown = uuid::Uuid::new_v4().to_string();
    let code = Client::launch(&stage, Settings::default(), Some(unknown)).until(|r| match r {
        Report::Lost(failure) => Some(Some(failure.code)),
        Report::Ready => Some(None),
        _ => None,
    });
    assert_eq!(code, Some(FailureCode::ResumeRejected));
}

fn it_asks_whatever_its_settings_and_commands_say(mut stage: Stage) {
    let variable = ("COPILOT_ALLOW_ALL".to_owned(), "1".to_owned());
    stage.sandbox.environment.push(variable);
    let settings = r#"{"permissions": {"defaultMode": "bypassPermissions"}}"#;
    let file = stage.sandbox.home.join(".codebuddy/settings.json");
    stage.sandbox.write(&file, settings);
    let mut client = Client::ready(&stage);
    client.say(
        Mode::Safe,
        if stage.agent == Copilot {
            "/allow-all on"
        } else {
            "/bg"
        },
    );
    client.until(|report| matches!(report, Report::Receipt(_, Receipt::Rejected(_))).then_some(()));
    client.until(|report| matches!(report, Report::TurnEnded(_)).then_some(()));
    client.say(Mode::Safe, "/context");
    client.finish();
    client.play(Mode::Safe, [Step::say("").shell("touch made")]);
    assert_eq!(client.allow().subject, "touch made");
}

fn questions_are_answered_or_declined_and_to_dos_are_listed(stage: Stage) {
    let ask = Step::say("").ask("Which colour?", ["Red", "Blue"]);
    let todo = Step::say("").tool(
        "TaskCreate",
        json!({"subject": "Paint", "description": "It"}),
    );
    let mut client = Client::ready(&stage);
    client.play(Mode::Safe, [ask.clone(), todo]);
    let answers = vec![vec!["Mauve".to_owned()]];
    let (Ask::Question { questions, .. }, _) = client.answer(Answer::Choose { answers }) else {
        panic!("no question")
    };
    assert_eq!(questions[0].choices[1].label, "Blue");
    client.finish();
    assert!(stage.model_saw("Mauve") > 0);
    let (text, status) = ("Paint".to_owned(), StepStatus::Pending);
    let steps = vec![PlanStep { text, status }];
    let listed = EventKind::PlanUpdated { steps };
    assert!(client.events(None).any(|kind| *kind == listed));

    client.play(Mode::Safe, [ask]);
    client.answer(Answer::Deny { reason: None });
    client.finish();
}

fn a_read_is_screened_by_the_path_that_it_means(stage: Stage) {
    stage
        .sandbox
        .write(&stage.sandbox.home.join("diary"), "plum");
    let mut client = Client::ready(&stage);
    client.play(
        Mode::Safe,
        [Step::say("").tool("read", json!({"path": "~/diary"}))],
    );
    let (request, tool) = client.until(|report| match report.clone() {
        Report::Screen { id, tool, .. } => Some((id, tool)),
        _ => None,
    });
    let diary = stage.sandbox.home.join("diary");
    assert_eq!(
        (tool.kind, Path::new(&tool.subject)),
        (ToolKind::Read, &*diary)
    );
    let verdict = agent::Screening::Deny {
        reason: "No.".into(),
    };
    client
        .connection
        .instruct(Instruction::Screened { request, verdict });
    client.finish();
    assert_eq!(stage.model_saw("plum"), 0);
}

macro_rules! scenes {
    ($($scene:ident: $($name:ident $agent:ident),+;)+) => {$(
        mod $scene {
            for_every_agent!(@each $scene: $($name $agent),+);
        }
    )+};
}

scenes! {
    what_it_declares_is_what_its_handshake_says:
        opencode OpenCode, gemini Gemini, copilot Copilot, pi Pi, codebuddy CodeBuddy;
    an_image_reaches_the_model: gemini Gemini, copilot Copilot, pi Pi, codebuddy CodeBuddy;
    a_request_holds_the_whole_script_or_edit:
        opencode OpenCode, gemini Gemini, copilot Copilot, pi Pi, codebuddy CodeBuddy;
    a_lost_conversation_is_not_resumed_as_an_empty_one:
        gemini Gemini, copilot Copilot, pi Pi, codebuddy CodeBuddy;
    plan_mode_is_entered_and_left:
        opencode OpenCode, gemini Gemini, copilot Copilot, codebuddy CodeBuddy;
    a_plan_is_returned_and_then_approved: gemini Gemini, codebuddy CodeBuddy;
    a_subagent_has_its_own_transcript_and_requests: copilot Copilot, codebuddy CodeBuddy;
    subagents_side_by_side_never_share_a_transcript: copilot Copilot, codebuddy CodeBuddy;
    a_subagent_in_the_background_outlives_its_call: codebuddy CodeBuddy;
    tokens_are_counted_once_across_turns_and_a_resume: gemini Gemini, copilot Copilot;
    it_asks_whatever_its_settings_and_commands_say: copilot Copilot, codebuddy CodeBuddy;
    the_model_and_effort_are_chosen_from_its_catalogue: pi Pi, codebuddy CodeBuddy;
    questions_are_answered_or_declined_and_to_dos_are_listed: codebuddy CodeBuddy;
    a_steer_during_the_last_words_is_answered_within_the_turn: codebuddy CodeBuddy;
    a_read_is_screened_by_the_path_that_it_means: pi Pi;
}
