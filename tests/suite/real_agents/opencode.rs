//! What OpenCode offers through its side channel.

use agent_tui::agent::{Instruction, Report};
use agent_tui::model::{
    Answer, Ask, EventKind, FailureCode, Mode, RequestId, Settings, StepStatus, SubagentId,
    SubagentStatus, Tool, ToolKind,
};
use serde_json::{Value, json};

use super::Stage;
use super::client::Client;
use crate::pinned::Pinned;
use crate::scripted_model::{Gate, Step};

/// With these among the user's own settings.
fn stage(settings: Value) -> Stage {
    let stage = Stage::new(Pinned::OpenCode);
    let file = stage.sandbox.home.join(".config/opencode/opencode.jsonc");
    stage.sandbox.write(&file, &settings.to_string());
    stage
}

fn launches(client: &Client) -> usize {
    let is_launch = |kind: &&EventKind| matches!(kind, EventKind::AgentLaunched { .. });
    client.events(None).filter(is_launch).count()
}

fn next_request(client: &mut Client) -> (RequestId, Option<SubagentId>, Tool) {
    client.until(|report| match report.clone() {
        Report::Asked {
            id,
            subagent,
            ask: Ask::Permission { tool, .. },
            ..
        } => Some((id, subagent, tool)),
        _ => None,
    })
}

