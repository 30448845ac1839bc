//! The limits that `ulimit` sets on the process.

use libc::{RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE};

#[allow(
    clippy::unnecessary_cast,
    reason = "rlim_t has 32 bits on some machines"
)]
fn soft_limit(get: impl FnOnce(&mut libc::rlimit) -> libc::c_int) -> u64 {
    let mut limit = libc::rlimit {
        rlim_cur: libc::RLIM_INFINITY,
        rlim_max: libc::RLIM_INFINITY,
    };
    get(&mut limit);
    limit.rlim_cur as u64
}

/// The bytes that the process may map, whether or not it touches them.
pub(crate) fn address_space() -> u64 {
    // SAFETY: the call only writes the limit.
    let of = |resource| soft_limit(|limit| unsafe { libc::getrlimit(resource, limit) });
    of(RLIMIT_AS).min(of(RLIMIT_DATA))
}

/// The size of the largest file. Going beyond it raises a signal that ends the process.
pub(crate) fn file_size() -> u64 {
    // SAFETY: the call only writes the limit.
    soft_limit(|limit| unsafe { libc::getrlimit(RLIMIT_FSIZE, limit) })
}
