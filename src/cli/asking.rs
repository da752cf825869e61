//! A request as lines of text, and a line of text as its answer.

use std::path::Path;

use crate::model::text::{headline, reveal};
use crate::model::{Answer, Ask, Mode, Question, Request, Task};

/// Between the answers to several questions.
const SEPARATOR: char = ';';

/// All of what is asked for, with nothing invisible.
pub fn describe(ask: &Ask, workspace: &Path) -> String {
    let parts = match ask {
        Ask::Permission { tool, note } => {
            let head = format!(
                "Wants to {}, in {}:",
                tool.verb(),
                tool.dir.as_deref().unwrap_or(workspace).display()
            );
            let patches = tool
                .edits
                .iter()
                .flat_map(|edit| [edit.label(workspace), edit.patch.clone()]);
            [head, tool.subject_in(workspace)]
                .into_iter()
                .chain(tool.arguments.clone())
                .chain(patches)
                .chain(note.clone())
                .collect()
        }
        Ask::Question { questions, .. } => {
            let lines = |question: &Question| {
                let choices = question.choices.iter().zip(1..);
                let choices = choices.map(|(choice, number)| {
                    format!("  {number} {}  {}", choice.label, choice.description)
                });
                [question.text.clone()]
                    .into_iter()
                    .chain(choices)
                    .collect::<Vec<_>>()
            };
            questions.iter().flat_map(lines).collect()
        }
        Ask::Plan { plan } => vec!["The plan:".to_owned(), plan.clone()],
        Ask::Trust { code } => {
            let files = code
                .iter()
                .map(|file| format!("{}:\n{}", file.path, file.excerpt));
            ["This repository brings code of its own.".to_owned()]
                .into_iter()
                .chain(files)
                .collect()
        }
    };
    parts
        .iter()
        .map(|part| reveal(part.trim_end_matches('\n')))
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn prompt(task: &Task, request: &Request) -> String {
    let how = match &request.ask {
        Ask::Permission { .. } => "Allow? y allows, n denies, and other words deny and say why.",
        Ask::Question { .. } => {
            "Answer by number or in words, with commas between choices and ; between questions. n declines."
        }
        Ask::Plan { .. } => "Go ahead? y approves, n rejects, and other words are feedback.",
        Ask::Trust { .. } => "Trust it? y or n.",
    };
    format!("{}\n{how}", describe_request(task, request))
}

/// With where its paths really lead.
pub fn describe_request(task: &Task, request: &Request) -> String {
    let links = request.appraisal.links.iter();
    let links =
        links.map(|(given, real)| format!("\n{} is really {}", given.display(), real.display()));
    let place = task
        .identity
        .placement
        .iter()
        .map(|place| format!("\nThis task runs on {place}."));
    describe(&request.ask, &task.identity.dir) + &reveal(&links.chain(place).collect::<String>())
}

/// What was asked, to follow a word such as "denied".
pub fn subject(task: &Task, request: &Request) -> String {
    match &request.ask {
        Ask::Question { questions, .. } if let Some(first) = questions.first() => {
            headline(&first.text)
        }
        ask => ask.headline(&task.identity.dir),
    }
}

/// What to say of a request that is turned down because there is nobody to ask.
pub fn unanswered(task: &Task, request: &Request) -> String {
    let what = subject(task, request);
    match &request.ask {
        Ask::Permission { .. } => {
            let review = &request.appraisal;
            let remedy = match (&review.insistence, review.proposal.is_empty()) {
                (Some(_), _) => "--detach would wait for your answer",
                (None, true) => "--yolo would allow it",
                (None, false) => "a rule or --yolo would allow it",
            };
            format!("Denied, with no terminal to ask on ({remedy}): {what}")
        }
        Ask::Question { .. } | Ask::Plan { .. } => {
            format!("Declined, with no terminal to ask on: {what}")
        }
        Ask::Trust { .. } => {
            "With no terminal to ask on, this repository's code stays untrusted.".to_owned()
        }
    }
}

pub fn answer(ask: &Ask, line: &str) -> Option<Answer> {
    let line = line.trim();
    Some(match (ask, line.to_lowercase().as_str()) {
        (_, "") => return None,
        (_, "n") => Answer::Deny { reason: None },
        (Ask::Question { questions, .. }, _) => return choose(questions, line),
        (Ask::Plan { .. }, "y" | "yes") => Answer::Proceed { mode: Mode::Safe },
        (_, "y" | "yes") => Answer::Allow,
        (Ask::Trust { .. }, _) | (_, "no") => Answer::Deny { reason: None },
        _ => Answer::Deny {
            reason: Some(line.to_owned()),
        },
    })
}

/// `None` if the questions do not allow those answers.
pub fn choose(questions: &[Question], line: &str) -> Option<Answer> {
    let parts = questions
        .iter()
        .zip(line.splitn(questions.len(), SEPARATOR));
    let answers: Vec<_> = parts
        .map(|(question, part)| choices(question, part.trim()))
        .collect();
    Question::are_answered_by(questions, &answers).then_some(Answer::Choose { answers })
}

/// The labels that `typed` spells out or numbers, or else the words as they are.
fn choices(question: &Question, typed: &str) -> Vec<String> {
    let label = |word: &str| {
        let (word, choices) = (word.trim(), &question.choices);
        let named = choices.iter().find(|choice| choice.label == word);
        let numbered = || choices.get(word.parse::<usize>().ok()?.checked_sub(1)?);
        Some(named.or_else(numbered)?.label.clone())
    };
    typed
        .split(',')
        .map(label)
        .collect::<Option<_>>()
        .unwrap_or_else(|| vec![typed.to_owned()])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Choice;

    #[test]
    fn questions_are_answered_by_number_or_in_words() {
        let choices = ["S", "L"]
            .map(|label| Choice {
                label: label.into(),
                description: String::new(),
            })
            .to_vec();
        let sizes = Question {
            text: "Sizes?".into(),
            choices,
            multiple: true,
            free_text: false,
        };
        let note = Question {
            free_text: true,
            ..sizes.clone()
        };
        let ask = Ask::Question {
            questions: vec![sizes, note],
            by_message: false,
        };
        let answers = vec![
            vec!["S".to_owned(), "L".to_owned()],
            vec!["a, b; c".to_owned()],
        ];
        assert_eq!(
            answer(&ask, "1, 2; a, b; c"),
            Some(Answer::Choose { answers })
        );
        assert_eq!([answer(&ask, "3; x"), answer(&ask, "1")], [None, None]);
    }
}
