//! Whether cost follows the screen: a task beside much history, many tasks or many files.

use anyhow::Result;

use crate::Options;
use crate::documents::{Answer, HUGE, OPEN_CODE, SHORT, TABLE, TEN_MEGABYTES, Writer};
use crate::home::{Home, OURS};
use crate::table::{Column, Table};
use crate::user::{User, milliseconds};

const PAGE_UP: &str = "\x1b[5~";
const PAGE_DOWN: &str = "\x1b[6~";

type SetUp = fn(&mut Home) -> Result<()>;

/// A name, what is there beforehand, and the task's last answer.
const CASES: [(&str, SetUp, Answer); 8] = [
    ("24 kB", |_| Ok(()), SHORT),
    ("10 MB", |_| Ok(()), TEN_MEGABYTES),
    (
        "100 MB",
        |home| (0..9).try_for_each(|_| home.converse("task", TEN_MEGABYTES).map(drop)),
        TEN_MEGABYTES,
    ),
    ("5 MB message", |_| Ok(()), HUGE),
    ("20,000 lines of code", |_| Ok(()), OPEN_CODE),
    ("2,000-row table", |_| Ok(()), TABLE),
    ("1,000 tasks", fill_with_tasks, SHORT),
    ("50,000 files", |home| fill_with_files(home, 50_000), SHORT),
];

pub fn measure(options: &Options) -> Result<String> {
    let (mut table, mut homes) = (Table::default(), Vec::new());
    for (name, set_up, last) in CASES.into_iter().filter(|(name, ..)| options.wants(name)) {
        let mut home = Home::new()?;
        set_up(&mut home)?;
        home.converse("task", last)?;
        homes.push((name, home, last));
    }
    rustix::fs::sync();
    for _ in 0..options.runs {
        for (name, home, last) in &homes {
            table.run(name, |column| read(home, *last, column));
        }
    }
    Ok(table.markdown(options.runs, &[]))
}

fn read(home: &Home, last: Answer, column: &mut Column) -> Result<()> {
    let user = User::open(&home.command(&[OURS, "resume", "task"]))?;
    column.put("Start, to the first echo (ms)", user.start(None)?);
    let end = user.shown(&last.marker(), user.pty.started, 0)?;
    column.put(
        "Until its end shows (ms)",
        milliseconds(user.pty.started, end),
    );
    user.settle()?;
    column.put_echo("", user.echo(None)?);
    column.put(
        "Scroll a page (ms)",
        user.response(&[[PAGE_UP; 5], [PAGE_DOWN; 5]].concat())?,
    );
    column.put("Resize (ms)", user.resize(last)?);
    column.put("Memory (MB)", user.megabytes());
    Ok(())
}

pub fn fill_with_tasks(home: &mut Home) -> Result<()> {
    for project in 0..50 {
        home.enter(&format!("project-{project}"))?;
        for task in 0..20 {
            home.converse(&format!("job-{project}-{task}"), SHORT)?;
        }
    }
    Ok(())
}

pub fn source_file(number: usize) -> String {
    format!("src/part-{}/file-{number}.rs", number / 50)
}

pub fn fill_with_files(home: &Home, count: usize) -> Result<()> {
    let mut writer = Writer::new(0);
    for number in 0..count {
        let source = format!("fn main() {{\n{}}}\n", writer.statements(40));
        home.edit(home.project.join(source_file(number)), |_| source)?;
    }
    home.commit()
}
