use super::*;

#[test]
fn only_ordinary_commands_widen() {
    let scene = Scene::new(&["shell(make)"], &[]);
    for (command, proposed) in [
        ("git status && rm -rf build", "shell(rm -rf build)"),
        (
            "make && cargo test -q a | tail; cargo test",
            "shell(cargo test *)",
        ),
        (
            "timeout 9 npm run build -- --watch",
            "shell(npm run build *)",
        ),
        ("python3 -c 'print(1)'", "shell(python3 -c 'print(1)')"),
        ("sudo cargo test", "shell(sudo cargo test)"),
        ("A=1 cargo test", "shell(A=1 cargo test)"),
        ("git push origin", "shell(git push origin)"),
        ("cat .env", "shell(cat .env)"),
        ("rm '*'", "shell(rm '*')"),
        ("rm *", ""),
        ("ls | xargs rm", ""),
        ("cat a | python3", ""),
        ("cargo test > log", ""),
        ("cargo test $(ls)", ""),
        ("ls", ""),
    ] {
        assert_eq!(scene.proposal(&shell(command)), proposed, "{command}");
    }
    let granted = Scene::new(&["shell(rm -rf build)", "shell(rm '*')"], &[]);
    granted.expect(
        &Unmatched,
        &["rm -rf src", "rm -rf build src", "rm *", "rm a"],
    );
}

#[test]
fn other_calls_get_narrow_rules() {
    let scene = Scene::new(&[], &[]);
    for (kind, subject, proposed) in [
        (ToolKind::Edit, "app/[id]/page.tsx", r"edit(app/\[id\]/*)"),
        (ToolKind::Edit, "README.md", "edit(README.md)"),
        (ToolKind::Edit, ".git/config", "edit(.git/config)"),
        (ToolKind::Read, "settings", "read(.env)"),
        (
            ToolKind::Fetch,
            "https://example.com/a",
            "fetch(example.com)",
        ),
        (ToolKind::Fetch, "a web search", "tool(Some)"),
        (ToolKind::Mcp, "docs/*", r"mcp(docs/\*)"),
    ] {
        assert_eq!(scene.proposal(&tool(kind, subject)), proposed);
    }
}
