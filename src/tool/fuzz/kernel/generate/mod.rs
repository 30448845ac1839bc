//! Making a kernel from a seed.

mod calls;
mod chains;
mod edges;
mod flow;
mod images;
mod loops;
mod memory;
mod patterns;
mod rules;
mod sharing;
mod statements;
mod themes;
mod values;

use std::ops::Range;

use fastrand::Rng;
pub(in crate::tool) use themes::{Theme, THEMES};

use super::case::UNWRITTEN;
use super::memory::Address;
use super::range;
use super::target::Target;
use super::tree::*;
use super::types::{Base, Type};
use crate::pipe::Features;

/// A way to make statements. It gives none where they are not possible.
type Maker = fn(&mut Generator) -> Block;

/// Makers, each with how often it is chosen.
type Mix = [(u32, Maker)];

/// Which work-items are known to run a statement together.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Convergence {
    /// None, as after a `goto`, where a compiler may bring them back together at any point.
    #[default]
    Unknown,
    /// Those that took the same side of each enclosing `if`, and are in the same iteration.
    Structured,
    WorkGroup,
}

/// What the next statement may use.
#[derive(Clone, Default)]
struct Scope {
    /// The variables that may be read, and those that may be assigned.
    readable: Vec<usize>,
    writable: Vec<usize>,
    /// The integer variables that are the same in all of a work-group.
    uniform: Vec<usize>,
    /// The counters of the enclosing loops, and of those that may be jumped out of.
    counters: Vec<usize>,
    exits: Vec<usize>,
    /// One for integers and one for floats, which a device that flushes denormals may spoil.
    hashes: [usize; 2],
    addresses: Vec<Address>,
    /// The places that were accessed last.
    places: Vec<Place>,
    convergence: Convergence,
    /// How many statements enclose it, and how often it may run.
    depth: u32,
    trips: u64,
    is_in_kernel: bool,
}

struct Generator {
    rng: Rng,
    /// The kernel's number within its theme.
    number: u64,
    declared: Declarations,
    functions: Vec<Function>,
    scope: Scope,
    mix: Vec<(u32, Maker)>,
    /// How many more statements may be made.
    budget: usize,
    /// The percentage of loops that may be jumped out of, and so can have no barrier.
    jumpy_loops: usize,
    /// The constants that the inputs should come close to.
    notable: Vec<(Type, u64)>,
    tallies: Vec<sharing::Tally>,
}

impl Kernel {
    pub fn generate(seed: u64, target: &Target) -> Self {
        let (theme, number) = Theme::of(seed);
        let mut generator = Generator::new(seed, number, target);
        let body = (theme.generate)(&mut generator);
        generator.fill_inputs();
        Self {
            declarations: generator.declared.into(),
            functions: generator.functions,
            body,
        }
    }
}

impl Generator {
    fn new(seed: u64, number: u64, target: &Target) -> Self {
        let mut generator = Self {
            rng: Rng::with_seed(seed),
            number,
            declared: Declarations {
                target: target.clone(),
                range: range::Range::linear(1, 1),
                variables: Vec::new(),
                hashes: Vec::new(),
                inputs: Vec::new(),
                objects: Vec::new(),
                pointers: Vec::new(),
                images: Vec::new(),
                samplers: Vec::new(),
                has_canvas: false,
            },
            functions: Vec::new(),
            scope: Scope {
                convergence: Convergence::WorkGroup,
                trips: 1,
                is_in_kernel: true,
                ..Scope::default()
            },
            mix: Vec::new(),
            budget: 0,
            jumpy_loops: 60,
            notable: Vec::new(),
            tallies: Vec::new(),
        };
        generator.scope.hashes = [(); 2].map(|()| generator.new_hash());
        generator
    }

    /// The same on machines of any word size.
    fn below(&mut self, bound: usize) -> usize {
        self.rng.u32(..bound as u32) as usize
    }

    fn within(&mut self, range: Range<usize>) -> usize {
        range.start + self.below(range.len())
    }

    fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn any<T: Clone>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let choices = Vec::from_iter(choices);
        (!choices.is_empty()).then(|| self.one_of(&choices))
    }

    fn weighted<T: Copy>(&mut self, choices: &[(u32, T)]) -> T {
        let mut ticket = self.rng.u32(..choices.iter().map(|it| it.0).sum::<u32>());
        for &(weight, choice) in choices {
            match ticket.checked_sub(weight) {
                Some(rest) => ticket = rest,
                None => return choice,
            }
        }
        unreachable!("the ticket is less than the sum")
    }

    fn several<T>(&mut self, count: Range<usize>, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.within(count)).map(|_| make(self)).collect()
    }

    fn has(&self, features: Features) -> bool {
        self.declared.target.has(features)
    }

    /// A scalar type that the device has.
    fn scalar_type(&mut self, base: Base) -> Type {
        let sizes = [(6, 32), (2, 64), (2, 16), (2, 8), (1, 1)];
        let mut types = sizes
            .map(|(weight, bits)| (weight, Type::new(base, bits)))
            .to_vec();
        types.retain(|&(_, ty)| self.declared.target.has_type(ty));
        self.weighted(&types)
    }

    fn new_variable(&mut self, initial: Value) -> usize {
        let ty = initial.ty;
        self.declared.variables.push(Variable { ty, initial });
        self.declared.variables.len() - 1
    }

    fn new_temporary(&mut self, ty: Type) -> usize {
        self.new_variable(Value::constant(ty, 0))
    }

    /// It starts as the results do, so that a kernel need not store one that it never changes.
    fn new_hash(&mut self) -> usize {
        let hash = self.new_variable(Value::constant(Type::UINT, UNWRITTEN.into()));
        self.declared.hashes.push(hash);
        hash
    }

    /// Reads a new input, at the work-item's own index or at its work-group's.
    fn new_input(&mut self, ty: Type, is_uniform: bool) -> Value {
        let values = Vec::new();
        self.declared.inputs.push(Input { ty, values });
        let index = is_uniform.then(|| Index {
            value: Value::query(range::Query::GroupId, 0),
            bound: self.declared.range.slots(),
        });
        let kind = Kind::Input(self.declared.inputs.len() - 1, index.map(Box::new));
        Value { ty, kind }
    }

    fn type_of(&self, variable: usize) -> Type {
        self.declared.variables[variable].ty
    }

    fn read(&self, variable: usize) -> Value {
        Value {
            ty: self.type_of(variable),
            kind: Kind::Variable(variable),
        }
    }

    /// Makes something in a scope of its own.
    fn nested<T>(&mut self, convergence: Convergence, make: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        self.scope.depth += 1;
        if convergence < outer.convergence {
            self.scope.convergence = convergence;
        }
        let made = make(self);
        self.scope = outer;
        made
    }
}
