//! OpenCode acts unasked unless its rules say otherwise, so we end each of its agents' rules with
//! a copy that keeps their denials and asks for all else. The last rule that matches wins.
//!
//! Only a running OpenCode can say what its rules are. We launch it with the copy that suits one
//! with no rules of the user's, then check, and launch again if the copy has to differ.

use serde_json::{Value, json};

use crate::agent::json::Lenient;

/// Layers of configuration merge by key, and a key keeps its first place. With this ending a name
/// matches the same tools, but is a new key and so comes last.
const OURS: &str = " *";
const ANY: &str = "*";
/// Asked before a call's own permission, when the call reaches out of the workspace.
pub(super) const OUTSIDE: &str = "external_directory";

/// For each of OpenCode's agents, its rules in order.
pub(super) struct Overlay(Vec<(String, Vec<Rule>)>);

#[derive(Clone, Debug, PartialEq)]
struct Rule {
    tool: String,
    pattern: String,
    action: String,
}

impl Overlay {
    /// What [`Self::for_agents`] makes of OpenCode's built-in agents.
    pub fn usual() -> Self {
        let deny = |tool| Rule::new(tool, ANY, "deny");
        let ask = |tool| Rule::new(tool, ANY, "ask");
        let plan = [deny("plan_enter"), Rule::new("task", "general", "deny")];
        let general = ["question", "plan_enter", "plan_exit", "todowrite"].map(deny);
        let explore = ["grep", "glob", "list", "bash", "webfetch", "websearch"];
        let explore = explore.into_iter().chain(["read", OUTSIDE]).map(ask);
        let agents = [
            ("build", vec![deny("plan_exit")]),
            ("plan", plan.to_vec()),
            ("general", general.to_vec()),
            ("explore", [deny(ANY)].into_iter().chain(explore).collect()),
            ("compaction", vec![deny(ANY)]),
            ("summary", vec![deny(ANY)]),
            ("title", vec![deny(ANY)]),
        ];
        Self(agents.map(|(name, rules)| copy(name, rules)).into())
    }

    /// From the agents as OpenCode lists them, with their rules resolved.
    pub fn for_agents(agents: &[Value]) -> Self {
        let of_agent = |agent: &Value| {
            let theirs = rules(agent).into_iter();
            let theirs = theirs.filter(|rule| !rule.tool.ends_with(OURS));
            copy(agent["name"].text(), theirs)
        };
        Self(agents.iter().map(of_agent).collect())
    }

    /// The first of these agents whose rules do not end as they should.
    pub fn missing_from<'a>(&self, agents: &'a [Value]) -> Option<&'a str> {
        let mut pairs = agents.iter().zip(&self.0);
        let (agent, _) = pairs.find(|(agent, (_, wanted))| !rules(agent).ends_with(wanted))?;
        Some(agent["name"].text())
    }

    /// Adds to a layer of configuration.
    pub fn apply(&self, config: &mut Value) {
        for (agent, rules) in &self.0 {
            for rule in rules {
                let path = ["agent", agent, "permission", &rule.tool, &rule.pattern];
                set(config, &path, rule.action.as_str().into());
            }
        }
        let denial_keeps_turn = ["experimental", "continue_loop_on_deny"];
        set(config, &denial_keeps_turn, true.into());
    }
}

impl Rule {
    fn new(tool: &str, pattern: &str, action: &str) -> Self {
        let [tool, pattern, action] = [tool, pattern, action].map(str::to_owned);
        Self {
            tool,
            pattern,
            action,
        }
    }

    fn denies(&self) -> bool {
        self.action == "deny"
    }

    fn hides(&self, earlier: &Self) -> bool {
        (self.tool == ANY || self.tool == earlier.tool)
            && (self.pattern == ANY || self.pattern == earlier.pattern)
    }

    fn may_overlap(&self, other: &Self) -> bool {
        let may_match = |glob: &str, name: &str| {
            let stem = glob.split_once(['*', '?']);
            stem.map_or(glob == name, |(stem, _)| name.starts_with(stem))
        };
        may_match(&self.tool, &other.tool) || may_match(&other.tool, &self.tool)
    }
}

fn rules(agent: &Value) -> Vec<Rule> {
    let rule = |rule: &Value| {
        let field = |key: &str| rule[key].text();
        Rule::new(field("permission"), field("pattern"), field("action"))
    };
    let mut rules: Vec<_> = agent["permission"].list().iter().map(rule).collect();
    // OpenCode adds this after all configuration, to reach its own files.
    rules.pop_if(|last| last.tool == OUTSIDE && last.action == "allow");
    rules
}

