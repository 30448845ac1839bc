//! Variables, the statements that only compute, and the blocks that all statements go in.

use std::ops::Range;

use super::super::range;
use super::super::tree::*;
use super::super::types::{Base, Type};
use super::{Generator, Mix};
use crate::pipe::Features;

pub const COMPUTING: &Mix = &[
    (12, Generator::assignment),
    (5, Generator::emission),
    (2, Generator::rotation),
];

/// Work-groups that fill their sub-groups, and ones that end, or have rows that end, within one.
#[rustfmt::skip]
const GROUP_SIZES: [[usize; 3]; 22] = [
    [1, 1, 1], [3, 1, 1], [7, 1, 1], [8, 1, 1], [13, 1, 1], [16, 1, 1], [17, 1, 1], [20, 1, 1],
    [31, 1, 1], [32, 1, 1], [33, 1, 1], [64, 1, 1], [65, 1, 1], [3, 5, 1], [4, 4, 1], [8, 3, 1],
    [5, 7, 1], [16, 2, 1], [1, 9, 1], [2, 3, 2], [3, 3, 3], [4, 2, 4],
];
pub const MAX_GROUP_SIZE: usize = 65;

impl Generator {
    pub(super) fn choose_range(&mut self) {
        let target = &self.declared.target;
        let fits = |size: &[usize; 3]| {
            size.iter().product::<usize>() <= target.max_threads
                && size
                    .iter()
                    .zip(target.max_block_size)
                    .all(|(&size, most)| size <= most)
        };
        let sizes = Vec::from_iter(GROUP_SIZES.into_iter().filter(fits));
        let local = self.one_of(&sizes);
        let is_ragged = self.has(Features::NON_UNIFORM_GROUPS) && self.chance(30);
        let global = std::array::from_fn(|axis| {
            let groups = match axis {
                0 => 32usize.div_ceil(local.iter().product()).max(3),
                _ => 1 + usize::from(local[axis] > 1 && self.chance(50)),
            };
            let missing = if is_ragged && groups > 1 {
                self.below(local[axis])
            } else {
                0
            };
            groups * local[axis] - missing
        });
        let offset = match self.chance(20) {
            true => [self.below(100), self.below(3), self.below(3)],
            false => [0; 3],
        };
        let is_required = self.chance(50);
        self.declared.range = range::Range {
            global,
            local,
            offset,
            is_required,
        };
    }

    pub(super) fn add_variable(&mut self, initial: Value) -> usize {
        let variable = self.new_variable(initial);
        self.scope.readable.push(variable);
        self.scope.writable.push(variable);
        variable
    }

    /// Adds variables that start as values of those before them, and gives their assignments.
    pub(super) fn derive_variables(&mut self, count: usize) -> Block {
        let derive = |this: &mut Self| {
            let ty = this.any_type();
            // No compiler can make such a value again without keeping what it was made from.
            let value = match ty.base {
                Base::Bool => this.condition(),
                Base::Int => {
                    let factor = Value::constant(ty, this.rng.u64(..1000) | 1);
                    let product = Value::alu("imul", ty, [this.variable(ty), factor]);
                    Value::alu("ixor", ty, [product, this.variable(ty)])
                }
                Base::Float => Value::alu("fadd", ty, [this.variable(ty), this.variable(ty)]),
            };
            Statement::Assign(this.add_variable(Value::constant(ty, 0)), value)
        };
        self.several(count..count + 1, derive)
    }

    /// Gives the kernel some divergent variables and some uniform ones.
    pub(super) fn load_variables(&mut self) {
        for ty in [Type::UINT, Type::UINT, self.scalar_type(Base::Int)] {
            let input = self.new_input(ty, false);
            self.add_variable(input);
        }
        for is_constant in [false, false, true] {
            let input = self.new_input(Type::UINT, true);
            let variable = self.new_variable(input);
            self.scope.uniform.push(variable);
            // This one diverges only through the branches that it is assigned in.
            let initial = match is_constant {
                true => self.constant(Type::UINT),
                false => self.declared.variables[variable].initial.clone(),
            };
            self.add_variable(initial);
        }
    }

    /// A variable that may be assigned, of those whose type passes a test.
    pub(super) fn destination(&mut self, accepts: impl Fn(Type) -> bool) -> Option<usize> {
        let writable = self.scope.writable.iter().copied();
        self.any(Vec::from_iter(
            writable.filter(|&it| accepts(self.type_of(it))),
        ))
    }

    fn assignment(&mut self) -> Block {
        let Some(variable) = self.destination(|_| true) else {
            return Vec::new();
        };
        let ty = self.type_of(variable);
        let value = match (self.below(10), ty.base) {
            (0, _) => self.constant(ty),
            (1, _) if ty.width == 1 => {
                let uniform = self.uniform_value();
                self.convert(uniform, ty)
            }
            // A sum loses nothing of the old value, so that an earlier error still shows.
            (2..=6, Base::Int) => {
                let name = self.one_of(&["iadd", "ixor", "isub"]);
                Value::alu(name, ty, [self.read(variable), self.value(ty, 1)])
            }
            _ => self.value(ty, 2),
        };
        vec![Statement::Assign(variable, value)]
    }

    /// Passes values round among variables, so that the phis after it form a cycle.
    fn rotation(&mut self) -> Block {
        let Some(first) = self.destination(|_| true) else {
            return Vec::new();
        };
        let ty = self.type_of(first);
        let mut ring = vec![self.new_temporary(ty), first];
        ring.extend(self.several(1..3, |this| {
            this.destination(|it| it == ty).unwrap_or(first)
        }));
        ring.push(ring[0]);
        Vec::from_iter(
            ring.windows(2)
                .map(|pair| Statement::Assign(pair[0], self.read(pair[1]))),
        )
    }

    fn emission(&mut self) -> Block {
        let ty = self.any_type();
        let value = self.value(ty, 1);
        self.emit(value)
    }

    pub(super) fn emit(&mut self, value: Value) -> Block {
        self.emit_to(
            self.scope.hashes[usize::from(value.ty.base == Base::Float)],
            value,
        )
    }

    pub(super) fn emit_to(&mut self, hash: usize, mut value: Value) -> Block {
        let mut block = Vec::new();
        if value.ty.width > 1 && !matches!(value.kind, Kind::Variable(_)) {
            let vector = self.new_temporary(value.ty);
            block.push(Statement::Assign(
                vector,
                std::mem::replace(&mut value, self.read(vector)),
            ));
        }
        block
            .extend((0..value.ty.width).map(|n| Statement::Emit(hash, value.clone().component(n))));
        block
    }

    /// Keeps every variable alive up to here.
    pub(super) fn emit_variables(&mut self) -> Block {
        let variables = self.scope.writable.clone().into_iter();
        variables.flat_map(|it| self.emit(self.read(it))).collect()
    }

    fn statement(&mut self) -> Block {
        loop {
            let make = self.weighted(&self.mix.clone());
            let block = make(self);
            if !block.is_empty() {
                self.budget = self.budget.saturating_sub(block.len());
                return block;
            }
        }
    }

    /// A few statements, and only one once the budget is spent.
    pub(super) fn block(&mut self, count: Range<usize>) -> Block {
        let count = match self.budget {
            0 => count.start..count.start + 1,
            _ => count,
        };
        self.several(count, Self::statement).concat()
    }

    /// About so many statements, with those within them.
    pub(super) fn statements(&mut self, mixes: &[&Mix], count: usize) -> Block {
        self.mix = mixes.concat();
        self.budget = count;
        std::iter::from_fn(|| (self.budget > 0).then(|| self.statement()))
            .flatten()
            .collect()
    }
}
