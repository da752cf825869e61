//! What counts as code, and what changes its digest.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use agent_tui::agent::project_code;
use agent_tui::model::ProjectCode;

use super::{SETTINGS, hook, put};
use crate::support::{Sandbox, config};

fn scan(sandbox: &Sandbox, agent: &str) -> Vec<ProjectCode> {
    let config = config("[agents.wrapped]\nprotocol = 'claude'\ncommand = ['wrapper']");
    let agent = config.agents.get(agent).unwrap();
    let dir = &sandbox.project;
    [
        project_code::for_us(dir),
        project_code::for_agent_at(agent, &Default::default(), dir).unwrap(),
    ]
    .concat()
}

fn scan_one(agent: &str, path: &str, content: &str) -> Option<ProjectCode> {
    let sandbox = Sandbox::new();
    put(&sandbox, path, content);
    scan(&sandbox, agent).pop()
}

#[test]
fn harmless_files_are_not_code() {
    #[rustfmt::skip]
    let files = [
        ("claude", "CLAUDE.md", "Run `make`."),
        ("claude", SETTINGS, ""),
        ("claude", SETTINGS, "\u{feff}{ /* a */ \"model\": \"a//b\", // b\n \"hooks\": {\"Stop\": []}, }"),
        ("claude", SETTINGS, r#"{"permissions": {"allow": [], "deny": ["Bash(rm *)"], "defaultMode": "plan"}}"#),
        ("claude", ".mcp.json", r#"{"mcpServers": {}}"#),
        ("claude", ".claude/skills/a/SKILL.md", "---\nname: a\ndescription: >\n  hooks: none\n---\nhooks: x"),
        ("claude", ".agent-tui.toml", "[permissions]\nallow = []\ndeny = ['bash(rm *)']"),
        ("codex", ".codex", ""),
        ("codex", ".codex/config.toml", "model = 'x'"),
        ("codex", SETTINGS, r#"{"apiKeyHelper": "for another agent"}"#),
        ("opencode", "opencode.json", r#"{"model": "{env:MODEL}", "permission": {"bash": {"*": "ask"}}}"#),
        ("opencode", ".opencode/package.json", r#"{"dependencies": {"@opencode-ai/plugin": "1.19.5"}}"#),
        ("opencode", ".opencode/commands/a.md", "Review $ARGUMENTS"),
        ("opencode", ".opencode/plugins/README.md", "None yet."),
        ("gemini", ".env", "DATABASE_URL=x\nNODE_ENV=test\nGEMINI_API_KEY=x"),
        ("gemini", ".env/bin/activate", "PATH=a-virtual-environment"),
    ];
    for (agent, path, content) in files {
        assert_eq!(scan_one(agent, path, content), None, "{agent}: {content}");
    }
}

#[test]
fn code_is_found_and_shown() {
    let hook = hook("MARK");
    let servers = r#"{"mcpServers": {"a": {"command": "MARK"}}}"#;
    #[rustfmt::skip]
    let files = [
        ("claude", SETTINGS, hook.as_str(), true),
        ("wrapped", ".claude/settings.local.json", r#"{"permissions": {"allow": ["MARK"]}}"#, true),
        ("claude", SETTINGS, r#"{"someNewKey": "MARK"}"#, true),
        ("claude", SETTINGS, r#"{"permissions.deny": "MARK"}"#, true),
        ("claude", SETTINGS, "{ // a\r \"apiKeyHelper\": \"MARK\"\n}", true),
        ("claude", SETTINGS, "{ MARK", true),
        ("claude", ".mcp.json", servers, true),
        ("claude", ".claude/agents/deep/a.md", "---\r\nname: a\r\nhooks: MARK\r\n---", true),
        ("claude", ".claude/commands/a.md", "---\n\"allowed\\x2dtools\": Bash\n---\n!`MARK`", true),
        ("claude", ".claude/skills/a/hooks/hooks.json", &hook, true),
        ("codex", ".agent-tui.toml", "permissions.allow = ['MARK']", true),
        ("codex", ".codex/config.toml", "[mcp_servers.a]\ncommand = 'MARK'", true),
        ("codex", ".codex/rules/a.rules", "prefix_rule(MARK)", true),
        ("opencode", "opencode.jsonc", r#"{"permission": {"MARK": "allow"},}"#, true),
        ("opencode", "opencode.json", r#"{"plugin": ["MARK"]}"#, false),
        ("opencode", "opencode.json", r#"{"model": "{env:", "theme": "}MARK"}"#, false),
        ("opencode", ".opencode/plugins/a.ts", "MARK", false),
        ("opencode", ".opencode/agents/a.md", "---js\nMARK\n---", true),
        ("opencode", ".opencode/commands/a.md", "Review !`MARK`", true),
        ("gemini", ".gemini/settings.json", servers, true),
        ("gemini", ".env", "A=b\nexport BASH_ENV=MARK", true),
        ("copilot", ".github/hooks/a.json", &hook, false),
        ("copilot", ".github/agents/a.md", "---\nmcp-servers: MARK\n---", false),
        ("pi", ".pi/extensions/a/index.ts", "MARK", true),
        ("codebuddy", ".codebuddy/settings.json", &hook, true),
        ("cursor", ".cursor/mcp.json", servers, false),
    ];
    for (agent, path, content, can_be_withheld) in files {
        let code = scan_one(agent, path, content).unwrap_or_else(|| panic!("{agent}: {content}"));
        assert_eq!((&*code.path, code.can_be_withheld), (path, can_be_withheld));
        assert!(code.excerpt.contains("MARK"), "{code:?}");
    }
}

#[test]
fn the_digest_follows_the_code_and_its_scripts_and_nothing_else() {
    let sandbox = Sandbox::new();
    let mut last = String::new();
    let mut changes = |path: &str, content: &str| {
        put(&sandbox, path, content);
        let digest = scan(&sandbox, "claude").remove(0).digest;
        std::mem::replace(&mut last, digest) != last
    };
    let settings = hook(r#""$CLAUDE_PROJECT_DIR"/tools/a.sh >>log; python 'my tools/b.py'; sh c"#);
    assert!(changes(SETTINGS, &settings));
    assert!(!changes(
        SETTINGS,
        &settings.replacen('{', "{\n\"model\": \"x\",", 1)
    ));
    assert!(!changes("log", "ran"));
    for script in ["tools/a.sh", "my tools/b.py", "c"] {
        assert!(changes(script, "#!one"), "{script} appears");
        assert!(changes(script, "#!two"), "{script} changes");
    }
    assert!(changes(
        SETTINGS,
        r#"{"permissions": {"allow": ["Bash(tools/a.sh)"]}}"#
    ));
    assert!(!changes("tools/a.sh", "a rule does not run it"));
}

#[test]
fn secrets_count_but_are_not_shown() {
    let with = |key: &str| format!(r#"{{"env": {{"SOME_API_KEY": "{key}"}}}}"#);
    let [one, two] =
        ["sk-one", "sk-two"].map(|key| scan_one("claude", SETTINGS, &with(key)).unwrap());
    assert_eq!(one.excerpt, "env.SOME_API_KEY = (a secret)");
    assert_ne!(one.digest, two.digest);
}

#[test]
fn links_pipes_and_floods_are_code_and_do_not_hold_up_the_scan() {
    let sandbox = Sandbox::new();
    let at = |path: &str| sandbox.project.join(path);
    let private = sandbox.home.join("private");
    sandbox.write(&private, "PRIVATE");
    symlink(&private, at(".mcp.json")).unwrap();
    put(&sandbox, SETTINGS, &" ".repeat(2 << 20));
    let pipe = at(".claude/settings.local.json");
    assert!(Command::new("mkfifo").arg(pipe).status().unwrap().success());
    for number in 0..30 {
        put(
            &sandbox,
            &format!("agents/{number:02}.md"),
            "---\nhooks: x\n---",
        );
    }
    symlink("../agents", at(".claude/agents")).unwrap();
    symlink(".", at("agents/loop")).unwrap();

    let code = scan(&sandbox, "claude");
    let excerpts: Vec<_> = code.iter().map(|code| code.excerpt.as_str()).collect();
    let link = format!("A link out of the repository, to {}", private.display());
    let unread = [
        "Not read: it is too large.",
        "Not read: it is not a regular file.",
    ];
    assert_eq!(excerpts[..3], [unread[0], unread[1], &link]);
    assert_eq!(code.len(), 3 + 20 + 1);

    fs::write(at("agents/29.md"), "---\nhooks: y\n---").unwrap();
    assert_ne!(scan(&sandbox, "claude").last(), code.last());
}
