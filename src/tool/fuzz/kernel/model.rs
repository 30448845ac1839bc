//! What a generated kernel must give, worked out one work-item at a time.

use std::ops::ControlFlow;

use super::tree::*;
use crate::pipe::ByteOrder;
use crate::tool::values::element::{Number, Scalar};

enum Jump {
    Break,
    Continue,
    Return,
}

struct WorkItem<'a> {
    kernel: &'a Kernel,
    table: &'a [u32],
    variables: Vec<i128>,
    objects: Vec<[u8; OBJECT_SIZE]>,
    /// The offset that each object's pointer has, unless it is null.
    pointers: Vec<Option<usize>>,
    counter: u32,
    result: u64,
}

pub(super) fn result(kernel: &Kernel, table: &[u32], id: u32) -> u64 {
    let first_values = table[..kernel.variables.len() - 1].iter().chain([&id]);
    let contents = |object: &Object| {
        let dwords: [u32; OBJECT_SIZE / 4] = match object.is_zeroed {
            true => Default::default(),
            false => std::array::from_fn(|i| table[(id as usize + i) % TABLE_LEN]),
        };
        bytemuck::cast(dwords)
    };
    let variables = kernel.variables.iter().zip(first_values);
    let mut item = WorkItem {
        kernel,
        table,
        variables: variables
            .map(|(integer, &value)| integer.wrap(value.into()))
            .collect(),
        objects: kernel.objects.iter().map(contents).collect(),
        pointers: vec![None; kernel.objects.len()],
        counter: 0,
        result: 0,
    };
    for round in 0..ROUNDS {
        item.counter = round;
        if let ControlFlow::Break(Jump::Return) = item.run(&kernel.body) {
            return item.result;
        }
    }
    item.counter = 0;
    _ = item.run(&kernel.ending);
    item.result
}

fn operate(operator: Operator, integer: Scalar, a: i128, b: i128) -> i128 {
    let divisor = b & ((1 << (integer.bits() - 1)) - 1) | 1;
    let shift = b as u32 % integer.bits();
    integer.wrap(match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a.wrapping_mul(b),
        Operator::Divide => a / divisor,
        Operator::Remainder => a % divisor,
        Operator::And => a & b,
        Operator::Or => a | b,
        Operator::Xor => a ^ b,
        Operator::ShiftLeft => a << shift,
        Operator::ShiftRight => a >> shift,
        Operator::Less => (a < b).into(),
        Operator::Equal => (a == b).into(),
    })
}

