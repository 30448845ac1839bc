//! The kinds of kernel. Each seed has one theme, so that a kernel is dense in what may interact.

use super::super::memory::Space::{self, Constant, Global, Local, Private};
use super::super::range::Range;
use super::super::tree::{Block, Statement};
use super::super::types::Base;
use super::calls::CALLS;
use super::flow::{BRANCHES, GRAPHS, JUMPS};
use super::images::IMAGES;
use super::loops::LOOPS;
use super::memory::{ACCESSES, POINTING};
use super::rules::SLICES;
use super::sharing::{ATOMIC, BARRIERS, COLLECTIVE};
use super::statements::COMPUTING;
use super::{Generator, Mix};
use crate::pipe::Features;

pub(in crate::tool) struct Theme {
    pub name: &'static str,
    /// How many seeds it has in each round through the themes.
    share: u64,
    /// How many of its kernels `trefoil check` runs.
    pub checks: u64,
    /// What a device must have for its kernels to be of any interest.
    pub needs: Features,
    /// What is most likely to be at fault if one of them fails.
    pub suspect: &'static str,
    pub(super) generate: fn(&mut Generator) -> Block,
}

const fn theme(
    name: &'static str,
    [share, checks]: [u64; 2],
    generate: fn(&mut Generator) -> Block,
    suspect: &'static str,
) -> Theme {
    let needs = Features::empty();
    Theme {
        name,
        share,
        checks,
        needs,
        suspect,
        generate,
    }
}

const FUSING: &str = "nir_opt_algebraic, and the instructions that the back end fuses";
const MERGING: &str = "the passes that forward, remove, move or merge loads and stores";

#[rustfmt::skip]
pub(in crate::tool) static THEMES: [Theme; 20] = [
    theme("integers", [3, 5], |it| it.chains(100, Base::Int, &[1]), FUSING),
    theme("floats", [1, 2], |it| it.chains(80, Base::Float, &[1]), FUSING),
    theme("vectors", [1, 2], Generator::vectors, "swizzles, and the instructions that work on vectors"),
    theme("rules", [3, SLICES], |it| it.rules(false), "nir_opt_algebraic"),
    theme("near-misses", [2, 2], |it| it.rules(true), FUSING),
    theme("flow", [1, 3], Generator::flow, "phis, divergence and the masks of branches and loops"),
    theme("loops", [1, 3], Generator::loops, "nir_loop_analyze, and unrolling"),
    theme("gotos", [1, 2], Generator::gotos, "phis, and the masks of nested loops"),
    theme("long-loops", [1, 2], Generator::long_loop, "a limit on the iterations of a loop"),
    theme("private", [1, 2], |it| it.memory(&[Private, Private, Constant]), MERGING),
    theme("local", [1, 2], |it| it.memory(&[Local, Local]), MERGING),
    theme("global", [1, 2], |it| it.memory(&[Global, Global]), MERGING),
    theme("pointers", [1, 2], Generator::pointers, MERGING),
    theme("barriers", [1, 3], Generator::barriers, "barriers, and values that live across them"),
    theme("atomics", [1, 2], Generator::atomics, "atomics in divergent control flow"),
    Theme {
        needs: Features::SUBGROUPS,
        ..theme("subgroups", [1, 3], Generator::subgroups, "sub-group operations with inactive lanes")
    },
    Theme {
        needs: Features::IMAGES,
        ..theme("images", [1, 2], Generator::images, "texture and sampler indices, and inactive lanes")
    },
    theme("pressure", [1, 2], Generator::pressure, "register allocation and spilling"),
    theme("calls", [1, 2], Generator::calls, "nir_call_instr, its parameters, and what lives across it"),
    theme("mixed", [1, 1], Generator::mixed, "any part of the compiler"),
];

impl Theme {
    fn round() -> u64 {
        THEMES.iter().map(|theme| theme.share).sum()
    }

