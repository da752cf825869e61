//! Asks an agent something beside a task: a second opinion, or a side question.
//!
//! It has a process and a conversation of its own, which is not kept, and may only read.

use serde::Deserialize;
use tokio::task::block_in_place;

use super::brief::shortened;
use super::manager::Shared;
use super::permissions::{Finding, Judge};
use super::probe::probe;
use super::{Manager, rulebook};
use crate::agent::{self, Launch};
use crate::model::text::fenced;
use crate::model::{
    Changes, Command, Comment, CommentId, Entrant, FileContent, FilePath, Message, Opinion,
    Refusal, RefusalCode, ReviewCommand, Scope, Side, Task, Tool,
};

const PATCH_BYTES: usize = 300 * 1024;
const FINDINGS_KEPT: usize = 100;
const QUOTED_LINES: usize = 20;

#[derive(Deserialize)]
struct Point {
    path: String,
    line: usize,
    end_line: Option<usize>,
    comment: String,
}

impl Manager {
    /// What a new conversation would be told of the task.
    pub fn brief(&self, task: &Task) -> Result<String, Refusal> {
        Ok(self.shared.brief(task, task.turns)?.unwrap_or_default())
    }

    /// The task's own agent answers, and the task learns nothing of it.
    pub fn side_question(
        &self,
        task: Task,
        question: String,
    ) -> impl Future<Output = Result<String, Refusal>> + use<> {
        let shared = self.shared.clone();
        self.spawn(async move {
            Message::check(&question)?;
            let mut launch = block_in_place(|| shared.launch_beside(&task, &task.identity.agent))?;
            launch.settings.model.clone_from(&task.settings.model);
            let brief = block_in_place(|| shared.brief(&task, task.turns))?.unwrap_or_default();
            let prompt = format!(
                "<task-context>\n{brief}\n\nThat work goes on elsewhere. Do none of it, and change \
                 nothing: only answer this question about it, briefly.\n</task-context>\n\n{question}"
            );
            shared.consult(&task, launch, prompt).await
        })
    }

    /// Its findings become the task's comments.
    pub fn second_opinion(
        &self,
        task: Task,
        reviewer: Entrant,
    ) -> impl Future<Output = Result<Opinion, Refusal>> + use<> {
        let manager = self.clone();
        self.spawn(async move {
            let (shared, Entrant { agent, model }) = (&manager.shared, reviewer);
            let (launch, changes, prompt) = block_in_place(|| {
                let mut launch = shared.launch_beside(&task, &agent)?;
                launch.settings.model = model.or(launch.settings.model);
                let changes = manager.changes(&task, Scope::Task)?;
                let prompt = manager.request_for_review(&task, &changes)?;
                Ok::<_, Refusal>((launch, changes, prompt))
            })?;
            let reply = shared.consult(&task, launch, prompt).await?;
            let opinion = block_in_place(|| manager.read_opinion(&task, &changes, agent, &reply))?;
            let command = ReviewCommand::AddOpinion {
                opinion: opinion.clone(),
            };
            manager.send(&task.id, Command::Review(command)).await?;
            Ok(opinion)
        })
    }

    fn request_for_review(&self, task: &Task, changes: &Changes) -> Result<String, Refusal> {
        if changes.files.is_empty() {
            let message = format!(
                "`{}` has changed nothing, so there is nothing to review.",
                task.name()
            );
            return Err(RefusalCode::NotFound.because(message));
        }
        let patch =
            (self.shared.workspace(task).shadow()?).readable_patch(&changes.from, &changes.to)?;
        let patch = fenced(
            "",
            &shortened(&String::from_utf8_lossy(&patch), PATCH_BYTES),
        );
        let asked: Vec<_> = task
            .work
            .turns
            .iter()
            .filter(|turn| !turn.is_forgotten)
            .map(|turn| &*turn.prompt)
            .collect();
        let asked = shortened(&asked.join("\n"), PATCH_BYTES / 30);
        Ok(format!(
            "<task-context>\nThe user asked another agent for this:\n{asked}\n\nIts changes:\n{patch}\n\
             </task-context>\n\n\
             Review these changes for bugs, risks and missed requirements. You may read files, and \
             can change and run nothing. Reply with only a JSON array, empty if all is well, of \
             objects like {{\"path\": \"src/a.rs\", \"line\": 12, \"end_line\": 14, \"comment\": \"…\"}}, \
             with lines numbered as in the file now."
        ))
    }

