//! A command of the user's own. No rule or mode applies to it, and it has no terminal.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use tokio::io::AsyncReadExt;

use crate::runner::{Invocation, Place};

const MOST_MEBIBYTES: u64 = 16;

/// Runs `line` in the user's shell, passing on stdout and stderr as they come. Returns what went
/// wrong, if anything. All that it started ends with it, or when the future is dropped.
pub async fn run_shell(
    line: String,
    place: Place,
    dir: PathBuf,
    mut on_output: impl FnMut(Vec<u8>),
) -> Option<String> {
    let script = r#"exec "${SHELL:-sh}" -c "$0" 2>&1"#;
    let invocation = Invocation {
        program: "/bin/sh".into(),
        args: vec!["-c".to_owned(), script.to_owned(), line],
        env: Default::default(),
        dir,
    };
    let run = async {
        let start = move || place.start(&invocation, String::new());
        let (mut process, pipes) = tokio::task::spawn_blocking(start).await??;
        let mut output = pipes.stdout.take(MOST_MEBIBYTES << 20);
        let pass_on = async {
            let mut chunk = vec![0; 64 * 1024];
            while let count @ 1.. = output.read(&mut chunk).await? {
                on_output(chunk[..count].to_vec());
            }
            match output.limit() {
                0 => Err(io::Error::other(format!(
                    "stopped after {MOST_MEBIBYTES} MiB of output"
                ))),
                _ => Ok(()),
            }
        };
        let finish = async {
            let status = process.exited().await;
            process.end(Duration::ZERO).await;
            status
        };
        tokio::try_join!(pass_on, finish).map(|((), status)| status)
    };
    match run.await {
        Ok(status) => (!status.success()).then(|| status.to_string()),
        Err(error) => Some(error.to_string()),
    }
}
