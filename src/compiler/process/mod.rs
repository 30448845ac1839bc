//! Compile processes, which keep the compiler's crashes, hangs and memory out of the application.
//!
//! clang, the SPIR-V translator and `spirv_to_nir` abort, exit or fault on some programs, and take
//! any amount of time or memory on others. So [`Stages`] runs in another process, which starts when
//! it is first needed. The application never loads clang.

mod binary;
mod connection;
mod server;

use std::io;
use std::num::NonZero;
use std::sync::{Arc, Condvar, Mutex, OnceLock};

use binary::OwnBinary;
use connection::{Connection, Loss, Setup};

use crate::base::sync::{self, Lock};
use crate::compiler::stages::{self, Answer, Request, Stages};
use crate::compiler::target::Target;
use crate::pipe::Spirv;
use crate::settings::{CompileLimits, Settings};

/// There may be a process for each core, or this many, so that a slow build holds up no other.
const MIN_PROCESSES: usize = 4;

/// The compile processes of one device. Each takes one request at a time.
pub(super) struct Processes {
    target: Arc<Target>,
    limits: CompileLimits,
    /// With `TREFOIL_DEBUG=no_guard`, there are none.
    are_wanted: bool,
    ignores_nir_variables: bool,
    pool: Mutex<Pool>,
    one_is_done: Condvar,
    /// For compiling in the application's process instead.
    own_stages: OnceLock<Stages>,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Connection>,
    num_busy: usize,
}

/// The right to have one process busy, with the process if there is one.
struct Turn<'a> {
    processes: &'a Processes,
    connection: Option<Connection>,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut pool = self.processes.pool.locked();
        pool.idle.extend(self.connection.take());
        pool.num_busy -= 1;
        self.processes.one_is_done.notify_one();
    }
}

impl Processes {
    pub fn new(target: Arc<Target>, settings: &Settings) -> Self {
        // Now, while the file is still the one that was loaded.
        _ = OwnBinary::get();
        Self {
            target,
            limits: settings.compile_limits,
            are_wanted: !settings.no_guard,
            ignores_nir_variables: false,
            pool: Mutex::default(),
            one_is_done: Condvar::new(),
            own_stages: OnceLock::new(),
        }
    }

    /// For an application in which `NIR_SKIP` and `NIR_DEBUG` are meant for the driver alone.
    #[cfg(feature = "tool")]
    pub fn without_nir_variables(target: Arc<Target>, settings: &Settings) -> Self {
        Self {
            are_wanted: true,
            ignores_nir_variables: true,
            ..Self::new(target, settings)
        }
    }

    /// Has a process do what [`Stages::answer`] does. Losing the process is an error for the log.
    pub fn ask(&self, request: &Request, module: Option<&Spirv>) -> Answer {
        if self.are_wanted {
            match self.ask_another_process(request, module) {
                Ok(answer) => return answer,
                Err(error) => log::warn!(
                    "compiling in the application's process, since no other would start: {error}"
                ),
            }
        }
        let new_stages = || Stages::new(self.target.clone(), true);
        let stages = self.own_stages.get_or_init(new_stages);
        let module = module.cloned().unwrap_or(Spirv::new(&[]));
        stages::on_large_stack(|| stages.answer(request, &module))
            .unwrap_or_else(|error| Err(format!("{error}\n")))
    }

    /// Fails only if no process can be started.
    fn ask_another_process(&self, request: &Request, module: Option<&Spirv>) -> io::Result<Answer> {
        let mut turn = self.wait_for_turn();
        let mut connection = match turn.connection.take() {
            Some(idle) => idle,
            None => self.start(true)?,
        };
        let mut outcome = connection.ask(request, module, self.limits);
        if outcome.is_ok() {
            turn.connection = Some(connection);
        } else if let Err(Loss::Died(_)) = outcome {
            // The cause may be what an earlier program left in that process, or a damaged entry of
            // the disk cache, on which Mesa asserts. Only a second death is this program's.
            if let Ok(mut fresh) = self.start(false) {
                outcome = fresh.ask(request, module, self.limits);
            }
        }
        Ok(outcome.unwrap_or_else(|loss| match loss {
            Loss::Died(words) => Err(format!("{words}the compiler crashed on this program\n")),
            Loss::Stopped(message) => Err(message),
        }))
    }

    fn wait_for_turn(&self) -> Turn<'_> {
        let num_cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        let mut pool = self.pool.locked();
        while pool.num_busy >= MIN_PROCESSES && pool.num_busy >= num_cores() {
            pool = sync::wait(&self.one_is_done, pool);
        }
        pool.num_busy += 1;
        pool.idle.retain(Connection::is_usable);
        Turn {
            processes: self,
            // The last to be used is the likeliest to have the module, and lets the others end.
            connection: pool.idle.pop(),
        }
    }

    fn start(&self, uses_disk_cache: bool) -> io::Result<Connection> {
        let screen = self.target.screen.describe();
        Connection::start(&Setup {
            screen: screen.ok_or(io::ErrorKind::OutOfMemory)?,
            facts: self.target.facts.clone(),
            uses_disk_cache,
            ignores_nir_variables: self.ignores_nir_variables,
        })
    }
}
