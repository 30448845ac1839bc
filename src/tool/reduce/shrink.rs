//! Shrinking a case's kernel, as NIR, to the instruction that the driver gets wrong.
//!
//! The search is here, and the kernels are in a worker, which the driver may crash. A kernel holds
//! that worker's addresses, so another makes the same edits again, from recordings of each run.

use std::fmt;
use std::mem::take;
use std::path::Path;
use std::time::Instant;

use super::attempts::{Attempt, Kernel, Request, Watch};
use super::candidate::{Finding, Role};
use crate::compiler::debugger::Edit;
use crate::tool::replay::job::{Job, Task};
use crate::tool::worker::{Loss, Timeout, Worker};
use crate::tool::{self, indented, Result};

/// How many levels of the arithmetic before a suspect are tried with it.
const DEPTHS: u32 = 4;

/// What the driver does with a kernel.
#[derive(Clone)]
enum Outcome {
    Judged(Finding),
    Crash,
    /// It was not tried, or it hung.
    Nothing,
}

impl Outcome {
    fn shows_bug(&self) -> bool {
        matches!(self, Self::Judged(Finding::Wrong { .. }) | Self::Crash)
    }

    fn is_like(&self, other: &Self) -> bool {
        self.shows_bug() && std::mem::discriminant(self) == std::mem::discriminant(other)
    }
}

pub struct Search<'a> {
    file: &'a Path,
    driver: &'a str,
    timeout: Timeout,
    deadline: Instant,
    /// Which of the case's calls of `launch_grid`, and how many there are.
    piece: usize,
    pieces: usize,
    worker: Option<Worker>,
    accepted: Vec<Attempt>,
    first_size: usize,
    kernel: Kernel,
    outcome: Outcome,
    /// The driver's passes without each of which the kernel is right. `None` if none can be skipped.
    cures: Option<Vec<String>>,
}

fn ask(worker: &mut Worker, attempt: &Attempt) -> (Kernel, Outcome) {
    worker.send(&Request::Try(attempt.clone()));
    let Ok(Some(kernel)) = worker.receive() else {
        return (Kernel::default(), Outcome::Nothing);
    };
    let outcome = match worker.receive() {
        Ok(finding) => Outcome::Judged(finding),
        Err(Loss::Crash(_)) => Outcome::Crash,
        Err(Loss::Hang(_)) => Outcome::Nothing,
    };
    (kernel, outcome)
}

/// The passes that changed a shader, in NIR's account of them.
fn passes_in(printed: &str) -> Vec<String> {
    let lines = Vec::from_iter(printed.lines());
    let named = lines
        .windows(2)
        .filter(|pair| pair[1].starts_with("shader: "));
    let mut passes = Vec::new();
    for name in named.map(|pair| pair[0].trim_end_matches(" (finished)").to_owned()) {
        if !passes.contains(&name) && !name.starts_with("trefoil_") {
            passes.push(name);
        }
    }
    passes
}

impl<'a> Search<'a> {
    fn new(file: &'a Path, driver: &'a str, timeout: Timeout, deadline: Instant) -> Self {
        Self {
            file,
            driver,
            timeout,
            deadline,
            piece: 0,
            pieces: 1,
            worker: None,
            accepted: Vec::new(),
            first_size: 0,
            kernel: Kernel::default(),
            outcome: Outcome::Nothing,
            cures: None,
        }
    }

    /// Whether the driver gives a value that no order of the invocations can explain, if the
    /// interpreter can tell.
    pub fn shows_bug(file: &'a Path, driver: &'a str, timeout: Timeout) -> Option<bool> {
        let mut search = Self::new(file, driver, timeout, Instant::now());
        search.find_bug().ok().map(|watch| watch.is_some())
    }

    /// Fails with the reason if there is no bug to be found in the kernel.
    pub fn run(
        file: &'a Path,
        driver: &'a str,
        timeout: Timeout,
        deadline: Instant,
    ) -> Result<Self> {
        let mut search = Self::new(file, driver, timeout, deadline);
        let Some(watch) = search.find_bug()? else {
            fail!(
                "the driver gives the right result for each of its instructions that does not \
                 reach an image. So suspect images, bindings, Trefoil's compiler or the reference"
            );
        };
        search.first_size = search.kernel.roles.len();
        search.shrink(watch)?;
        search.cures = search.find_cures();
        Ok(search)
    }

