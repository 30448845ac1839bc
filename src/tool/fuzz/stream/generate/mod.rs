//! Making a stream from a seed.

mod arguments;
mod grids;
mod objects;
mod programs;
mod random;
mod transfers;

use random::Random;

use super::commands::*;
use super::devices::Limits;
use super::program::{Parameter, Program};
use super::theme::{Action, Change, Theme};

/// More than llvmpipe's `LP_MAX_SHADER_VARIANTS`, which is the largest such limit in Mesa.
const CROWD: usize = 1100;

struct Generator<'a> {
    random: Random,
    theme: &'a Theme,
    limits: &'a Limits,
    stream: Stream,
    /// Those so far, with the latest last.
    launches: Vec<Launch>,
    /// The first pixel of the log that no launch has been given, until it starts again.
    next_logged: usize,
}

impl Generator<'_> {
    fn push(&mut self, command: Command) {
        let has_queues = self.theme.has_queues;
        let entry = Entry {
            queue: self.any_queue(),
            is_held: self.random.one_in(8),
            also_after: (has_queues && self.random.one_in(8)).then(|| self.random.below(20)),
            command,
        };
        self.stream.entries.push(entry);
    }

    fn any_queue(&mut self) -> usize {
        self.random.below(self.stream.queues.len())
    }

    /// Gives a launch a place in the log. If it keeps the last one's, its blob may stay the same.
    fn logged(&mut self, mut launch: Launch) -> Command {
        let count = self.stream.logged_by(&launch).len();
        if launch.first_logged + count > LOG_PIXELS || !self.random.one_in(3) {
            if self.next_logged + count > LOG_PIXELS {
                self.next_logged = 0;
            }
            launch.first_logged = self.next_logged;
            self.next_logged += count;
        }
        self.launches.push(launch.clone());
        Command::Launch(launch)
    }

    fn push_launch(&mut self, launch: Launch) {
        let command = self.logged(launch);
        self.push(command);
    }

    fn any_launch(&mut self) -> Launch {
        let program = match self.launches.is_empty() {
            true => 0,
            false => self.random.below(self.theme.programs),
        };
        self.new_launch(program, &[])
    }

    fn last_launch(&mut self) -> Launch {
        if self.launches.is_empty() {
            let launch = self.any_launch();
            self.push_launch(launch);
        }
        self.launches[self.launches.len() - 1].clone()
    }

    fn earlier_launch(&mut self) -> Launch {
        self.last_launch();
        self.launches[self.random.below(self.launches.len())].clone()
    }

    /// Changes what an object holds, through it or through another with the same storage.
    fn overwrite(&mut self, bound: usize) {
        let span = self.stream.span(bound);
        let objects = 0..self.stream.objects.len();
        let aliases = objects.filter(|&object| self.stream.span(object).overlaps(&span));
        let object = match self.random.one_in(2) {
            true => bound,
            false => self.random.any(aliases).unwrap_or(bound),
        };
        let launch = self.random.one_in(4).then(|| self.launch_writing(object));
        match launch.flatten() {
            Some(launch) => self.push_launch(launch),
            None => {
                let transfer = self.transfer_to(object);
                self.push(transfer);
            }
        }
    }

    fn record(&mut self) -> Command {
        let mut commands = Vec::new();
        for _ in 0..self.random.size(5) {
            let buffer = self.any_buffer();
            commands.push(match self.random.below(4) {
                0 => self.fill(buffer),
                1 => self.copy_to(buffer),
                _ => {
                    let launch = self.last_launch();
                    let change = self.random.pick(&[Change::Argument, Change::Program]);
                    let launch = self.vary(launch, change);
                    self.logged(launch)
                }
            });
        }
        let times = 1 + self.random.below(2);
        Command::Recorded { commands, times }
    }

    /// Fills the driver's cache with copies of a small program. One launch keeps its variant in
    /// use meanwhile, and the others come back to theirs afterwards.
    fn crowd(&mut self) {
        for program in 0..self.theme.programs {
            let launch = self.new_launch(program, &[]);
            self.push_launch(launch);
        }
        let first_launches = self.launches.clone();
        let first_copy = self.stream.programs.len();
        let small = Program {
            parameters: vec![Parameter::Output],
        };
        self.stream.programs.resize(first_copy + CROWD, small);
        let mut copy = self.new_launch(first_copy, &[]);
        copy.grid = Grid {
            dimensions: 1,
            global: [1; 3],
            local: Some([1; 3]),
            offset: [0; 3],
        };
        for index in (0..CROWD).chain(0..8) {
            copy.program = first_copy + index;
            self.push_launch(copy.clone());
            if index % 100 == 99 {
                self.push_launch(first_launches[0].clone());
            }
        }
        for launch in first_launches {
            self.push_launch(launch);
        }
    }

    fn act(&mut self, action: Action) {
        let command = match action {
            Action::Launch => {
                let launch = self.any_launch();
                self.logged(launch)
            }
            Action::Vary(change) => {
                let launch = self.last_launch();
                let launch = self.vary(launch, change);
                self.logged(launch)
            }
            Action::Return => {
                let launch = self.earlier_launch();
                self.logged(launch)
            }
            Action::Overwrite | Action::Release => {
                let launch = self.last_launch();
                let bound = launch.arguments.iter().filter_map(|it| it.object());
                let bound = self.random.any(bound).expect("each program uses an object");
                match self.random.below(8) {
                    _ if action == Action::Overwrite => self.overwrite(bound),
                    0 => self.push(Command::ReleaseQueue),
                    1 | 2 => self.push(Command::ReleaseProgram(launch.program)),
                    3 => self.push(Command::ReleaseObject(bound)),
                    _ => self.push(Command::ReleaseObject(self.stream.span(bound).root)),
                }
                // What is created next may get the address of what was released.
                let next = match action == Action::Release && self.random.one_in(3) {
                    true => self.vary(launch, Change::Format),
                    false => launch,
                };
                self.logged(next)
            }
            Action::Crowd => return self.crowd(),
            Action::BufferTransfer => {
                let buffer = self.any_buffer();
                self.transfer(buffer)
            }
            Action::ImageTransfer => {
                let object = self.any_image().unwrap_or_else(|| self.any_buffer());
                self.transfer(object)
            }
            Action::Migrate => {
                let image = self.random.one_in(3).then(|| self.any_image()).flatten();
                Command::Migrate(image.unwrap_or_else(|| self.any_buffer()))
            }
            Action::Record => self.record(),
            Action::Synchronize => match self.random.below(4) {
                0 => Command::Marker,
                1 => Command::Barrier,
                2 => Command::Flush,
                _ => Command::Finish,
            },
        };
        self.push(command);
    }
}

