//! Long work, kept off the async threads.

/// Does the work here, having first handed this thread's other tasks to another thread if it `is_long`.
pub fn blocking<T>(is_long: bool, work: impl FnOnce() -> T) -> T {
    if is_long { tokio::task::block_in_place(work) } else { work() }
}
