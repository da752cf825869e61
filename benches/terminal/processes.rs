//! The CPU time and memory of the processes that the benchmark started, from Linux's `/proc`.

use std::fs;
use std::path::Path;

use rustix::process::{
    Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, waitpid,
};

use crate::stream_agent;

const TICKS_PER_SECOND: f64 = 100.0;

/// Keeps a subject's daemons among our descendants, so that they are counted and ended with it.
pub fn adopt_orphans() -> std::io::Result<()> {
    Ok(set_child_subreaper(Some(getpid()))?)
}

/// All the descendants but the scripted agents. Parents come before their children.
pub fn of_subject() -> Vec<u32> {
    let is_scripted =
        |&pid: &u32| read(pid, "cmdline").split('\0').nth(1) == Some(stream_agent::COMMAND);
    descendants()
        .into_iter()
        .filter(|pid| !is_scripted(pid))
        .collect()
}

pub fn descendants() -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let parents: Vec<(u32, u64)> = pids.map(|pid| (pid, stat(pid, 4))).collect();
    let (mut found, mut next) = (vec![std::process::id()], 0);
    while let Some(&pid) = found.get(next) {
        let children = parents
            .iter()
            .filter(|(_, parent)| *parent == u64::from(pid));
        found.extend(children.map(|(child, _)| child));
        next += 1;
    }
    found.split_off(1)
}

pub fn end_descendants() {
    while let pids @ [_, ..] = &descendants()[..] {
        for pid in pids
            .iter()
            .filter_map(|pid| Pid::from_raw(pid.cast_signed()))
        {
            kill_process(pid, Signal::KILL).ok();
            waitpid(Some(pid), WaitOptions::empty()).ok();
        }
    }
}

pub fn is_attached(pid: u32, terminal: &Path) -> bool {
    [0, 1]
        .iter()
        .all(|fd| fs::read_link(format!("/proc/{pid}/fd/{fd}")).is_ok_and(|to| to == terminal))
}

/// Of the subject's threads, and of the children that it has reaped.
pub fn cpu_seconds() -> f64 {
    let of = |pid: u32| {
        let clock = nix::time::clock_getcpuclockid(nix::unistd::Pid::from_raw(pid.cast_signed()));
        let own = clock
            .and_then(nix::time::ClockId::now)
            .map(std::time::Duration::from);
        own.unwrap_or_default().as_secs_f64()
            + (stat(pid, 16) + stat(pid, 17)) as f64 / TICKS_PER_SECOND
    };
    of_subject().into_iter().map(of).sum()
}

/// The proportional set size, which splits a shared page among those that map it.
pub fn megabytes(pids: impl IntoIterator<Item = u32>) -> f64 {
    let kibibytes = |pid| {
        let totals = read(pid, "smaps_rollup");
        let line = totals.lines().find_map(|line| line.strip_prefix("Pss:"))?;
        line.split_whitespace().next()?.parse::<f64>().ok()
    };
    pids.into_iter().filter_map(kibibytes).sum::<f64>() * 1024.0 / 1e6
}

/// `field` is numbered as in proc_pid_stat(5).
fn stat(pid: u32, field: usize) -> u64 {
    let line = read(pid, "stat");
    let after_name = line.rsplit(')').next().unwrap_or_default();
    after_name
        .split_whitespace()
        .nth(field - 3)
        .and_then(|value| value.parse().ok())
        .unwrap_or(0)
}

/// Empty if the process has just ended.
fn read(pid: u32, name: &str) -> String {
    fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default()
}
