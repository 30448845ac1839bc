//! Values made of whatever is in scope.
//!
//! No integer here depends on a float, which a device may flush. So the model always knows which
//! way a work-item goes.

use super::super::range::Query;
use super::super::tree::*;
use super::super::types::{Base, Type};
use super::Generator;

impl Generator {
    /// Any type of variable.
    pub(super) fn any_type(&mut self) -> Type {
        let base = self.weighted(&[(15, Base::Int), (3, Base::Float), (2, Base::Bool)]);
        let width = self.weighted(&[(17, 1), (1, 2), (1, 3), (1, 4)]);
        self.scalar_type(base)
            .with_width(if base == Base::Bool { 1 } else { width })
    }

    /// A component of a value, as a scalar of another type.
    pub(super) fn convert(&mut self, value: Value, ty: Type) -> Value {
        let number = self.below(value.ty.width);
        let value = value.component(number);
        let name = match (value.ty.base, ty.base) {
            _ if value.ty == ty => return value,
            (Base::Bool, Base::Int) => "b2i",
            (Base::Bool, _) => "b2f",
            (Base::Float, _) => "f2f",
            (_, Base::Int) => self.one_of(&["u2u", "i2i"]),
            (_, Base::Float) => self.one_of(&["u2f", "i2f"]),
            (_, Base::Bool) => {
                let [bit, zero] = [1 << self.below(4), 0].map(|it| Value::constant(value.ty, it));
                return Value::alu(
                    "ine",
                    ty,
                    [Value::alu("iand", value.ty, [value, bit]), zero],
                );
            }
        };
        Value::alu(name, ty, [value])
    }

    /// A variable, converted if none has the type.
    pub(super) fn variable(&mut self, ty: Type) -> Value {
        let readable = Vec::from_iter(self.scope.readable.iter().map(|&it| self.read(it)));
        match self.any(readable.iter().filter(|it| it.ty == ty)) {
            Some(variable) if self.chance(85) => variable.clone(),
            _ if ty.width > 1 => Value::vector(
                (0..ty.width)
                    .map(|_| self.variable(ty.component()))
                    .collect(),
            ),
            _ => {
                let usable = readable
                    .into_iter()
                    .filter(|it| it.ty.base != Base::Float || ty.base == Base::Float);
                let variable = self.any(usable).unwrap_or(Value::query(Query::GlobalId, 0));
                self.convert(variable, ty)
            }
        }
    }

    fn axis(&mut self) -> usize {
        match self.declared.range.is_linear() {
            true => 0,
            false => self.below(3),
        }
    }

    /// A `uint` that is the same in all of a work-group.
    pub(super) fn uniform_value(&mut self) -> Value {
        match self.any(self.scope.uniform.clone()) {
            Some(variable) if self.chance(85) => self.convert(self.read(variable), Type::UINT),
            _ => Value::query(self.one_of(&Query::UNIFORM), self.axis()),
        }
    }

    fn operation(&mut self, ty: Type, depth: u32) -> Value {
        let (opcode, types) = self.opcode(ty, |it| {
            !it.is_partial() && (it.operand_base(0) != Base::Float || ty.base == Base::Float)
        });
        let operand = |(index, (&own, &letter)): (usize, (&Type, &u8))| match index > 0
            && self.chance(if letter == b'n' { 70 } else { 30 })
        {
            true => self.constant_operand(own, letter, ty.bits),
            false => self.value(own, depth - 1),
        };
        let operands = types.iter().zip(opcode.letters()).enumerate().map(operand);
        let kind = Kind::Alu(opcode, operands.collect());
        Value { ty, kind }
    }

    /// An integer made of the bytes of one with another bit size.
    fn reinterpretation(&mut self, ty: Type, depth: u32) -> Value {
        let other = self.scalar_type(Base::Int);
        let (size, total) = (other.size(), ty.size() * ty.width);
        if other.bits == ty.bits || total % size != 0 || ![1, 2, 4, 8].contains(&(total / size)) {
            return self.operation(ty, depth);
        }
        let kind = Kind::Reinterpret(self.value(other.with_width(total / size), depth - 1).into());
        Value { ty, kind }
    }

    pub(super) fn value(&mut self, ty: Type, depth: u32) -> Value {
        let is_scalar = ty.width == 1;
        match self.below(20) {
            0 if is_scalar => {
                let query =
                    Value::query(self.one_of(&[Query::GlobalId, Query::LocalId]), self.axis());
                self.convert(query, ty)
            }
            1 if is_scalar => {
                let uniform = self.uniform_value();
                self.convert(uniform, ty)
            }
            _ if depth == 0 => self.variable(ty),
            2..=4 => self.variable(ty),
            5..=8 if is_scalar && !self.scope.addresses.is_empty() => {
                let load = self.place(false).load();
                self.convert(load, ty)
            }
            9 if ty.base == Base::Int => self.reinterpretation(ty, depth),
            _ => self.operation(ty, depth),
        }
    }

    /// A `uint` that may be a constant, be uniform, or count the iterations of a loop.
    pub(super) fn index(&mut self, bound: usize) -> Index {
        let value = match (self.below(10), self.any(self.scope.counters.clone())) {
            (0..=2, _) => Value::uint(self.below(bound)),
            (3, _) => self.uniform_value(),
            (4..=5, Some(counter)) => self.convert(self.read(counter), Type::UINT),
            _ => self.value(Type::UINT, 0),
        };
        Index { value, bound }
    }

    /// Holds for about one value in `period`.
    pub(super) fn one_in(&mut self, period: usize, value: Value) -> Value {
        let remainder = Value::alu("umod", Type::UINT, [value, Value::uint(period)]);
        Value::alu(
            "ieq",
            Type::BOOL,
            [remainder, Value::uint(self.below(period))],
        )
    }

    pub(super) fn uniform_condition(&mut self) -> Value {
        let value = self.uniform_value();
        let test = self.one_in(4, value);
        match self.chance(70) {
            true => Value::alu("inot", Type::BOOL, [test]),
            false => test,
        }
    }

    /// A test that is likely to go both ways. Some leave whole sub-groups, or all but one lane, out.
    pub(super) fn condition(&mut self) -> Value {
        let comparison = self.one_of(&["ult", "uge", "ilt", "ieq", "ine"]);
        match (self.below(12), self.any(self.scope.counters.clone())) {
            (0..=1, _) => {
                let lane = Value::uint(self.below(self.declared.range.local[0]));
                Value::alu(
                    comparison,
                    Type::BOOL,
                    [Value::query(Query::LocalId, 0), lane],
                )
            }
            (2..=4, Some(counter)) => {
                let ty = self.type_of(counter);
                let limit = match self.chance(50) {
                    true => Value::uint(self.below(4)),
                    false => Value::alu(
                        "iand",
                        Type::UINT,
                        [self.variable(Type::UINT), Value::uint(3)],
                    ),
                };
                Value::alu(
                    comparison,
                    Type::BOOL,
                    [self.read(counter), self.convert(limit, ty)],
                )
            }
            (5, _) => self.uniform_condition(),
            (6, _) => {
                let name = self.one_of(&["iand", "ior"]);
                Value::alu(
                    name,
                    Type::BOOL,
                    [self.condition(), self.variable(Type::BOOL)],
                )
            }
            (7..=8, _) => self.value(Type::BOOL, 1),
            _ => {
                let (period, value) = (self.within(2..5), self.variable(Type::UINT));
                self.one_in(period, value)
            }
        }
    }
}
