use super::Step::*;
use super::*;
use crate::base::ErrorKind;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Job {
    has_event: bool,
    /// It has a wait list, which is never met.
    is_gated: bool,
    /// It is such as a read, for which a driver that only records has to wait.
    waits_for_device: bool,
}

const PLAIN: Job = Job {
    has_event: false,
    is_gated: false,
    waits_for_device: false,
};
const WATCHED: Job = Job {
    has_event: true,
    ..PLAIN
};
const GATED: Job = Job {
    is_gated: true,
    ..PLAIN
};
const READ: Job = Job {
    waits_for_device: true,
    ..PLAIN
};

impl JobFacts for Job {
    fn has_event(&self) -> bool {
        self.has_event
    }

    fn has_wait_list(&self) -> bool {
        self.is_gated
    }

    fn never_waits(&self) -> bool {
        !self.waits_for_device
    }
}

struct Toy;

impl Parts for Toy {
    type Job = Job;
    type Executor = ();
    type Fence = ();
    type Object = ();
    const BATCH: u64 = 3;
}

const WORKER: Demand = Demand {
    goal: u64::MAX,
    has_waiters: false,
};

fn waiter(goal: u64) -> Demand {
    Demand {
        goal,
        has_waiters: true,
    }
}

fn is_ready(job: &mut Job) -> bool {
    !job.is_gated
}

fn queue(mode: Mode, jobs: &[Job]) -> State<Toy> {
    let mut state = State::new(mode, ());
    jobs.iter().for_each(|&job| state.admit(job));
    state
}

/// Takes a whole step, on a driver whose fences signal at once.
fn take(state: &mut State<Toy>, step: Step) -> Step {
    match step {
        Retire => {
            let count = state.begin_retire().len();
            state.end_retire(Vec::new(), count);
        }
        Destroy => drop(state.begin_destroy()),
        Execute => {
            let job = state.begin_execute();
            state.end_execute(job, false);
        }
        Submit => state.end_submit(Some(())),
        WaitForFence => {
            let wait = state.begin_fence_wait();
            state.end_fence_wait(wait, true);
        }
        Finish => {
            state.begin_finish();
            state.end_finish();
        }
    }
    step
}

fn steps(state: &mut State<Toy>, demand: Demand) -> Vec<Step> {
    std::iter::from_fn(|| state.next_step(demand, is_ready).map(|s| take(state, s))).collect()
}

fn recording_steps(state: &mut State<Toy>) -> Vec<Step> {
    std::iter::from_fn(|| state.next_recording_step(is_ready).map(|s| take(state, s))).collect()
}

/// A queue that has submitted one job, and has another pending.
fn submitted(mode: Mode) -> State<Toy> {
    let mut state = queue(mode, &[PLAIN; 2]);
    take(&mut state, Execute);
    take(&mut state, Submit);
    state
}

#[test]
fn an_immediate_driver_has_no_flush_or_fence() {
    let mut state = queue(Mode::Immediate, &[WATCHED; 2]);
    assert_eq!(recording_steps(&mut state), []);
    assert_eq!(
        steps(&mut state, WORKER),
        [Execute, Retire, Execute, Retire]
    );
    assert!(!state.has_work());
}

#[test]
fn a_deferred_driver_gets_its_next_batch_before_any_wait() {
    let mut state = queue(Mode::Deferred, &[PLAIN; 4]);
    let ending = [WaitForFence, Finish, Retire];
    let giving = [Execute, Execute, Execute, Submit, Execute, Submit];
    let expected = [&giving[..], &ending, &ending].concat();
    assert_eq!(steps(&mut state, WORKER), expected);
}

#[test]
fn a_waiter_does_no_more_than_its_job_needs() {
    for mode in [Mode::Immediate, Mode::Deferred, Mode::DeferredExclusive] {
        let mut state = queue(mode, &[PLAIN; 3]);
        steps(&mut state, waiter(2));
        assert_eq!((state.progress.executed, state.progress.retired), (2, 2));
    }
}

#[test]
fn the_jobs_before_a_gate_end_and_those_behind_it_do_not_start() {
    for mode in [Mode::Immediate, Mode::Deferred] {
        let mut state = queue(mode, &[PLAIN, GATED, PLAIN]);
        steps(&mut state, WORKER);
        assert_eq!((state.progress.executed, state.progress.retired), (1, 1));
        assert!(state.has_work());
    }
}

