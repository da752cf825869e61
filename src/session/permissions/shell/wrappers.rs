//! Commands that run other commands.

use super::Clarity;
use super::options::Arguments;
use super::read_only::sets_only_strictness;
use crate::session::permissions::word::{Form, Word, has, program_name, starts_with, system_name};

/// Programs that run the rest of their arguments, with the options of theirs that we know.
const PREFIXES: &[(&str, &str)] = &[
    ("builtin", ""),
    ("command", "-p"),
    ("doas", "-n -u="),
    ("env", "-i -Cu= --ignore-environment --unset= --chdir="),
    ("exec", ""),
    ("nice", "-# -n= --adjustment="),
    ("nocorrect", ""),
    ("noglob", ""),
    ("nohup", ""),
    ("setsid", "-fw"),
    ("stdbuf", "-eio="),
    (
        "sudo",
        "-EHn -gu= --preserve-env --non-interactive --user= --group=",
    ),
    ("time", "-lpv -f="),
    (
        "timeout",
        "-v -ks= --foreground --preserve-status --kill-after= --signal=",
    ),
    (
        "xargs",
        "-0rtx -ILPdns= --null --no-run-if-empty --max-args= --max-procs= --delimiter=",
    ),
];
/// Those that change who runs the command, how long it lives, or what arguments it gets.
const CONSEQUENTIAL: &str = "doas noglob setsid sudo xargs";

const SHELLS: &str = "sh bash zsh dash ash ksh";
const SHELL_OPTIONS: &str = "-celnuvx -o= --login --noprofile --norc --posix --version";
const GIT_OPTIONS: &str = "-Pp -Cc= --no-pager --paginate --no-optional-locks --literal-pathspecs
    --no-replace-objects --bare --git-dir= --work-tree= --namespace= -hv --help --version";
const HARMLESS_GIT_SETTINGS: &str =
    "user. color. advice. init.defaultbranch= commit.gpgsign= core.quotepath= core.autocrlf=";