/// Rules that deny what theirs do and ask for the rest. Those that change nothing are left out, so
/// a user who only allows things needs no second launch.
fn copy(agent: &str, theirs: impl IntoIterator<Item = Rule>) -> (String, Vec<Rule>) {
    let ban = (agent == "plan").then(|| Rule::new("edit", ANY, "deny"));
    let mut kept = vec![Rule::new(ANY, ANY, "ask")];
    for rule in theirs.into_iter().chain(ban) {
        kept.retain(|earlier| !rule.hides(earlier));
        if rule.denies() {
            // Where it cannot come last, the exceptions that follow it have to repeat it.
            let place = insert(&mut kept, rule.clone());
            let repeats: Vec<_> = (kept[place..].iter())
                .filter(|later| !later.denies() && later.may_overlap(&rule))
                .map(|later| Rule::new(&later.tool, &rule.pattern, "deny"))
                .collect();
            for repeat in repeats {
                insert(&mut kept, repeat);
            }
        } else {
            let bears_on_it = |earlier: &&Rule| {
                earlier.hides(&rule) || (earlier.denies() && earlier.may_overlap(&rule))
            };
            if kept.iter().rfind(bears_on_it).is_none_or(Rule::denies) {
                insert(&mut kept, Rule::new(&rule.tool, &rule.pattern, "ask"));
            }
        }
    }
    kept.iter_mut().for_each(|rule| rule.tool.push_str(OURS));
    (agent.to_owned(), kept)
}

/// As late as it can go: a tool is one key, so its rules must lie together.
fn insert(rules: &mut Vec<Rule>, rule: Rule) -> usize {
    rules.retain(|earlier| earlier.tool != rule.tool || !rule.hides(earlier));
    let sibling = rules.iter().rposition(|earlier| earlier.tool == rule.tool);
    let place = sibling.map_or(rules.len(), |sibling| sibling + 1);
    rules.insert(place, rule);
    place
}

/// Sets a value, making the tables that lead to it.
pub(super) fn set(config: &mut Value, path: &[&str], value: Value) {
    let slot = path.iter().fold(config, |table, key| {
        match table.take() {
            Value::Object(entries) => *table = entries.into(),
            // A bare action is short for this.
            Value::String(action) => *table = json!({ANY: action}),
            _ => {}
        }
        &mut table[key]
    });
    *slot = value;
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    /// As OpenCode decides, for globs with a star at the end or nowhere.
    fn action<'a>(rules: &'a [Rule], tool: &str, subject: &str) -> &'a str {
        let matches = |glob: &str, text: &str| match glob.strip_suffix('*') {
            Some(stem) => text.starts_with(stem),
            None => glob == text,
        };
        let decides = |rule: &&Rule| {
            matches(rule.tool.trim_end_matches(OURS), tool) && matches(&rule.pattern, subject)
        };
        let last = rules.iter().rfind(decides);
        last.map_or("ask", |rule| &rule.action)
    }

    /// The rules of the agent `build`, as OpenCode would read them from our configuration.
    fn configured(theirs: &[Rule]) -> Vec<Rule> {
        let mut config = json!({});
        Overlay(vec![copy("build", theirs.to_vec())]).apply(&mut config);
        let tools = config["agent"]["build"]["permission"].as_object().unwrap();
        let of_tool = |(tool, patterns): (&String, &Value)| {
            let patterns = patterns.as_object().unwrap().iter();
            let rules = patterns.map(|(pattern, action)| Rule::new(tool, pattern, action.text()));
            rules.collect::<Vec<_>>()
        };
        tools.iter().flat_map(of_tool).collect()
    }

    proptest! {
        #[test]
        fn nothing_is_allowed_and_every_denial_holds(theirs in prop::collection::vec((
            select(vec!["*", "bash", "b*", "read"]),
            select(vec!["*", "git*", "git push", "ls"]),
            select(vec!["allow", "ask", "deny"]),
        ), 0..12)) {
            let theirs: Vec<_> = theirs.iter().map(|(t, p, a)| Rule::new(t, p, a)).collect();
            let ours = configured(&theirs);
            prop_assert_eq!(&ours, &copy("build", theirs.clone()).1);
            for tool in ["bash", "browse", "read", "edit"] {
                for subject in ["git push", "git log", "ls", "rm"] {
                    let (before, after) = (action(&theirs, tool, subject), action(&ours, tool, subject));
                    prop_assert!(after == "deny" || (after == "ask" && before != "deny"));
                }
            }
        }
    }

    #[test]
    fn an_exception_to_a_denial_asks() {
        let ours = configured(&[
            Rule::new("bash", "*", "deny"),
            Rule::new("read", "*", "allow"),
            Rule::new("bash", "git*", "allow"),
            Rule::new("*", "git push", "deny"),
        ]);
        let actions = ["ls", "git log", "git push"].map(|command| action(&ours, "bash", command));
        assert_eq!(actions, ["deny", "ask", "deny"]);
    }
}
