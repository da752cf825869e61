//! What is really sent for what the user typed: commands expanded, templates and preamble applied.

use crate::agent::Outfit;
use crate::config::{Item, Profile, Skill};

/// The skill or command that a message starts with, and its arguments.
pub(super) fn command_in<'a>(outfit: &'a Outfit, text: &'a str) -> Option<(&'a Skill, &'a str)> {
    let (word, arguments) = slash(text)?;
    outfit.items().find_map(|(name, item)| match item {
        Item::Skill(skill) | Item::Command(skill) if name == word => Some((skill, arguments)),
        _ => None,
    })
}

pub(super) fn slash(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix('/')?;
    let (word, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    Some((word, arguments.trim()))
}

pub(super) fn expand(skill: &Skill, arguments: &str) -> String {
    let words = shlex::split(arguments).unwrap_or_default();
    let mut pieces = skill.body.split('$');
    let (mut text, mut is_placed) = (pieces.next().unwrap_or_default().to_owned(), false);
    for piece in pieces {
        let number = piece.chars().next().and_then(|digit| digit.to_digit(10));
        let word = number.and_then(|number| words.get((number as usize).checked_sub(1)?));
        let (value, rest) = match (piece.strip_prefix("ARGUMENTS"), word) {
            (Some(rest), _) => (arguments, rest),
            // A skill's `$1` is more likely to be in a sample of shell.
            (None, Some(word)) if skill.dir.is_none() => (word.as_str(), &piece[1..]),
            _ => ("$", piece),
        };
        is_placed |= rest.len() < piece.len();
        text.extend([value, rest]);
    }
    let place = skill
        .dir
        .iter()
        .map(|dir| format!("The files that this mentions are in {}.", dir.display()));
    let rest = (!is_placed && !arguments.is_empty()).then(|| arguments.to_owned());
    std::iter::once(text)
        .chain(place)
        .chain(rest)
        .collect::<Vec<_>>()
        .join("\n\n")
}

pub(super) fn wrap(profile: &Profile, text: String, is_first: bool) -> String {
    let first = profile.first_template.as_ref().filter(|_| is_first);
    match first.or(profile.template.as_ref()) {
        Some(template) => template.replace(Profile::PROMPT, &text),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_go_where_they_are_asked_for_and_else_at_the_end() {
        let expand = |body: &str, arguments| {
            expand(
                &Skill {
                    body: body.to_owned(),
                    ..Skill::default()
                },
                arguments,
            )
        };
        assert_eq!(
            expand("Fix $ARGUMENTS for $5.", "$1 now"),
            "Fix $1 now for $5."
        );
        assert_eq!(expand("From $2 to $1", "a 'b c'"), "From b c to a");
        assert_eq!(expand("Review.", "closely"), "Review.\n\nclosely");
    }
}
