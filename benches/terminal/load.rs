//! Many streams at once, a slow link, and a long day.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::documents::{HELLO, LONG, OPENING, SHORT, TEN_MEGABYTES, TORRENT};
use crate::home::{Home, OURS};
use crate::pty::{Link, PATIENCE};
use crate::table::{Column, Table};
use crate::user::User;
use crate::{Options, processes};

const START_AND_STAY: &str = "\x13";

type Case = fn(&Home, &mut Column) -> Result<()>;

const CASES: [(&str, Case); 4] = [
    ("streams", many_streams),
    ("link", slow_link),
    ("day", long_day),
    ("quiet", quiet_tasks),
];

pub fn measure(options: &Options) -> Result<String> {
    let mut table = Table::default();
    for _ in 0..options.runs {
        for (_, case) in CASES.into_iter().filter(|(name, _)| options.wants(name)) {
            table.run("agent-tui", |column| case(&Home::new()?, column));
        }
    }
    Ok(table.markdown(options.runs, &[]))
}

/// Returns the window, and its memory before the tasks began.
fn start_tasks(home: &Home, count: usize, prompt: &str) -> Result<(User, f64)> {
    home.configure("default_agent = 'stream'")?;
    let user = User::open(&home.command(&[OURS]))?;
    user.start(None)?;
    let before = user.megabytes();
    for _ in 0..count {
        user.pty.press(prompt);
        sleep(Duration::from_millis(100));
        user.pty.press(START_AND_STAY);
        sleep(Duration::from_millis(50));
    }
    Ok((user, before))
}

fn many_streams(home: &Home, column: &mut Column) -> Result<()> {
    let (user, before) = start_tasks(home, 50, &LONG.prompt())?;
    user.until("\x1b1", "50 working")?;
    column.put_echo(" with 50 tasks streaming", user.echo(None)?);
    column.put(
        "Memory for each of them (MB)",
        (user.megabytes() - before) / 50.0,
    );
    Ok(())
}

fn slow_link(home: &Home, column: &mut Column) -> Result<()> {
    let link = Link {
        bytes_per_second: 125_000.0,
        round_trip: Duration::from_millis(100),
    };
    let user = User::open_over(&home.command(&[OURS, "new", "--agent", "stream"]), link)?;
    user.start(None)?;
    user.compose(&TORRENT.prompt())?;
    user.pty.press("\r");
    user.pty.wrote(OPENING, 0, Duration::from_secs(1));
    column.put_echo(
        " in a flood, at 1 Mbit/s and 100 ms",
        user.echo(Some(&TORRENT.marker()))?,
    );
    Ok(())
}

/// An hour at the pace of the paced answer is 17 MB.
fn long_day(home: &Home, column: &mut Column) -> Result<()> {
    let user = User::open(&home.command(&[OURS, "new", "--agent", "stream"]))?;
    user.start(None)?;
    for megabytes in [10, 20, 30, 40, 50] {
        // Or the screen would end as it began, and nothing need be written.
        user.play(SHORT)?;
        user.play(TEN_MEGABYTES)?;
        if [10, 50].contains(&megabytes) {
            column.put(
                &format!("Memory after {megabytes} MB of answers (MB)"),
                user.megabytes(),
            );
        }
    }
    Ok(())
}

fn quiet_tasks(home: &Home, column: &mut Column) -> Result<()> {
    home.configure("idle_minutes = 1")?;
    let (_user, _) = start_tasks(home, 20, &HELLO.prompt())?;
    let deadline = Instant::now() + 2 * PATIENCE;
    while processes::descendants().len() > processes::of_subject().len() {
        ensure!(Instant::now() < deadline, "idle agents were not ended");
        sleep(Duration::from_secs(1));
    }
    column.put(
        "Memory of all processes with 20 quiet tasks (MB)",
        processes::megabytes(processes::descendants()),
    );
    Ok(())
}
