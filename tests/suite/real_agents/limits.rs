//! A schema and a limit on steps, which each agent keeps to by other means.

use serde_json::{Value, json};

use super::Stage;
use crate::pinned::Pinned;
use crate::scripted_model::Step;

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn a_schema_is_enforced_by_the_agent_and_for_that_turn_alone() {
    let schema = json!({"type": "object", "properties": {"plums": {"type": "integer"}}, "required": ["plums"], "additionalProperties": false});
    for (agent, step, mark) in [
        (
            Pinned::Claude,
            Step::say("").tool("StructuredOutput", json!({"plums": 3})),
            "/tools",
        ),
        (Pinned::Codex, Step::say(r#"{"plums": 3}"#), "/text"),
    ] {
        let stage = Stage::new(agent);
        let is_enforced = || {
            let request = stage.model.requests().pop().unwrap();
            request
                .pointer(mark)
                .is_some_and(|part| part.to_string().contains("plums"))
        };
        stage.put("schema.json", schema.to_string());
        let mut window = stage.sandbox.tui(&["new", "task", "--agent", agent.name()]);
        window.wait_for("task");
        let run = stage.run(&["--schema", "schema.json", "--result"], [step]);
        let result: Value = serde_json::from_str(&run.assert(0, "").stdout).unwrap();
        let structured = &result["structured"];
        assert_eq!(
            (&structured["value"], &structured["source"]),
            (&json!({"plums": 3}), &json!("native"))
        );
        assert!(is_enforced());
        window.send("again").wait_for(": again");
        assert!(!is_enforced());
    }
}

#[test]
#[ignore = "needs the pinned agents: run tests/agents/run"]
fn a_turn_ends_after_its_steps() {
    for agent in [Pinned::Codex, Pinned::OpenCode] {
        let stage = Stage::new(agent);
        stage.sandbox.write(
            &stage.sandbox.config_file(),
            &format!("[agents.{}]\nmax_steps = 2", agent.name()),
        );
        let commands = ["touch a", "touch b", "sleep 20; touch c"];
        stage
            .run(&["--yolo"], commands.map(|it| Step::say("").shell(it)))
            .assert(0, "stopped early");
        assert_eq!(
            ["a", "b", "c"].map(|name| stage.file(name).is_some()),
            [true, true, false]
        );
    }
}
