use super::*;
use crate::model::{Change, FileEdit};

#[test]
fn path_rules_hold_for_commands() {
    let (read, edit) = ("read(.env)", "edit(private/**)");
    let scene = Scene::new(&[], &[read, edit]);
    scene.expect(
        &Denied(rule(read)),
        &[
            "cat .env",
            "cat --odd settings",
            "base64 < .env",
            "cp .env a",
            "cd src; grep x ../.e*",
            "source .env",
        ],
    );
    scene.expect(
        &Denied(rule(edit)),
        &[
            "echo > private/a",
            "a | tee private/a",
            "rm -r private",
            "sed -i s/a/b/ private/a",
            "mv a private/",
        ],
    );
    scene.expect(
        &Opaque,
        &[
            "cat $f",
            "echo > \"$f\"",
            "grep -r x .",
            "rm -r .",
            "cd $d; cat a",
        ],
    );
    scene.expect(
        &ReadOnly,
        &["rg x", "cat private/plan.txt", "grep -r x src"],
    );
}

#[test]
fn edits_are_judged_by_their_real_targets() {
    let scene = Scene::new(
        &["edit(src/*)", "edit(vendor/**)"],
        &["edit(~/outside/deep/notes)"],
    );
    let expect = |finding, paths: &[&str]| scene.expect_of(ToolKind::Edit, &finding, paths);
    let absolute = scene.workspace.join("src/new.rs");
    expect(
        Allowed,
        &[
            "src/new.rs",
            "./a/../src/lib.rs",
            absolute.to_str().unwrap(),
        ],
    );
    expect(WorkspaceEdit, &["README.md", "src/new/deep.rs"]);
    expect(Denied(scene.rules.deny[0].clone()), &["vendor/notes"]);
    expect(Opaque, &["", "loop"]);
    expect(
        Unmatched,
        &[
            "vendor/new.txt",
            "dangling",
            "vendor/../a",
            "src/../../a",
            "../app2/a",
            ".git/config",
            "hooks/pre-commit",
            "a/.GIT/config",
            ".claude/settings.json",
            ".agent-tui.toml",
            ".mcp.json",
        ],
    );

    let moved = Tool {
        edits: vec![FileEdit {
            path: "src/lib.rs".into(),
            change: Change::Update,
            moved_to: Some("vendor/new.txt".into()),
            patch: String::new(),
        }],
        ..tool(ToolKind::Edit, "src/lib.rs")
    };
    assert_eq!(scene.judge().judge(&moved), Unmatched);
    let real = scene.home.join("outside/deep/new.txt");
    assert_eq!(
        scene.judge().real_targets(&moved),
        [("vendor/new.txt".into(), real)]
    );
}

#[test]
fn a_link_to_the_workspace_is_no_diversion() {
    let mut scene = Scene::new(&[], &[]);
    scene.workspace = scene.home.join("alias");
    symlink("app", &scene.workspace).unwrap();
    let edit = tool(ToolKind::Edit, scene.workspace.join("a").to_str().unwrap());
    assert_eq!(scene.judge().judge(&edit), WorkspaceEdit);
    assert_eq!(scene.judge().real_targets(&edit), []);
}

#[test]
fn read_rules_govern_searches() {
    let private = "read(private/**)";
    let scene = Scene::new(&["read(~/outside/deep/**)"], &[private]);
    scene.expect_of(ToolKind::Read, &ReadOnly, &["src/lib.rs"]);
    scene.expect_of(ToolKind::Read, &Allowed, &["vendor/notes"]);
    scene.expect_of(ToolKind::Read, &Unmatched, &[".env", "settings", "~/a"]);
    for (pattern, dir, finding) in [
        ("/api/users", "src", ReadOnly),
        ("x", "private", Denied(rule(private))),
        ("x", ".", Opaque),
        ("x", "vendor", Allowed),
        ("../../*", "src", Unmatched),
    ] {
        let search = Tool {
            dir: Some(dir.into()),
            ..tool(ToolKind::Search, pattern)
        };
        assert_eq!(scene.judge().judge(&search), finding, "{pattern} in {dir}");
    }
}

#[test]
fn hosts_and_names_are_matched_whole() {
    let scene = Scene::new(
        &["fetch(*.example.com)", "mcp(docs)", "mcp(db/get_*)"],
        &["fetch(bad.test)"],
    );
    let fetch = |finding, urls: &[&str]| scene.expect_of(ToolKind::Fetch, &finding, urls);
    fetch(Allowed, &["https://Docs.Example.com:8080/a?b#c"]);
    fetch(
        Unmatched,
        &[
            "https://a.example.com.other.test",
            "https://other.test/a.example.com",
            "two words",
        ],
    );
    fetch(
        Denied(rule("fetch(bad.test)")),
        &["HTTP://BAD.test./", "bad.test/a"],
    );
    fetch(
        Opaque,
        &[
            "https://a.example.com@bad.test",
            "https://b%61d.test",
            "https://bad.test\\.example.com",
            "",
        ],
    );
    scene.expect_of(ToolKind::Mcp, &Allowed, &["docs/search", "db/get_row"]);
    scene.expect_of(ToolKind::Mcp, &Unmatched, &["docs2/search", "db/drop", ""]);
    Scene::new(&["tool(some)"], &[]).expect_of(ToolKind::Subagent, &Allowed, &["explore"]);
    Scene::new(&["edit"], &[]).expect_of(ToolKind::Edit, &Allowed, &[""]);
    Scene::new(&["edit(**)"], &[]).expect_of(ToolKind::Edit, &Unmatched, &[""]);
}

#[test]
fn on_a_runner_a_restriction_under_home_holds_in_the_users_too() {
    let denied = "edit(~/app/private/**)";
    let mut scene = Scene::new(&["edit(~/outside/**)"], &[denied]);
    scene.place = crate::runner::Destination {
        runner: "box".into(),
        title: "box".into(),
        way: crate::runner::Way::Template(vec!["env".into()]),
        env: Default::default(),
        home: "/home/agent".into(),
        own_dir: PathBuf::new(),
        is_sandbox: true,
    }
    .into();
    let private = ["private/plan.txt", "/home/agent/app/private/plan.txt"];
    scene.expect_of(ToolKind::Edit, &Denied(rule(denied)), &private);
    scene.expect_of(ToolKind::Edit, &Unmatched, &["../outside/deep/notes"]);
}

#[test]
fn an_mcp_name_that_cannot_be_split_is_asked_about_if_a_rule_may_mean_it() {
    let scene = Scene::empty(&[], &["mcp(my-db)", "mcp(docs/drop-all)"]);
    scene.expect_of(ToolKind::Mcp, &Opaque, &["my-db-drop", "docs-drop-all"]);
    scene.expect_of(
        ToolKind::Mcp,
        &Unmatched,
        &["my-docs-find", "my-db-two/drop"],
    );
}
