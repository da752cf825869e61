//! What one task asks for beyond its profile, and what happens if it cannot have it.

use super::{assert_holds, skill};
use crate::builtin::stage;
use crate::scripted_model::Step;

#[test]
fn a_task_adds_instructions_and_skills_and_keeps_them_to_itself() {
    let stage = stage();
    for name in ["a", "b", "c"] {
        stage.put_beside_config(&format!("skills/{name}/SKILL.md"), &skill(name, "x"));
    }
    stage.put("own/SKILL.md", skill("own", "x"));
    stage.put("notes.md", "FILE");
    stage.configure("[profiles.p]\ninstructions = 'PROFILE'\nonly_skills = ['a']");
    let flags = "--instructions TASK --instructions-file notes.md --skill b --skill ./own";
    stage
        .say("hi", &flags.split(' ').collect::<Vec<_>>())
        .assert(0, "");
    stage.say("again", &[]).assert(0, "");
    let seen = [
        r"PROFILE\n\nFILE\n\nTASK",
        "About a",
        "About b",
        "About c",
        "About own",
    ];
    assert_eq!(seen.map(|text| stage.model_saw(text)), [1, 1, 1, 0, 1]);
    stage
        .say("hi", &["--skill", "c"])
        .assert(2, "keeps the resources and limits");

    let other = ["run", "other", "hi", "--profile", "default"];
    stage.sandbox.run(&other).assert(0, "");
    assert_eq!(stage.model_saw("TASK"), 0);
}

#[test]
fn a_tasks_servers_and_limits_take_the_place_of_its_profiles() {
    let stage = stage();
    let server = stage.mcp_command();
    stage.configure(&format!(
        "[mcp.a]\n{server}\n[mcp.b]\n{server}\n[profiles.p]\nonly_mcp = ['a']\ntools = ['read']\n[profiles.p.mcp.c]\n{server}"
    ));
    let flags = [
        "--yolo",
        "--mcp",
        "b",
        "--tools",
        "shell",
        "--isolation",
        "read_only",
    ];
    stage
        .run(&flags, [Step::say("").shell("echo hi").shell("touch a")])
        .assert(0, "");
    stage.assert_results(&["hi", "is read-only"]);
    assert_holds(
        &stage.resources(&["task"]),
        &[
            "a: unused",
            "b: active",
            "c: unused (profile p) the task leaves it out",
        ],
    );
}

#[test]
fn what_is_asked_for_by_name_is_refused_before_there_is_a_task() {
    let stage = stage();
    stage.configure("[agents.pi]\ncommand = ['sh']");
    stage
        .configure("[mcp.typo]\ncommand = 'a b'\n[mcp.old]\nurl = 'http://127.0.0.1/'\nsse = true");
    for dir in ["one", "two"] {
        stage.put_beside_config(&format!("skills/{dir}/SKILL.md"), &skill("twin", "x"));
    }
    for (flags, refusal) in [
        ("builtin --mcp typo", "`typo` (user), but invalid type"),
        ("builtin --mcp old", "has no MCP over sse."),
        ("pi --mcp old", "pi has no MCP."),
        (
            "builtin --skill nothing",
            "nothing of that name is declared",
        ),
        ("builtin --skill twin", "skills/two both define it"),
        ("builtin --skill ./nowhere", "cannot read"),
        ("builtin --instructions-file gone.md", "cannot read"),
        ("builtin --isolation workspace_write", "asks for a sandbox"),
    ] {
        let line = format!("run task hi --agent {flags}");
        stage
            .sandbox
            .run(&line.split(' ').collect::<Vec<_>>())
            .assert(2, refusal);
    }
    assert_eq!(stage.sandbox.tasks().len(), 0);
    stage.say("hi", &[]).assert(0, "is not in use");
}
