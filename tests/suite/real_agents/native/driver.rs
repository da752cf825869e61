//! What only a driver's own reports show.

use agent_tui::agent::{self, Connection, Instruction, Launch, Report, Screening};
use agent_tui::model::{Ask, Image, Message, Mode, Settings, ToolKind};
use jiff::Timestamp;
use serde_json::json;
use tokio::runtime::Runtime;

use super::{Stage, config_for, scenes};
use crate::scripted_model::Step;
use crate::support::PATIENCE;

scenes!(all: the_catalogue_comes_first, an_image_reaches_the_model);
scenes!(claude: a_hook_sees_the_calls_that_would_not_ask);

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/// Shows each report to `react` until that returns true.
fn drive(stage: &Stage, mut react: impl FnMut(Report, &Connection) -> bool) {
    let launch = Launch {
        place: Default::default(),
        agent: config_for(stage)
            .agents
            .get(stage.agent.name())
            .unwrap()
            .clone(),
        dir: stage.sandbox.project.clone(),
        settings: Settings::default(),
        branch_at: None,
        spent: 0.0,
        is_passing: false,
        schema: None,
        conversation: None,
        trusted: true,
        kit: Default::default(),
        state_dir: None,
    };
    let drive = async {
        let mut connection = agent::connect(launch);
        while let Some(reports) = connection.reports().await {
            if reports.into_iter().any(|report| react(report, &connection)) {
                connection.stop();
            }
        }
    };
    let runtime = Runtime::new().unwrap();
    runtime
        .block_on(async { tokio::time::timeout(PATIENCE, drive).await })
        .unwrap();
}

/// Shows `react` the reports of one turn.
fn drive_turn(stage: &Stage, message: &Message, mut react: impl FnMut(Report, &Connection)) {
    drive(stage, |report, connection| {
        match report {
            Report::Ready => connection.instruct(Instruction::Prompt {
                message: message.clone(),
                mode: Mode::Safe,
            }),
            Report::TurnEnded(_) => return true,
            report => react(report, connection),
        }
        false
    });
}

fn the_catalogue_comes_first(stage: &Stage) {
    let mut models = Vec::new();
    drive(stage, |report, _| {
        if let Report::Catalogue(catalogue) = &report {
            models.clone_from(catalogue);
        }
        report == Report::Ready
    });
    let model = models
        .iter()
        .find(|model| ["sonnet", "gpt-5.5"].contains(&&*model.id))
        .unwrap();
    assert!(
        model.takes_images && !model.name.is_empty() && model.efforts.contains(&"high".to_owned())
    );
    assert!(stage.model.requests().is_empty());
}

fn an_image_reaches_the_model(stage: &Stage) {
    let mut message = Message::new("look", Timestamp::now());
    message.images.push(Image {
        mention: "pixel.png".to_owned(),
        path: "pixel.png".into(),
        media_type: "image/png".to_owned(),
        data: PIXEL.to_owned(),
    });
    drive_turn(stage, &message, |_, _| {});
    assert_eq!(stage.model_saw(PIXEL), 1);
}

fn a_hook_sees_the_calls_that_would_not_ask(stage: &Stage) {
    // The user's own hooks are off, which must not turn ours off.
    stage.sandbox.write(
        &stage.sandbox.home.join(".claude/settings.json"),
        r#"{"disableAllHooks": true}"#,
    );
    let project = &stage.sandbox.project;
    stage
        .sandbox
        .write(&project.join("inner/diary"), "Dear diary");
    let steps = [
        Step::say("").shell("cd inner"),
        Step::say("").tool("Read", json!({"file_path": "diary"})),
        Step::say("").shell("ls"),
        Step::say("END"),
    ];
    stage.model.scene("scene", steps);
    let (mut read, mut asked) = (None, None);
    drive_turn(
        stage,
        &Message::new("play scene", Timestamp::now()),
        |report, connection| match report {
            Report::Screen { id, tool, .. } => {
                let verdict = match tool.kind {
                    ToolKind::Read => {
                        read = Some(tool.subject);
                        Screening::Deny {
                            reason: "It is private.".to_owned(),
                        }
                    }
                    _ if tool.subject == "ls" => Screening::Ask,
                    _ => Screening::Pass,
                };
                connection.instruct(Instruction::Screened {
                    request: id,
                    verdict,
                });
            }
            Report::Asked {
                ask: Ask::Permission { tool, .. },
                ..
            } => {
                asked = Some((tool.subject, tool.dir));
                connection.instruct(Instruction::Interrupt);
            }
            _ => {}
        },
    );
    assert_eq!(read.as_deref(), project.join("inner/diary").to_str());
    assert_eq!(asked, Some(("ls".to_owned(), Some(project.join("inner")))));
    assert_eq!(
        ["It is private.", "Dear diary"].map(|text| stage.model_saw(text)),
        [1, 0]
    );
}
