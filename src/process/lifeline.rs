//! Ends the process that runs isolated plugins once its parent has gone.
//!
//! The parent holds the other end of a pipe, which the system closes however the parent ends. A separate thread waits
//! for that, since a plugin may be blocking the JavaScript thread.

use std::io::{self, Read};

/// Ends this process, and the others of its group, when `pipe` closes.
pub fn hold(mut pipe: impl Read + Send + 'static) -> io::Result<()> {
    let wait = move || {
        let _ = io::copy(&mut pipe, &mut io::sink());
        let _ = rustix::process::kill_current_process_group(rustix::process::Signal::KILL);
    };
    std::thread::Builder::new().name("host-lifeline".into()).spawn(wait).map(drop)
}
