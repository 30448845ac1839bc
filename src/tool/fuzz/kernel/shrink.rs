//! Shrinking a kernel for as long as it fails.

use super::floats::encode;
use super::tree::*;
use super::types::Base;

/// The kinds of change. Those that can take the most away are tried first.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    /// Takes this many statements out of a block.
    Remove(usize),
    /// Puts a block in place of the statement that it is in, or takes a part out of a graph or a switch.
    Flatten,
    /// Puts an operand or a constant in place of a value.
    Simplify,
}

const STEPS: [Step; 8] = {
    use Step::*;
    [
        Remove(64),
        Remove(16),
        Remove(8),
        Remove(4),
        Remove(2),
        Remove(1),
        Flatten,
        Simplify,
    ]
};

/// Makes the Nth of all the changes of one kind that a kernel allows.
struct Change {
    step: Step,
    /// How many to pass over first. It is negative once the change has been made.
    skip: isize,
}

impl Change {
    fn is_next(&mut self) -> bool {
        self.skip -= 1;
        self.skip == -1
    }

    /// `keeps_type` is false for a value that any scalar can replace.
    fn in_value(&mut self, value: &mut Value, keeps_type: bool) {
        if self.step != Step::Simplify || matches!(value.kind, Kind::Constant(_)) {
            return;
        }
        let ty = value.ty;
        if self.is_next() {
            let one = if ty.base == Base::Float {
                encode(1.0, ty.bits)
            } else {
                1
            };
            return *value = Value::constant(ty, one);
        }
        let fits = |it: &&mut Value| it.ty == ty || !keeps_type && it.ty.width == 1;
        let operand = value
            .operands()
            .into_iter()
            .filter(fits)
            .find(|_| self.is_next());
        match operand.cloned() {
            Some(operand) => *value = operand,
            None => value
                .operands()
                .into_iter()
                .for_each(|it| self.in_value(it, true)),
        }
    }

    /// Gives the block that is to replace the statement, if that is the change.
    fn flatten(&mut self, statement: &mut Statement) -> Option<Block> {
        match statement {
            Statement::Loop(this) => {
                let jumps = [Jump::Break, Jump::Continue].map(|jump| jump(this.header.counter));
                if jumps.into_iter().any(|jump| has_jump(&this.body, jump)) {
                    return None;
                }
            }
            Statement::Switch(_, cases) => {
                if let Some(index) = (0..cases.len()).find(|_| self.is_next()) {
                    cases.remove(index);
                }
            }
            Statement::Graph(Graph { nodes, .. }) => {
                if let Some(index) = (0..nodes.len()).find(|_| self.is_next()) {
                    nodes.remove(index);
                    let successors = nodes.iter_mut().flat_map(|node| &mut node.successors);
                    successors.for_each(|next| *next -= usize::from(*next > index));
                }
            }
            _ => {}
        }
        let (_, blocks) = statement.parts();
        blocks
            .into_iter()
            .filter(|it| !it.is_empty())
            .find(|_| self.is_next())
            .cloned()
    }

    fn in_block(&mut self, block: &mut Block) {
        if let Step::Remove(count) = self.step {
            // A run that is no more than half as long is left to a later step.
            let starts = (0..block.len().saturating_sub(count / 2)).step_by(count);
            if let Some(start) = starts.rev().find(|_| self.is_next()) {
                block.drain(start..block.len().min(start + count));
            }
        }
        for index in 0..block.len() {
            if self.step == Step::Flatten {
                if let Some(inner) = self.flatten(&mut block[index]) {
                    block.splice(index..=index, inner);
                    return;
                }
            }
            let keeps_types = !matches!(block[index], Statement::Emit(..));
            let (values, blocks) = block[index].parts();
            blocks.into_iter().for_each(|inner| self.in_block(inner));
            values
                .into_iter()
                .for_each(|value| self.in_value(value, keeps_types));
        }
    }
}

/// Kernels with the same source are equal, whatever functions they no longer call.
impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl Kernel {
    /// `None` if the kernel does not allow so many.
    fn changed(&self, number: usize) -> Option<Self> {
        let mut kernel = self.clone();
        let mut skip = number as isize;
        for step in STEPS {
            let mut change = Change { step, skip };
            change.in_block(&mut kernel.body);
            for function in kernel.functions.iter_mut().rev() {
                change.in_block(&mut function.body);
                change.in_value(&mut function.result, true);
            }
            skip = change.skip;
        }
        (skip < 0).then_some(kernel)
    }

    /// Gives a kernel that `fails`, and in which no small change keeps it so.
    pub fn shrink(self, fails: impl FnMut(&Self) -> bool) -> Self {
        crate::tool::shrink::shrink(self, Self::changed, fails)
    }
}
