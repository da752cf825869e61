//! Cursor has methods of its own for questions, plans and to-dos. This follows its documentation.

use serde_json::{Value, json};

use super::dialect::{Dialect, Habits, Reply};
use super::updates;
use crate::agent::Outbox;
use crate::agent::json::{self, Lenient};
use crate::model::{Answer, Ask, Capabilities, Level, Question};

const QUESTION: &str = "cursor/ask_question";
const PLAN: &str = "cursor/create_plan";

#[derive(Default)]
pub(super) struct Cursor {
    todos: Vec<Value>,
}

impl Dialect for Cursor {
    fn habits(&self) -> Habits {
        Habits {
            login_method: Some("cursor_login"),
            ..Habits::default()
        }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            resume: true,
            questions: true,
            plan_mode: true,
            ..Capabilities::default()
        }
    }

    fn ask(&self, method: &str, params: &Value) -> Option<Ask> {
        match method {
            QUESTION => Some(Ask::Question {
                questions: params["questions"].list().iter().map(question).collect(),
                by_message: false,
            }),
            PLAN => Some(Ask::Plan { plan: plan(params) }),
            _ => None,
        }
    }

    /// A reason for a denial follows as a message, as it has to for a permission.
    fn reply(&self, method: &str, params: &Value, answer: Option<&Answer>) -> Option<Reply> {
        let outcome = match answer {
            None => json!({"outcome": "cancelled"}),
            Some(Answer::Choose { answers }) => {
                let answers = params["questions"].list().iter().zip(answers).map(chosen);
                json!({"outcome": "answered", "answers": answers.collect::<Value>()})
            }
            Some(Answer::Allow | Answer::Proceed { .. }) => json!({"outcome": "accepted"}),
            Some(Answer::Deny { .. }) if method == QUESTION => json!({"outcome": "skipped"}),
            Some(Answer::Deny { .. }) => json!({"outcome": "rejected"}),
        };
        let (first, result) = (None, json!({"outcome": outcome}));
        Some(Reply { first, result })
    }

    fn extension(&mut self, method: &str, params: &Value, out: &mut Outbox) -> Option<Value> {
        let outcome = match method {
            "cursor/update_todos" => {
                self.update_todos(params);
                updates::report_steps(&self.todos, out);
                json!({"outcome": "accepted", "todos": self.todos})
            }
            // It also comes as a tool call, which is what shows.
            "cursor/task" => json!({"outcome": "completed"}),
            "cursor/generate_image" => {
                let path = params["filePath"].some_text()?;
                out.notice(Level::Info, &format!("Made the image {path}"));
                json!({"outcome": "generated", "filePath": path})
            }
            _ => return None,
        };
        Some(json!({"outcome": outcome}))
    }
}

impl Cursor {
    fn update_todos(&mut self, params: &Value) {
        if !params["merge"].is_true() {
            self.todos.clear();
        }
        for todo in params["todos"].list() {
            match self
                .todos
                .iter_mut()
                .find(|known| known["id"] == todo["id"])
            {
                Some(known) => known.clone_from(todo),
                None => self.todos.push(todo.clone()),
            }
        }
    }
}

fn question(asked: &Value) -> Question {
    Question {
        text: asked["prompt"].text().to_owned(),
        choices: json::choices(&asked["options"]),
        multiple: asked["allowMultiple"].is_true(),
        free_text: false,
    }
}

fn chosen((asked, labels): (&Value, &Vec<String>)) -> Value {
    let options = asked["options"].list().iter();
    let picked = options.filter(|option| labels.iter().any(|label| option["label"] == *label));
    let ids: Value = picked.map(|option| option["id"].clone()).collect();
    json!({"questionId": asked["id"], "selectedOptionIds": ids})
}

fn plan(params: &Value) -> String {
    let todos = params["todos"].list().iter();
    let todos: Vec<_> = (todos.map(|todo| format!("- {}", todo["content"].text()))).collect();
    let todos = todos.join("\n");
    let mut parts = vec![params["overview"].text(), params["plan"].text(), &todos];
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}
