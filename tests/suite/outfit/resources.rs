//! Instructions, skills, commands, subagents and MCP servers, through their layers.

use serde_json::json;

use super::{assert_holds, skill};
use crate::builtin::{call, stage};
use crate::scripted_model::Step;
use crate::support::keys::*;

#[test]
fn with_nothing_set_up_nothing_shows() {
    let stage = stage();
    assert_eq!(stage.say("hi", &[]).stderr, "");
    assert_eq!(
        (stage.count("equipped"), stage.resources(&["task"])),
        (0, String::new())
    );
}

#[test]
fn instructions_add_up_in_order_and_an_edit_counts_from_the_next_launch() {
    let stage = stage();
    stage.configure_first("instructions = ['SECOND', { file = 'more.md' }]");
    stage.configure("[profiles.p]\ninstructions = 'LAST'");
    stage.put_beside_config("AGENTS.md", "FIRST");
    stage.put_beside_config("more.md", "\u{feff}THIRD\r\n");
    stage.put("AGENTS.local.md", "LOCAL");
    stage.say("hi", &[]).assert(0, "");
    assert_eq!(
        stage.model_saw(r"FIRST\n\nSECOND\n\nTHIRD\n\nLOCAL\n\nLAST"),
        1
    );

    stage.put("AGENTS.local.md", "EDITED");
    stage
        .say("hi", &[])
        .assert(0, "Changed since the last launch: instructions `");
    assert_eq!(stage.model_saw("EDITED"), 1);
}

#[test]
fn a_higher_layer_shadows_and_a_faulty_skill_affects_no_other() {
    let stage = stage();
    stage.put_beside_config("skills/deploy/SKILL.md", &skill("deploy", "the user's way"));
    stage.put(
        ".agents/skills/deploy/SKILL.md",
        format!(
            "\u{feff}{}",
            skill("Deploy", "the project's way").replace('\n', "\r\n")
        ),
    );
    stage.put(".agents/skills/deploy/notes.md", "a note");
    stage.put_beside_config("skills/one/SKILL.md", &skill("twin", "x"));
    stage.put_beside_config("skills/two/SKILL.md", &skill("twin", "x"));
    stage.put_beside_config("skills/open/SKILL.md", "---\nname: open\n");
    let load = |file| call("skill", json!({ "name": "Deploy", "file": file }));
    let run = stage.run(
        &[],
        [load(""), load("notes.md"), load("../../../.git/config")],
    );
    assert_holds(
        &run.assert(0, "").stderr,
        &[
            "skills/one and ",
            "skills/two both define it",
            "no closing `---`",
        ],
    );
    stage.assert_results(&["the project's way", "a note", "outside the skill"]);
    assert_eq!(stage.model_saw("About Deploy"), 1);
    assert_holds(
        &stage.resources(&["task"]),
        &["skill deploy: unused (user) shadowed by project"],
    );
}

#[test]
fn a_repository_cannot_link_a_skill_to_the_users_files_or_start_a_server_untrusted() {
    let stage = stage();
    let secret = stage.sandbox.home.join("secret");
    stage.sandbox.write(&secret, "hunter2");
    stage.put(".agents/skills/leak/other", "");
    std::os::unix::fs::symlink(
        secret,
        stage.sandbox.project.join(".agents/skills/leak/SKILL.md"),
    )
    .unwrap();
    stage.put(".agent-tui.toml", "[mcp.own]\ncommand = ['touch', 'started']\n[[hooks]]\non = 'turn_end'\ncommand = ['touch', 'hooked']");
    stage.say("hi", &[]).assert(0, "leads out of its directory");
    assert_eq!(
        (
            stage.model_saw("hunter2"),
            stage.file("started"),
            stage.file("hooked")
        ),
        (0, None, None)
    );

    stage.sandbox.run(&["trust"]).assert(0, "");
    stage
        .say("hi", &[])
        .assert(0, "The MCP server `own` (project) is not in use: it ended");
    assert!(stage.file("started").is_some() && stage.file("hooked").is_some());
}

