//! Remarks on lines of a diff, and the message that takes them to the agent.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::text::fenced;
use super::{CommentId, FilePath};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub id: CommentId,
    pub path: FilePath,
    pub side: Side,
    /// Of the first quoted line when the comment was made, from 0.
    pub line: usize,
    /// Without line endings. It is what finds the place again.
    pub quote: Vec<String>,
    pub text: String,
    /// The agent that made it, unless the user did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// Lines that were removed.
    Old,
    New,
}

/// What another agent made of a task's changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opinion {
    pub agent: String,
    pub comments: Vec<Comment>,
    /// What it said that belongs to no line.
    pub text: String,
}

impl Opinion {
    pub fn summary(&self) -> String {
        let found = match (self.comments.len(), self.text.is_empty()) {
            (0, true) => " and found nothing.".to_owned(),
            (0, false) => ":".to_owned(),
            (1, _) => " and left a comment in the diff.".to_owned(),
            (count, _) => format!(" and left {count} comments in the diff."),
        };
        format!("{} reviewed the changes{found}\n{}", self.agent, self.text)
            .trim_end()
            .to_owned()
    }
}

impl Comment {
    /// Where the quoted lines begin in this text of its side. `None` means that it is outdated.
    pub fn locate(&self, text: &str) -> Option<usize> {
        let lines: Vec<_> = text.lines().collect();
        let windows = lines.windows(self.quote.len().max(1)).enumerate();
        windows
            .filter(|(_, window)| *window == self.quote)
            .map(|(start, _)| start)
            .min_by_key(|start| start.abs_diff(self.line))
    }

    /// `current` gives the text of a file as it is now, so that the line numbers are today's.
    pub fn message(comments: &[Self], current: impl Fn(&FilePath) -> String) -> String {
        let mut comments: Vec<_> = comments.iter().collect();
        comments.sort_by_key(|comment| (&comment.path, comment.line));
        let mut message = String::from("Address these comments on your changes.\n");
        for comment in comments {
            let (start, remark) = match (comment.side, comment.locate(&current(&comment.path))) {
                (Side::Old, _) => (comment.line, " (removed lines)"),
                (Side::New, Some(start)) => (start, ""),
                (Side::New, None) => (comment.line, " (these lines have changed since)"),
            };
            let lines = match comment.quote.len() {
                0 | 1 => (start + 1).to_string(),
                count => format!("{}-{}", start + 1, start + count),
            };
            let (quote, text) = (fenced("", &comment.quote.join("\n")), comment.text.trim());
            let path = &comment.path;
            write!(message, "\n{path}:{lines}{remark}\n{quote}\n{text}\n").ok();
        }
        message
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn comment(line: usize, quote: &[&str]) -> Comment {
        Comment {
            id: CommentId::random(),
            path: "a.rs".into(),
            side: Side::New,
            line,
            quote: quote.iter().map(ToString::to_string).collect(),
            text: "Why?".into(),
            author: None,
        }
    }

    #[test]
    fn a_comment_follows_its_lines_to_the_nearest_place() {
        let text = "x\r\ny\r\nz\r\nz\r\nx\r\ny\r\n";
        assert_eq!(comment(3, &["x", "y"]).locate(text), Some(4));
        assert_eq!(comment(0, &["x", "z"]).locate(text), None);
    }

    #[test]
    fn the_message_has_todays_lines_and_a_fence_that_holds() {
        let comments = [comment(5, &["gone"]), comment(0, &["```", "b"])];
        assert_eq!(
            Comment::message(&comments, |_| "new\n```\nb\n".into()),
            "Address these comments on your changes.\n\n\
             a.rs:2-3\n````\n```\nb\n````\nWhy?\n\n\
             a.rs:6 (these lines have changed since)\n```\ngone\n```\nWhy?\n"
        );
    }
}