impl Stream {
    pub fn generate(seed: u64, limits: &Limits) -> Self {
        let theme = Theme::of(seed);
        let mut random = Random::new(seed);
        let count = match theme.has_queues || limits.devices > 1 {
            true => 1 + random.below(4),
            false => 1,
        };
        let queue = |_| Queue {
            device: random.below(limits.devices),
            is_out_of_order: theme.has_queues && random.one_in(2),
        };
        let log = Object {
            storage: Storage::Own(Start::CopyHostPtr),
            size: 16 * LOG_PIXELS,
            image: None,
        };
        let stream = Self {
            queues: (0..count).map(queue).collect(),
            allows_user_memory: random.one_in(3),
            objects: vec![log],
            programs: Vec::new(),
            entries: Vec::new(),
        };
        let mut generator = Generator {
            random,
            theme,
            limits,
            stream,
            launches: Vec::new(),
            next_logged: 0,
        };
        let mut opening = theme.opening(seed);
        for _ in 0..theme.programs {
            let program = generator.new_program(opening.take());
            generator.stream.programs.push(program);
        }
        if !theme.openings.is_empty() {
            generator.last_launch();
        }
        for _ in 0..theme.length {
            let action = generator.random.weighted(theme.actions);
            generator.act(action);
        }
        generator.stream
    }
}
