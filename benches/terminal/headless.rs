//! One scripted turn with a tool call and no window: the built-in agent beside the vendors' own.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::home::{Home, OURS};
use crate::pinned::Pinned;
use crate::scripted_model::{ScriptedModel, Step};
use crate::table::{Column, Table};
use crate::{Options, processes};

const PROMPT: &str = "play tool";
const TASK: &str = "turn";
const BUILT_IN: &str = "agent-tui run";

pub fn measure(options: &Options) -> Result<String> {
    let model = ScriptedModel::start();
    model.scene(
        "tool",
        [
            Step::say("Looking.").shell("touch proof"),
            Step::say("Done."),
        ],
    );
    let ours = Home::new()?;
    ours.configure(&format!(
        "models.scripted = {{ api = 'openai', url = '{}/v1', model = 'scripted' }}",
        model.url()
    ))?;
    let subjects: [(_, _, &[&str]); 3] = [
        (
            BUILT_IN,
            ours,
            &[OURS, "run", TASK, PROMPT, "--agent", "builtin", "--yolo"],
        ),
        (
            "claude -p",
            Home::with_agent(Pinned::Claude, &model.url())?,
            &["claude", "-p", PROMPT, "--allowedTools", "Bash"],
        ),
        (
            "codex exec",
            Home::with_agent(Pinned::Codex, &model.url())?,
            &["codex", "exec", "--sandbox", "danger-full-access", PROMPT],
        ),
    ];
    let mut table = Table::default();
    for (_, home, argv) in &subjects {
        home.time(argv)?;
    }
    for _ in 0..options.runs {
        for (name, home, argv) in subjects.iter().filter(|(name, ..)| options.wants(name)) {
            table.run(name, |column| turn(home, argv, column));
        }
    }
    Ok(table.markdown(
        options.runs,
        &[("better peer / ours", &["claude -p", "codex exec"], BUILT_IN)],
    ))
}

/// Twice, as watching its memory would slow the run that is timed.
fn turn(home: &Home, argv: &[&str], column: &mut Column) -> Result<()> {
    // The peers begin a new conversation each time, and so does a task under a new name.
    let names = [(); 2].map(|()| format!("turn-{}", fastrand::u32(..)));
    let [timed, watched] = names.each_ref().map(|name| {
        argv.iter()
            .map(|&word| if word == TASK { name } else { word })
            .collect::<Vec<_>>()
    });
    let proof = home.project.join("proof");
    std::fs::remove_file(&proof)?;
    let time = home.time(&timed)?;
    ensure!(proof.exists(), "the tool did not run");
    column.put("Wall time (ms)", time);

    let (mut child, mut peak) = (
        home.command(&watched)
            .stdout(std::process::Stdio::null())
            .stderr(std::process::Stdio::null())
            .spawn()?,
        0.0,
    );
    while child.try_wait()?.is_none() {
        peak = processes::megabytes(processes::descendants()).max(peak);
        sleep(Duration::from_micros(500));
    }
    processes::end_descendants();
    column.put("Peak memory, all processes (MB)", peak);
    Ok(())
}
