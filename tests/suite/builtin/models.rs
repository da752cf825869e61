//! Finding a model, with and without configuration.

use super::stage;
use crate::scripted_model::ScriptedModel;
use crate::support::Sandbox;

/// With no config, no other agent, and these variables.
fn bare(variables: &[(&str, &str)]) -> Sandbox {
    let mut sandbox = Sandbox::new();
    std::fs::remove_file(sandbox.config_file()).unwrap();
    let owned = variables
        .iter()
        .map(|&(name, value)| (name.to_owned(), value.to_owned()));
    sandbox.environment.extend(owned);
    sandbox
}

#[test]
fn a_usual_key_or_an_ollama_is_all_that_is_needed() {
    let model = ScriptedModel::start();
    let (url, v1) = (model.url(), format!("{}/v1", model.url()));
    for (variables, path) in [
        (
            &[("ANTHROPIC_API_KEY", "k"), ("ANTHROPIC_BASE_URL", &*url)][..],
            "/v1/messages",
        ),
        (
            &[("OPENAI_API_KEY", "k"), ("OPENAI_BASE_URL", &v1)],
            "/v1/chat/completions",
        ),
        (
            &[("GEMINI_API_KEY", "k"), ("GOOGLE_GEMINI_BASE_URL", &url)],
            "/v1beta/models/gemini",
        ),
        (
            &[("OLLAMA_HOST", url.trim_start_matches("http://"))],
            "/api/chat",
        ),
    ] {
        let run = bare(variables).run(&["run", "task", "hello"]);
        assert_eq!(run.stdout, "echo: hello\n", "{run:?}");
        assert!(
            model.heads().iter().any(|head| head.contains(path)),
            "{path}"
        );
    }
}

#[test]
fn with_no_model_it_says_how_to_add_one() {
    let run = bare(&[]).run(&["run", "task", "hello"]);
    assert!(
        run.code != Some(0) && run.stderr.contains("Set ANTHROPIC_API_KEY"),
        "{run:?}"
    );
}

#[test]
fn a_gateway_adds_its_models_and_the_picker_shows_where_each_goes() {
    let (stage, gateway) = (stage(), ScriptedModel::start());
    stage.configure(&format!(
        "[models.work]\napi = 'openai'\nurl = '{}/v1'",
        gateway.url()
    ));
    stage
        .say("hi", &["--model", "scripted-1"])
        .assert(1, "Name one of scripted, work/scripted-1");
    stage
        .say("hi", &["--model", "work/scripted-1"])
        .assert(0, "");
    assert_eq!(
        (stage.model.requests().len(), gateway.requests().len()),
        (0, 1)
    );

    let mut tui = stage.sandbox.tui(&["resume", "task"]);
    tui.wait_for("echo: hi").send("/model");
    for server in [&stage.model, &gateway] {
        tui.wait_for(&format!(
            "scripted-1 → {}",
            server.url().trim_start_matches("http://")
        ));
    }
}

#[test]
fn a_prompt_never_goes_to_another_server_than_was_meant() {
    let (stage, other) = (stage(), ScriptedModel::start());
    stage.say("one", &[]).assert(0, "");
    stage.configure(&format!(
        "[models.a_new_default]\napi = 'openai'\nmodel = 'm'\nurl = '{}/v1'",
        other.url()
    ));
    stage.say("two", &[]).assert(0, "");
    stage.configure("[models.a_broken_default]\nmodel = 'm'");
    let run = stage
        .sandbox
        .run(&["run", "second", "three", "--agent", "builtin"]);
    run.assert(
        1,
        "[models.a_broken_default] is disabled: it needs an `api`",
    );
    assert_eq!(
        (stage.model.requests().len(), other.requests().len()),
        (2, 0)
    );
}

#[test]
fn a_key_comes_from_a_file_or_is_missed_by_name() {
    let stage = stage();
    let url = stage.model.url();
    stage.configure(&format!(
        "[models.filed]\napi = 'openai'\nurl = '{url}/v1'\nmodel = 'm'\nkey.file = '~/key'"
    ));
    stage
        .say("hi", &["--model", "filed"])
        .assert(1, "the file ~/key cannot be read");
    stage
        .sandbox
        .write(&stage.sandbox.home.join("key"), "from-the-file\r\n");
    stage.say("hi", &["--model", "filed"]).assert(0, "");
    assert!(stage.model.heads()[0].contains("Bearer from-the-file\r\n"));
}