#[test]
fn jobs_that_nobody_watches_are_retired_together() {
    let jobs = [PLAIN; RETIRE_TOGETHER + 1];
    let expected = [&[Execute; RETIRE_TOGETHER][..], &[Retire, Execute, Retire]].concat();
    assert_eq!(steps(&mut queue(Mode::Immediate, &jobs), WORKER), expected);

    let with_waiter = steps(&mut queue(Mode::Immediate, &jobs), waiter(2));
    assert_eq!(with_waiter, [Execute, Retire, Execute, Retire]);
}

#[test]
fn recording_flushes_full_batches_and_stops_at_a_job_that_would_wait() {
    for last in [READ, GATED] {
        let mut state = queue(Mode::Deferred, &[PLAIN, PLAIN, PLAIN, PLAIN, last]);
        let expected = [Execute, Execute, Execute, Submit, Execute];
        assert_eq!(recording_steps(&mut state), expected);
    }
}

#[test]
fn recording_leaves_a_flush_that_would_wait() {
    let mut state = queue(Mode::Deferred, &[PLAIN; 3]);
    for _ in 0..3 {
        let job = state.begin_execute();
        state.end_execute(job, true);
    }
    assert_eq!(recording_steps(&mut state), []);
    assert_eq!(state.next_step(WORKER, is_ready), Some(Submit));
}

#[test]
fn only_retiring_goes_on_while_the_executor_is_taken() {
    let mut state = queue(Mode::Immediate, &[PLAIN; 2]);
    take(&mut state, Execute);
    state.destroy_later(());
    state.take_executor();
    assert_eq!(steps(&mut state, WORKER), [Retire]);
    state.return_executor(());
    assert_eq!(steps(&mut state, WORKER), [Destroy, Execute, Retire]);
}

#[test]
fn one_thread_retires_at_a_time() {
    let mut state = queue(Mode::Immediate, &[WATCHED; 2]);
    take(&mut state, Execute);
    assert_eq!(state.begin_retire(), [WATCHED]);
    assert_eq!(steps(&mut state, waiter(2)), [Execute]);
    state.end_retire(Vec::new(), 1);
    assert_eq!(steps(&mut state, waiter(2)), [Retire]);
}

#[test]
fn recording_goes_on_during_a_fence_wait_unless_that_is_exclusive() {
    for (mode, expected) in [
        (Mode::Deferred, &[Execute, Submit][..]),
        (Mode::DeferredExclusive, &[]),
    ] {
        let mut state = submitted(mode);
        let wait = state.begin_fence_wait();
        assert_eq!(steps(&mut state, WORKER), expected);
        state.end_fence_wait(wait, true);
        steps(&mut state, WORKER);
        assert_eq!(state.progress.retired, 2);
    }
}

#[test]
fn waits_for_a_fence_double_up_to_a_limit() {
    let mut state = submitted(Mode::Deferred);
    let timeouts = [(); 7].map(|()| {
        let wait = state.begin_fence_wait();
        let timeout = wait.timeout.as_micros();
        state.end_fence_wait(wait, false);
        timeout
    });
    assert_eq!(timeouts, [200, 400, 800, 1600, 3200, 4000, 4000]);
    assert_eq!(state.progress.finished, 0);
}

#[test]
fn a_batch_with_no_fence_ends_after_those_before_it() {
    let mut state = submitted(Mode::Deferred);
    take(&mut state, Execute);
    state.end_submit(None);
    let expected = [WaitForFence, Finish, Retire, Finish, Retire];
    assert_eq!(steps(&mut state, WORKER), expected);
}

#[test]
fn a_closed_queue_stays_for_a_job_that_is_held_back() {
    let mut state = queue(Mode::Immediate, &[]);
    state.hold_back();
    state.close();
    assert!(!state.is_over());
    state.stop_holding_back();
    state.admit(PLAIN);
    assert!(!state.is_over());
    steps(&mut state, WORKER);
    assert!(state.is_over());
}

#[test]
fn the_first_unreported_failure_is_given_once() {
    let mut state = queue(Mode::Immediate, &[]);
    state.keep_unreported(Error::new(ErrorKind::OutOfResources, "first"));
    state.keep_unreported(Error::new(ErrorKind::OutOfHostMemory, "second"));
    let kind = state.take_unreported().map(|error| error.kind());
    assert_eq!(kind, Some(ErrorKind::OutOfResources));
    assert!(state.take_unreported().is_none());
}
