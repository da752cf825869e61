//! What terminals and people send, to the real binary in a real pty.

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use crate::support::keys::*;
use crate::support::monkey::{Antic, TEXT, antics};
use crate::support::{Pty, Sandbox, eventually, is_running, kill, seeded};
use crate::tui::working;

/// What the agent gets when the draft is sent as a new task's first prompt.
fn first_prompt(sandbox: &Sandbox, tui: &mut Pty) -> String {
    tui.press(ENTER);
    let mut agent = sandbox.puppet();
    agent.handshake();
    agent.expect_prompt()
}

#[test]
fn a_paste_with_no_markers_is_one_draft() {
    let sandbox = Sandbox::new();
    let lines: String = (1..=20).map(|number| format!("line\t{number}\r")).collect();
    let mut tui = sandbox.tui(&[]);
    tui.wait_for("New task")
        .write(&lines)
        .wait_for("[pasted 20 lines]");
    assert!(sandbox.tasks().is_empty());
    assert_eq!(first_prompt(&sandbox, &mut tui), lines.replace('\r', "\n"));
}

#[test]
fn a_megabyte_arrives_whole_with_each_line_ending_as_one_line_feed() {
    let sandbox = Sandbox::new();
    let filler = "日本語 text\n".repeat(66_000);
    let mut tui = sandbox.tui(&[]);
    tui.wait_for("New task")
        .write(&format!("\x1b[200~a\r\n\r\nb\rc\n{filler}\x1b[201~"));
    assert!(first_prompt(&sandbox, &mut tui) == format!("a\n\nb\nc\n{filler}"));
}

#[test]
fn answers_releases_and_focus_reports_type_nothing() {
    let sandbox = Sandbox::new();
    let mut tui = sandbox.tui(&[]);
    tui.wait_for("New task")
        .write("a\x1b[97;1:3u\x1b[O\x1b[I\x1b[?1u\x1b[?62;4cb\x1b");
    tui.wait_for("│ ab").write("]11;rgb:ffff/");
    tui.write("ffff/ffff\x1b\\c\x1b[13;2ud").wait_for("│ d");
    assert_eq!(first_prompt(&sandbox, &mut tui), "abc\nd");
}

#[test]
fn the_draft_the_request_and_the_place_survive_any_resizing() {
    let sandbox = Sandbox::new();
    let (mut tui, agent) = working(&sandbox, (200, 50));
    agent.say(
        &(1..=99)
            .map(|number| format!("\n\nparagraph {number}."))
            .collect::<String>(),
    );
    agent.ask_to_run("make deploy");
    tui.wait_for("wants to run")
        .press("half typed")
        .press(PAGE_UP)
        .wait_for_no("paragraph 99.");
    let before = tui.screen();
    let top = before
        .split("paragraph ")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap();
    tui.press(CTRL_O).wait_for("esc later");
    for (columns, rows) in [(26, 8), (1, 1), (200, 50), (2, 3), (26, 8), (200, 50)] {
        agent.say(" and more");
        tui.resize(columns, rows);
    }
    tui.press("\x0c")
        .wait_for("esc later")
        .wait_for("│ half typed")
        .wait_for(&format!("paragraph {top}"))
        .press("y");
    assert_eq!(agent.expect_answer("make deploy"), "allow_once");
}

#[test]
fn an_editor_gets_a_normal_terminal_and_every_key_while_a_task_streams() {
    let mut sandbox = Sandbox::new();
    sandbox.install(
        "edit",
        r#"trap '' INT; echo "editing $(cat "$1")"; read -r line; echo " $line" >>"$1""#,
    );
    sandbox.environment.push(("EDITOR".into(), "edit".into()));
    let (mut tui, agent) = working(&sandbox, (80, 24));
    tui.press("one\x07").wait_for("editing one");
    assert!(!tui.is_raw());
    agent.say(" meanwhile");
    tui.press(CTRL_C)
        .wait_for("^C")
        .send("two")
        .wait_for("│ one two")
        .wait_for("meanwhile");
}

