//! `TREFOIL_CAPTURE`: recording commands as the queues run them.
//!
//! That order respects every dependency, so one queue can replay it, and the host memory that a
//! command names is valid at that moment. An object is *known* while a replay would have the same
//! contents in it. One that is not, because it is new or because a command that wrote it was left
//! out, is read back and written to the capture when a recorded command next uses it.

mod addresses;
mod launch;
mod names;
mod transfer;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use names::Names;
use transfer::Source;

use crate::base::sync::Lock;
use crate::base::Result;
use crate::capture::{Record, Writer};
use crate::core::command::Launch;
use crate::core::exec::Executor;
use crate::core::{Device, Location};
use crate::settings::CaptureSettings;

/// Why recording has to stop.
type Failure = Box<dyn std::error::Error>;

/// The process's capture, or `None` once it has failed.
pub(super) type Shared = &'static Mutex<Option<Recorder>>;

static RECORDER: OnceLock<Mutex<Option<Recorder>>> = OnceLock::new();

pub(super) struct Recorder {
    writer: Writer,
    names: Names,
    settings: CaptureSettings,
    devices: Vec<Record>,
    /// A forked child shares the file, and must not end it.
    process: u32,
    launches: u64,
    /// The kernels whose omission has been announced.
    announced: BTreeSet<String>,
}

/// Never replaces a file: a second process, or a second run, adds its process id to the name.
fn create(path: &Path) -> std::io::Result<File> {
    let create = |path: &Path| {
        File::options()
            .read(true)
            .write(true)
            .create_new(true)
            .open(path)
    };
    match create(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let mut other = path.as_os_str().to_owned();
            other.push(format!(".{}", std::process::id()));
            let other = PathBuf::from(other);
            eprintln!(
                "trefoil: {} exists, so this capture is {}",
                path.display(),
                other.display()
            );
            create(&other)
        }
        created => created,
    }
}

/// The capture that a new queue's commands belong in, if there is one.
pub(super) fn join(device: &Device) -> Option<Shared> {
    let (settings, caps) = (&device.settings.capture, &device.caps);
    let path = settings.file.as_ref()?;
    let shared = RECORDER.get_or_init(|| {
        let writer = create(path).and_then(|file| Writer::new(file, Writer::JOURNAL));
        let writer = writer
            .inspect_err(|error| eprintln!("trefoil: {}: {error}", path.display()))
            .ok();
        let (names, devices, launches, announced) = Default::default();
        Mutex::new(writer.map(|writer| Recorder {
            writer,
            names,
            settings: settings.clone(),
            process: std::process::id(),
            devices,
            launches,
            announced,
        }))
    });
    let record = Record::Device {
        driver: caps.driver.clone(),
        name: caps.name.clone(),
        address_bits: caps.abi.address_bits,
    };
    with(shared, |recorder| {
        if !recorder.devices.contains(&record) {
            recorder.writer.record(&record)?;
            recorder.devices.push(record);
        }
        Ok(())
    });
    Some(shared)
}

/// Marks the capture as complete, unless a queue is still in the middle of a command.
pub(crate) fn end_capture() {
    if let Some(Some(recorder)) = RECORDER
        .get()
        .and_then(|shared| shared.try_lock().ok())
        .as_deref_mut()
    {
        if recorder.process == std::process::id() {
            _ = recorder.writer.record(&Record::End);
        }
    }
}

/// A capture that fails stops, and the application goes on.
fn with<T>(shared: Shared, work: impl FnOnce(&mut Recorder) -> Result<T, Failure>) -> Option<T> {
    let mut recorder = shared.locked();
    let result = work(recorder.as_mut()?);
    if let Err(error) = &result {
        eprintln!("trefoil: the capture ends here: {error}");
        *recorder = None;
    }
    result.ok()
}

impl Recorder {
    /// Transfers are recorded from the first wanted launch, or from the start, until just after the last.
    fn wants_transfers(&self) -> bool {
        let (range, count) = (self.settings.launches, self.launches);
        self.settings.kernels.is_empty()
            && (range.contains(count) || count == 0 && range.contains(1))
    }
}

/// What changes memory is recorded before it runs, since it may be the last thing that does.
impl Executor {
    pub(super) fn captured_launch(&mut self, shared: Shared, launch: &Launch) -> Result<()> {
        let allocations =
            with(shared, |recorder| recorder.launch(self, launch)).unwrap_or_default();
        self.launch(launch)?;
        if !allocations.is_empty() {
            self.settle_host_memory()?;
            with(shared, |recorder| {
                recorder.after_launch(launch, &allocations)
            });
        }
        Ok(())
    }

    pub(super) fn captured_copy(
        &mut self,
        shared: Shared,
        from: &Location,
        to: &Location,
        extent: [usize; 3],
    ) -> Result<()> {
        let Location::Host(memory, layout) = to else {
            with(shared, |recorder| {
                recorder.write(self, Source::Copy(from), to, extent)
            });
            return self.copy(from, to, extent);
        };
        self.copy(from, to, extent)?;
        with(shared, |recorder| {
            recorder.read(from, memory, *layout, extent)
        });
        Ok(())
    }

    pub(super) fn captured_fill(
        &mut self,
        shared: Shared,
        to: &Location,
        extent: [usize; 3],
        pattern: &[u8],
    ) -> Result<()> {
        with(shared, |recorder| {
            recorder.write(self, Source::Fill(pattern), to, extent)
        });
        self.fill(to, extent, pattern)
    }
}
