//! Services and previews, with a small real web server.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use agent_tui::model::{Service, ServiceStatus};
use rustix::process::Signal;
use serde_json::Value;

use super::Repo;
use crate::support::keys::*;
use crate::support::{Finished, Pty, Puppet, eventually, is_running, kill};

/// Answers with its process id, its directory and what `a.txt` began with when it started.
const SERVER: &str = r#"
use IO::Socket::INET; $| = 1;
open my $file, "a.txt"; my $first = <$file>;
my $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:$ENV{PORT}", Listen => 9, ReuseAddr => 1) or die $@;
$SIG{TERM} = sub { open my $note, ">>", "$ENV{HOME}/ended"; print $note "$$\n"; exit };
$SIG{PIPE} = "IGNORE";
print "listening with $ENV{API_TOKEN}\n";
while (my $client = $server->accept) {
    while (<$client>) { last if /^\r?$/ }
    my $status = -e "sick" ? 503 : 200;
    print $client "HTTP/1.0 $status OK\r\n\r\n$$ $ENV{PWD} $first";
}"#;

/// Commits the server, and trusts `settings`, in which `SERVE` runs it.
pub fn declare(repo: &Repo, settings: &str) {
    let perl = which::which("perl").unwrap();
    let command = format!("command = 'exec {} server.pl'", perl.display());
    repo.write(&repo.project.join("server.pl"), SERVER);
    repo.write(
        &repo.project.join(".agent-tui.toml"),
        &settings.replace("SERVE", &command),
    );
    repo.sh("git add . && git commit -qm services");
    repo.run(&["trust"]).assert(0, "");
}

fn serving(settings: &str) -> Repo {
    let repo = Repo::new();
    declare(&repo, settings);
    repo
}

/// The server's three words, if it answers.
pub fn fetch(service: &Service) -> Option<[String; 3]> {
    let address = service
        .url
        .as_ref()?
        .trim_start_matches("http://")
        .trim_end_matches('/');
    let (mut stream, mut answer) = (TcpStream::connect(address).ok()?, String::new());
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n").ok()?;
    stream.read_to_string(&mut answer).ok()?;
    let (pid, rest) = answer
        .split_once("\r\n\r\n")?
        .1
        .trim_end()
        .split_once(' ')?;
    let (dir, first) = rest.rsplit_once(' ')?;
    Some([pid, dir, first].map(String::from))
}

#[track_caller]
pub fn once(repo: &Repo, task: &str, name: &str, standing: &str) -> Service {
    let find = || {
        repo.task(task)
            .service(name)
            .filter(|it| it.standing() == standing)
            .cloned()
    };
    eventually(&format!("{name} to be {standing}"), find)
}

/// A window with a task whose turn is under way, and the prompt as it arrived.
pub fn open(repo: &Repo, name: &str, flags: &[&str]) -> (Pty, Puppet, String) {
    let tui = repo.tui(&[&["new", name, "--prompt", "go"], flags].concat());
    let mut agent = repo.puppet();
    agent.handshake();
    let prompt = agent.expect_prompt();
    (tui, agent, prompt)
}

const WEB: &str = "[services.web]\nSERVE\nhealth.http = '/'\n";

