//! What a known program does with its arguments.

use super::options::Arguments;
use super::read_only::{FIND_SWITCHES, FIND_TESTS, Operands, PROGRAMS, Program};
use crate::session::permissions::call::{Access, Extent};
use crate::session::permissions::sensitive;
use crate::session::permissions::word::{Form, Word, has, program_name, starts_with, system_name};

/// Programs outside the read-only list whose operands are files.
const READERS: &str = ". source less more bat view vi vim nano awk gawk strings xxd hexdump base32
    base64 fold fmt expand join split shasum sha1sum yq gzip zcat openssl";
const TREE_READERS: &str = "diff tar zip ag ack";
const WRITERS: &str = "tee touch truncate shred mkdir rmdir unlink vi vim nano";
const TREE_WRITERS: &str = "rm mv chmod chown chgrp";
const COPIERS: &str = "cp mv ln install rsync scp";

#[derive(Default)]
pub(in crate::session::permissions) struct Usage {
    pub accesses: Vec<Access>,
    /// The read-only list knows every argument, so `accesses` is all that it does.
    pub only_reads: bool,
}

pub(super) fn of(words: &[Word]) -> Usage {
    let Some((path, rest)) = words.split_first() else {
        return Usage::default();
    };
    let name = program_name(path.known().unwrap_or_default());
    let mut listed = PROGRAMS.iter();
    let listed = listed.find_map(|program| Some((program, starts_with(words, program.name)?)));
    let mut usage = match (name.as_str(), listed) {
        (_, Some((program, length))) => of_listed(program, &words[length..]),
        ("find", _) => of_find(rest),
        ("echo" | "printf", _) => Usage {
            accesses: Vec::new(),
            only_reads: only_prints(&name, rest),
        },
        _ => Usage {
            accesses: of_unlisted(&name, rest),
            only_reads: false,
        },
    };
    usage.only_reads &= system_name(&path.text) == Some(&name);
    let is_file = |access: &Access| !access.path.is("/dev/null") && !is_pipe(&access.path);
    usage.accesses.retain(is_file);
    usage
}

fn is_pipe(path: &Word) -> bool {
    path.is("-") || path.is_computed() && path.text == "/dev/fd/"
}

fn of_listed(program: &Program, words: &[Word]) -> Usage {
    let arguments = Arguments::parse(program.options, words);
    let is_git = program.name.starts_with("git ");
    let has_pattern = match program.operands {
        Operands::Filter | Operands::Search => !arguments.has("-e --regexp --files -f --file"),
        Operands::NameSearch => true,
        Operands::Text | Operands::Names | Operands::Files | Operands::Git => false,
    };
    let (pattern, paths) = match arguments.operands.split_first() {
        _ if program.operands == Operands::Text => (None, &[][..]),
        Some((first, rest)) if has_pattern && !first.may_be_several() => (Some(first), rest),
        _ => (None, &arguments.operands[..]),
    };
    let extent = match program.operands {
        Operands::Text | Operands::Names | Operands::NameSearch => Extent::Name,
        Operands::Files | Operands::Filter | Operands::Git => Extent::Content,
        Operands::Search => search_extent(program.name, &arguments),
    };

    let mut accesses = Vec::new();
    for path in paths {
        accesses.push(Access::read(path.clone(), extent));
        if is_git && let Some((_, file)) = path.text.rsplit_once(':') {
            accesses.push(Access::read(Word::new(file, path.form), extent));
        }
        if program.name == "sed" && arguments.has("-i -I --in-place") {
            accesses.push(Access::edit(path.clone(), extent));
        }
    }
    if program.name == "sort" && arguments.has("-o --output") {
        accesses.extend(paths.iter().map(|path| Access::edit(path.clone(), extent)));
    }
    if paths.is_empty() && program.operands != Operands::Text && extent != Extent::Content {
        accesses.push(Access::read(Word::literal("."), extent));
    }
    if is_git || program.name == "cd" {
        accesses.push(Access::read(Word::literal("."), Extent::Name));
    }

    let is_strict = matches!(program.operands, Operands::Files | Operands::Filter);
    // Git expands a quoted glob itself, so `'.e*'` shows what `.env` would.
    let hides_paths = is_git && extent != Extent::Name && paths.iter().any(is_wide_pathspec);
    let is_known = |word: &Word| {
        word.known().is_some() || word.form == Form::Glob && program.operands != Operands::Text
    };
    let is_doubtful = arguments.has_unknown || hides_paths || is_strict && arguments.is_permuted;
    let only_reads = !is_doubtful
        && words.iter().all(is_known)
        && (pattern.is_some() || !has_pattern || paths.is_empty())
        && (program.condition)(&arguments);
    Usage {
        accesses,
        only_reads,
    }
}

