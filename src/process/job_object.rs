//! Ends the processes that isolated plugins start when the isolated child ends. Windows has no process group to kill.
#![expect(unsafe_code, reason = "job objects are only available through Win32")]

use std::{io, ptr};

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

/// Puts this process, and all that it starts from now on, in a job that is killed when its last handle closes.
///
/// The only handle is deliberately left open and is not inherited, so it closes however this process ends.
pub fn kill_descendants_on_exit() -> io::Result<()> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let size = size_of_val(&limits) as u32;
    // SAFETY: the attributes and the name may be null, and `limits` has the type and size that its class requires.
    let succeeded = unsafe {
        let job = CreateJobObjectW(ptr::null(), ptr::null());
        !job.is_null()
            && SetInformationJobObject(job, JobObjectExtendedLimitInformation, ptr::from_ref(&limits).cast(), size) != 0
            && AssignProcessToJobObject(job, GetCurrentProcess()) != 0
    };
    if succeeded { Ok(()) } else { Err(io::Error::last_os_error()) }
}
