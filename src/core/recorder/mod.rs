//! `TREFOIL_CAPTURE`: recording commands as the queues run them.
//!
//! That order respects every dependency, so one queue can replay it, and the host memory that a
//! command names is valid at that moment. An object is *known* while a replay would have the same
//! contents in it. One that is not, because it is new or because a command that wrote it was left
//! out, gets a *snapshot* when a recorded command next uses it: it is read back into the capture.

mod addresses;
mod launch;
mod names;
mod transfer;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use names::Names;
use transfer::Source;

use crate::base::sync::Lock;
use crate::base::Result;
use crate::capture::{Record, Writer};
use crate::core::command::Launch;
use crate::core::exec::Executor;
use crate::core::{Contents, Device, Location, Memory};
use crate::settings::CaptureSettings;

/// Why recording has to stop.
type Failure = Box<dyn std::error::Error>;

/// A queue's handle to the process's capture.
#[derive(Clone, Copy)]
pub(super) struct Capture(&'static Mutex<Option<Recorder>>);

/// `None` once the capture has failed.
static RECORDER: OnceLock<Mutex<Option<Recorder>>> = OnceLock::new();

struct Recorder {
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

/// Marks the capture as complete, unless a queue is still in the middle of a command.
pub(crate) fn end_capture() {
    let Some(Ok(mut recorder)) = RECORDER.get().map(Mutex::try_lock) else {
        return;
    };
    if let Some(recorder) = recorder.as_mut() {
        if recorder.process == std::process::id() {
            _ = recorder.writer.record(&Record::End);
        }
    }
}

impl Recorder {
    fn open(path: &Path, settings: &CaptureSettings) -> Option<Self> {
        let writer = create(path)
            .and_then(|file| Writer::new(file, Writer::JOURNAL))
            .inspect_err(|error| eprintln!("trefoil: {}: {error}", path.display()));
        Some(Self {
            writer: writer.ok()?,
            names: Names::default(),
            settings: settings.clone(),
            devices: Vec::new(),
            process: std::process::id(),
            launches: 0,
            announced: BTreeSet::new(),
        })
    }

    /// Transfers are recorded from the first wanted launch, or from the start, until just after the
    /// last.
    fn wants_transfers(&self) -> bool {
        let wanted = self.settings.launches;
        self.settings.kernels.is_empty()
            && (wanted.contains(self.launches) || self.launches == 0 && wanted.contains(1))
    }
}

/// What changes memory is recorded before it runs, since it may be the last thing that does.
impl Capture {
    /// The capture that a new queue's commands belong in, if there is one.
    pub fn join(device: &Device) -> Option<Self> {
        let settings = &device.settings.capture;
        let path = settings.file.as_ref()?;
        let capture = Self(RECORDER.get_or_init(|| Mutex::new(Recorder::open(path, settings))));
        let record = Record::Device {
            driver: device.caps.driver.clone(),
            name: device.caps.name.clone(),
            address_bits: device.caps.abi.address_bits,
        };
        capture.with(|recorder| {
            if !recorder.devices.contains(&record) {
                recorder.writer.record(&record)?;
                recorder.devices.push(record);
            }
            Ok(())
        });
        Some(capture)
    }

    /// Records an object that has just been created, if it starts as a copy of host memory.
    pub fn after_create(root: &Arc<Memory>, contents: &Contents, strides: [usize; 2]) {
        if let Contents::Copy(memory) = contents {
            if let Some(capture) = Self::join(&root.context().devices[0]) {
                capture.with(|recorder| recorder.create(root, memory, strides));
            }
        }
    }

    /// A capture that fails stops, and the application goes on.
    fn with<T>(self, work: impl FnOnce(&mut Recorder) -> Result<T, Failure>) -> Option<T> {
        let mut recorder = self.0.locked();
        let result = work(recorder.as_mut()?);
        if let Err(error) = &result {
            eprintln!("trefoil: the capture ends here: {error}");
            *recorder = None;
        }
        result.ok()
    }

    /// Runs a launch, between recording it and recording what it leaves in SVM.
    #[inline(never)]
    pub fn around_launch(self, executor: &mut Executor, launch: &Launch) -> Result<()> {
        let allocations = self.with(|recorder| recorder.launch(executor, launch));
        executor.launch(launch)?;
        if let Some(allocations) = allocations.filter(|allocations| !allocations.is_empty()) {
            executor.settle_host_memory()?;
            self.with(|recorder| recorder.after_launch(launch, &allocations));
        }
        Ok(())
    }

    pub fn before_copy(
        self,
        executor: &mut Executor,
        from: &Location,
        to: &Location,
        extent: [usize; 3],
    ) {
        self.with(|recorder| recorder.write(executor, Source::Copy(from), to, extent));
    }

    pub fn after_copy(self, from: &Location, to: &Location, extent: [usize; 3]) {
        if let Location::Host(memory, layout) = to {
            self.with(|recorder| recorder.read(from, memory, *layout, extent));
        }
    }

    pub fn before_fill(
        self,
        executor: &mut Executor,
        to: &Location,
        extent: [usize; 3],
        pattern: &[u8],
    ) {
        self.with(|recorder| recorder.write(executor, Source::Fill(pattern), to, extent));
    }
}