fn search_extent(program: &str, arguments: &Arguments) -> Extent {
    let filters: Vec<_> = arguments.values("--include -g --glob --iglob").collect();
    let is_narrow = |filter: &&Word| {
        program == "rg" && filter.text.starts_with('!') || is_ordinary_type(filter)
    };
    let are_narrow = filters.iter().all(is_narrow);
    let reads_hidden = match program {
        "git grep" => false,
        "rg" if arguments.has("--files") => return Extent::Name,
        "rg" => !are_narrow || arguments.has("-u -. --hidden --no-ignore --no-ignore-vcs"),
        _ if arguments.has("-r -R -d --recursive --dereference-recursive --directories") => true,
        _ => return Extent::Content,
    };
    let is_by_type = are_narrow && filters.iter().any(|filter| is_ordinary_type(filter));
    match (reads_hidden, is_by_type) {
        (false, _) => Extent::Search,
        (true, true) => Extent::TypedTree,
        (true, false) => Extent::Tree,
    }
}

/// A filter such as `*.rs` or `src/*.{ts,tsx}`, and not `*.pem` or `*`.
fn is_ordinary_type(filter: &Word) -> bool {
    filter.text.rsplit_once("*.").is_some_and(|(_, types)| {
        types.trim_matches(['{', '}']).split(',').all(|extension| {
            extension.chars().all(|c| c.is_ascii_alphanumeric())
                && !sensitive::is_secret(format!("a.{extension}").as_ref())
        })
    })
}

fn is_wide_pathspec(path: &Word) -> bool {
    let name = path.text.rsplit('/').next().unwrap_or_default();
    path.known().is_some()
        && name.contains(['*', '?', '['])
        && name != "*"
        && !is_ordinary_type(path)
}

fn of_find(words: &[Word]) -> Usage {
    let starts_expression = |word: &Word| word.is_option() || word.is("(") || word.is("!");
    let count = words
        .iter()
        .take_while(|word| !starts_expression(word))
        .count();
    let (roots, expression) = words.split_at(count);
    let here = [Word::literal(".")];
    let roots = if roots.is_empty() { &here } else { roots };

    let mut parts = expression.iter().map(Word::known);
    let mut only_reads = !roots.iter().any(Word::is_computed);
    while let Some(part) = parts.next() {
        only_reads &= part.is_some_and(|part| {
            has(FIND_SWITCHES, part) || has(FIND_TESTS, part) && parts.next().flatten().is_some()
        });
    }
    let deletes = expression.iter().any(|word| word.is("-delete"));
    let accesses = roots.iter().map(|root| match deletes {
        true => Access::edit(root.clone(), Extent::Tree),
        false => Access::read(root.clone(), Extent::Name),
    });
    Usage {
        accesses: accesses.collect(),
        only_reads,
    }
}

/// A variable may hold a secret. `printf` assigns to one with `-v` or `%n`, and zsh evaluates the
/// argument of a number.
fn only_prints(program: &str, words: &[Word]) -> bool {
    let is_plain_format = |format: &Word| {
        let text = format.text.replace("%%", "");
        let mut conversions = text.split('%').skip(1);
        format.known().is_some()
            && !text.starts_with("-v")
            && conversions.all(|rest| {
                rest.trim_start_matches(|c: char| c.is_ascii_digit() || "-.".contains(c))
                    .starts_with('s')
            })
    };
    let format = words.iter().find(|word| !word.is("--"));
    words
        .iter()
        .all(|word| matches!(word.form, Form::Literal | Form::Status))
        && (program == "echo" || format.is_some_and(is_plain_format))
}

/// Errs towards naming too many files, since only deny and ask rules look at them.
fn of_unlisted(program: &str, words: &[Word]) -> Vec<Access> {
    let operands = Arguments::parse("", words).operands;
    let mut accesses = Vec::new();
    let mut add = |programs, access: fn(Word, Extent) -> Access, extent, paths: &[Word]| {
        if has(programs, program) {
            accesses.extend(paths.iter().map(|path| access(path.clone(), extent)));
        }
    };
    add(READERS, Access::read, Extent::Content, &operands);
    add(TREE_READERS, Access::read, Extent::Tree, &operands);
    add(WRITERS, Access::edit, Extent::Content, &operands);
    if let [sources @ .., destination] = &operands[..] {
        let removed = if program == "mv" { sources } else { &operands };
        add(TREE_WRITERS, Access::edit, Extent::Tree, removed);
        add(COPIERS, Access::read, Extent::Tree, sources);
        let copies = sources.iter().map(|source| {
            let name = source.text.trim_end_matches('/').rsplit('/').next();
            let path = format!("{}/{}", destination.text, name.unwrap_or_default());
            Word::new(&path, source.form.max(destination.form))
        });
        let written: Vec<_> = copies.chain([destination.clone()]).collect();
        add(COPIERS, Access::edit, Extent::Content, &written);
    }
    let after = |prefix: &str| -> Vec<_> {
        let path = |word: &Word| Some(Word::new(word.text.strip_prefix(prefix)?, word.form));
        operands.iter().filter_map(path).collect()
    };
    add("dd", Access::read, Extent::Content, &after("if="));
    add("dd", Access::edit, Extent::Content, &after("of="));
    add("curl", Access::read, Extent::Content, &after("@"));
    accesses
}
