//! One real agent on each kind of runner, beside the same on this machine. It needs root.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::Options;
use crate::home::{Home, OURS};
use crate::pinned::Pinned;
use crate::places::{Podman, Sshd};
use crate::scripted_model::{ScriptedModel, Step};
use crate::table::{Column, Table};

const RUNNERS: [&str; 5] = ["host", "command", "container", "ssh", "ssh-50ms"];
const EACH_WAY: Duration = Duration::from_millis(25);

pub fn measure(options: &Options) -> Result<String> {
    let model = ScriptedModel::start();
    model.scene(
        "edit",
        [
            Step::say("Editing.").shell("echo more >>notes"),
            Step::say("Done."),
        ],
    );
    let (mut home, podman) = (
        Home::with_agent(Pinned::Claude, &model.url())?,
        Podman::new(),
    );
    let names: Vec<_> = home.environment.iter().map(|(name, _)| name).collect();
    let common = format!("pass_env = {names:?}");
    let user = home.project.with_file_name("");
    let (sshd, agents) = (
        Sshd::start(&user),
        std::env::var("AGENT_TUI_PINNED_AGENTS")?,
    );
    let ssh = sshd.settings(&["box"]);
    let slow = ssh.replace(
        "args = [",
        &format!("args = ['-p{}', ", slow_link(sshd.port)?),
    );
    let container = podman.settings("host", &[&PathBuf::from(format!("{agents}:ro")), &user]);
    home.edit(".config/agent-tui/config.toml", |settings| {
        format!(
            "{settings}\n[runners.command]\n{common}\nkind = 'command'\ncommand = ['env']\n\
             [runners.container]\n{common}\nimage = 'localhost/base'\n{container}\n\
             [runners.ssh]\n{common}\n{ssh}\n[runners.ssh-50ms]\n{common}\n{slow}"
        )
    })?;
    let path = Path::new(&agents).join("node_modules/.bin");
    let path = (
        "PATH".to_owned(),
        format!("{}:/usr/sbin:/usr/bin:/bin", path.display()),
    );
    home.environment
        .extend(podman.environment.iter().cloned().chain([path]));

    let mut table = Table::default();
    for _ in 0..options.runs {
        for runner in RUNNERS.into_iter().filter(|name| options.wants(name)) {
            table.run(runner, |column| task(&home, runner, column));
        }
    }
    Ok(table.markdown(options.runs, &[]))
}

/// Each is a command of its own, and so opens the way there anew.
fn task(home: &Home, runner: &str, column: &mut Column) -> Result<()> {
    let name = &format!("task-{}", fastrand::u32(..));
    let start = [
        OURS,
        "run",
        name,
        "hello",
        "--agent",
        "claude",
        "--yolo",
        "--worktree",
        "--runner",
        runner,
    ];
    column.put("New task and its first reply (ms)", home.time(&start)?);
    column.put(
        "Resume, and a turn that edits (ms)",
        home.time(&[OURS, "run", name, "play edit"])?,
    );
    column.put("Diff (ms)", home.time(&[OURS, "diff", name])?);
    Ok(())
}

/// A port that leads to `port`, late in both directions.
fn slow_link(port: u16) -> io::Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let near_port = listener.local_addr()?.port();
    spawn(move || {
        for near in listener.incoming() {
            let (near, far) = (near?, TcpStream::connect(("127.0.0.1", port))?);
            delay(near.try_clone()?, far.try_clone()?)?;
            delay(far, near)?;
        }
        io::Result::Ok(())
    });
    Ok(near_port)
}

fn delay(mut from: TcpStream, mut to: TcpStream) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (inlet, under_way) = mpsc::channel();
    spawn(move || {
        let mut chunk = vec![0; 64 * 1024];
        while let Ok(count @ 1..) = from.read(&mut chunk) {
            inlet
                .send((Instant::now() + EACH_WAY, chunk[..count].to_vec()))
                .ok();
        }
    });
    spawn(move || {
        for (due, bytes) in under_way {
            sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)?;
        }
        to.shutdown(Shutdown::Write)
    });
    Ok(())
}