    /// The theme of a seed, and how many lower seeds have it too.
    pub fn of(seed: u64) -> (&'static Self, u64) {
        let turns = THEMES
            .iter()
            .flat_map(|theme| (0..theme.share).map(move |turn| (theme, turn)));
        let (theme, turn) = turns
            .cycle()
            .nth((seed % Self::round()) as usize)
            .expect("it never ends");
        (theme, seed / Self::round() * theme.share + turn)
    }

    /// The seed of the kernel with this number among its own.
    pub fn seed(&self, number: u64) -> u64 {
        let earlier = THEMES.iter().take_while(|theme| theme.name != self.name);
        let first: u64 = earlier.map(|theme| theme.share).sum();
        number / self.share * Self::round() + first + number % self.share
    }
}

impl Generator {
    fn vectors(&mut self) -> Block {
        let base = self.one_of(&[Base::Int, Base::Int, Base::Float]);
        self.chains(24, base, &[2, 2, 3, 4, 4, 8])
    }

    /// Declares variables and objects around what `make_body` makes, and then observes them all.
    fn program(
        &mut self,
        variables: usize,
        spaces: &[Space],
        make_body: impl FnOnce(&mut Self) -> Block,
    ) -> Block {
        self.choose_range();
        self.program_in_range(variables, spaces, make_body)
    }

    fn program_in_range(
        &mut self,
        variables: usize,
        spaces: &[Space],
        make_body: impl FnOnce(&mut Self) -> Block,
    ) -> Block {
        self.load_variables();
        let start = self.derive_variables(variables);
        self.add_objects(spaces);
        [
            start,
            make_body(self),
            self.emit_variables(),
            self.emit_objects(),
            self.emit_tallies(),
        ]
        .concat()
    }

    fn flow(&mut self) -> Block {
        self.program(4, &[], |it| {
            it.statements(&[COMPUTING, BRANCHES, LOOPS, JUMPS], 60)
        })
    }

    /// Many loops side by side, which cost little once they are unrolled.
    fn loops(&mut self) -> Block {
        self.jumpy_loops = 35;
        self.program(2, &[], |it| {
            let mixes: [&Mix; 6] = [COMPUTING, JUMPS, LOOPS, LOOPS, LOOPS, LOOPS];
            it.several(14..15, |it| it.statements(&mixes, 3)).concat()
        })
    }

    fn gotos(&mut self) -> Block {
        self.program(3, &[], |it| {
            it.statements(&[COMPUTING, BRANCHES, LOOPS, JUMPS, GRAPHS, GRAPHS], 30)
        })
    }

    /// Some back ends end any loop after 65,535 iterations.
    fn long_loop(&mut self) -> Block {
        let mut counts = vec![66_000, 300, 1_100, 4_200];
        counts.retain(|&count| count <= self.declared.target.most_iterations);
        let trips = counts[(self.number % counts.len() as u64) as usize];
        self.declared.range = Range::linear(3, 3.min(self.declared.target.max_threads));
        self.program_in_range(0, &[], |it| {
            it.counted_loop(trips, |it| {
                let counter = it.read(it.scope.counters[0]);
                [
                    it.emit(counter),
                    it.statements(&[COMPUTING, BRANCHES], if trips > 5_000 { 2 } else { 12 }),
                ]
                .concat()
            })
        })
    }

    fn memory(&mut self, spaces: &[Space]) -> Block {
        let mixes = [
            ACCESSES, ACCESSES, ACCESSES, COMPUTING, BRANCHES, LOOPS, JUMPS,
        ];
        self.program(2, spaces, |it| it.statements(&mixes, 45))
    }