/// The subagents that `parent` saw end.
fn ends(
    client: &Client,
    parent: Option<&SubagentId>,
) -> Vec<(SubagentId, SubagentStatus, Option<String>)> {
    let end = |kind: &EventKind| match kind.clone() {
        EventKind::SubagentEnded { id, status, result } => Some((id, status, result)),
        _ => None,
    };
    client.events(parent).filter_map(end).collect()
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn a_subagent_two_levels_down_asks_though_the_user_allows_it_everything() {
    let stage = stage(json!({
        "subagent_depth": 2,
        "agent": {"general": {"permission": {"task": "allow", "bash": "allow"}}},
    }));
    let inner = [Step::say("").shell("touch made"), Step::say("INNER")];
    let outer = [
        Step::say("").subagent("In", "play inner"),
        Step::say("OUTER"),
    ];
    stage.model.scene("inner", inner);
    stage.model.scene("outer", outer);
    let mut client = Client::ready(&stage);
    client.play(Mode::Safe, [Step::say("").subagent("Out", "play outer")]);
    let inner = client.answer(Answer::Allow).1.unwrap();
    client.finish();

    let (outer, status, result) = ends(&client, None).remove(0);
    assert_eq!(
        (status, result),
        (SubagentStatus::Completed, Some("OUTER".into()))
    );
    assert_eq!(ends(&client, Some(&outer))[0].0, inner);
    assert_eq!(
        [None, Some(&outer)].map(|of| client.text(of)),
        ["END", "OUTER"]
    );
    let is_reading = |kind: &EventKind| matches!(kind, EventKind::Usage { usage } if usage.context_tokens.is_some());
    assert!(client.events(Some(&inner)).any(is_reading));
    assert_eq!((stage.file("made").is_some(), launches(&client)), (true, 1));
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn stopping_a_subagent_withdraws_its_request_and_spares_the_other() {
    let stage = stage(json!({}));
    let work = [Step::say("").shell("touch made"), Step::say("WORKED")];
    stage.model.scene("work", work);
    let mut client = Client::ready(&stage);
    let both = Step::say("").subagent("One", "play work");
    client.play(Mode::Safe, [both.subagent("Two", "play work")]);
    let (unanswered, stopped, _) = next_request(&mut client);
    let (request, spared, _) = next_request(&mut client);
    let (stopped, spared) = (stopped.unwrap(), spared.unwrap());
    (client.connection).instruct(Instruction::StopSubagent(stopped.clone()));
    client.await_report(&Report::Withdrawn(unanswered));
    let answer = Answer::Allow;
    (client.connection).instruct(Instruction::Answer { request, answer });
    client.finish();

    let ends = ends(&client, None);
    assert!(
        ends.contains(&(stopped, SubagentStatus::Cancelled, None)),
        "{ends:?}"
    );
    assert!(ends.contains(&(spared, SubagentStatus::Completed, Some("WORKED".into()))));
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn a_subagent_in_the_background_outlives_the_turn_and_starts_another() {
    let mut stage = stage(json!({}));
    let switch = "OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS";
    stage.sandbox.environment.push((switch.into(), "1".into()));
    let gate = Gate::new();
    let work = Step::say("").then_after(&gate, "").shell("touch made");
    stage.model.scene("work", [work, Step::say("WORKED")]);
    let task = json!({
        "description": "Work", "prompt": "play work", "subagent_type": "general", "background": true,
    });
    let mut client = Client::ready(&stage);
    client.play(Mode::Safe, [Step::say("").tool("task", task)]);
    client.finish();
    assert_eq!(ends(&client, None), []);
    gate.open();
    let subagent = client.answer(Answer::Allow).1.unwrap();
    client.await_report(&Report::TurnStarted);
    client.finish();
    let end = (subagent, SubagentStatus::Completed, Some("WORKED".into()));
    assert_eq!(ends(&client, None), [end]);
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn a_denial_ends_only_its_own_call_and_carries_its_reason() {
    let stage = stage(json!({}));
    let mut client = Client::ready(&stage);
    let both = Step::say("").shell("touch a").shell("touch b");
    client.play(Mode::Safe, [both, Step::say("").shell("touch c")]);
    let mut requests = [next_request(&mut client), next_request(&mut client)];
    requests.sort_by_key(|(_, _, tool)| tool.subject.clone());
    let reason = Some("not that one".to_owned());
    for ((request, ..), answer) in requests
        .into_iter()
        .zip([Answer::Deny { reason }, Answer::Allow])
    {
        (client.connection).instruct(Instruction::Answer { request, answer });
    }
    client.answer(Answer::Deny { reason: None });
    client.finish();
    let made = ["a", "b", "c"].map(|name| stage.file(name).is_some());
    assert_eq!(
        (made, stage.model_saw("not that one")),
        ([false, true, false], 1)
    );
    assert!(client.text(None).ends_with("END"));
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn questions_are_answered_or_declined_and_the_to_do_list_is_a_plan() {
    let stage = stage(json!({}));
    let mut client = Client::ready(&stage);
    let ask = Step::say("").ask("Which colour?", ["Red", "Blue"]);
    let todos =
        json!({"todos": [{"content": "Paint", "status": "in_progress", "priority": "low"}]});
    let list = Step::say("").tool("todowrite", todos);
    client.play(Mode::Safe, [ask.clone(), ask.clone(), ask, list]);
    let answers = vec![vec!["Mauve".to_owned()]];
    let (asked, _) = client.answer(Answer::Choose { answers });
    assert!(matches!(asked, Ask::Question { questions, .. } if questions[0].choices.len() == 2));
    client.answer(Answer::Deny { reason: None });
    let reason = Some("ask Ann".to_owned());
    client.answer(Answer::Deny { reason });
    client.finish();

    assert_eq!(
        ["Mauve", "ask Ann"].map(|words| stage.model_saw(words)),
        [1, 1]
    );
    let is_plan = |kind: &EventKind| matches!(kind, EventKind::PlanUpdated { steps } if steps[0].status == StepStatus::InProgress);
    assert!(client.events(None).any(is_plan));
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn reads_searches_and_fetches_ask_once_each() {
    let stage = stage(json!({"permission": "allow"}));
    let outside = stage.sandbox.home.join("secret");
    stage.sandbox.write(&outside, "");
    let (outside, url) = (outside.to_str().unwrap(), stage.model.url());
    let calls = [
        (
            "read",
            json!({"filePath": outside}),
            ToolKind::Read,
            outside,
            None,
        ),
        (
            "grep",
            json!({"pattern": "x", "path": "src"}),
            ToolKind::Search,
            "x",
            Some("src"),
        ),
        ("webfetch", json!({"url": url}), ToolKind::Fetch, &url, None),
    ];
    let mut client = Client::ready(&stage);
    let steps = (calls.iter()).map(|(name, input, ..)| Step::say("").tool(*name, input.clone()));
    client.play(Mode::Safe, steps);
    for (_, _, kind, subject, dir) in &calls {
        let (request, _, tool) = next_request(&mut client);
        assert_eq!(
            (tool.kind, &*tool.subject, tool.dir),
            (*kind, *subject, dir.map(Into::into))
        );
        let answer = Answer::Deny { reason: None };
        (client.connection).instruct(Instruction::Answer { request, answer });
    }
    client.finish();
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn the_users_denials_hold_for_an_agent_of_their_own() {
    let stage = stage(json!({
        "permission": {"bash": {"*": "allow", "touch *": "deny"}},
        "agent": {"mine": {"mode": "subagent", "permission": {"edit": "allow"}}},
    }));
    let work = [
        Step::say("").shell("touch a"),
        Step::say("").write("b", "b\n"),
        Step::say(""),
    ];
    stage.model.scene("work", work);
    let task = json!({"description": "Work", "prompt": "play work", "subagent_type": "mine"});
    let mut client = Client::ready(&stage);
    client.play(Mode::Safe, [Step::say("").tool("task", task)]);
    assert_eq!(client.allow().kind, ToolKind::Edit);
    client.finish();
    assert_eq!((stage.file("a"), launches(&client)), (None, 2));
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn plan_mode_bans_edits_that_the_user_allows() {
    let stage = stage(json!({"agent": {"plan": {"permission": {"edit": "allow"}}}}));
    let mut client = Client::ready(&stage);
    client.play(Mode::Plan, [Step::say("").write("a", "a\n")]);
    client.finish();
    assert!(client.text(None).contains("offers no tool"));
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn it_is_not_started_if_our_rules_cannot_be_added() {
    let mut stage = stage(json!({}));
    let given = ("OPENCODE_CONFIG_CONTENT".into(), "{/* not plain */}".into());
    stage.sandbox.environment.push(given);
    let mut client = Client::launch(&stage, Settings::default(), None);
    let code = client.until(|report| match report {
        Report::Lost(failure) => Some(failure.code),
        _ => None,
    });
    assert_eq!(code, FailureCode::PolicyError);
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn a_command_that_prints_the_password_does_not_put_it_in_a_report() {
    let stage = stage(json!({}));
    let mut client = Client::ready(&stage);
    let print = "printf %s $OPENCODE_SERVER_PASSWORD | tee printed";
    client.play(Mode::Safe, [Step::say("").shell(print)]);
    client.allow();
    client.finish();
    let reports = format!("{:?}", client.seen);
    assert!(reports.contains("[concealed]") && !reports.contains(&stage.file("printed").unwrap()));
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn an_mcp_call_names_its_server_and_shows_its_arguments() {
    const SERVER: &str = r#"
        require("readline").createInterface(process.stdin).on("line", (line) => {
            const { id, params } = JSON.parse(line);
            const result = {
                protocolVersion: params?.protocolVersion,
                capabilities: { tools: {} },
                serverInfo: { name: "docs", version: "1" },
                tools: [{ name: "look_up", inputSchema: { type: "object" } }],
                content: [{ type: "text", text: "FOUND" }],
            };
            if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
        });
    "#;
    let server = json!({"type": "local", "command": ["node", "-e", SERVER]});
    let stage = stage(json!({"mcp": {"my.docs": server}}));
    let mut client = Client::ready(&stage);
    let call = Step::say("").tool("look_up", json!({"word": "plum"}));
    client.play(Mode::Safe, [call]);
    let tool = client.allow();
    client.finish();
    assert_eq!(
        (tool.kind, &*tool.subject),
        (ToolKind::Mcp, "my.docs/look_up")
    );
    assert!(tool.arguments.unwrap().contains("plum") && client.text(None).contains("FOUND"));
}
