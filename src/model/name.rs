//! Task names: making them, checking them, and finding a task by one.

use super::{ProjectId, Refusal, RefusalCode, Stage, Task};

/// So much of an id is shown, and stands for all of it.
const SHORT_ID: usize = 8;
const MAX_CHARS: usize = 80;
const MAX_WORDS: usize = 3;
const MAX_WORD_CHARS: usize = 12;
const UNNAMED: &str = "task";
const FILLER: &[&str] = &[
    "a", "after", "an", "and", "are", "at", "be", "can", "could", "do", "for", "from", "i", "in",
    "is", "it", "let", "me", "my", "of", "on", "our", "please", "s", "so", "that", "the", "this",
    "to", "we", "with", "would", "you",
];

pub fn checked(name: &str) -> Result<String, Refusal> {
    let name = name.trim();
    let fault = if name.is_empty() {
        "cannot be blank".to_owned()
    } else if name.chars().count() > MAX_CHARS {
        format!("can be at most {MAX_CHARS} characters long")
    } else if name.contains(char::is_control) {
        "cannot hold control characters".to_owned()
    } else {
        return Ok(name.to_owned());
    };
    Err(RefusalCode::InvalidInput.because(format!("A task's name {fault}. Choose another.")))
}

/// A short name made of the first telling words of `prompt`, which `is_taken` does not know.
pub fn from_prompt(prompt: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let words: Vec<String> = prompt
        .split(|c: char| !c.is_alphanumeric())
        .map(|word| word.chars().take(MAX_WORD_CHARS).collect::<String>())
        .map(|word| word.to_lowercase())
        .filter(|word| !word.is_empty() && !FILLER.contains(&word.as_str()))
        .take(MAX_WORDS)
        .collect();
    let base = match words.is_empty() {
        true => UNNAMED.to_owned(),
        false => words.join("-"),
    };
    numbered(&base, is_taken)
}

/// `base`, with a number if it needs one.
pub fn numbered(base: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut name = base.to_owned();
    let mut suffix = 1;
    while is_taken(&name) {
        suffix += 1;
        name = format!("{base}-{suffix}");
    }
    name
}

/// The task with exactly this id or name. Unarchived ones and those of project `here` win.
pub fn find_exact<'a>(
    tasks: &'a [Task],
    reference: &str,
    here: Option<&ProjectId>,
) -> Result<Option<&'a Task>, Refusal> {
    if let Some(task) = tasks.iter().find(|task| task.id.as_str() == reference) {
        return Ok(Some(task));
    }
    let rank = |task: &Task| {
        let elsewhere = Some(&task.identity.project) != here;
        (elsewhere, task.stage == Stage::Archived)
    };
    let named = || tasks.iter().filter(|task| task.name() == reference);
    let best = named().map(rank).min();
    only(reference, named().filter(|task| Some(rank(task)) == best))
}

/// As [`find_exact`], then by a unique prefix of an id or name.
pub fn find<'a>(
    tasks: &'a [Task],
    reference: &str,
    here: Option<&ProjectId>,
) -> Result<&'a Task, Refusal> {
    let reference = checked(reference)?;
    if let Some(task) = find_exact(tasks, &reference, here)? {
        return Ok(task);
    }
    // Names go first: short ones such as `a` or `add` are also prefixes of random ids.
    let keys: [fn(&Task) -> &str; 2] = [Task::name, |task| task.id.as_str()];
    for key in keys {
        let matches = tasks
            .iter()
            .filter(|task| key(task).starts_with(&reference));
        if let Some(task) = only(&reference, matches)? {
            return Ok(task);
        }
    }
    let advice = match by_likeness(&reference, tasks.iter().map(Task::name)).as_slice() {
        [] => "There are no tasks yet: start one with `agent-tui`.".to_owned(),
        names => format!(
            "The nearest: {}. `agent-tui ls` lists all.",
            names[..names.len().min(3)].join(", ")
        ),
    };
    Err(RefusalCode::NotFound.because(format!("No task is named `{reference}`. {advice}")))
}

/// For where the start of a name could be all of another that is not there to be found.
pub fn ensure_whole(task: &Task, reference: &str, why: &str) -> Result<(), Refusal> {
    let (reference, name) = (reference.trim(), task.name());
    let is_id = reference.len() >= SHORT_ID && task.id.as_str().starts_with(reference);
    if is_id || name == reference {
        return Ok(());
    }
    let message =
        format!("No task is named `{reference}`. If you mean `{name}`, say so in full: {why}");
    Err(RefusalCode::NotFound.because(message))
}

fn only<'a>(
    reference: &str,
    matches: impl Iterator<Item = &'a Task>,
) -> Result<Option<&'a Task>, Refusal> {
    let matches: Vec<_> = matches.collect();
    if matches.len() <= 1 {
        return Ok(matches.first().copied());
    }
    let mut message = format!("`{reference}` could mean several tasks. Give a full name or an id:");
    for task in matches {
        let (id, name, dir) = (&task.id, task.name(), task.identity.dir.display());
        message += &format!("\n  {:.SHORT_ID$}  {name}  in {dir}", id.as_str());
    }
    Err(RefusalCode::Ambiguous.because(message))
}

/// `known` without repeats, the most like `typed` first.
fn by_likeness<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let typed = typed.to_lowercase();
    let mut known: Vec<_> = known.into_iter().collect();
    known.sort_by_cached_key(|name| {
        let distance = strsim::osa_distance(&typed, &name.to_lowercase());
        (distance, *name)
    });
    known.dedup();
    known
}

/// The one of `known` that `typed` is probably a slip for.
pub fn likely_meant<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let nearest = *by_likeness(typed, known).first()?;
    let distance = strsim::osa_distance(&typed.to_lowercase(), nearest);
    (distance <= typed.len().div_ceil(4)).then_some(nearest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_takes_the_telling_words_of_a_prompt() {
        let name = |prompt| from_prompt(prompt, |_| false);
        assert_eq!(name("Please fix the login redirect!"), "fix-login-redirect");
        assert_eq!(name("修复 登录"), "修复-登录");
        assert_eq!(name("?!"), "task");
        assert_eq!(name(&"x".repeat(500)), "xxxxxxxxxxxx");
    }

    #[test]
    fn a_taken_name_gets_a_number() {
        let taken = ["fix", "fix-2"];
        assert_eq!(from_prompt("fix it", |name| taken.contains(&name)), "fix-3");
    }

    #[test]
    fn names_are_trimmed_short_and_printable() {
        assert_eq!(checked("  one two ").unwrap(), "one two");
        assert!(checked(&"é".repeat(80)).is_ok());
        for bad in [" ", "a\u{1b}[2J", &"x".repeat(81)] {
            assert_eq!(checked(bad).unwrap_err().code, RefusalCode::InvalidInput);
        }
    }

    #[test]
    fn only_a_near_miss_is_taken_for_a_slip() {
        assert_eq!(likely_meant("hlep", ["help", "quit"]), Some("help"));
        assert_eq!(likely_meant("tmp", ["help", "quit"]), None);
    }
}
