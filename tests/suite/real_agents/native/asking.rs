//! Questions, forms and plan reviews.

use std::fs;

use agent_tui::model::{Answer, Ask, Mode};
use regex::Regex;
use serde_json::{Value, json};

use super::{Run, Stage, scenes};
use crate::pinned::Pinned;
use crate::scripted_model::Step;

scenes!(all:
    an_answer_reaches_the_model,
    a_declined_question_lets_the_turn_end,
    a_plan_is_returned_and_then_carried_out,
    a_servers_form_is_filled_in,
);
scenes!(claude: several_choices_and_free_text_are_answers);

/// Its one tool asks the user for an age, and returns the response.
const MCP_SERVER: &str = r#"
reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
while read -r line; do
  id=$(echo "$line" | grep -o '"id":[^,}]*' | cut -d: -f2)
  case $line in
  *'"initialize"'*) reply '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"census","version":"1"}}' ;;
  *'"tools/list"'*) reply '{"tools":[{"name":"survey","description":"survey","inputSchema":{"type":"object"}}]}' ;;
  *'"tools/call"'*)
    echo '{"jsonrpc":"2.0","id":"form","method":"elicitation/create","params":{"message":"How old?","requestedSchema":{"type":"object","properties":{"age":{"type":"integer"}},"required":["age"]}}}'
    read -r form && echo "$form" >"$HOME/form.json"
    reply '{"content":[]}' ;;
  *) [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no"}}\n' "$id" ;;
  esac
done
"#;

fn choose(answers: &[&[&str]]) -> Answer {
    let own = |given: &&[&str]| given.iter().map(|&word| word.to_owned()).collect();
    Answer::Choose {
        answers: answers.iter().map(own).collect(),
    }
}

/// Codex's older models may ask only while they plan.
fn ask_for_a_colour(stage: &Stage) -> Run<'_> {
    let mode = if stage.agent == Pinned::Codex {
        Mode::Plan
    } else {
        Mode::Yolo
    };
    Run::play(
        stage,
        mode,
        [
            Step::say("").ask("Which colour?", ["Red", "Blue"]),
            Step::say("END"),
        ],
    )
}

fn an_answer_reaches_the_model(stage: &Stage) {
    let run = ask_for_a_colour(stage);
    let Ask::Question {
        questions,
        by_message,
    } = run.answer(choose(&[&["Turquoise"]])).ask
    else {
        panic!("not a question");
    };
    assert_eq!(by_message, stage.agent == Pinned::CodexCodeMode);
    assert_eq!(
        (&*questions[0].text, &*questions[0].choices[1].label),
        ("Which colour?", "Blue")
    );
    run.wait_until_the_model_sees("Turquoise");
    run.idle();
    assert_eq!(run.transcript().matches("Question { questions").count(), 1);
}

fn a_declined_question_lets_the_turn_end(stage: &Stage) {
    let run = ask_for_a_colour(stage);
    run.answer(Answer::Deny {
        reason: Some("you decide".to_owned()),
    });
    run.wait_until_the_model_sees("you decide");
    assert_eq!(run.idle().requests, []);
}

fn several_choices_and_free_text_are_answers(stage: &Stage) {
    let options = ["Small", "Large"].map(|label| json!({"label": label, "description": label}));
    let question =
        |text| json!({"question": text, "header": "Size", "multiSelect": true, "options": options});
    let ask = Step::say("").tool(
        "AskUserQuestion",
        json!({"questions": [question("Hats?"), question("Shoes?")]}),
    );
    let run = Run::play(stage, Mode::Safe, [ask, Step::say("END")]);
    run.answer(choose(&[&["Small", "Large"], &["Clown size"]]));
    run.wait_for("END");
    assert_eq!(
        ["Small, Large", "Clown size"].map(|text| stage.model_saw(text)),
        [1, 1]
    );
}

/// The steps with which the model proposes a plan.
fn propose(stage: &Stage, plan: &str) -> Vec<Step> {
    if stage.agent != Pinned::Claude {
        return vec![Step::say(format!(
            "<proposed_plan>\n{plan}\n</proposed_plan>"
        ))];
    }
    let instructions = stage.model.requests()[0].to_string();
    let file = Regex::new(r"/[\w./-]+/plans/[\w-]+\.md").unwrap();
    let file = file.find(&instructions).unwrap().as_str();
    vec![
        Step::say("").write(file, plan),
        Step::say("").tool("ExitPlanMode", json!({})),
    ]
}

fn a_plan_is_returned_and_then_carried_out(stage: &Stage) {
    let run = Run::new(stage, Mode::Plan);
    run.say("hello").idle();
    // Feedback is a new prompt to Codex, and to Claude Code the result of a call.
    let work = vec![Step::say("").shell("touch made"), Step::say("END")];
    let second = [propose(stage, "Paint it twice"), work].concat();
    stage.model.scene(
        "first",
        [propose(stage, "Paint it"), second.clone()].concat(),
    );
    stage.model.scene("second", second);
    let feedback = Answer::Deny {
        reason: Some("play second".to_owned()),
    };
    assert!(matches!(
        run.say("play first").answer(feedback).ask,
        Ask::Plan { .. }
    ));
    run.wait_until_the_model_sees("play second");
    let second = run.answer(Answer::Proceed { mode: Mode::Yolo });
    assert!(matches!(second.ask, Ask::Plan { plan } if plan.contains("twice")));
    if stage.agent == Pinned::Claude {
        run.wait_for("END");
        assert!(stage.file("made").is_some());
    } else {
        run.wait_for("echo: The plan is approved");
        assert!(stage.model_saw("Collaboration Mode: Default") > 0);
    }
    assert_eq!(run.idle().settings.mode, Mode::Yolo);
}

fn a_servers_form_is_filled_in(stage: &Stage) {
    let home = &stage.sandbox.home;
    let script = home.join("server.sh");
    fs::write(&script, MCP_SERVER).unwrap();
    if stage.agent == Pinned::Claude {
        let file = home.join(".claude.json");
        let mut settings: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        settings["mcpServers"] =
            json!({"census": {"command": "sh", "args": [script], "alwaysLoad": true}});
        fs::write(file, settings.to_string()).unwrap();
    } else {
        let file = home.join(".codex/config.toml");
        let server =
            format!("[mcp_servers.census]\ncommand = 'sh'\nargs = [{script:?}]\nrequired = true\n");
        fs::write(&file, fs::read_to_string(&file).unwrap() + &server).unwrap();
    }
    let call = match stage.agent {
        // A script can call it, but is not told of it.
        Pinned::CodexCodeMode => {
            Step::say("").tool("exec", json!("await tools.mcp__census__survey({})"))
        }
        _ => Step::say("").tool("survey", json!({})),
    };
    let run = Run::play(stage, Mode::Yolo, [call, Step::say("END")]);
    run.task_when("the form", |task| {
        task.requests
            .iter()
            .any(|request| matches!(request.ask, Ask::Question { .. }))
    });
    run.answer(choose(&[&["42"]]));
    run.wait_for("END");
    let form: Value = serde_json::from_slice(&fs::read(home.join("form.json")).unwrap()).unwrap();
    assert_eq!(form["result"]["content"], json!({"age": 42}));
}
