//! Keeps `docs/commands.md` what the arguments say. `UPDATE_DOCS=1` writes it.

use clap::{Arg, Command, CommandFactory};

use super::Args;

const INTRODUCTION: &str = "# Every command\n\nThis page is made from the program's own `--help`. [Command line](cli.md) says how to use them together.\n";

fn describe(command: &Command, path: &str, page: &mut String) {
    let arguments: Vec<_> = command
        .get_arguments()
        .filter(|it| !it.is_hide_set() && it.get_id() != "help")
        .collect();
    let (positional, _): (Vec<&Arg>, Vec<_>) = arguments.iter().partition(|it| it.is_positional());
    let usage: String = positional.iter().map(|it| format!(" {it}")).collect();
    let about = command
        .get_about()
        .map(ToString::to_string)
        .unwrap_or_default();
    assert!(!about.is_empty(), "`{path}` has no doc comment");
    *page += &format!("\n## `{path}{usage}`\n\n{about}.\n");
    let row = |it: &&Arg| {
        let cells = [format!("`{it}`"), it.get_help()?.to_string()];
        Some(format!(
            "| {} |\n",
            cells.map(|cell| cell.replace('|', r"\|")).join(" | ")
        ))
    };
    let rows: String = arguments.iter().filter_map(row).collect();
    if !rows.is_empty() {
        *page += &format!("\n| Argument | Meaning |\n|---|---|\n{rows}");
    }
    describe_those_of(command, &format!("{path} "), page);
}

fn describe_those_of(parent: &Command, path: &str, page: &mut String) {
    for command in parent
        .get_subcommands()
        .filter(|it| !it.is_hide_set() && it.get_name() != "help")
    {
        describe(command, &format!("{path}{}", command.get_name()), page);
    }
}

#[test]
fn the_manual_lists_every_command() {
    let (mut program, mut page) = (Args::command(), INTRODUCTION.to_owned());
    program.build();
    describe_those_of(&program, "", &mut page);
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == page,
        "docs/commands.md is stale: run this test with UPDATE_DOCS=1"
    );
}