impl WorkItem<'_> {
    /// A value as a `uint`, and then modulo `bound`.
    fn below(&self, value: &Value, bound: usize) -> usize {
        self.get(value) as u32 as usize % bound
    }

    fn element_offset(&self, place: &Place) -> usize {
        let index = place.first + self.below(&place.index, place.layout.len() - place.first);
        index * place.layout.stride()
    }

    fn locate(&self, place: &Place) -> (Scalar, usize) {
        let (integer, offset) = place.layout.member(place.member);
        (integer, self.element_offset(place) + offset)
    }

    fn load(&self, object: usize, (integer, offset): (Scalar, usize)) -> i128 {
        let bytes = &self.objects[object][offset..][..integer.size];
        integer.wrap(ByteOrder::HOST.decode(bytes).into())
    }

    fn store(&mut self, object: usize, (integer, offset): (Scalar, usize), value: i128) {
        let bytes = &mut self.objects[object][offset..][..integer.size];
        bytes.copy_from_slice(&value.to_le_bytes()[..integer.size]);
        if ByteOrder::HOST == ByteOrder::Big {
            bytes.reverse();
        }
    }

    fn real(&self, real: &Real) -> f64 {
        // A double has room for twice a float's digits, so rounding twice gives the same.
        let round = |value: f64| {
            if real.is_double {
                value
            } else {
                (value as f32).into()
            }
        };
        let operand = |operand: &Real| round(self.real(operand));
        match &real.kind {
            RealKind::FromInteger(integer, value) => match integer.wrap(self.get(value)) {
                exact if real.is_double => exact as f64,
                exact => (exact as f32).into(),
            },
            RealKind::Sum(terms) => round(operand(&terms[0]) + operand(&terms[1])),
            RealKind::Difference(terms) => round(operand(&terms[0]) - operand(&terms[1])),
            RealKind::Scaled(value, factor) => round(operand(value) * f64::from(*factor)),
        }
    }

    fn get(&self, value: &Value) -> i128 {
        match value {
            &Value::Constant(value) => value.into(),
            &Value::Variable(number) => self.variables[number],
            Value::Counter => self.counter.into(),
            Value::Table(index) => self.table[self.below(index, TABLE_LEN)].into(),
            Value::Load(place) => self.load(place.object, self.locate(place)),
            &Value::Pointee(object) => {
                self.pointers[object].map_or(7, |offset| self.load(object, (u32::SCALAR, offset)))
            }
            Value::Convert(integer, value) => integer.wrap(self.get(value)),
            &Value::Binary(operator, integer, ref operands) => {
                let [a, b] = operands
                    .each_ref()
                    .map(|value| integer.wrap(self.get(value)));
                operate(operator, integer, a, b)
            }
            Value::Select(integer, values) => {
                integer.wrap(self.get(&values[1 + self.below(&values[0], 2)]))
            }
            Value::Truncate(real) => match self.real(real) {
                value if value.abs() < 2e9 => value as i128,
                _ => 0,
            },
            Value::Bits(real) => ((self.real(real) as f32).to_bits() << 1).into(),
        }
    }

    fn run_loop(&mut self, this: &Loop) -> ControlFlow<Jump> {
        let end = self.below(&this.limit, this.bound as usize) as u32;
        let outer = self.counter;
        for iteration in (0..end.max(this.tests_last.into())).step_by(this.step as usize) {
            self.counter = iteration;
            match self.run(&this.body) {
                ControlFlow::Break(Jump::Break) => break,
                jump @ ControlFlow::Break(Jump::Return) => return jump,
                _ => {}
            }
        }
        self.counter = outer;
        ControlFlow::Continue(())
    }

    fn jump_if(&self, test: &Value, jump: Jump) -> ControlFlow<Jump> {
        match self.below(test, 5) {
            1 => ControlFlow::Break(jump),
            _ => ControlFlow::Continue(()),
        }
    }

    fn run(&mut self, block: &Block) -> ControlFlow<Jump> {
        block
            .iter()
            .try_for_each(|statement| self.execute(statement))
    }

    fn execute(&mut self, statement: &Statement) -> ControlFlow<Jump> {
        match statement {
            &Statement::Assign(number, ref value) => {
                self.variables[number] = self.kernel.variables[number].wrap(self.get(value))
            }
            Statement::Store(place, value) => {
                self.store(place.object, self.locate(place), self.get(value))
            }
            Statement::Copy(places) => {
                let [to, from] = places.each_ref().map(|place| self.element_offset(place));
                let source = self.objects[places[1].object];
                let size = places[0].layout.stride();
                self.objects[places[0].object][to..][..size]
                    .copy_from_slice(&source[from..][..size]);
            }
            &Statement::Point(object, ref index) => {
                let offset = |index| 4 * self.below(index, OBJECT_SIZE / 4);
                self.pointers[object] = index.as_ref().map(offset)
            }
            &Statement::StoreThrough(object, ref value) => {
                if let Some(offset) = self.pointers[object] {
                    self.store(object, (u32::SCALAR, offset), self.get(value));
                }
            }
            Statement::Emit(value) => {
                self.result = self
                    .result
                    .wrapping_mul(31)
                    .wrapping_add(self.get(value) as u64)
            }
            Statement::If(test, blocks) => {
                self.run(&blocks[usize::from(self.below(test, 3) == 0)])?
            }
            Statement::Switch(value, cases) => {
                let mut entered = cases[self.below(value, cases.len() + 1)..].iter();
                match entered.try_for_each(|case| self.run(case)) {
                    ControlFlow::Break(Jump::Break) => {}
                    other => other?,
                }
            }
            Statement::Loop(this) => self.run_loop(this)?,
            Statement::BreakIf(test) => self.jump_if(test, Jump::Break)?,
            Statement::ContinueIf(test) => self.jump_if(test, Jump::Continue)?,
            Statement::ReturnIf(test) => self.jump_if(test, Jump::Return)?,
        }
        ControlFlow::Continue(())
    }
}