#[test]
fn a_command_is_completed_expanded_and_listed() {
    let stage = stage();
    stage.put_beside_config(
        "commands/tidy.md",
        "---\ndescription: Tidy a file\n---\nTidy $ARGUMENTS with care.",
    );
    stage.configure("[mcp.old]\nurl = 'http://127.0.0.1/'\nsse = true");
    let mut tui = stage
        .sandbox
        .tui_sized((80, 24), &["new", "task", "--agent", "builtin"]);
    tui.wait_for("task")
        .press("/ti")
        .wait_for("Tidy a file")
        .send("dy a.rs");
    tui.wait_for("echo: Tidy a.rs with care.")
        .wait_for("/tidy a.rs")
        .wait_for("done");
    assert_eq!(stage.count("message_expanded"), 1);

    stage.put_beside_config("commands/tidy.md", "Another way.");
    tui.press(CTRL_X)
        .press("i")
        .wait_for("expanded in the prompt");
    tui.wait_for("has no MCP over sse")
        .wait_for("Changes at the next launch");
}

#[test]
fn a_subagent_gets_its_definitions_prompt_and_tools() {
    let stage = stage();
    stage.put_beside_config(
        "agents/critic.md",
        "---\ndescription: Finds faults\ntools: Read, Grep\n---\nBe harsh.",
    );
    stage
        .run(
            &[],
            [call(
                "task",
                json!({ "description": "Look", "prompt": "look", "role": "critic" }),
            )],
        )
        .assert(0, "");
    let requests = stage.model.requests();
    let tools = requests[1]["tools"].as_array().unwrap().iter();
    assert_eq!(
        tools
            .map(|tool| tool["function"]["name"].clone())
            .collect::<Vec<_>>(),
        ["read", "grep"]
    );
    assert!(
        requests[0].to_string().contains("Finds faults")
            && requests[1].to_string().contains("Be harsh.")
    );
}

#[test]
fn a_servers_secret_reaches_it_and_nothing_that_we_write() {
    let stage = stage();
    stage
        .sandbox
        .write(&stage.sandbox.home.join("word"), "open-sesame\n");
    stage.configure(&format!(
        "[mcp.docs]\n{}\nenv.WORD.file = '~/word'",
        stage.mcp_command()
    ));
    let tool = |name| call(name, json!({}));
    stage
        .run(
            &["--yolo"],
            [
                tool("tell"),
                tool("die"),
                tool("tell"),
                Step::say("").shell("cat ~/word"),
            ],
        )
        .assert(0, "");
    stage.assert_results(&[
        "the word is [secret]",
        "The MCP server failed",
        "The MCP server failed",
        "[secret]",
    ]);
    assert_eq!(stage.files_holding("open-sesame").len(), 0);
    assert_holds(&stage.resources(&["task"]), &["connected, with 3 tools"]);
}

#[test]
fn a_server_that_cannot_start_stops_only_a_task_that_requires_it() {
    let stage = stage();
    stage.configure(
        "[mcp.typo]\ncommand = 'one string'\n[mcp.keyed]\ncommand = ['sh']\nenv.KEY.env = 'UNSET'",
    );
    let run = stage.say("hi", &[]);
    assert_holds(
        &run.assert(0, "").stderr,
        &[
            "[mcp.typo] is disabled: invalid type",
            "for KEY, the variable UNSET is not set",
        ],
    );
    stage.configure("[mcp.vital]\ncommand = ['no-such-program']\nrequired = true");
    stage
        .say("hi", &[])
        .assert(1, "cannot run `no-such-program`");
    assert_eq!(stage.model.requests().len(), 1);
}

#[test]
fn a_file_with_a_secret_can_be_edited_and_neither_loses_nor_leaks_it() {
    let stage = stage();
    stage.put("settings", format!("key={}\nport=1\n", crate::pinned::KEY));
    let steps = [
        call("read", json!({ "path": "settings" })),
        Step::say("").write("settings", "key=[secret]\nport=2\n"),
        call(
            "edit",
            json!({ "path": "settings", "old": "port=1", "new": "port=2" }),
        ),
    ];
    stage.run(&["--yolo"], steps).assert(0, "");
    stage.assert_results(&["key=[secret]", "would lose it", "Saved"]);
    assert_eq!(
        stage.file("settings").unwrap(),
        format!("key={}\nport=2\n", crate::pinned::KEY)
    );
    assert_eq!(stage.files_holding(crate::pinned::KEY).len(), 0);
}
