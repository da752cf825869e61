//! The read-only list: programs, with those of their options that neither write, run anything,
//! follow links nor name a file. An option that is not here asks.

use self::Operands::{Files, Filter, Git, NameSearch, Names, Search, Text};
use super::options::Arguments;
use crate::session::permissions::word::{Word, has};

pub(super) struct Program {
    pub name: &'static str,
    pub operands: Operands,
    /// As [`super::options`] describes.
    pub options: &'static str,
    /// What must hold besides.
    pub condition: fn(&Arguments) -> bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operands {
    /// Not paths.
    Text,
    /// Paths whose content stays unread.
    Names,
    Files,
    /// A script, then files.
    Filter,
    /// A pattern, then places whose content is searched.
    Search,
    /// A pattern, then places whose names are searched.
    NameSearch,
    /// Revisions and paths.
    Git,
}

const fn program(name: &'static str, operands: Operands, options: &'static str) -> Program {
    Program {
        name,
        operands,
        options,
        condition: |_| true,
    }
}

impl Program {
    const fn only_if(self, condition: fn(&Arguments) -> bool) -> Self {
        Self { condition, ..self }
    }
}

const GREP: &str = "-#EFGPHIabchilnoqrsvwxzZ -ABCem= --recursive --line-number --ignore-case
    --invert-match --word-regexp --line-regexp --count --only-matching --quiet --no-messages
    --files-with-matches --files-without-match -L --with-filename --no-filename --extended-regexp
    --fixed-strings --perl-regexp --null --text --color --colour --line-buffered --context
    --regexp= --max-count= --after-context= --before-context= --include= --exclude=
    --exclude-dir= --binary-files=";

const RIPGREP: &str = "-.0FHINPSUabcilnopqsuvwx -ABCEMTdegjmrt= --files --hidden --no-ignore
    --no-ignore-vcs --line-number --no-line-number --ignore-case --smart-case --case-sensitive
    --invert-match --word-regexp --line-regexp --fixed-strings --pcre2 --multiline
    --multiline-dotall --count --count-matches --only-matching --files-with-matches
    --files-without-match --with-filename --no-filename --heading --no-heading --column --vimgrep
    --json --stats --trim --quiet --null --text --no-messages --no-config --type-list --version
    --regexp= --glob= --iglob= --type= --type-not= --max-count= --max-depth= --max-columns=
    --max-columns-preview --max-filesize= --context= --after-context= --before-context= --color=
    --sort= --sortr= --replace=";

const FD: &str = "-01FHIagipsu -ESdet= --hidden --no-ignore --glob --fixed-strings --full-path
    --absolute-path --ignore-case --case-sensitive --print0 --type= --extension= --exclude=
    --max-depth= --min-depth= --max-results= --size= --changed-within= --color=";

const GIT_HISTORY: &str = "-#EFPRabcgimprstuwzW -BCMU? -GSn= --oneline --graph --all --branches
    --tags --remotes --decorate --no-decorate --abbrev --abbrev-commit --no-abbrev --pretty
    --format --date --reverse --follow --first-parent --merges --no-merges --left-right
    --cherry-pick --ancestry-path --topo-order --date-order --full-history --parents --count
    --max-count= --skip= --since= --until= --after= --before= --author= --committer= --grep=
    --regexp-ignore-case --all-match --invert-grep --pickaxe-regex --patch --no-patch --stat
    --numstat --shortstat --dirstat --summary --compact-summary --raw --name-only --name-status
    --diff-filter= --cached --staged --merge-base --unified --function-context --word-diff
    --color-words --color-moved --color --no-color --check --quiet --exit-code --minimal
    --patience --histogram --find-renames --find-copies --no-renames --relative --no-prefix
    --submodule --ignore-all-space --ignore-space-change --ignore-blank-lines --no-ext-diff
    --no-textconv";

const GIT_REFS: &str = "--list --contains= --no-contains= --merged= --no-merged= --points-at=
    --sort= --format= --color --no-color -alrv --all --remotes --verbose --show-current";

pub(super) const PROGRAMS: &[Program] = &[
    program(":", Text, ""),
    program("true", Text, ""),
    program("false", Text, ""),
    program("pwd", Text, "-LP"),
    program("whoami", Text, ""),
    program("nproc", Text, ""),
    program("id", Text, "-Ggnu"),
    program("uname", Text, "-amnoprsv"),
    program("sleep", Text, ""),
    program("seq", Text, "-w -s="),
    program("basename", Text, "-a -s="),
    program("dirname", Text, ""),
    program("tr", Text, "-Ccds"),
    program("which", Text, "-a"),
    program("type", Text, "-apt"),
    program("command -v", Text, ""),
    // Any other operand sets the clock.
    program("date", Text, "-Ru -I?")
        .only_if(|a| a.operands.iter().all(|w| w.text.starts_with('+'))),
    program("set", Text, "-eux -o=")
        .only_if(|a| a.operands.is_empty() && a.has("-e -u -x -o") && sets_only_strictness(a)),
    program("cd", Text, "").only_if(|a| a.operands.len() == 1),
    program(
        "ls",
        Names,
        "-1AFGRSUXacdfghiklmnoprstuv --all --almost-all --human-readable
        --recursive --reverse --directory --classify --color --group-directories-first --full-time
        --sort --time-style",
    ),
    program(
        "tree",
        Names,
        "-ACDFJadfghinprstu -ILP= --dirsfirst --noreport --prune --du
        --gitignore --filelimit= --charset=",
    ),
    program(
        "du",
        Names,
        "-abchkmsx -d= --max-depth= --summarize --human-readable --apparent-size
        --exclude=",
    ),
    program("stat", Names, "-ft -c= --format= --printf="),
    program("file", Names, "-bi --brief --mime --mime-type"),
    program("realpath", Names, "-ems"),
    program("readlink", Names, "-efmn"),
    program("test", Names, "-defnrswxzL"),
    program("[", Names, "-defnrswxzL"),
    program("cat", Files, "-AETbenstv --number"),
    program("tac", Files, ""),
    program("rev", Files, ""),
    program("head", Files, "-#qv -cn= --lines= --bytes="),
    program("tail", Files, "-#qrv -cn= --lines= --bytes="),
    program("wc", Files, "-Lclmw --lines --words --bytes --chars"),
    program("nl", Files, "-binsvw="),
    program(
        "cut",
        Files,
        "-s -bcdf= --delimiter= --fields= --characters= --complement",
    ),
    program("paste", Files, "-s -d="),
    program("column", Files, "-t -s="),
    program("comm", Files, "-123"),
    program("cmp", Files, "-bls"),
    program("od", Files, "-bcdovx -ANjt="),
    program("md5sum", Files, ""),
    program("sha256sum", Files, ""),
    program(
        "sort",
        Files,
        "-MVbdfghnrsuz -kt= --unique --reverse --numeric-sort --version-sort
        --key= --field-separator=",
    ),
    // A second operand is the output.
    program("uniq", Files, "-cdiu -fs= --count").only_if(|a| match &a.operands[..] {
        [file] => !file.may_be_several(),
        operands => operands.is_empty(),
    }),
    program("sed", Filter, "-Enr -e= --quiet").only_if(|a| scripts(a).all(only_prints)),
    program(
        "jq",
        Filter,
        "-CMRSacjnrs --raw-output --compact-output --sort-keys --slurp --tab",
    )
    .only_if(|a| scripts(a).all(sees_only_input)),
    program("grep", Search, GREP),
    program("egrep", Search, GREP),
    program("fgrep", Search, GREP),
    program("rg", Search, RIPGREP),
    program("fd", NameSearch, FD),
    program("fdfind", NameSearch, FD),
    program("git --version", Text, ""),
    program("git log", Git, GIT_HISTORY),
    program("git show", Git, GIT_HISTORY),
    program("git diff", Git, GIT_HISTORY),
    program("git diff-tree", Git, GIT_HISTORY),
    program("git rev-list", Git, GIT_HISTORY),
    program("git reflog show", Git, GIT_HISTORY),
    program("git reflog", Git, GIT_HISTORY).only_if(|a| a.operands.is_empty()),
    program("git stash list", Git, GIT_HISTORY),
    program("git stash show", Git, GIT_HISTORY),
    program(
        "git shortlog",
        Git,
        "-#ens --all --no-merges --summary --numbered --since=",
    ),
    program(
        "git status",
        Git,
        "-bsvz -u? --short --branch --porcelain --untracked-files --ignored",
    ),
    program(
        "git blame",
        Git,
        "-eflnpstw -CM? -L= --date= --porcelain --line-porcelain",
    ),
    program(
        "git grep",
        Search,
        "-#EFHILPWachilnopqvw -ABCe= --cached --line-number --ignore-case
        --name-only --count --heading --break --full-name --color --no-color",
    ),
    program(
        "git ls-files",
        Names,
        "-cdikmostuz --cached --deleted --modified --others --ignored
        --stage --exclude-standard --directory --full-name --error-unmatch",
    ),
    program(
        "git ls-tree",
        Names,
        "-dlrtz --name-only --long --full-tree",
    ),
    program("git check-ignore", Names, "-nqv"),
    program("git cat-file", Git, "-epst"),
    program(
        "git rev-parse",
        Git,
        "-q --verify --quiet --short --abbrev-ref --symbolic-full-name
        --show-toplevel --show-prefix --git-dir --git-common-dir --is-inside-work-tree",
    ),
    program("git merge-base", Git, "-a --all --is-ancestor --fork-point"),
    program(
        "git describe",
        Git,
        "--all --always --tags --long --abbrev --exact-match --match=",
    ),
    program("git show-ref", Git, "--heads --branches --tags --verify"),
    program(
        "git for-each-ref",
        Git,
        "--count= --sort= --format= --contains= --merged=",
    ),
    program("git branch", Git, GIT_REFS).only_if(only_lists),
    program("git tag", Git, GIT_REFS).only_if(only_lists),
    program("git worktree list", Git, "--porcelain"),
    program("git remote get-url", Git, "--all --push"),
    program("git remote", Git, "-v --verbose").only_if(|a| a.operands.is_empty()),
];

/// The parts of a `find` expression that stand alone, and those that take one value.
pub(super) const FIND_SWITCHES: &str =
    "( ) ! -a -and -o -or -not -print -print0 -ls -prune -quit -empty -depth -xdev -executable";
pub(super) const FIND_TESTS: &str = "-name -iname -path -ipath -wholename -regex -iregex -regextype
    -type -maxdepth -mindepth -size -mtime -mmin -newer -newermt -perm -user -group -printf";

/// Other shell options change how the commands after them are read.
pub(super) fn sets_only_strictness(arguments: &Arguments) -> bool {
    let mut names = arguments.values("-o");
    names.all(|name| {
        name.known()
            .is_some_and(|name| has("errexit nounset pipefail xtrace", name))
    })
}

/// Otherwise an operand is a branch or tag to create.
fn only_lists(arguments: &Arguments) -> bool {
    arguments.operands.is_empty() || arguments.has("-l --list")
}

fn scripts(arguments: &Arguments) -> impl Iterator<Item = &Word> {
    let first = arguments.operands.first().filter(|_| !arguments.has("-e"));
    arguments.values("-e").chain(first)
}

/// A sed script such as `10,20p;/^fn /,$p` or `s/a/b/g`.
fn only_prints(script: &Word) -> bool {
    /// What follows the next unescaped `/`. Seds differ on a `/` between brackets.
    fn after_slash(text: &str) -> Option<&str> {
        let mut chars = text.chars();
        let mut is_in_brackets = false;
        loop {
            match chars.next()? {
                '\\' if !is_in_brackets => drop(chars.next()),
                '[' if chars.as_str().trim_start_matches('^').starts_with(']') => return None,
                '\\' | '[' | '/' if is_in_brackets => return None,
                '\n' => return None,
                '[' => is_in_brackets = true,
                ']' => is_in_brackets = false,
                '/' => return Some(chars.as_str()),
                _ => {}
            }
        }
    }
    let mut rest = script.known();
    while let Some(text) = rest.filter(|text| !text.is_empty()) {
        rest = if let Some(pattern) = text.strip_prefix("s/") {
            after_slash(pattern)
                .and_then(after_slash)
                .map(|flags| flags.trim_start_matches('g'))
        } else if let Some(pattern) = text.strip_prefix('/') {
            after_slash(pattern)
        } else {
            text.strip_prefix(|c: char| c.is_ascii_digit() || "pdq=$,+~!;{} ".contains(c))
        };
    }
    rest.is_some()
}

/// A jq filter can also read the environment and load modules.
fn sees_only_input(filter: &Word) -> bool {
    filter.known().is_some_and(|filter| {
        let mut names = filter.split(|c: char| !c.is_alphanumeric());
        !names.any(|name| has("env ENV import include modulemeta", name))
    })
}