    /// Starts a worker with these variables, and brings it to the smallest kernel so far.
    fn start(&mut self, variables: &[(&str, &str)]) -> Result<Worker> {
        let job = tool::Job::Play(Job {
            file: self.file.into(),
            task: Task::Attempts {
                driver: self.driver.into(),
                piece: self.piece,
            },
        });
        let environment = [variables, &[("MESA_SHADER_CACHE_DISABLE", "true")]].concat();
        let mut worker = Worker::start_with(&job, self.timeout, &environment)?;
        self.pieces = match worker.receive::<Result<usize, String>>() {
            Ok(pieces) => pieces?,
            Err(loss) => fail!("the compiler {loss}\n{}", worker.take_output()),
        };
        for attempt in &self.accepted {
            if !matches!(ask(&mut worker, attempt).1, Outcome::Judged(_)) {
                fail!("its edits cannot be made again in a new process");
            }
            worker.send(&Request::Accept);
        }
        Ok(worker)
    }

    fn with_worker<T>(&mut self, work: impl FnOnce(&mut Worker) -> T) -> Result<T> {
        let mut worker = self.worker.take().map_or_else(|| self.start(&[]), Ok)?;
        let result = work(&mut worker);
        self.worker = worker.is_alive().then_some(worker);
        Ok(result)
    }

    fn accept(&mut self, mut attempt: Attempt, (kernel, mut outcome): (Kernel, Outcome)) {
        if let Some(worker) = &mut self.worker {
            worker.send(&Request::Accept);
        }
        attempt.watch = match &mut outcome {
            Outcome::Judged(Finding::Wrong { recording, .. }) => Watch::Recorded(take(recording)),
            _ => Watch::Not,
        };
        self.accepted.push(attempt);
        self.kernel = kernel;
        self.outcome = outcome;
    }

    /// Returns how closely the driver has to be watched for the bug to show, if it does.
    fn find_bug(&mut self) -> Result<Option<Watch>> {
        let mut last = Outcome::Nothing;
        while self.piece < self.pieces {
            for watch in [Watch::Dense, Watch::Sparse] {
                let attempt = Attempt {
                    edits: Vec::new(),
                    watch: watch.clone(),
                    must_shrink: false,
                };
                let result = self.with_worker(|worker| ask(worker, &attempt))?;
                if result.1.shows_bug() {
                    let has_crashed = matches!(result.1, Outcome::Crash);
                    self.accept(attempt, result);
                    return Ok(Some(if has_crashed { Watch::Sparse } else { watch }));
                }
                last = result.1;
            }
            self.piece += 1;
            self.worker = None;
        }
        match last {
            Outcome::Judged(Finding::Undefined(reason)) => {
                fail!("its result cannot be worked out:\n{reason}")
            }
            Outcome::Judged(_) => Ok(None),
            _ => fail!("the driver hangs"),
        }
    }

    /// Keeps the edits if the bug stays, and says whether it did.
    fn attempt(&mut self, edits: &[Edit], watch: Watch, must_shrink: bool) -> Result<bool> {
        if Instant::now() > self.deadline {
            return Ok(false);
        }
        let attempt = Attempt {
            edits: edits.into(),
            watch,
            must_shrink,
        };
        let result = self.with_worker(|worker| ask(worker, &attempt))?;
        let stays = result.1.is_like(&self.outcome);
        if stays {
            self.accept(attempt, result);
        }
        Ok(stays)
    }

    fn shrink_by(&mut self, edits: &[Edit]) -> Result<bool> {
        self.attempt(edits, Watch::Sparse, true)
    }

    fn positions_of(&self, wanted: Role) -> Vec<u32> {
        let roles = (0..).zip(&self.kernel.roles);
        roles
            .filter_map(|(at, &role)| (role == wanted).then_some(at))
            .collect()
    }

    fn suspect(&self) -> Option<u32> {
        match &self.outcome {
            Outcome::Judged(Finding::Wrong { suspect, .. }) => Some(suspect.as_ref()?.0),
            _ => None,
        }
    }

    /// Most bugs need only the first wrong instruction, and little of what leads to it.
    fn jump_to_suspect(&mut self) -> Result<()> {
        let Some(at) = self.suspect() else {
            return Ok(());
        };
        for depth in 0..DEPTHS {
            for masked in [false, true] {
                if self.shrink_by(&[Edit::Isolate { at, depth, masked }])? {
                    return Ok(());
                }
            }
        }
        let later = self
            .positions_of(Role::Effect)
            .into_iter()
            .filter(|&it| it > at);
        let edits = Vec::from_iter(later.map(Edit::Remove).chain([Edit::Keep(at)]));
        if !self.attempt(&edits, Watch::Sparse, false)? {
            self.attempt(&[Edit::Keep(at)], Watch::Sparse, false)?;
        }
        Ok(())
    }

