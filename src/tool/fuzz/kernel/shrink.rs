//! Shrinking a kernel for as long as it fails.

use super::tree::*;

/// Makes the Nth of all the small changes that a kernel allows.
struct Change {
    /// How many to pass over first. It is negative once the change has been made.
    skip: isize,
}

impl Change {
    fn is_next(&mut self) -> bool {
        self.skip -= 1;
        self.skip == -1
    }

    fn in_real(&mut self, real: &mut Real) {
        let operands = match &mut real.kind {
            RealKind::FromInteger(_, value) => return self.in_value(value),
            RealKind::Sum(terms) | RealKind::Difference(terms) => &mut terms[..],
            RealKind::Scaled(value, _) => std::slice::from_mut(&mut **value),
        };
        match operands.iter().find(|_| self.is_next()) {
            Some(operand) => *real = operand.clone(),
            None => operands
                .iter_mut()
                .for_each(|operand| self.in_real(operand)),
        }
    }

    fn in_value(&mut self, value: &mut Value) {
        if !matches!(value, Value::Constant(_)) && self.is_next() {
            *value = Value::Constant(1);
        }
        let operands = match value {
            Value::Table(operand) | Value::Convert(_, operand) => {
                std::slice::from_mut(&mut **operand)
            }
            Value::Load(place) => std::slice::from_mut(&mut place.index),
            Value::Binary(_, _, operands) => &mut operands[..],
            Value::Select(_, operands) => &mut operands[..],
            Value::Truncate(real) | Value::Bits(real) => return self.in_real(real),
            _ => return,
        };
        match operands.iter().find(|_| self.is_next()) {
            Some(operand) => *value = operand.clone(),
            None => operands
                .iter_mut()
                .for_each(|operand| self.in_value(operand)),
        }
    }

    fn in_block(&mut self, block: &mut Block) {
        if let Some(index) = (0..block.len()).find(|_| self.is_next()) {
            block.remove(index);
        }
        for index in 0..block.len() {
            let (values, blocks) = parts(&mut block[index]);
            if let Some(inner) = blocks.iter().find(|_| self.is_next()).cloned() {
                block.splice(index..=index, inner);
                return;
            }
            blocks.iter_mut().for_each(|inner| self.in_block(inner));
            values.into_iter().for_each(|value| self.in_value(value));
        }
    }
}

fn parts(statement: &mut Statement) -> (Vec<&mut Value>, &mut [Block]) {
    use Statement::*;
    match statement {
        Store(place, value) => (vec![&mut place.index, value], &mut []),
        Copy(places) => (
            places.iter_mut().map(|place| &mut place.index).collect(),
            &mut [],
        ),
        Point(_, index) => (index.iter_mut().collect(), &mut []),
        If(test, blocks) => (vec![test], blocks),
        Switch(value, cases) => (vec![value], cases),
        Loop(this) => (vec![&mut this.limit], std::slice::from_mut(&mut this.body)),
        Assign(_, value)
        | StoreThrough(_, value)
        | Emit(value)
        | BreakIf(value)
        | ContinueIf(value)
        | ReturnIf(value) => (vec![value], &mut []),
    }
}

/// `None` if the kernel does not allow so many.
fn changed(kernel: &Kernel, number: usize) -> Option<Kernel> {
    let mut kernel = kernel.clone();
    let mut change = Change {
        skip: number as isize,
    };
    kernel.has_barrier &= !(kernel.has_barrier && change.is_next());
    change.in_block(&mut kernel.body);
    change.in_block(&mut kernel.ending);
    (change.skip < 0).then_some(kernel)
}

pub(super) fn shrink(mut kernel: Kernel, mut fails: impl FnMut(&Kernel) -> bool) -> Kernel {
    loop {
        let before = kernel.clone();
        let mut number = 0;
        while let Some(smaller) = changed(&kernel, number) {
            match fails(&smaller) {
                true => kernel = smaller,
                false => number += 1,
            }
        }
        if kernel == before {
            return kernel;
        }
    }
}
