//! Loops, from plain ones to those whose trip count is hard for a compiler to work out.

use super::super::floats::encode;
use super::super::tree::*;
use super::super::types::{Base, Type};
use super::flow::MAX_TRIPS;
use super::{Convergence, Generator, Mix};

pub const LOOPS: &Mix = &[(4, Generator::any_loop)];

/// A loop's extent, and the number of values that it may have.
type Extent = (usize, usize);

impl Generator {
    /// The most iterations for any extent, unless there can be more than `most`.
    fn trip_count(&self, header: &Header, (extent, bound): Extent, most: u64) -> Option<u64> {
        let target = &self.declared.target;
        let count = |span: usize| {
            let with = |counter| [(extent, span as u64), (header.counter, counter)];
            let mut counter = header.start.fold(&with(0), target)?;
            for trips in 0..=most {
                if (trips > 0 || !header.tests_last)
                    && header.test.fold(&with(counter), target)? == 0
                {
                    return Some(trips);
                }
                counter = header.next.fold(&with(counter), target)?;
            }
            None
        };
        (0..bound).try_fold(0, |longest, span| Some(count(span)?.max(longest)))
    }

    /// Counts from zero up to `base` plus the extent.
    fn counting_header(&mut self, extent: usize, base: usize) -> Header {
        let counter = self.new_temporary(Type::UINT);
        let limit = match base {
            0 => self.read(extent),
            _ => Value::alu("iadd", Type::UINT, [self.read(extent), Value::uint(base)]),
        };
        Header {
            counter,
            start: Value::uint(0),
            test: Value::alu(
                self.one_of(&["ult", "ilt", "ine"]),
                Type::BOOL,
                [self.read(counter), limit],
            ),
            next: Value::alu("iadd", Type::UINT, [self.read(counter), Value::uint(1)]),
            tests_last: false,
        }
    }

    fn step(&mut self, counter: Value) -> Value {
        let ty = counter.ty;
        let (name, amount) = match (ty.base, self.below(10)) {
            (Base::Float, 0..=6) => (
                "fadd",
                encode(self.one_of(&[1.0, -1.0, 0.1, 0.5, 3e6]), ty.bits),
            ),
            (Base::Float, _) => ("fmul", encode(self.one_of(&[2.0, 0.5, 1.1]), ty.bits)),
            (_, 0..=4) => (
                self.one_of(&["iadd", "isub"]),
                self.one_of(&[1, 1, 2, 3, 7]),
            ),
            (_, 5) => ("iadd", self.rng.u64(..) >> 2 & ty.mask() >> 2),
            (_, 6) => ("imul", self.one_of(&[2, 3, 5, !1])),
            _ => {
                let count = Value::uint(self.one_of(&[1, 1, 2, 3, 7]));
                return Value::alu(self.one_of(&["ishl", "ushr", "ishr"]), ty, [counter, count]);
            }
        };
        Value::alu(name, ty, [counter, Value::constant(ty, amount)])
    }

    /// Any progression, with a limit at or next to one of its first terms. It may never end.
    fn progression_header(&mut self, counter: usize, extent: usize, terms: u64) -> Option<Header> {
        let ty = self.type_of(counter);
        let first = match self.chance(35) {
            true => Value::constant(ty, 0),
            false => self.constant(ty),
        };
        let next = self.step(self.read(counter));
        let tested = match self.below(10) {
            0..=1 => next.clone(),
            2 => self.step(self.read(counter)),
            _ => self.read(counter),
        };
        let target = self.declared.target.clone();
        let mut term = first.fold(&[], &target)?;
        for _ in 0..self.rng.u64(1..=terms) {
            term = next.fold(&[(counter, term)], &target)?;
        }
        let limit = self.near(ty, tested.fold(&[(counter, term)], &target)?);
        let mut ends = [first, Value::constant(ty, limit)];
        if ty.base == Base::Int && self.chance(35) {
            let (end, extent) = (self.below(2), self.convert(self.read(extent), ty));
            ends[end] = Value::alu("iadd", ty, [ends[end].clone(), extent]);
        }
        let [start, limit] = ends;

        let mut operands = [tested, limit];
        operands.rotate_left(self.below(2));
        let mut test = match ty.base {
            Base::Float => Value::alu(self.one_of(&["flt", "fge", "fneu"]), Type::BOOL, operands),
            _ => Value::alu(
                self.one_of(&["ilt", "ige", "ult", "uge", "ine"]),
                Type::BOOL,
                operands,
            ),
        };
        if self.chance(25) {
            test = Value::alu("inot", Type::BOOL, [test]);
        }
        let tests_last = self.chance(30);
        Some(Header {
            counter,
            start,
            test,
            next,
            tests_last,
        })
    }

