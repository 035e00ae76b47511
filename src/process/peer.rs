//! Finds, on Windows, which user owns the process at the other end of a loopback connection.
#![expect(unsafe_code, reason = "this information is only available through Win32")]

use std::net::Ipv4Addr;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::{ptr, slice};

use windows_sys::Win32::Foundation::{ERROR_INSUFFICIENT_BUFFER, NO_ERROR};
use windows_sys::Win32::NetworkManagement::IpHelper::{GetExtendedTcpTable, TCP_TABLE_OWNER_PID_CONNECTIONS};
use windows_sys::Win32::Security::{GetLengthSid, GetTokenInformation, TOKEN_QUERY, TOKEN_USER, TokenUser};
use windows_sys::Win32::System::Threading::{OpenProcess, OpenProcessToken, PROCESS_QUERY_LIMITED_INFORMATION};

/// Whether this user made the connection from port `from` to port `to`, both on 127.0.0.1. `None` if it is unknown.
pub fn is_this_user(from: u16, to: u16) -> Option<bool> {
    Some(user_of(process_at(from, to)?)? == user_of(std::process::id())?)
}

fn process_at(from: u16, to: u16) -> Option<u32> {
    let table = connections()?;
    let (&count, rows) = table.split_first()?;
    let loopback = u32::from_ne_bytes(Ipv4Addr::LOCALHOST.octets());
    let end = |address: u32, port: u32| (address == loopback).then_some(u16::from_be(port as u16));
    rows.as_chunks().0.iter().take(count as usize).find_map(|&[_state, local, port, remote, remote_port, process]| {
        ((end(local, port)?, end(remote, remote_port)?) == (from, to)).then_some(process)
    })
}

/// Reads a `MIB_TCPTABLE_OWNER_PID` as 32-bit words: a count, followed by six words for each connection.
fn connections() -> Option<Vec<u32>> {
    const IPV4: u32 = 2;
    let mut bytes = 4096u32;
    loop {
        let mut table = vec![0u32; bytes.div_ceil(4) as usize];
        // SAFETY: the table has room for `bytes`.
        let status = unsafe {
            GetExtendedTcpTable(table.as_mut_ptr().cast(), &mut bytes, 0, IPV4, TCP_TABLE_OWNER_PID_CONNECTIONS, 0)
        };
        if status != ERROR_INSUFFICIENT_BUFFER {
            return (status == NO_ERROR).then_some(table);
        }
    }
}

/// The security identifier of the process's user.
fn user_of(process: u32) -> Option<Vec<u8>> {
    // Aligned for a `TOKEN_USER`, and with room for the longest identifier after it.
    let mut found = [0usize; 32];
    let mut length = 0;
    let mut token = ptr::null_mut();
    // SAFETY: each handle is new and owned once, and the identifier lies within `found`, which outlives its copying.
    unsafe {
        let process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, process);
        let process = (!process.is_null()).then(|| OwnedHandle::from_raw_handle(process))?;
        let opened = OpenProcessToken(process.as_raw_handle(), TOKEN_QUERY, &mut token) != 0;
        let token = opened.then(|| OwnedHandle::from_raw_handle(token))?;
        let room = size_of_val(&found) as u32;
        if GetTokenInformation(token.as_raw_handle(), TokenUser, found.as_mut_ptr().cast(), room, &mut length) == 0 {
            return None;
        }
        let identifier = (*found.as_ptr().cast::<TOKEN_USER>()).User.Sid;
        Some(slice::from_raw_parts(identifier.cast::<u8>(), GetLengthSid(identifier) as usize).to_vec())
    }
}