#[test]
fn a_missing_editor_is_named_and_the_draft_is_kept() {
    let sandbox = Sandbox::new();
    let mut tui = sandbox.tui(&[]);
    tui.wait_for("New task")
        .press("one\x07")
        .wait_for("Set $VISUAL or $EDITOR")
        .wait_for("│ one");
}

#[test]
fn a_suspended_window_leaves_the_terminal_alone_until_it_is_in_the_foreground() {
    let sandbox = Sandbox::new();
    let mut shell = Pty::spawn(
        "/bin/sh".as_ref(),
        &["-i"],
        &sandbox.environment,
        &sandbox.cwd,
        (160, 24),
    );
    shell.send(&format!(
        "trap exit TERM; '{}'",
        crate::support::binary().display()
    ));
    shell
        .wait_for("New task")
        .press("draft\x1a")
        .wait_for("Stopped");
    shell
        .send("bg")
        .send("echo $((6 * 7000))")
        .wait_for("42000");
    assert!(!shell.screen().contains("New task"));
    shell
        .send("fg; exit $?")
        .wait_for("│ draft")
        .press(CTRL_X)
        .press("q");
    assert_eq!(shell.exit_code(), 0);
    shell.assert_restored();
}

#[test]
fn files_commands_and_history_come_from_the_real_workspace() {
    let sandbox = Sandbox::new();
    sandbox.write(&sandbox.project.join("src/login.ts"), "the content");
    let mut tui = sandbox.tui(&[]);
    tui.wait_for("New task")
        .send("!cat src/*; cat absent")
        .wait_for("exit status: 1");
    tui.press("see @lgn").wait_for("› src/login.ts").press(TAB);
    let prompt = first_prompt(&sandbox, &mut tui);
    assert!(
        prompt.starts_with("see @src/login.ts") && prompt.contains("the contentcat: "),
        "{prompt}"
    );
    drop(tui);
    sandbox
        .tui(&[])
        .wait_for("New task")
        .press(UP)
        .wait_for("│ see @src")
        .press(UP)
        .wait_for("│ !cat");
}

#[test]
fn stopping_a_command_ends_all_that_it_started() {
    let sandbox = Sandbox::new();
    let mut tui = sandbox.tui(&[]);
    tui.wait_for("New task")
        .send("!sleep 600 & echo $! >pid; echo $((6 * 7000)); wait")
        .wait_for("42000")
        .press(ESC);
    let pid = std::fs::read_to_string(sandbox.project.join("pid")).unwrap();
    eventually("the child to end", || (!is_running(&pid)).then_some(()));
}

#[test]
fn a_monkey_leaves_the_terminal_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.converse(&["run", "play", "go"], TEXT).assert(0, "");
    sandbox.write(&sandbox.project.join("new.txt"), TEXT);
    // Whatever is sent fails at once, so there is no agent to wait for.
    sandbox.configure("", "exit 1");
    let mut tui = sandbox.tui(&["resume", "play"]);
    tui.wait_for("日本");
    for antic in antics(600)
        .new_tree(&mut TestRunner::new(seeded(1)))
        .unwrap()
        .current()
    {
        match antic {
            // Keys typed while an editor has the terminal would be the editor's.
            Antic::Input(bytes) if bytes == "\x07" => {}
            Antic::Input(bytes) => drop(tui.write(&format!("{bytes}\x1b[13;1:3u"))),
            Antic::Resize(columns, rows) => drop(tui.resize(columns.max(2), rows.max(2))),
        }
    }
    tui.resize(160, 48)
        .press(&ESC.repeat(4))
        .press(CTRL_X)
        .press("?");
    let pid = tui.pid().to_string();
    // It may also have found a way to quit.
    eventually("the last key", || {
        (tui.screen().contains("Send; while") || !is_running(&pid)).then_some(())
    });
    kill(tui.pid(), rustix::process::Signal::TERM);
    assert!([0, 4].contains(&tui.exit_code()), "{}", tui.screen());
    tui.assert_restored();
}
