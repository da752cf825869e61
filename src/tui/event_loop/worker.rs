//! Slow work that must keep its order.

use std::sync::mpsc;
use std::thread::JoinHandle;

/// A thread that does its jobs in order, started by the first.
pub struct Worker<T>(Option<(mpsc::Sender<T>, JoinHandle<()>)>);

impl<T> Default for Worker<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Send + 'static> Worker<T> {
    pub fn send(&mut self, job: T, work: impl FnOnce(mpsc::Receiver<T>) + Send + 'static) {
        let (jobs, _) = self.0.get_or_insert_with(|| {
            let (jobs, queue) = mpsc::channel();
            (jobs, std::thread::spawn(move || work(queue)))
        });
        jobs.send(job).ok();
    }

    pub fn finish(&mut self) {
        if let Some((jobs, thread)) = self.0.take() {
            drop(jobs);
            thread.join().ok();
        }
    }
}
