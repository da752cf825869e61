//! The examples in the manual work as they are written.

use std::fs;
use std::path::Path;
use std::process::Command;

use agent_tui::config::{self, Config, Places, ProjectConfig};
use agent_tui::tui;
use serde_json::json;

use crate::builtin::stage;
use crate::real_agents::Stage;
use crate::scripted_model::Step;
use crate::support::{Finished, Sandbox, binary};

/// Each block of this language, with its page.
fn examples(language: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|page| page.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|ending| ending == "md"));
    let mut found = Vec::new();
    for page in pages.chain([root.join("README.md")]) {
        let (name, text) = (
            page.file_name().unwrap().display().to_string(),
            fs::read_to_string(&page).unwrap(),
        );
        for rest in text.split(&format!("```{language}\n")).skip(1) {
            found.push((name.clone(), rest.split("```").next().unwrap().to_owned()));
        }
    }
    assert!(found.len() > 5, "the {language} examples have gone missing");
    found
}

/// A first line that names a file says where the example goes. Otherwise it is `config.toml`.
#[test]
fn every_file_loads_without_a_warning_and_fits_the_schema() {
    let validator = jsonschema::validator_for(config::schema()).unwrap();
    assert!(!validator.is_valid(&json!({"mcp": {"docs": {"comand": []}}})));
    for (page, example) in examples("toml") {
        let sandbox = Sandbox::new();
        let config_dir = sandbox.config_file().parent().unwrap().to_owned();
        let settings = match example.lines().next().unwrap() {
            "# .agent-tui.toml" => {
                sandbox.write(&sandbox.project.join(".agent-tui.toml"), &example);
                let project = ProjectConfig::load(&sandbox.project).unwrap();
                assert_eq!(project.declarations.faults(), [], "{page}");
                ""
            }
            "# themes/mine.toml" => {
                sandbox.write(&config_dir.join("themes/mine.toml"), &example);
                "theme = 'mine'"
            }
            _ => &example,
        };
        let fits = validator
            .validate(&toml::from_str(settings).unwrap())
            .map_err(|fault| fault.to_string());
        let places = Places {
            home: sandbox.home.clone(),
            config_dir,
            data_dir: sandbox.data_dir(),
        };
        let config = Config::parse(settings, places).unwrap();
        let problems = [tui::config_problems(&config), config.warnings].concat();
        assert_eq!((fits, problems), (Ok(()), Vec::new()), "{page}");
    }
}

/// A repository with a task `fix-login`, and a plugin for each place that the examples name.
fn stage_for_examples() -> Stage {
    let mut stage = stage();
    let sandbox = &mut stage.sandbox;
    let programs = sandbox.home.with_file_name("bin").display().to_string();
    sandbox.environment.push(("PATH".to_owned(), programs));
    sandbox.install(
        "agent-tui",
        &format!("exec '{}' \"$@\"", binary().display()),
    );
    sandbox.install("jq", "exec cat");
    let marketplace = r#"{"plugins": [{"name": "linter", "source": "./linter"}]}"#;
    for (path, content) in [
        ("team/plugin.git/commands/go.md", "Go"),
        ("team/marketplace.git/linter/commands/lint.md", "Lint"),
        (
            "team/marketplace.git/.claude-plugin/marketplace.json",
            marketplace,
        ),
    ] {
        sandbox.write(&sandbox.home.join(path), content);
    }
    stage.put("my-plugin/commands/tidy.md", "Tidy");
    stage.configure("[agents.codex]\npreset = 'builtin'\n[agents.claude]\npreset = 'builtin'");
    stage.configure_first("default_agent = 'builtin'");
    stage.model.scene(
        "fix",
        [Step::say("").write("login.ts", "fixed\n"), Step::say("END")],
    );
    let set_up = r#"
        git config --global user.name Tester; git config --global user.email tester@example.com
        git config --global "url.$HOME/.insteadOf" https://example.com/
        for dir in . ~/team/*; do git -C "$dir" init -q; git -C "$dir" add .; git -C "$dir" commit -qm first; git -C "$dir" tag v2; done
        echo more >>my-plugin/commands/tidy.md
        agent-tui run fix-login 'play fix' --worktree --mode edits"#;
    shell(&stage, set_up).assert(0, "");
    stage
}

fn shell(stage: &Stage, script: &str) -> Finished {
    let mut bash = Command::new(which::which("bash").unwrap());
    bash.args(["-eo", "pipefail", "-c", script])
        .current_dir(&stage.sandbox.project);
    let output = bash
        .env_clear()
        .envs(stage.sandbox.environment.clone())
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Finished {
        code: output.status.code(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

/// One that needs a person or a container gets as far as finding that there is none.
#[test]
fn every_command_of_ours_runs() {
    let stage = stage_for_examples();
    for (page, example) in examples("sh") {
        for line in example
            .lines()
            .filter(|line| line.contains("agent-tui ") && !line.starts_with("benches/"))
        {
            let ran = shell(&stage, line);
            let lacks_means = ["needs a terminal", "to install exactly this", "on a runner"]
                .iter()
                .any(|it| ran.stderr.contains(it));
            assert!(
                ran.code == Some(0) || lacks_means,
                "{page}: {line}\n{ran:?}"
            );
        }
    }
}
