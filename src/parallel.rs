//! Spreading blocking work over a few short-lived threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Maps `items` on up to `threads` threads, this one included, and keeps their order.
pub fn map<T: Sync, R: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let logger = tracing::dispatcher::get_default(Clone::clone);
    let take_turns = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let done = indices.map_while(|index| Some((index, work(items.get(index)?))));
        tracing::dispatcher::with_default(&logger, || done.collect::<Vec<_>>())
    };
    let mut results = thread::scope(|scope| {
        let others: Vec<_> = (1..threads.min(items.len())).map(|_| scope.spawn(take_turns)).collect();
        let mut results = take_turns();
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// How many threads `count` small file operations are worth.
pub fn threads_for(count: usize) -> usize {
    match count / 32 {
        0 | 1 => 1,
        worth => thread::available_parallelism().map_or(1, usize::from).min(worth).min(4),
    }
}
