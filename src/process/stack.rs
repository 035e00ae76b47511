//! Runs deeply recursive work on a stack that is large enough. Only the part of a stack that is touched takes memory.

use std::cell::Cell;
use std::{io, panic, thread};

/// The default size of a Rust thread's stack, which is enough for all work that does not recurse with its input.
const BASE_SIZE: usize = 2 << 20;
/// Starting a thread takes longer than parsing a usual plugin, so a job's own thread has room for that.
const SPARE_SIZE: usize = 32 << 20;

thread_local! {
    /// How many bytes this thread's stack has beyond `BASE_SIZE`.
    static SPARE: Cell<usize> = const { Cell::new(0) };
}

/// Starts a thread on which `with_room` seldom has to start another.
pub fn spawn_with_spare(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let run = move || {
        SPARE.set(SPARE_SIZE);
        work();
    };
    thread::Builder::new().name(name.into()).stack_size(BASE_SIZE + SPARE_SIZE).spawn(run).map(drop)
}

/// Runs `work` where it can recurse through `bytes` of stack: on this thread if it has that many, or else on a new one.
pub fn with_room<T: Send>(bytes: usize, work: impl Fn() -> T + Sync) -> io::Result<T> {
    if bytes < SPARE.get() {
        return Ok(work());
    }
    let mut size = BASE_SIZE.saturating_add(bytes);
    thread::scope(|scope| {
        loop {
            match thread::Builder::new().name("host-stack".into()).stack_size(size).spawn_scoped(scope, &work) {
                Ok(worker) => return Ok(worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload))),
                // A system may refuse to reserve more than it has, and real input needs a tiny part of it.
                Err(_) if size > BASE_SIZE => size /= 2,
                Err(error) => return Err(error),
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;
    use std::sync::mpsc;

    use super::*;

    /// Recurses until half of `bytes` is in use, and names the thread that it ran on.
    fn recurse_through(bytes: usize) -> thread::ThreadId {
        fn descend(start: usize, bytes: usize) {
            let frame = black_box([0_u8; 1024]);
            if start.abs_diff(frame.as_ptr() as usize) < bytes {
                descend(start, bytes);
            }
            black_box(&frame);
        }
        let work = || {
            let start = 0_u8;
            descend(&raw const start as usize, bytes / 2);
            thread::current().id()
        };
        with_room(bytes, work).unwrap()
    }

    #[test]
    fn work_moves_to_a_new_thread_only_if_it_does_not_fit() {
        let (sender, results) = mpsc::channel();
        let check = move || {
            let stayed = |bytes| recurse_through(bytes) == thread::current().id();
            sender.send([stayed(SPARE_SIZE / 2), stayed(SPARE_SIZE * 3)]).unwrap();
        };
        spawn_with_spare("test", check).unwrap();
        assert_eq!(results.recv().unwrap(), [true, false]);
        assert_ne!(recurse_through(SPARE_SIZE / 2), thread::current().id());
    }
}