    /// Tries to remove ever smaller runs of them.
    fn remove_effects(&mut self) -> Result<()> {
        let mut run = self.positions_of(Role::Effect).len();
        while run > 0 {
            let mut first = 0;
            while first < self.positions_of(Role::Effect).len() {
                let chosen = self
                    .positions_of(Role::Effect)
                    .into_iter()
                    .skip(first)
                    .take(run);
                if !self.shrink_by(&Vec::from_iter(chosen.map(Edit::Remove)))? {
                    first += run;
                }
            }
            run /= 2;
        }
        Ok(())
    }

    /// Goes from the last instruction back, since an edit takes away only what is before it.
    fn replace_each(&mut self, edits_for: fn(Role, u32) -> Vec<Edit>) -> Result<()> {
        let mut from_end = 1;
        while let Some(at) = self.kernel.roles.len().checked_sub(from_end) {
            for edit in edits_for(self.kernel.roles[at], at as u32) {
                if self.shrink_by(&[edit])? {
                    break;
                }
            }
            from_end += 1;
        }
        Ok(())
    }

    fn shrink(&mut self, watch: Watch) -> Result<()> {
        self.attempt(&[Edit::OneWorkgroup], watch, false)?;
        self.jump_to_suspect()?;
        loop {
            let size = self.kernel.roles.len();
            self.remove_effects()?;
            self.replace_each(|role, at| match role {
                Role::Condition => vec![Edit::Decide(at, false), Edit::Decide(at, true)],
                _ => Vec::new(),
            })?;
            self.replace_each(|role, at| match role {
                Role::Value | Role::Condition => vec![Edit::Freeze(at), Edit::Cut(at)],
                _ => Vec::new(),
            })?;
            self.shrink_by(&[Edit::Flatten])?;
            if self.kernel.roles.len() == size {
                break;
            }
        }
        // A sparse trace may have shown the wrong value only in a later one.
        self.deadline = self.deadline.max(Instant::now() + self.timeout.duration());
        self.attempt(&[], Watch::Dense, false).map(drop)
    }

    /// Has a new worker run the smallest kernel, with one of NIR's variables set. Returns what the
    /// driver did with it, and what it printed meanwhile.
    fn try_with(&mut self, variable: &str, value: &str) -> Option<(Outcome, String)> {
        let again = Attempt {
            edits: Vec::new(),
            watch: Watch::Sparse,
            must_shrink: false,
        };
        let mut worker = self.start(&[(variable, value)]).ok()?;
        worker.take_output();
        Some((ask(&mut worker, &again).1, worker.take_all_output()))
    }

    /// What it has in common with another kernel that fails for the same reason.
    pub fn summary(&self) -> Option<String> {
        match (self.cures.as_deref(), &self.outcome) {
            (Some(passes @ [_, ..]), _) => Some(passes.join(" or ")),
            (_, Outcome::Judged(Finding::Wrong { suspect, .. })) => Some(suspect.clone()?.1),
            _ => None,
        }
    }

    fn find_cures(&mut self) -> Option<Vec<String>> {
        self.worker = None;
        // Rust has assertions if Mesa has, and NIR ignores both variables without them.
        if !cfg!(debug_assertions) {
            return None;
        }
        let printed = self.try_with("NIR_DEBUG", "print_cs,print_ks");
        let mut passes = passes_in(&printed.map(|it| it.1).unwrap_or_default());
        let is_right = |(outcome, _)| matches!(outcome, Outcome::Judged(Finding::Right));
        passes.retain(|pass| {
            Instant::now() <= self.deadline && self.try_with("NIR_SKIP", pass).is_some_and(is_right)
        });
        Some(passes)
    }
}

impl fmt::Display for Search<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = self.kernel.roles.len();
        writeln!(
            f,
            "The kernel shrinks from {} NIR instructions to {size}.",
            self.first_size
        )?;
        if !self.kernel.text.is_empty() {
            writeln!(f, "\n{}\n", indented(self.kernel.text.trim_end(), 2))?;
        }
        match &self.outcome {
            Outcome::Judged(Finding::Wrong {
                suspect: Some((_, name)),
                text,
                ..
            }) => writeln!(f, "The first to go wrong is {name}:\n{}", indented(text, 2))?,
            Outcome::Judged(Finding::Wrong { text, .. }) => {
                writeln!(f, "Every value is right, but {text}.")?
            }
            _ => writeln!(f, "The driver crashes on it.")?,
        }
        match self.cures.as_deref() {
            None => write!(
                f,
                "Only a Mesa with assertions can skip the driver's passes."
            ),
            Some([]) => write!(
                f,
                "Skipping any one of the driver's NIR passes does not cure it."
            ),
            Some(passes) => write!(f, "Skipping this pass cures it: {}", passes.join(", or ")),
        }
    }
}