/// These run or redefine what we cannot follow. A keyword here is one that the grammar misread.
const UNFOLLOWABLE: &str = "alias hash enable fc coproc repeat emulate fish csh tcsh nu pwsh
    ! { } [[ if then elif else fi for select while until do done case esac function";
/// These run a command that is somewhere in their arguments or input.
const RUNNERS: &str = "at, batch, bundle exec, bunx, busybox, bwrap, caffeinate, chronic, chroot,
    chrt, conda run, crontab, direnv exec, docker compose, docker exec, docker run, entr, firejail,
    flock, hyperfine, ionice, kubectl exec, ltrace, mise exec, nix, nix-shell, npm exec, npx,
    nsenter, parallel, pipenv run, pkexec, pnpm exec, podman exec, podman run, poetry run, runuser,
    screen, script, ssh, strace, su, systemd-run, taskset, tmux, unbuffer, unshare, uv run, watch,
    watchexec, xvfb-run, yarn exec";
/// These can be told to run a command in an argument, though they seldom are.
const SCRIPTABLE: &str = "., source, awk, gawk, sed, fd, fdfind, rg, sort, tar, rsync, vi, vim,
    mapfile, readarray, git bisect, git config, git difftool, git filter-branch, git rebase,
    git submodule";
const INTERPRETERS: &str = "python node deno bun ruby perl php lua osascript rscript";

const HARMLESS_VARIABLES: &str = "CI NO_COLOR FORCE_COLOR CLICOLOR CARGO_TERM_COLOR TERM COLUMNS
    LANG LC_ALL TZ RUST_LOG RUST_BACKTRACE NODE_ENV PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE";
/// Variables that start so define commands.
const DEFINING_VARIABLES: &str = "BASH_ENV BASH_FUNC BASH_ALIASES BASH_CMDS GIT_CONFIG_";

#[derive(Default)]
pub(super) struct Wrapping {
    pub inner: Vec<Inner>,
    pub own_words: usize,
    pub is_transparent: bool,
    pub foreign: Option<String>,
    pub clarity: Clarity,
}

pub(super) enum Inner {
    Command(Vec<Word>),
    Script(String),
}

impl Wrapping {
    fn partial() -> Self {
        Self::default().partial_if(true)
    }

    fn partial_if(mut self, is_partial: bool) -> Self {
        if is_partial {
            self.clarity = Clarity::Partial;
        }
        self
    }

    fn foreign(code: String) -> Self {
        Self {
            foreign: Some(code),
            ..Self::default()
        }
    }

    fn of_script(script: &Word, own_words: usize) -> Self {
        match script.known() {
            Some(source) => Self {
                inner: vec![Inner::Script(source.to_owned())],
                own_words,
                ..Self::default()
            },
            None => Self::partial(),
        }
    }

    /// `command` ends `words`, and runs in each of `dirs` in turn.
    fn of_command<'a>(
        words: &[Word],
        dirs: impl Iterator<Item = &'a Word>,
        command: Vec<Word>,
    ) -> Self {
        if command.is_empty() {
            return Self::default();
        }
        let own_words = words.len() - command.len();
        let commands = dirs
            .map(|dir| cd(dir.clone()))
            .chain([Inner::Command(command)]);
        Self {
            inner: commands.collect(),
            own_words,
            ..Self::default()
        }
    }

    fn transparent_if(self, is_transparent: bool) -> Self {
        Self {
            is_transparent,
            ..self
        }
    }
}

/// `source` is the script that the command is in, and so holds any input that it is given.
pub(super) fn unwrap(words: &[Word], source: &str) -> Wrapping {
    let Some((first, rest)) = words.split_first() else {
        return Wrapping::default();
    };
    if first.assigned_name().is_some() {
        return of_assignments(words);
    }
    let Some(path) = first
        .known()
        .filter(|path| !path.contains('=') && !path.starts_with('-'))
    else {
        return Wrapping::partial();
    };
    let name = program_name(path);
    let is_among = |list: &str| {
        list.split(',')
            .any(|name| starts_with(words, name.trim()).is_some())
    };
    let prefix = PREFIXES.iter().find(|(prefix, _)| *prefix == name);
    let mut wrapping = match (name.as_str(), prefix) {
        (_, Some((name, options))) => of_prefix(name, options, words),
        ("git", _) if rest.first().is_some_and(Word::is_option) => of_git_options(words),
        ("find", _) => of_find(words),
        ("eval", _) => Wrapping::of_script(&Word::literal(&joined(rest)), 1).partial_if(true),
        ("trap", _) => match &Arguments::parse_leading("-lp", rest).operands[..] {
            [action, _, ..] if !action.is("-") => Wrapping::of_script(action, 1),
            operands => Wrapping::default().partial_if(operands.iter().any(Word::may_be_several)),
        },
        ("export" | "declare" | "typeset" | "local" | "readonly", _) => of_values(rest),
        ("." | "source", _) if rest.first().is_none_or(is_stream) => Wrapping::partial(),
        (name, _) if has(SHELLS, name) => of_shell(words),
        (name, _) if has(UNFOLLOWABLE, name) => Wrapping::partial(),
        (name, _) if name.starts_with("git-") => {
            let git = ["git", &name["git-".len()..]].map(Word::literal);
            Wrapping::foreign(joined(&[&git, rest].concat()))
        }
        (name, _)
            if has(
                INTERPRETERS,
                name.trim_end_matches(|c: char| !c.is_alphabetic()),
            ) =>
        {
            of_interpreter(rest, source)
        }
        _ if is_among(RUNNERS) => {
            Wrapping::foreign(source.to_owned()).partial_if(rest.iter().any(Word::is_computed))
        }
        _ if is_among(SCRIPTABLE) => Wrapping::foreign(joined(words)),
        _ => Wrapping::default(),
    };
    wrapping.is_transparent &= system_name(path) == Some(&name);
    wrapping
}

fn joined(words: &[Word]) -> String {
    let texts: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
    texts.join(" ")
}

fn cd(dir: Word) -> Inner {
    Inner::Command(vec![Word::literal("cd"), dir])
}

/// Whether a script of this name may be the output of another command.
fn is_stream(file: &Word) -> bool {
    file.known()
        .is_none_or(|path| path == "-" || path.contains("dev/") || path.contains("proc/"))
}

fn of_assignments(words: &[Word]) -> Wrapping {
    let count = words.iter().map_while(Word::assigned_name).count();
    let (assignments, command) = words.split_at(count);
    let is_harmless = |word: &Word| {
        word.known().is_some_and(|text| !text.contains('/'))
            && word
                .assigned_name()
                .is_some_and(|name| has(HARMLESS_VARIABLES, name))
    };
    let Wrapping {
        foreign, clarity, ..
    } = of_values(assignments);
    Wrapping {
        foreign,
        clarity,
        is_transparent: assignments.iter().all(is_harmless),
        ..Wrapping::of_command(words, std::iter::empty(), command.to_vec())
    }
}

/// Many variables hold a command for some program to run, as `PAGER` does.
fn of_values(assignments: &[Word]) -> Wrapping {
    let defines = |word: &Word| {
        DEFINING_VARIABLES
            .split(' ')
            .any(|start| word.text.starts_with(start))
    };
    Wrapping::foreign(joined(assignments)).partial_if(assignments.iter().any(defines))
}

fn of_prefix(name: &str, options: &str, words: &[Word]) -> Wrapping {
    let arguments = Arguments::parse_leading(options, &words[1..]);
    let mut command = arguments.operands.clone();
    let duration = (name == "timeout" && !command.is_empty()).then(|| command.remove(0));
    if arguments.has_unknown || duration.is_some_and(|word| word.known().is_none()) {
        return Wrapping::partial();
    }
    let mut wrapping = Wrapping::of_command(words, arguments.values("-C --chdir"), command);
    if name == "xargs"
        && let Some(Inner::Command(command)) = wrapping.inner.last_mut()
    {
        match arguments.values("-I").last().map(Word::known) {
            Some(Some(placeholder)) => fill(command, placeholder, Form::Computed),
            Some(None) => return Wrapping::partial(),
            None => command.push(Word::new("", Form::Split)),
        }
    }
    wrapping.transparent_if(!has(CONSEQUENTIAL, name))
}

/// Makes the words that hold `placeholder` unknown from there on.
fn fill(command: &mut [Word], placeholder: &str, form: Form) {
    for word in command {
        if let Some((start, _)) = word.text.split_once(placeholder) {
            *word = Word::new(start, word.form.max(form));
        }
    }
}

fn of_shell(words: &[Word]) -> Wrapping {
    let arguments = Arguments::parse_leading(SHELL_OPTIONS, &words[1..]);
    let is_understood = !arguments.has_unknown && sets_only_strictness(&arguments);
    match arguments.operands.first() {
        None => Wrapping::default().partial_if(!arguments.has("--version")),
        Some(first) if !is_understood || first.text.starts_with('+') => Wrapping::partial(),
        Some(script) if arguments.has("-c") && !script.is("-") => {
            Wrapping::of_script(script, words.len() - arguments.operands.len()).transparent_if(true)
        }
        Some(file) => Wrapping::foreign(joined(&arguments.operands)).partial_if(is_stream(file)),
    }
}

/// `git -C app status` is `cd app` and `git status`.
fn of_git_options(words: &[Word]) -> Wrapping {
    let arguments = Arguments::parse_leading(GIT_OPTIONS, &words[1..]);
    let is_harmless = |setting: &Word| {
        let text = setting.text.to_lowercase();
        setting.is("core.pager=cat")
            || HARMLESS_GIT_SETTINGS
                .split(' ')
                .any(|start| text.starts_with(start))
    };
    let is_partial = arguments.has_unknown || !arguments.values("-c").all(is_harmless);
    if arguments.operands.is_empty() {
        return Wrapping::default().partial_if(is_partial);
    }
    let command = [&words[..1], &arguments.operands].concat();
    let mut wrapping = Wrapping::of_command(words, arguments.values("-C"), command);
    wrapping.own_words += 1;
    let is_redirected = arguments.has("-p --paginate --bare --git-dir --work-tree --namespace");
    wrapping
        .transparent_if(!is_redirected)
        .partial_if(is_partial)
}

fn of_find(words: &[Word]) -> Wrapping {
    let mut wrapping = Wrapping::default();
    let mut rest = words.iter();
    while let Some(action) = rest.find(|word| has("-exec -execdir -ok -okdir", &word.text)) {
        if action.text.ends_with("dir") {
            wrapping.inner.push(cd(Word::new("", Form::Computed)));
        }
        let mut command: Vec<Word> = Vec::new();
        let mut form = Form::Computed;
        for word in rest.by_ref().take_while(|word| !word.is(";")) {
            if word.is("+") && command.last().is_some_and(|last| last.is("{}")) {
                form = Form::Split;
                break;
            }
            command.push(word.clone());
        }
        fill(&mut command, "{}", form);
        wrapping.inner.push(Inner::Command(command));
    }
    wrapping.own_words = words.len();
    // A computed word could be `-exec` itself.
    wrapping.foreign = words.iter().any(Word::is_computed).then(|| joined(words));
    wrapping.partial_if(words.iter().any(|word| word.form == Form::Split))
}

fn of_interpreter(arguments: &[Word], source: &str) -> Wrapping {
    let is_switch =
        |word: &Word| word.is_option() && !has("-v -V --version -h --help --test", &word.text);
    let names_input = |word: &Word| word.is("-") || word.is("/dev/stdin");
    if arguments.iter().all(is_switch) || arguments.iter().any(names_input) {
        // Its code is its input, so a rule for these words would allow anything.
        return Wrapping {
            clarity: Clarity::Intricate,
            ..Wrapping::foreign(source.to_owned())
        };
    }
    let is_computed_code =
        |pair: &[Word]| has("-c -e -E -p -r --eval", &pair[0].text) && pair[1].is_computed();
    Wrapping::foreign(joined(arguments)).partial_if(arguments.windows(2).any(is_computed_code))
}
