//! The compile process itself.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::connection::{Message, Setup};
use crate::base::child::Channel;
use crate::base::coverage;
use crate::base::crash::flush_c_streams;
use crate::compiler::stages::{self, Stages};
use crate::compiler::target::Target;
use crate::pipe::mesa::screen::RawScreen;
use crate::pipe::Spirv;

/// After this long with no request the process ends, and gives its memory back.
const IDLE_TIME: Duration = Duration::from_secs(60);

/// Answers the requests that come on standard input, until that is closed.
///
/// # Safety
///
/// The process was started for this, so it has one thread and owns no descriptor.
#[no_mangle]
pub(super) unsafe extern "C" fn trefoil_serve_compiles() -> ! {
    // SAFETY: the caller's promise.
    let result = unsafe { leave_application() }.and_then(|()| serve());
    if let Err(error) = result {
        eprintln!("{error}");
    }
    exit()
}

/// No exit handler runs, since another thread may be deep in LLVM.
fn exit() -> ! {
    coverage::write_counts();
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(0) }
}

/// Lets go of all by which the application could notice this process.
///
/// # Safety
///
/// As for [`trefoil_serve_compiles`].
unsafe fn leave_application() -> io::Result<()> {
    // A pipe that stayed open here would never reach its end.
    let names = std::fs::read_dir("/proc/self/fd")?.flatten();
    let numbers = names.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    for descriptor in numbers.filter(|&number| number > 2).collect::<Vec<_>>() {
        // SAFETY: by the caller's promise, nothing owns it.
        unsafe { libc::close(descriptor) };
    }

    // An application that waits for all of its children must not have this one among them.
    // SAFETY: by the caller's promise, no other thread can be holding a lock.
    match unsafe { libc::fork() } {
        -1 => return Err(io::Error::last_os_error()),
        0 => {}
        _ => exit(),
    }

    // If the machine runs out of memory, the kernel is to take this process first.
    _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    _ = std::fs::write("/proc/self/comm", "trefoil:compile");
    let no_core_dumps = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the call only reads the limit.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &no_core_dumps) };
    Ok(())
}

fn serve() -> io::Result<()> {
    let channel = Channel::to_parent()?;
    // This is the process's number in /proc even if that belongs to another namespace.
    channel.send(&std::fs::canonicalize("/proc/self")?)?;

    let setup: Setup = channel.receive()?;
    if setup.ignores_nir_variables {
        // No other thread has started yet, and NIR has not read them.
        std::env::remove_var("NIR_DEBUG");
        std::env::remove_var("NIR_SKIP");
    }
    // SAFETY: the application described the screen, and this process runs the same binary.
    let screen = unsafe { RawScreen::stand_in(&setup.screen) };
    let screen = screen.ok_or(io::ErrorKind::OutOfMemory)?;
    let target = Target::with_facts(Arc::new(screen), setup.facts);
    let stages = Stages::new(Arc::new(target), setup.uses_disk_cache);

    std::thread::scope(|scope| {
        // The application closes the channel when it ends, and to stop a step that is past a limit.
        std::thread::Builder::new().spawn_scoped(scope, || {
            channel.wait_until_closed();
            exit()
        })?;
        let result = stages::on_large_stack(|| answer_requests(&channel, &stages));
        if let Ok(Err(error)) | Err(error) = result {
            eprintln!("{error}");
        }
        exit()
    })
}

fn answer_requests(channel: &Channel, stages: &Stages) -> io::Result<()> {
    let mut module = Spirv::new(&[]);
    let mut idle_since = Instant::now();
    while let Some(time_left) = IDLE_TIME.checked_sub(idle_since.elapsed()) {
        if !channel.is_ready_within(time_left) {
            continue;
        }
        let message: Message = channel.receive()?;
        module = message.module.unwrap_or(module);

        // Relative paths mean what they do in the application, whose directory may have changed.
        _ = std::env::set_current_dir(message.directory);
        let answer = stages.answer(&message.request, &module);
        _ = std::env::set_current_dir("/");

        flush_c_streams();
        channel.send(&answer)?;
        idle_since = Instant::now();
    }
    Ok(())
}
