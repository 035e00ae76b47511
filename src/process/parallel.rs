//! Spreads blocking work over a few short-lived threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Maps `items` on up to `threads` threads, this one included, and keeps their order.
pub fn map<T: Sync, R: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let logger = tracing::dispatcher::get_default(Clone::clone);
    let worker = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let done = indices.map_while(|index| Some((index, work(items.get(index)?))));
        tracing::dispatcher::with_default(&logger, || done.collect::<Vec<_>>())
    };
    let mut results = thread::scope(|scope| {
        let other_threads: Vec<_> = (1..threads.min(items.len())).map(|_| scope.spawn(worker)).collect();
        let mut results = worker();
        for other_thread in other_threads {
            results.extend(other_thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Returns how many threads to use for `count` small file operations.
pub fn threads_for(count: usize) -> usize {
    match count / 32 {
        0 | 1 => 1,
        useful_threads => thread::available_parallelism().map_or(1, usize::from).min(useful_threads).min(4),
    }
}
