//! Work that goes on only while what it is for is on screen.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::PathBuf;

use tokio::task::AbortHandle;

use super::window::Window;
use crate::model::{ObjectId, TaskId};
use crate::session::follow_service_output;
use crate::tui::app::Update;

#[derive(Default)]
pub struct InView {
    /// Each keeps a check's mark true. By task, and the files that the mark speaks for.
    vigils: HashMap<(TaskId, Vec<ObjectId>), AbortHandle>,
    outputs: HashMap<PathBuf, AbortHandle>,
}

impl InView {
    /// For the changes that no watch tells of. The next frame looks again.
    pub fn renew_vigils(&mut self) {
        self.vigils.drain().for_each(|(_, vigil)| vigil.abort());
    }
}

impl Window {
    /// After a whole frame.
    pub(super) fn follow_the_view(&mut self) {
        let finished = self
            .app
            .tasks_in_view()
            .filter(|task| !task.work.is_checking());
        let marked = finished.filter_map(|task| {
            let key = (task.id.clone(), task.work.current_check()?.trees.clone());
            Some((key, || self.manager.clone().keep_vigil(task.clone())))
        });
        keep_only(&mut self.in_view.vigils, marked);

        let services = self.app.services_in_view().map(|service| {
            let follow = || {
                let (results, path) = (self.results.clone(), service.output.clone());
                follow_service_output(path.clone(), move |text| {
                    results.send(Update::ServiceOutput(path.clone(), text)).ok();
                })
            };
            (service.output.clone(), follow)
        });
        keep_only(&mut self.in_view.outputs, services);
    }
}

/// Begins what is wanted and not under way, and ends the rest.
fn keep_only<K: Eq + Hash, F: Future<Output = ()> + Send + 'static>(
    under_way: &mut HashMap<K, AbortHandle>,
    wanted: impl Iterator<Item = (K, impl FnOnce() -> F)>,
) {
    let mut earlier = std::mem::take(under_way);
    for (key, begin) in wanted {
        let begin = || tokio::spawn(begin()).abort_handle();
        under_way
            .entry(key)
            .or_insert_with_key(|key| earlier.remove(key).unwrap_or_else(begin));
    }
    earlier.values().for_each(AbortHandle::abort);
}