    /// A header, and how many iterations it may have.
    fn header(&mut self, extent: Extent, most: u64) -> (Header, u64) {
        if self.chance(60) {
            let base = if self.chance(12) {
                Base::Float
            } else {
                Base::Int
            };
            let ty = self.scalar_type(base);
            let counter = self.new_temporary(ty);
            let terms = most.min(self.one_of(&[4, 4, 8, 34]));
            for _ in 0..50 {
                let header = self.progression_header(counter, extent.0, terms);
                let trips = header
                    .as_ref()
                    .and_then(|it| self.trip_count(it, extent, most));
                if let (Some(header), Some(trips @ 2..)) = (header, trips) {
                    return (header, trips);
                }
            }
        }
        let base = self.below(2);
        (
            self.counting_header(extent.0, base),
            (extent.1 + base) as u64,
        )
    }

    /// Puts a loop around what `make_body` makes of its counter.
    fn loop_around(
        &mut self,
        (span, is_uniform): (Index, bool),
        make_header: impl FnOnce(&mut Self, Extent) -> (Header, u64),
        has_jumps: bool,
        make_body: impl FnOnce(&mut Self, Value) -> Block,
    ) -> Block {
        let extent = self.new_temporary(Type::UINT);
        let (header, trips) = make_header(self, (extent, span.bound));
        let counter = header.counter;
        let convergence = match (has_jumps, is_uniform) {
            (true, _) => Convergence::Unknown,
            (_, false) => Convergence::Structured,
            (_, true) => Convergence::WorkGroup,
        };
        let body = self.nested(convergence, |this| {
            let is_integer = this.type_of(counter).base == Base::Int;
            let scope = &mut this.scope;
            scope.trips *= trips;
            scope.readable.push(counter);
            scope.counters.extend(is_integer.then_some(counter));
            scope
                .uniform
                .extend((is_integer && is_uniform).then_some(counter));
            scope.exits.extend(has_jumps.then_some(counter));
            let counter = this.read(counter);
            make_body(this, counter)
        });
        let unroll = self.one_of(&[None, None, None, None, None, Some(1), Some(2), Some(16)]);
        vec![Statement::Loop(Box::new(Loop {
            extent,
            span,
            header,
            unroll,
            body,
        }))]
    }

    fn any_loop(&mut self) -> Block {
        let most = MAX_TRIPS / self.scope.trips;
        if !self.may_nest() || most < 4 {
            return Vec::new();
        }
        let bound = self.one_of(&[3, 4, 6, 10]).min(most as usize - 1);
        let is_uniform = self.chance(50);
        let value = match is_uniform {
            true => self.uniform_value(),
            false => self.variable(Type::UINT),
        };
        let has_jumps = self.chance(self.jumpy_loops);
        let mut after = Vec::new();
        let header = |this: &mut Self, extent| this.header(extent, most);
        let mut block = self.loop_around(
            (Index { value, bound }, is_uniform),
            header,
            has_jumps,
            |this, counter| {
                let mut body = this.block(1..4);
                let emission = this.emit(counter);
                // A counter that is uniform in a loop is not so after work-items have left it in turn.
                if this.chance(60) {
                    after.clone_from(&emission);
                }
                let position = this.below(body.len() + 1);
                body.splice(position..position, emission);
                body
            },
        );
        block.extend(after);
        block
    }

    /// A loop with `base` iterations, and up to three more in some work-groups.
    pub(super) fn counted_loop(
        &mut self,
        base: usize,
        make_body: impl FnOnce(&mut Self) -> Block,
    ) -> Block {
        let span = Index {
            value: self.uniform_value(),
            bound: 4,
        };
        let header = |this: &mut Self, (extent, bound)| {
            (this.counting_header(extent, base), (base + bound) as u64)
        };
        self.loop_around((span, true), header, false, |this, _| make_body(this))
    }

    /// A loop whose body runs at least once, and that cannot be unrolled.
    pub(super) fn short_loop(&mut self, body: Block) -> Block {
        self.counted_loop(1, |_| body)
    }

    /// Runs a body for each index below a constant.
    pub(super) fn for_each(
        &mut self,
        count: usize,
        make_body: impl FnOnce(&mut Self, Index) -> Block,
    ) -> Block {
        let header =
            |this: &mut Self, (extent, _)| (this.counting_header(extent, count), count as u64);
        self.loop_around((Index::constant(0), true), header, false, |this, value| {
            make_body(
                this,
                Index {
                    value,
                    bound: count,
                },
            )
        })
    }
}
