//! Ends the isolated child process when its parent does.

use napi_derive::napi;

/// Takes over the descriptor. On Windows the runtime's job object does this work.
#[napi(catch_unwind)]
pub fn exit_with_parent(descriptor: i32) -> napi::Result<()> {
    #[cfg(unix)]
    {
        // SAFETY: the child inherits the descriptor for this alone, and calls this once.
        let pipe = unsafe { <std::fs::File as std::os::fd::FromRawFd>::from_raw_fd(descriptor) };
        rustix::io::ioctl_fionbio(&pipe, false).map_err(std::io::Error::from)?;
        crate::process::lifeline::hold(pipe)?;
    }
    // A sandbox's own job may forbid a nested one. The plugins can still run there.
    #[cfg(windows)]
    let _ = crate::process::job_object::kill_descendants_on_exit();
    #[cfg(not(unix))]
    let _ = descriptor;
    Ok(())
}