    fn pointers(&mut self) -> Block {
        let spaces = [
            [Private, Private],
            [Local, Local],
            [Global, Global],
            [Private, Local],
            [Local, Global],
        ];
        let spaces = self.one_of(&spaces);
        self.program(2, &spaces, |it| {
            it.add_pointers();
            let space = it.declared.objects[0].space;
            it.add_function(2, &[space, space], |it| it.statements(&[ACCESSES], 4));
            it.statements(&[ACCESSES, POINTING, POINTING, CALLS, BRANCHES, LOOPS], 22)
        })
    }

    fn barriers(&mut self) -> Block {
        self.jumpy_loops = 15;
        self.program(4, &[Local, Global, Private], |it| {
            it.statements(&[ACCESSES, BARRIERS, COMPUTING, BRANCHES, LOOPS, JUMPS], 35)
        })
    }

    fn atomics(&mut self) -> Block {
        self.add_tallies(4);
        self.program(2, &[Local, Global], |it| {
            it.statements(&[ATOMIC, ATOMIC, COMPUTING, BRANCHES, LOOPS, JUMPS], 30)
        })
    }

    fn subgroups(&mut self) -> Block {
        self.jumpy_loops = 10;
        self.program(2, &[], |it| {
            it.statements(
                &[
                    COLLECTIVE, COLLECTIVE, COMPUTING, BRANCHES, BRANCHES, LOOPS, JUMPS,
                ],
                50,
            )
        })
    }

    fn images(&mut self) -> Block {
        self.add_images();
        self.program(1, &[], |it| {
            it.statements(&[IMAGES, IMAGES, COMPUTING, BRANCHES, LOOPS], 30)
        })
    }

    /// More values than a device has registers, which live across branches, loops and barriers.
    fn pressure(&mut self) -> Block {
        self.jumpy_loops = 30;
        let count = self.one_of(&[70, 140]);
        let space = self.one_of(&[Private, Local]);
        self.program(count, &[space], |it| {
            it.counted_loop(1, |it| {
                it.statements(
                    &[
                        COMPUTING, COMPUTING, ACCESSES, BARRIERS, BRANCHES, LOOPS, JUMPS,
                    ],
                    25,
                )
            })
        })
    }

    /// Trefoil leaves a function to the driver only if it is long and often called, and has no
    /// pointers to its caller's private memory.
    fn calls(&mut self) -> Block {
        self.jumpy_loops = 30;
        let space = self.one_of(&[Local, Global]);
        self.program(8, &[space], |it| {
            let space = it.declared.objects[0].space;
            let parameters = [36, 12, 5, 29][(it.number % 4) as usize];
            let function = it.add_function(parameters, &[space], |it| {
                if it.chance(50) && it.declared.target.has_scratch {
                    it.add_objects(&[Private]);
                }
                it.statements(
                    &[COMPUTING, COMPUTING, ACCESSES, BRANCHES, LOOPS, JUMPS],
                    30,
                )
            });
            let outer = it.add_function(3, &[space], |it| {
                it.several(4..5, |it| it.call(function)).concat()
            });
            let site = |it: &mut Self| {
                let mut call = it.call(outer);
                if it.chance(50) {
                    call = vec![Statement::If(it.condition(), [call, Vec::new()])];
                }
                [call, it.statements(&[COMPUTING, BARRIERS, CALLS], 2)].concat()
            };
            [it.counted_loop(1, site), it.several(3..4, site).concat()].concat()
        })
    }

    fn mixed(&mut self) -> Block {
        self.jumpy_loops = 30;
        self.add_tallies(1);
        self.add_images();
        self.program(6, &[Private, Local, Global], |it| {
            it.add_function(4, &[Private], |it| {
                it.statements(&[COMPUTING, ACCESSES, BRANCHES], 4)
            });
            let flow = [
                BRANCHES, BRANCHES, LOOPS, LOOPS, JUMPS, GRAPHS, CALLS, COMPUTING,
            ];
            it.statements(
                &[&flow[..], &[ACCESSES, BARRIERS, ATOMIC, COLLECTIVE, IMAGES]].concat(),
                40,
            )
        })
    }
}
