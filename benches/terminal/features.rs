//! Each command and screen, on a small input and a large one.

use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;

use crate::Options;
use crate::documents::{HELLO, LONG, SHORT, TEN_MEGABYTES, Writer};
use crate::home::{Home, OURS};
use crate::scale::{fill_with_files, fill_with_tasks, source_file};
use crate::table::{Column, Table};
use crate::user::User;

const LEADER: &str = "\x18";
const CLEAR: &str = "\x03";

pub fn measure(options: &Options) -> Result<String> {
    let mut table = Table::default();
    for (name, is_large) in [("small", false), ("large", true)]
        .into_iter()
        .filter(|(name, _)| options.wants(name))
    {
        let home = prepare(is_large)?;
        for run in 0..options.runs {
            table.run(name, |column| commands(&home, run, column));
            table.run(name, |column| screens(&home, column));
        }
    }
    Ok(table.markdown(options.runs, &[]))
}

/// Large is 1,000 tasks, a 10 MB transcript, 50,000 files, and 10,000 changed lines in 500 of them.
fn prepare(is_large: bool) -> Result<Home> {
    let mut home = Home::new()?;
    // The oldest task is searched last.
    home.time(&[OURS, "run", "old", "haystack needle", "--agent", "stream"])?;
    if is_large {
        fill_with_tasks(&mut home)?;
    }
    fill_with_files(&home, if is_large { 50_000 } else { 100 })?;
    home.converse("task", if is_large { TEN_MEGABYTES } else { SHORT })?;
    let mut writer = Writer::new(1);
    for number in 0..if is_large { 500 } else { 3 } {
        home.edit(home.project.join(source_file(number)), |source| {
            let mut lines: Vec<_> = source.split_inclusive('\n').map(str::to_owned).collect();
            lines.splice(10..20, [writer.statements(10)]);
            lines.concat()
        })?;
    }
    // Git trusts no file that is as young as its index.
    sleep(Duration::from_secs(2));
    home.time(&["git", "status"])?;
    home.converse("task", HELLO)?;
    rustix::fs::sync();
    Ok(home)
}

fn commands(home: &Home, run: usize, column: &mut Column) -> Result<()> {
    let (fork, prompt) = (format!("fork-{run}"), HELLO.prompt());
    let commands: [(&str, &[&str]); _] = [
        ("`git status`, for scale", &["git", "status"]),
        ("`git diff`, for scale", &["git", "diff"]),
        ("`ls`", &[OURS, "ls", "--all"]),
        ("`show`", &[OURS, "show", "task"]),
        ("`log`", &[OURS, "log", "task"]),
        ("`export`", &[OURS, "export", "task"]),
        ("`diff`", &[OURS, "diff", "task"]),
        ("`run`, with two snapshots", &[OURS, "run", "task", &prompt]),
        ("`fork`", &[OURS, "fork", "task", &fork]),
        ("`pin`", &[OURS, "pin", &fork]),
        ("`archive`", &[OURS, "archive", &fork]),
        ("`rm`", &[OURS, "rm", &fork]),
    ];
    for (row, argv) in commands {
        column.put(&format!("{row} (ms)"), home.time(argv)?);
    }
    Ok(())
}

fn screens(home: &Home, column: &mut Column) -> Result<()> {
    let user = User::open(&home.command(&[OURS, "resume", "task"]))?;
    user.start(None)?;
    user.settle()?;
    let mut put = |row: &str, figure| column.put(&format!("{row} (ms)"), figure);

    put(
        "Open the diff",
        user.until(&format!("{LEADER}d"), "+     let ")?,
    );
    put(
        "Scroll it a page",
        user.response(&["\x1b[6~", "\x1b[5~", "\x1b[6~", "\x1b[5~"])?,
    );
    user.until("q", "enter send")?;
    put("`@`, until files show", user.until("@", "› src/")?);
    put("A key in it", user.response(&["f", "i", "l", "e", "4"])?);
    user.until(CLEAR, "")?;
    put("Open the palette", user.response(&["\x10"])?);
    put("A key in the palette", user.response(&["t", "a", "s"])?);
    user.until(CLEAR, "")?;
    user.until(&format!("{LEADER}T"), "Theme")?;
    put("Change the theme", user.response(&["\x1b[B"; 3])?);
    user.until(CLEAR, "")?;

    user.until(&format!("{LEADER}f"), "Find")?;
    put(
        "Find, until a hit in the oldest task",
        user.until("haystack", "k needle")?,
    );
    user.until(CLEAR, "")?;

    user.compose(&LONG.prompt())?;
    user.until("\r", "queue")?;
    put(
        "`send` to a running task",
        home.time(&[OURS, "send", "task", "later", "--queue"])?,
    );
    home.time(&[OURS, "queue", "task", "clear"])?;
    home.time(&[OURS, "cancel", "task"]).map(drop)
}
