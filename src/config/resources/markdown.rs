//! Markdown with front matter, as skills, commands and subagent definitions are written.

use serde_json::{Map, Value};

pub(super) struct Document {
    head: Map<String, Value>,
    pub body: String,
}

impl Document {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_start();
        if text.starts_with("---\r") {
            return Err("its lines end in a bare carriage return".to_owned());
        }
        let Some(rest) = text
            .strip_prefix("---")
            .filter(|rest| rest.trim_start_matches(' ').starts_with('\n'))
        else {
            let (head, body) = (Map::new(), text.trim_end().to_owned());
            return Ok(Self { head, body });
        };
        let (head, body) = rest
            .split_once("\n---")
            .ok_or("its front matter has no closing `---`")?;
        // A key that is pasted with its colour codes would be lost, and any limit with it.
        let head = &*crate::model::text::clean(head);
        Ok(Self {
            head: serde_saphyr::from_str(head).unwrap_or_else(|_| loosely(head)),
            body: body.trim().to_owned(),
        })
    }

    pub fn text(&self, key: &str) -> Option<String> {
        let text = self.head.get(key)?.as_str()?.trim();
        (!text.is_empty()).then(|| text.to_owned())
    }

    pub fn is_set(&self, key: &str) -> bool {
        self.head
            .get(key)
            .is_some_and(|value| value == true || value == "true")
    }

    /// A YAML list, or words with commas between.
    pub fn list(&self, key: &str) -> Option<Vec<String>> {
        let words: Vec<_> = match self.head.get(key)? {
            Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
            other => other.as_str()?.split(',').collect(),
        };
        let bare = words
            .into_iter()
            .map(|word| word.trim_matches([' ', '[', ']', '"', '\'']));
        Some(
            bare.filter(|word| !word.is_empty())
                .map(str::to_owned)
                .collect(),
        )
    }

    pub fn description(&self) -> String {
        let first_line = || {
            self.body
                .lines()
                .next()
                .unwrap_or_default()
                .trim_start_matches(['#', ' '])
                .to_owned()
        };
        self.text("description").unwrap_or_else(first_line)
    }
}

/// Much that is published has `description: Use when: …`, which is not YAML, and agents take it.
fn loosely(head: &str) -> Map<String, Value> {
    let mut pairs: Vec<(String, String)> = Vec::new();
    for line in head.lines() {
        match (
            line.trim_start().strip_prefix("- "),
            pairs.last_mut(),
            line.split_once(':'),
        ) {
            (Some(item), Some((_, list)), _) => *list += &format!(",{item}"),
            (_, _, Some((key, rest))) if !line.starts_with(' ') => {
                pairs.push((key.to_owned(), rest.trim().trim_matches('"').to_owned()));
            }
            _ => {}
        }
    }
    pairs
        .into_iter()
        .map(|(key, value)| (key, value.into()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_is_yaml_or_close_to_it() {
        for head in [
            "description: >\n  Use when: x\ntools: [Read, Grep]",
            "description: Use when: x\ntools:\n  - Read\n  - Grep",
            "description: Use when: x\n\x1b[32mtools: Read, Grep\x1b[0m",
        ] {
            let document =
                Document::parse(&format!("\n---\n{head}\n---\n\nBody\n---\nmore\n")).unwrap();
            assert_eq!(document.description(), "Use when: x");
            assert_eq!(document.list("tools").unwrap(), ["Read", "Grep"]);
            assert_eq!(document.body, "Body\n---\nmore");
        }
        assert_eq!(
            Document::parse("# Title\ntext").unwrap().description(),
            "Title"
        );
        assert!(Document::parse("---\nname: x\n").is_err());
    }
}
