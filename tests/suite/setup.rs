//! Completions and manual pages.

use std::process::Command;

use crate::support::{Sandbox, binary};

#[test]
fn bash_completes_task_names_and_never_one_that_it_would_run() {
    let sandbox = Sandbox::new();
    for name in ["fix-login", "fix $(touch x)"] {
        sandbox.converse(&["run", name, "go"], "done").assert(0, "");
    }
    sandbox.install(
        "agent-tui",
        &format!("exec '{}' \"$@\"", binary().display()),
    );
    let offered = |line: &str| {
        let script = format!(
            r#"eval "$(agent-tui completions bash)"; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            $(complete -p agent-tui | {{ read -ra words; echo "${{words[${{#words[@]}} - 2]}}"; }}) agent-tui "${{COMP_WORDS[COMP_CWORD]}}"
            echo "${{COMPREPLY[@]}}""#
        );
        let mut bash = Command::new(which::which("bash").unwrap());
        let output = bash
            .args(["-c", &script])
            .env_clear()
            .envs(sandbox.environment.clone())
            .output()
            .unwrap();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    assert_eq!(offered("agent-tui resume fi"), "fix-login");
    assert_eq!(offered("agent-tui expo"), "export");
    assert_eq!(offered("agent-tui new --agent pup"), "puppet");
}

#[test]
fn there_is_a_page_for_each_command_whatever_the_config() {
    let sandbox = Sandbox::new();
    sandbox.write(&sandbox.config_file(), "[broken");
    sandbox.run(&["man", "pages"]).assert(0, "");
    let page =
        |name: &str| std::fs::read_to_string(sandbox.project.join("pages").join(name)).unwrap();
    assert!(page("agent-tui.1").contains(r"agent\-tui\-resume(1)"));
    assert!(page("agent-tui-run.1").contains(r"\-\-json"));
}
