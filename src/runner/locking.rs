use std::sync::{Mutex, MutexGuard, PoisonError};

/// Also after a panic on another thread, since work goes on then.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
