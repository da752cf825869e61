//! Models, usage, the to-do list and slash commands.

use agent_tui::model::{Command, Mode, Settings, StepStatus, Tuning};
use serde_json::{Value, json};

use super::{Run, Stage, scenes};
use crate::pinned::Pinned;
use crate::scripted_model::Step;

scenes!(all:
    a_resume_goes_back_to_the_default_model_and_effort,
    tokens_are_counted_once_across_a_resume,
    the_to_do_list_is_a_plan_and_no_calls,
    compacts,
);
scenes!(claude: the_default_model_is_the_one_in_its_settings);
scenes!(codex: a_skill_is_a_slash_command);

/// The model and the effort that a turn under this choice asks for.
fn asked_for(run: &Run, model: Option<&str>, effort: Option<&str>) -> [Value; 2] {
    let effort = effort.or(Some(Settings::DEFAULT));
    let [model, effort] = [model, effort].map(|choice| choice.map(str::to_owned));
    run.send(Command::SetModel {
        model,
        tuning: Tuning {
            effort,
            ..Tuning::default()
        },
    });
    run.say("hello").idle();
    let request = run.stage.model.requests().pop().unwrap();
    let efforts = [
        &request["output_config"]["effort"],
        &request["reasoning"]["effort"],
    ];
    [
        request["model"].clone(),
        json!(efforts.into_iter().find(|effort| effort.is_string())),
    ]
}

fn a_resume_goes_back_to_the_default_model_and_effort(stage: &Stage) {
    let other = if stage.agent == Pinned::Claude {
        "claude-sonnet-5-6"
    } else {
        "gpt-6-luna"
    };
    let run = Run::new(stage, Mode::Safe);
    let default = asked_for(&run, None, None);
    assert_eq!(asked_for(&run, Some(other), Some("high")), [other, "high"]);
    assert_eq!(asked_for(&run, None, None), default);
    assert_eq!(asked_for(&run, None, Some("high"))[1], "high");
    assert_eq!(asked_for(&run, None, None), default);
}

fn the_default_model_is_the_one_in_its_settings(stage: &Stage) {
    let settings = stage.sandbox.home.join(".claude/settings.json");
    stage.sandbox.write(&settings, r#"{"model": "haiku"}"#);
    let run = Run::new(stage, Mode::Safe);
    asked_for(&run, Some("sonnet"), None);
    assert_eq!(asked_for(&run, None, None)[0], "claude-haiku-5-5");
}

fn tokens_are_counted_once_across_a_resume(stage: &Stage) {
    let run = Run::play(
        stage,
        Mode::Yolo,
        [Step::say("").shell("true"), Step::say("END")],
    );
    run.idle();
    run.send(Command::Close);
    run.task_when("the agent's end", |task| !task.needs_owner());
    let task = run.say("hello").idle();
    let calls = i64::try_from(stage.model.requests().len()).unwrap();
    assert_eq!(
        (task.tokens.input, task.tokens.output),
        (Some(calls * 1000), Some(calls * 50))
    );
    assert_eq!(
        (task.turn_tokens.input, task.usage.context_tokens),
        (Some(1000), Some(1050))
    );
    assert_eq!(task.usage.cost_usd.is_some(), stage.agent == Pinned::Claude);
}

fn the_to_do_list_is_a_plan_and_no_calls(stage: &Stage) {
    let call = |name, arguments| Step::say("").tool(name, arguments);
    let mut steps = match stage.agent {
        Pinned::Claude => vec![
            call(
                "TaskCreate",
                json!({"subject": "Sand", "description": "Sand it"}),
            ),
            call(
                "TaskCreate",
                json!({"subject": "Paint", "description": "Paint it"}),
            ),
            call(
                "TaskUpdate",
                json!({"taskId": "1", "status": "in_progress"}),
            ),
        ],
        _ => {
            let plan = [("Sand", "in_progress"), ("Paint", "pending")];
            let plan = plan.map(|(step, status)| json!({"step": step, "status": status}));
            vec![call("update_plan", json!({"plan": plan}))]
        }
    };
    steps.push(Step::say("END"));
    let run = Run::play(stage, Mode::Safe, steps);
    let plan = run.idle().plan;
    let plan: Vec<_> = plan.iter().map(|step| (&*step.text, step.status)).collect();
    assert_eq!(
        plan,
        [
            ("Sand", StepStatus::InProgress),
            ("Paint", StepStatus::Pending)
        ]
    );
    assert_eq!(
        run.transcript(),
        "user (sent): \"play scene\"\nReply: \"END\"\n-- Done\n"
    );
}

fn compacts(stage: &Stage) {
    let run = Run::new(stage, Mode::Safe);
    let commands = run.say("hello").idle().capabilities.commands;
    assert!(commands.iter().any(|command| command.name == "compact"));
    run.say("/compact")
        .wait_for("Compacted the conversation.")
        .idle();
    run.say("onwards").wait_for("onwards\"\n-- Done");
}

fn a_skill_is_a_slash_command(stage: &Stage) {
    let skill = stage.sandbox.home.join(".agents/skills/greet/SKILL.md");
    stage.sandbox.write(
        &skill,
        "---\nname: greet\ndescription: Greets\n---\nBow deeply.\n",
    );
    let commands = Run::new(stage, Mode::Safe)
        .say("/greet Ada")
        .idle()
        .capabilities
        .commands;
    assert!(commands.iter().any(|command| command.name == "greet"));
    assert_eq!(stage.model_saw("Bow deeply."), 1);
}
