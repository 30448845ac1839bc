//! Making a kernel from a seed.

use fastrand::Rng;

use super::tree::*;
use crate::tool::values::element::{Class, Number, Scalar};

const VARIABLES: usize = 6;
const EDGES: [u64; 10] = [
    0x7f,
    0x80,
    0xff,
    0x8000,
    0xffff,
    0x7fff_ffff,
    0xffff_ffff,
    1 << 32,
    1 << 63,
    u64::MAX,
];
const FACTORS: [f32; 5] = [0.1, 0.5, 3.0, -1.000_000_1, 4097.0];

struct Generator {
    rng: Rng,
    objects: Vec<Object>,
    has_doubles: bool,
    may_return: bool,
}

pub(super) fn generate(seed: u64, has_doubles: bool) -> Kernel {
    let mut rng = Rng::with_seed(seed);
    let has_barrier = rng.bool();
    let mut this = Generator {
        rng,
        objects: Vec::new(),
        has_doubles,
        may_return: !has_barrier,
    };
    this.objects = this.several(1..4, Generator::object);
    let mut variables = this.several(VARIABLES - 1..VARIABLES, Generator::integer);
    variables.push(u32::SCALAR);
    let body = this.several(4..9, |this| this.statement(3));

    let mut ending = Vec::from_iter((0..VARIABLES).map(|n| Statement::Emit(Value::Variable(n))));
    ending.extend((0..this.objects.len()).map(emit_object));
    Kernel {
        variables,
        objects: this.objects,
        body,
        has_barrier,
        ending,
    }
}

fn emit_object(object: usize) -> Statement {
    let layout = Layout::Flat(u32::SCALAR);
    let place = Place {
        object,
        layout,
        first: 0,
        index: Value::Counter,
        member: 0,
    };
    Statement::Loop(Loop {
        limit: Value::Constant(layout.len() as u64),
        bound: layout.len() as u32 + 1,
        step: 1,
        tests_last: false,
        unroll: None,
        body: vec![Statement::Emit(Value::Load(place.into()))],
    })
}

impl Generator {
    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// The same on machines of any word size.
    fn below(&mut self, bound: usize) -> usize {
        self.rng.u32(..bound as u32) as usize
    }

    fn several<T>(
        &mut self,
        count: std::ops::Range<usize>,
        make: impl Fn(&mut Self) -> T,
    ) -> Vec<T> {
        let count = count.start + self.below(count.len());
        (0..count).map(|_| make(self)).collect()
    }

    fn integer(&mut self) -> Scalar {
        let bits = self.one_of(&[8, 16, 32, 32, 32, 64]);
        let class = [Class::Unsigned, Class::Signed][usize::from(self.rng.bool())];
        Scalar::new(class, bits)
    }

    fn layout(&mut self) -> Layout {
        let flat = Layout::Flat(self.integer());
        self.one_of(&[
            flat,
            flat,
            Layout::Rows,
            Layout::Quads,
            Layout::Records,
            Layout::Packed,
        ])
    }

    fn object(&mut self) -> Object {
        let space = self.one_of(&[Space::Private, Space::Private, Space::Local, Space::Global]);
        let layout = self.layout();
        Object {
            space,
            layout: (self.below(4) != 0).then_some(layout),
            is_zeroed: space == Space::Private && self.rng.bool(),
        }
    }

    fn any_object(&mut self) -> usize {
        self.below(self.objects.len())
    }

    fn place_in(&mut self, layout: Layout, depth: u32) -> Place {
        let moved = self.below(layout.len());
        // A constant index lets the compiler take the object out of memory.
        let index = match self.rng.bool() {
            true => Value::Constant(self.below(layout.len()) as u64),
            false => self.value(depth),
        };
        Place {
            object: self.any_object(),
            layout,
            first: self.one_of(&[0, 0, moved]),
            index,
            member: self.below(20),
        }
    }

    fn place(&mut self, depth: u32) -> Place {
        let layout = self.layout();
        self.place_in(layout, depth)
    }

    fn real(&mut self, depth: u32) -> Real {
        let is_double = self.below(3) == 0 && self.has_doubles;
        let kind = match self.below(if depth == 0 { 1 } else { 5 }) {
            0 | 1 => RealKind::FromInteger(self.integer(), self.value(0)),
            2 => RealKind::Sum([(); 2].map(|()| self.real(depth - 1)).into()),
            3 => RealKind::Difference([(); 2].map(|()| self.real(depth - 1)).into()),
            _ => RealKind::Scaled(self.real(depth - 1).into(), self.one_of(&FACTORS)),
        };
        Real { is_double, kind }
    }

    fn value(&mut self, depth: u32) -> Value {
        use Operator::*;
        match self.below(if depth == 0 { 6 } else { 20 }) {
            0 => Value::Constant(self.below(12) as u64),
            1 => Value::Constant(self.one_of(&EDGES)),
            2 => Value::Counter,
            3..=5 => Value::Variable(self.below(VARIABLES)),
            6 => Value::Table(self.value(depth - 1).into()),
            7..=9 => Value::Load(self.place(depth - 1).into()),
            10 => Value::Pointee(self.any_object()),
            11 => Value::Convert(self.integer(), self.value(depth - 1).into()),
            12 => Value::Select(
                self.integer(),
                [(); 3].map(|()| self.value(depth - 1)).into(),
            ),
            13 if self.rng.bool() => Value::Truncate(self.real(2).into()),
            13 => Value::Bits(self.real(2).into()),
            _ => {
                let operator = self.one_of(&[
                    Add, Add, Subtract, Multiply, Divide, Remainder, And, Or, Xor, ShiftLeft,
                    ShiftRight, Less, Equal,
                ]);
                let operands = [(); 2].map(|()| self.value(depth - 1));
                Value::Binary(operator, self.integer(), operands.into())
            }
        }
    }

    fn block(&mut self, depth: u32) -> Block {
        self.several(0..4, |this| this.statement(depth))
    }

    fn statement(&mut self, depth: u32) -> Statement {
        match self.below(if depth == 0 { 14 } else { 21 }) {
            0..=2 => Statement::Assign(self.below(VARIABLES), self.value(2)),
            3..=5 => Statement::Store(self.place(1), self.value(2)),
            6 => {
                let layout = self.one_of(&[Layout::Quads, Layout::Records, Layout::Packed]);
                Statement::Copy([(); 2].map(|()| self.place_in(layout, 1)).into())
            }
            7 => Statement::Point(
                self.any_object(),
                (self.below(4) != 0).then(|| self.value(1)),
            ),
            8 => Statement::StoreThrough(self.any_object(), self.value(1)),
            11 => Statement::BreakIf(self.value(1)),
            12 => Statement::ContinueIf(self.value(1)),
            13 if self.may_return && self.below(3) == 0 => Statement::ReturnIf(self.value(1)),
            9 | 10 | 13 => Statement::Emit(self.value(2)),
            14..=16 => Statement::If(self.value(2), [(); 2].map(|()| self.block(depth - 1))),
            17 => Statement::Switch(self.value(1), self.several(2..4, |it| it.block(depth - 1))),
            _ => Statement::Loop(Loop {
                limit: self.value(1),
                bound: self.one_of(&[3, 5, 10]),
                step: self.one_of(&[1, 1, 2, 3]),
                tests_last: self.below(4) == 0,
                unroll: self.one_of(&[None, None, None, Some(1), Some(2), Some(16)]),
                body: self.block(depth - 1),
            }),
        }
    }
}
