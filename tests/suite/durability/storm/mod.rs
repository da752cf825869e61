//! The fault harness: `kill -9` at random instants, while two windows and several scripts race.
//!
//! `STORM_KILLS=1000 STORM_SEED=2 cargo test --test suite storm -- --nocapture` is the long run.
//! The seed fixes who is killed and after how long; where each then is, is up to the scheduler.

mod agent;
mod audit;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rustix::process::Signal;

use super::{holder_of, signal};
use crate::support::keys::*;
use crate::support::{Pty, Sandbox, eventually};
use audit::Promises;

const TASKS: [&str; 3] = ["red", "green", "blue"];
const LONGEST_LULL_MS: u64 = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Victim {
    Window,
    Manager,
    Agent,
}

struct Storm {
    sandbox: Sandbox,
    journal: PathBuf,
    promises: Mutex<Promises>,
    is_over: AtomicBool,
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
fn nothing_is_lost_or_done_twice() {
    let storm = Storm::new();
    let kills = std::thread::scope(|scope| {
        scope.spawn(|| storm.keep_sending());
        scope.spawn(|| storm.keep_answering("approve"));
        scope.spawn(|| storm.keep_answering("deny"));
        let kills = scope.spawn(|| storm.keep_killing()).join();
        storm.is_over.store(true, Ordering::SeqCst);
        kills
    });
    for name in TASKS {
        eventually("the task to close", || {
            (storm.sandbox.run(&["cancel", name, "--close"]).code == Some(0)).then_some(())
        });
    }
    storm.sandbox.wait_for_no_process();
    let (kills, promises) = (kills.unwrap(), storm.promises.lock().unwrap());
    let figures = audit::audit(&storm.sandbox, &TASKS, &promises, &storm.journal());
    let acknowledged = promises.messages.len();
    assert!(acknowledged > 0 && figures.accepted > 0);
    #[expect(clippy::print_stdout)]
    {
        println!("killed {kills:?}; {acknowledged} messages acknowledged to scripts; {figures:?}");
    }
}

impl Storm {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let journal = sandbox.home.join("journal");
        let binary = std::env::current_exe().unwrap();
        let command = toml::Value::from([&[binary.to_str().unwrap()], &agent::ARGS[..]].concat());
        let (name, path) = (agent::JOURNAL, journal.display());
        sandbox.write(
            &sandbox.config_file(),
            &format!("default_agent = 'a'\n[agents.a]\nprotocol = 'acp'\ncommand = {command}\nenv = {{ {name} = '{path}' }}"),
        );
        for name in TASKS {
            sandbox.run(&["run", name, name]).assert(0, "");
        }
        Self {
            sandbox,
            journal,
            promises: Mutex::default(),
            is_over: AtomicBool::new(false),
        }
    }

    fn journal(&self) -> String {
        fs::read_to_string(&self.journal).unwrap()
    }

    fn rounds(&self) -> impl Iterator<Item = (usize, &'static str)> {
        let rounds = TASKS.into_iter().cycle().enumerate();
        rounds.take_while(|_| !self.is_over.load(Ordering::SeqCst))
    }

    /// Each message twice at once under one id, as a script that retries would.
    fn keep_sending(&self) {
        for (number, task) in self.rounds() {
            let text = format!("script-{number}");
            let calls = [(); 2].map(|()| {
                self.sandbox
                    .spawn(&["send", task, &text, "--id", &text], b"")
            });
            let outcomes = calls.map(|call| call.wait_with_output().unwrap().stdout);
            if outcomes.iter().any(|outcome| !outcome.is_empty()) {
                self.promises.lock().unwrap().messages.push(text);
            }
            self.sandbox.run(&["queue", task, "resume"]);
        }
    }

    fn keep_answering(&self, verb: &str) {
        for (_, task) in self.rounds() {
            let said = self.sandbox.run(&[verb, task]).stdout;
            let answered = said.split_once(": ").map(|(_, what)| what.to_owned());
            self.promises.lock().unwrap().answers.extend(answered);
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    fn open_window(&self, task: &str) -> Pty {
        self.sandbox.tui_sized((100, 30), &["resume", task])
    }

    fn keep_killing(&self) -> BTreeMap<Victim, u64> {
        let rng_seed = RngSeed::Fixed(setting("STORM_SEED", 1));
        let mut dice = TestRunner::new(Config {
            rng_seed,
            ..Config::default()
        });
        let victims = prop::sample::select(&[Victim::Window, Victim::Manager, Victim::Agent][..]);
        let plan = (victims, 0..LONGEST_LULL_MS, 0..6_usize);
        let dirs = TASKS.map(|name| self.sandbox.task_dir(name));
        let mut windows = [0, 1].map(|index| self.open_window(TASKS[index]));
        let (mut kills, mut journal) = (BTreeMap::new(), self.journal());

        for round in 1.. {
            if kills.values().sum::<u64>() == setting("STORM_KILLS", 15) {
                break;
            }
            // Or on a slow machine, all would be killed while it starts.
            if round % 5 == 0 {
                journal = eventually("some work to get done", || {
                    Some(self.journal()).filter(|now| *now != journal)
                });
            }
            let (victim, lull, pick) = plan.new_tree(&mut dice).unwrap().current();
            let processes = self.sandbox.processes();
            for (window, task) in windows.iter_mut().zip(TASKS) {
                if processes.iter().all(|(pid, _)| *pid != window.pid()) {
                    *window = self.open_window(task);
                }
            }
            let window = &mut windows[pick % 2];
            if window.screen().contains("wants to run") {
                window.press(CTRL_O).press("y");
            } else if window.is_raw() && round % 2 == 0 {
                window.press(&format!("window-{round}")).press(ENTER);
            }
            std::thread::sleep(Duration::from_millis(lull));

            let processes = self.sandbox.processes();
            let agents = processes
                .iter()
                .filter(|(_, args)| args.ends_with(&agent::ARGS.map(Into::into)));
            let pid = match victim {
                Victim::Window => Some(window.pid()),
                Victim::Manager => holder_of(&dirs[pick % 3]),
                Victim::Agent => agents.cycle().nth(pick).map(|(pid, _)| *pid),
            };
            let pid = pid.filter(|pid| processes.iter().any(|(alive, _)| alive == pid));
            if pid.is_some_and(|pid| signal(pid, Signal::KILL)) {
                *kills.entry(victim).or_default() += 1;
            }
        }
        kills
    }
}