    /// Whatever cannot be pinned to a line is kept as text.
    fn read_opinion(
        &self,
        task: &Task,
        changes: &Changes,
        agent: String,
        reply: &str,
    ) -> Result<Opinion, Refusal> {
        let Some(points) = points_in(reply) else {
            let text = Some(reply.trim())
                .filter(|it| !it.is_empty())
                .unwrap_or("It said nothing.");
            return Ok(Opinion {
                agent,
                comments: Vec::new(),
                text: text.to_owned(),
            });
        };
        let (mut comments, mut loose) = (Vec::new(), Vec::new());
        for point in points
            .into_iter()
            .filter(|it| !it.comment.trim().is_empty())
        {
            let named = std::path::Path::new(&point.path);
            let named = named.strip_prefix(&task.identity.dir).unwrap_or(named);
            let path = FilePath::from(named.to_string_lossy().trim_start_matches("./"));
            // As the reviewer was shown it, if it was.
            let text = match changes.files.iter().find(|file| file.path == path) {
                Some(file) => self
                    .diffs(task, std::slice::from_ref(file))?
                    .pop()
                    .map(|it| it.new),
                None => match self.read_file(task, &path) {
                    Ok(FileContent::Text { text, .. }) => Some(text),
                    _ => None,
                },
            };
            let (line, text) = (point.line.saturating_sub(1), text.unwrap_or_default());
            let count = point
                .end_line
                .unwrap_or(0)
                .saturating_sub(line)
                .clamp(1, QUOTED_LINES);
            let quote: Vec<_> = text
                .lines()
                .skip(line)
                .take(count)
                .map(str::to_owned)
                .collect();
            if quote.is_empty() || comments.len() == FINDINGS_KEPT {
                loose.push(format!("{}:{}: {}", point.path, point.line, point.comment));
                continue;
            }
            comments.push(Comment {
                id: CommentId::random(),
                path,
                side: Side::New,
                line,
                quote,
                text: point.comment,
                author: Some(agent.clone()),
            });
        }
        Ok(Opinion {
            agent,
            comments,
            text: loose.join("\n"),
        })
    }
}

impl Shared {
    /// One prompt and its reply. Dropping the future ends the agent.
    async fn consult(
        &self,
        task: &Task,
        mut launch: Launch,
        prompt: String,
    ) -> Result<String, Refusal> {
        let rules =
            block_in_place(|| rulebook::read(&self.config, &self.store, task.identity.root()))?;
        let mut rules = rulebook::in_force(&rules);
        rules.allow.clear();
        let place = launch.place.clone();
        let judge = Judge {
            place: &place,
            rules: &rules,
            grants: &[],
            workspace: &task.identity.dir,
            home: &self.config.places.home,
        };
        let only_reads = |tool: &Tool| block_in_place(|| judge.judge(tool)) == Finding::ReadOnly;

        launch.is_passing = true;
        let launch = self.sign_in(task, launch).await?;
        let heard = probe(agent::connect(launch), Some(prompt), only_reads).await;
        heard
            .failure
            .map_or(Ok(heard.reply), |failure| Err(failure.into_refusal()))
    }
}

/// The array in a reply, which models wrap in prose and fences whatever they are told.
fn points_in(reply: &str) -> Option<Vec<Point>> {
    let starts = reply.match_indices('[').take(FINDINGS_KEPT);
    let mut arrays = starts.filter_map(|(start, _)| {
        let mut values = serde_json::Deserializer::from_str(&reply[start..]).into_iter();
        values.next()?.ok()
    });
    // Prose can hold an empty pair of brackets, and then says more than "all is well".
    let is_bare = reply
        .replace("json", "")
        .chars()
        .all(|c| !c.is_alphanumeric());
    arrays.find(|points: &Vec<Point>| is_bare || !points.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn findings_are_found_among_prose_and_prose_alone_is_none() {
        let count = |reply| points_in(reply).map(|points| points.len());
        let wrapped =
            "See [1] and a[]:\n```json\n[{\"path\":\"a\",\"line\":1,\"comment\":\"x\"}]\n```";
        assert_eq!(count(wrapped), Some(1));
        assert_eq!(count("```json\n[]\n```"), Some(0));
        assert_eq!(count("`let a = [];` is never filled."), None);
        assert_eq!(count("[{\"path\":"), None);
    }
}
