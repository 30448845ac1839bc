//! What work-items do together: barriers, atomics and collective functions.

use super::super::atomics::{Atomic, ATOMICS};
use super::super::collectives::COLLECTIVES;
use super::super::memory::{Address, Layout, Space};
use super::super::range::Query;
use super::super::tree::*;
use super::super::types::{Base, Type};
use super::{Convergence, Generator, Mix};
use crate::pipe::Features;

pub const BARRIERS: &Mix = &[(12, Generator::barrier)];
pub const ATOMIC: &Mix = &[
    (5, Generator::own_atomic),
    (10, Generator::shared_atomic),
    (1, Generator::peek),
];
pub const COLLECTIVE: &Mix = &[(16, Generator::collective)];

/// The counters of a tally. The element after them has the sum that audits them.
const COUNTERS: usize = 2;

/// A work-group's counters, which only one atomic function changes.
#[derive(Clone, Copy)]
pub struct Tally {
    object: usize,
    ty: Type,
    function: &'static Atomic,
    /// Whether its updates use the old value. Either all do or none.
    is_audited: bool,
}

impl Tally {
    fn place(self, first: usize, index: Index) -> Place {
        Place::element(Address::Object(self.object), self.ty, first, index)
    }
}

impl Generator {
    fn barrier(&mut self) -> Block {
        if self.scope.convergence != Convergence::WorkGroup {
            return Vec::new();
        }
        let spaces: [&[Space]; 3] = [
            &[Space::Local],
            &[Space::Global],
            &[Space::Local, Space::Global],
        ];
        vec![Statement::Barrier {
            spaces: self.one_of(&spaces),
            // A work-item often comes back to its own objects, which another has changed since.
            shift: self.one_of(&[0, 0, 0, 1, 1, 5, 16]),
        }]
    }

    /// A function that passes a test, and the type to use it on.
    fn atomic_function(&mut self, accepts: impl Fn(&Atomic) -> bool) -> (&'static Atomic, Type) {
        loop {
            let is_long = self.has(Features::INT64_ATOMICS) && self.chance(25);
            let ty = if is_long { Type::int(64) } else { Type::UINT };
            // A sum shows every update, where a minimum soon shows none.
            let function = &ATOMICS[if self.chance(20) {
                0
            } else {
                self.below(ATOMICS.len())
            }];
            if accepts(function) {
                return (function, ty);
            }
        }
    }

    fn atomic_operand(&mut self, ty: Type) -> Value {
        match self.below(4) {
            0 => self.constant(ty),
            1 => {
                let uniform = self.uniform_value();
                self.convert(uniform, ty)
            }
            _ => self.variable(ty),
        }
    }

    /// An atomic on a work-item's own object, among its plain loads and stores.
    pub(super) fn own_atomic(&mut self) -> Block {
        let Some(address) = self.address(|space| matches!(space, Space::Local | Space::Global))
        else {
            return Vec::new();
        };
        let (function, ty) = self.atomic_function(|_| true);
        let place = self.place_in(address, Layout::Array(ty));
        self.scope.places.insert(0, place.clone());
        let mut operands = Vec::from_iter((0..function.operands).map(|_| self.atomic_operand(ty)));
        if let [expected, _] = &mut operands[..] {
            let choices = [self.condition(), place.clone().load(), expected.clone()];
            *expected = Value::alu("bcsel", ty, choices);
        }
        let result = self.chance(75).then(|| self.new_temporary(ty));
        let old = result.map_or(OldValue::Ignored, OldValue::Assigned);
        let mut block = vec![Statement::Atomic(
            Update {
                function,
                place,
                operands,
                old,
            }
            .into(),
        )];
        block.extend(
            result
                .map(|it| self.emit(self.read(it)))
                .unwrap_or_default(),
        );
        block
    }

    pub(super) fn add_tallies(&mut self, count: usize) {
        self.tallies = self.several(count..count + 1, |this| {
            let space = this.one_of(&[Space::Local, Space::Global]);
            let (function, ty) = this.atomic_function(|it| it.opcode.is_some());
            Tally {
                object: this.new_object(space, true),
                ty,
                function,
                is_audited: this.chance(60),
            }
        });
    }

    fn shared_atomic(&mut self) -> Block {
        let Some(tally) = self
            .any(self.tallies.clone())
            .filter(|_| self.scope.is_in_kernel)
        else {
            return Vec::new();
        };
        let function = tally.function;
        let update = Update {
            function,
            place: tally.place(0, self.index(COUNTERS)),
            operands: (0..function.operands)
                .map(|_| self.atomic_operand(tally.ty))
                .collect(),
            old: match tally.is_audited {
                true => OldValue::Audited(tally.place(COUNTERS, Index::constant(0))),
                false => OldValue::Ignored,
            },
        };
        vec![Statement::Atomic(update.into())]
    }

    /// Each work-item reads one element of a tally, so that even a small range reads them all.
    fn peek_at(&mut self, tally: Tally) -> Block {
        let index = Index {
            value: Value::query(Query::GlobalId, 0),
            bound: COUNTERS + 1,
        };
        let result = self.new_temporary(tally.ty);
        [
            vec![Statement::Peek(result, tally.place(0, index))],
            self.emit(self.read(result)),
        ]
        .concat()
    }

    fn peek(&mut self) -> Block {
        match self.any(self.tallies.clone()) {
            Some(tally) if self.scope.convergence == Convergence::WorkGroup => self.peek_at(tally),
            _ => Vec::new(),
        }
    }

    /// The host reads the global ones itself.
    pub(super) fn emit_tallies(&mut self) -> Block {
        let mut tallies = self.tallies.clone();
        tallies.retain(|it| self.declared.objects[it.object].space == Space::Local);
        tallies
            .into_iter()
            .flat_map(|it| self.peek_at(it))
            .collect()
    }

    fn collective(&mut self) -> Block {
        let ty = self.scalar_type(Base::Int);
        let (convergence, rows) = (self.scope.convergence, &COLLECTIVES[self.below(2)]);
        // A work-group's functions take long to compile, and are made of barriers and local memory.
        let may_span_work_group = self.chance(20);
        let possible = rows.iter().filter(|it| {
            let needed = if it.needs_convergence {
                Convergence::WorkGroup
            } else {
                Convergence::Structured
            };
            convergence >= needed
                && it.is_offered(ty, &self.declared.target)
                && (may_span_work_group || !it.spans_work_group())
        });
        let Some(function) = self.any(Vec::from_iter(possible)) else {
            return Vec::new();
        };
        let operand = match self.chance(20) {
            true => self.atomic_operand(ty),
            false => self.variable(ty),
        };
        let bound = self.one_of(&[4, 8, 32]);
        let argument = match function.needs_uniform_argument() {
            true => Index {
                value: self.uniform_value(),
                bound,
            },
            false => self.index(bound),
        };
        let result = self.destination(|it| it == ty).filter(|_| self.chance(30));
        let result = result.unwrap_or_else(|| self.new_temporary(ty));
        [
            vec![Statement::Collective(result, function, operand, argument)],
            self.emit(self.read(result)),
        ]
        .concat()
    }
}