#[test]
fn each_worktree_gets_its_own_before_its_agent_and_loses_it_on_closing() {
    let repo = serving(&format!(
        "check = 'echo $SERVICE_WEB_PORT >$HOME/checked'\n{WEB}env.API_TOKEN = 'very-secret-word'"
    ));
    repo.configure("", r#"echo "$SERVICE_WEB_URL $API_TOKEN" >"$HOME/told""#);
    let (mut tui, agent, prompt) = open(&repo, "a", &["--worktree"]);
    let web = repo.task("a").services.remove(0);
    let ([pid, dir, _], url) = (fetch(&web).unwrap(), web.url.clone().unwrap());
    assert_eq!(dir, repo.dir_of("a").to_str().unwrap());
    assert!(prompt.contains(&format!("- web: {url}")), "{prompt}");
    assert_eq!(repo.sh("cat $HOME/told"), url);
    tui.wait_for(&format!("web {url}"))
        .wait_for("listening with [secret]");
    tui.wait_for_written(&format!(";{url}\x1b\\"));

    let _other = open(&repo, "b", &["--worktree"]);
    assert_eq!(
        fetch(&repo.task("b").services[0]).unwrap()[1],
        repo.dir_of("b").to_str().unwrap()
    );

    repo.sh_in(&repo.dir_of("a"), "touch new");
    agent.reply("done");
    tui.wait_for("check ✓").send("/close").wait_for("stopped");
    assert_eq!(repo.sh("cat $HOME/checked"), web.port.unwrap().to_string());
    assert_eq!((fetch(&web), repo.sh("cat $HOME/ended")), (None, pid));
    assert!(
        !repo
            .run(&["log", "a", "--json"])
            .stdout
            .contains("very-secret")
    );
}

#[test]
fn keys_restart_and_stop_one_and_its_sickness_and_death_are_told() {
    let repo = serving(&format!("{WEB}health_seconds = 12"));
    let (mut tui, agent, _) = open(&repo, "t", &[]);
    agent.reply("done");
    let web = once(&repo, "t", "web", "healthy");
    let [first, ..] = fetch(&web).unwrap();
    tui.wait_for("Services")
        .press(CTRL_X)
        .press("a")
        .wait_for("r restart")
        .press("r");
    let [second, ..] = eventually("another process", || {
        fetch(&web).filter(|it| it[0] != first)
    });

    once(&repo, "t", "web", "healthy");
    repo.sh("touch sick");
    tui.wait_for("The service `web` is unhealthy: / answered 503");
    kill(second.parse().unwrap(), Signal::KILL);
    tui.wait_for("The service `web` failed (exit status: 137");
    repo.sh("rm sick");
    tui.wait_for("r start")
        .press("r")
        .wait_for("─ healthy")
        .press("x")
        .wait_for("─ off");
    assert_eq!(fetch(&web), None);
    tui.press(ENTER).wait_for("listening with").quit();
    assert!(!repo.turn("t", &[], "true").contains("web"));
    assert_eq!(repo.task("t").services[0].standing(), "off");
}

#[test]
fn a_preview_follows_each_turn_outlives_the_agent_and_ends_on_settling() {
    let repo = serving(&format!("{WEB}preview = true"));
    let (mut tui, mut agent, _) = open(&repo, "t", &[]);
    assert_eq!(
        repo.task("t").services[0].condition.status,
        ServiceStatus::Stopped
    );
    repo.run(&["send", "t", "more", "--queue"]).assert(0, "");
    agent.reply("one");
    agent.expect_prompt();
    let web = once(&repo, "t", "web", "healthy");
    assert_eq!(fetch(&web).unwrap()[2], "1");
    tui.wait_for(&format!("Preview `web`: {}", web.url.as_ref().unwrap()));

    repo.sh("put a.txt 1 fresh");
    agent.reply("two");
    eventually("the same link to show the change", || {
        fetch(&web).filter(|it| it[2] == "fresh")
    });
    tui.send("/close").wait_for("closed");
    assert!(fetch(&web).is_some());
    repo.run(&["settle", "t"]).assert(0, "");
    once(&repo, "t", "web", "stopped");
    assert_eq!(fetch(&web), None);
}

#[test]
fn one_that_cannot_start_fails_the_launch_with_its_cause_and_leaves_nothing() {
    let stranger = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = stranger.local_addr().unwrap().port();
    for (bad, cause) in [
        (
            format!("SERVE\nport = {taken}"),
            format!("port {taken} is taken"),
        ),
        (
            "command = 'echo waiting; sleep 999'\nhealth_seconds = 2".into(),
            "not healthy within 2 s: nothing listens".into(),
        ),
        (
            "command = 'echo no such module; exit 3'".into(),
            "(exit status: 3).\nno such module".into(),
        ),
        ("SERVE\ndir = 'nowhere'".into(), "nowhere".into()),
    ] {
        let good = "command = 'sleep 999 & echo $! >$HOME/pid; wait'";
        let repo = serving(&format!(
            "[services.good]\n{good}\n[services.bad]\nhealth = 'port'\n{bad}"
        ));
        repo.run(&["run", "t", "my words"]).assert(1, &cause);
        let standings: Vec<_> = repo
            .task("t")
            .services
            .iter()
            .map(Service::standing)
            .collect();
        assert_eq!(standings, ["failed", "stopped"]);
        assert!(
            repo.sh("cat $HOME/pid || :")
                .lines()
                .all(|pid| !is_running(pid))
        );
        assert!(repo.run(&["log", "t"]).stdout.contains("my words"));

        repo.run(&["service", "stop", "t", "bad"]).assert(0, "");
        assert!(repo.turn("t", &[], "true").contains("- good: "));
    }
}

#[test]
fn a_failed_set_up_starts_none_and_deleting_a_task_ends_its_own() {
    let repo = serving(&format!("worktree.setup = 'test -e $HOME/sound'\n{WEB}"));
    repo.run(&["run", "t", "go", "--worktree"])
        .assert(1, "could not be set up");
    assert!(repo.tasks().is_empty() && !repo.home.join("ended").exists());

    repo.sh("touch $HOME/sound");
    let _window = open(&repo, "t", &["--worktree"]);
    let web = repo.task("t").services.remove(0);
    repo.run(&["rm", "t", "--force"]).assert(0, "");
    assert_eq!(fetch(&web), None);
}

#[test]
fn only_those_run_that_are_sound_trusted_and_picked() {
    let repo = Repo::new();
    let service = |name: &str| {
        format!(
            "[services.{name}]\ncommand = ': >$HOME/{name}; exec sleep 999'\nhealth.command = 'test -e $HOME/{name}'\n"
        )
    };
    let project = service("db") + &service("cache") + "[services.empty]\nport = 80";
    repo.write(&repo.project.join(".agent-tui.toml"), &project);
    repo.turn("wary", &[], "test ! -e $HOME/db");
    repo.run(&["trust"]).assert(0, "");
    repo.turn(
        "picky",
        &["--services", "db"],
        "test -e $HOME/db -a ! -e $HOME/cache",
    );
    repo.converse(&["run", "all", "go"], "").assert(
        0,
        "`empty` (project) is not in use: it needs a `command` or a `url`",
    );
    repo.run(&["run", "typo", "go", "--services", "bd"])
        .assert(2, "nothing of that name");

    repo.configure(
        &format!(
            "[profiles.p]\nonly_services = ['own']\n{}",
            service("own").replace("[s", "[profiles.p.s")
        ),
        "",
    );
    repo.turn("profiled", &["--profile", "p"], "test -e $HOME/own");
    assert_eq!(repo.task("profiled").services.len(), 1);
}

#[test]
fn one_that_is_there_already_is_only_checked_and_can_be_an_mcp_server() {
    let there = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", there.local_addr().unwrap());
    let repo = serving(&format!(
        "[services.docs]\nurl = '{url}'\nmcp = true\nhealth = 'port'\nhealth_seconds = 2"
    ));
    let run = repo.spawn(&["run", "t", "go", "--result"], b"");
    let mut agent = repo.puppet();
    let abilities = serde_json::json!({"protocolVersion": 1, "agentCapabilities": {"mcpCapabilities": {"http": true}}});
    agent.send(serde_json::json!({"id": agent.expect("initialize")["id"], "result": abilities}));
    let opening = agent.expect("session/new");
    assert_eq!(opening["params"]["mcpServers"][0]["url"], url);
    agent.send(serde_json::json!({"id": opening["id"], "result": {"sessionId": "conversation"}}));
    agent.expect_prompt();
    agent.reply("");
    let result: Value = serde_json::from_str(&Finished::from(run).assert(0, "").stdout).unwrap();
    assert_eq!(
        [
            &result["services"][0]["owner"],
            &result["services"][0]["health"]
        ],
        ["external", "healthy"]
    );
    drop(there);
    repo.run(&["run", "u", "go"]).assert(1, "nothing listens");
}

#[test]
fn a_shared_one_runs_once_across_windows_and_ends_with_its_last_user() {
    let repo = serving(&format!("{WEB}shared = true"));
    let (mut first, agent, _) = open(&repo, "a", &["--worktree"]);
    agent.reply("done");
    let web = repo.task("a").services.remove(0);
    let served = fetch(&web).unwrap();
    assert_eq!(served[1], repo.project.to_str().unwrap());

    first.press(CTRL_X).press("n").send("beside");
    let mut beside = repo.puppet();
    beside.handshake();
    beside.expect_prompt();
    beside.reply("done");
    let _second = open(&repo, "b", &["--worktree"]);
    assert_eq!(repo.task("b").services[0].url, web.url);
    repo.run(&["settle", "a"]).assert(0, "");
    assert_eq!(fetch(&web), Some(served.clone()));

    drop(first);
    eventually("the other window to take over", || {
        fetch(&web).filter(|it| *it != served)
    });
    repo.run(&["service", "release", "b"])
        .assert(0, "Released `web`");
    assert_eq!(fetch(&web), None);
}

#[test]
fn the_command_line_starts_lists_and_releases_by_label() {
    let labels = "labels = { tier = 'db', env = 'test' }\n";
    let repo = serving(&format!(
        "{WEB}[services.db]\nSERVE\nhealth = 'port'\n{labels}"
    ));
    repo.turn("t", &[], "true");
    let foreground = repo.spawn(&["service", "start", "t"], b"");
    let [db, web] = ["db", "web"].map(|name| once(&repo, "t", name, "healthy"));
    let live = || {
        let listed: Vec<Value> =
            serde_json::from_str(&repo.run(&["service", "ls", "--json"]).stdout).unwrap();
        listed
            .iter()
            .map(|it| it["name"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    eventually("its output", || {
        repo.run(&["service", "log", "t", "db"])
            .stdout
            .contains("listening")
            .then_some(())
    });
    repo.run(&["service", "restart", "t", "wbe"])
        .assert(2, "It has: db, web.");
    let before = fetch(&web);
    assert!(
        repo.run(&["service", "restart", "t", "web"])
            .assert(0, "")
            .stdout
            .contains(web.url.as_ref().unwrap())
    );
    assert_ne!(Some(fetch(&web).unwrap()), before);
    repo.sh("echo \"dir = 'x'\" >>.agent-tui.toml");
    repo.run(&["service", "restart", "t", "db"])
        .assert(2, "not trusted");

    repo.run(&["service", "release"]).assert(0, "");
    repo.run(&["service", "release", "--label=tier=db", "--label=env=live"])
        .assert(0, "");
    assert_eq!(live(), ["db", "web"]);
    repo.run(&["service", "release", "--label=tier=db", "--label=env=test"])
        .assert(0, "");
    assert_eq!((live(), fetch(&db)), (vec!["web".to_owned()], None));
    kill(foreground.id(), Signal::INT);
    Finished::from(foreground).assert(0, "until Ctrl+C");
    eventually("it to end", || fetch(&web).is_none().then_some(()));
}

#[test]
fn killing_us_leaves_no_process_and_no_port() {
    let repo = serving(&format!(
        "{WEB}[services.db]\nSERVE\nhealth = 'port'\nshared = true"
    ));
    let _window = open(&repo, "t", &[]);
    let services = repo.task("t").services;
    let pids: Vec<_> = services
        .iter()
        .map(|it| fetch(it).unwrap()[0].clone())
        .collect();
    kill(repo.holder("t"), Signal::KILL);
    eventually("them to end", || {
        pids.iter().all(|pid| !is_running(pid)).then_some(())
    });
    assert!(services.iter().all(|it| fetch(it).is_none()));
    eventually("the record to say so", || {
        (!repo.task("t").has_live_service()).then_some(())
    });
}

#[test]
fn a_flood_keeps_only_its_end_and_stdin_stays_open() {
    let flood = r#"command = '''PERL -e 'print "line $_ of a flood\n" for 1..100000'; cat'''"#;
    let flood = flood.replace("PERL", which::which("perl").unwrap().to_str().unwrap());
    let repo = serving(&format!("[services.loud]\n{flood}\nport = false"));
    let (mut tui, ..) = open(&repo, "t", &[]);
    tui.wait_for("line 100000 of");
    let kept = repo.run(&["service", "log", "t", "loud"]).stdout;
    assert!(kept.len() < 300_000 && kept.starts_with("line "));
    assert!(repo.events("t").len() < 40);
    assert!(repo.task("t").has_live_service());
}
