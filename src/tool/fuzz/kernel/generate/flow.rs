//! Branches, switches and `goto`.

use super::super::tree::*;
use super::{Convergence, Generator, Mix};

pub const BRANCHES: &Mix = &[(5, Generator::branch)];
pub const JUMPS: &Mix = &[(5, Generator::jump), (1, Generator::switch)];
pub const GRAPHS: &Mix = &[(4, Generator::graph)];

const MAX_DEPTH: u32 = 4;
/// How often one statement may run, which keeps the model quick.
pub const MAX_TRIPS: u64 = 120;

impl Generator {
    pub(super) fn may_nest(&self) -> bool {
        self.scope.depth < MAX_DEPTH && self.budget > 0
    }

    fn branch(&mut self) -> Block {
        if !self.may_nest() {
            return Vec::new();
        }
        let (test, convergence) = match self.chance(25) {
            true => (self.uniform_condition(), Convergence::WorkGroup),
            false => (self.condition(), Convergence::Structured),
        };
        let sides = [1..4, 0..3].map(|count| self.nested(convergence, |this| this.block(count)));
        vec![Statement::If(test, sides)]
    }

    fn switch(&mut self) -> Block {
        if !self.may_nest() {
            return Vec::new();
        }
        // Trefoil makes a tree of comparisons for more than eight cases.
        let count = self.one_of(&[2, 3, 4, 10]);
        let mut labels = Vec::from_iter(0..count + self.within(1..4));
        let index = self.index(labels.len());
        let case = |this: &mut Self| Case {
            label: labels.swap_remove(this.below(labels.len())),
            body: this.nested(Convergence::Unknown, |this| {
                this.block(0..2 + usize::from(count < 8))
            }),
            falls_through: this.chance(35),
        };
        vec![Statement::Switch(
            index,
            self.several(count..count + 1, case),
        )]
    }

    fn jump(&mut self) -> Block {
        // The innermost loop is as likely as all the others together.
        let mut exits = self.scope.exits.clone();
        exits.extend(
            exits
                .last()
                .map(|&it| vec![it; exits.len()])
                .unwrap_or_default(),
        );
        let Some(counter) = self.any(exits) else {
            return Vec::new();
        };
        let jump = self.one_of(&[Jump::Break(counter), Jump::Continue(counter)]);
        let test = self.condition();
        if self.chance(60) {
            return vec![Statement::JumpIf(test, jump)];
        }
        // Statements on the way out are no longer part of the loop.
        let mut leaving = self.nested(Convergence::Unknown, |this| this.block(1..2));
        leaving.push(Statement::JumpIf(Value::constant(test.ty, 1), jump));
        vec![Statement::If(test, [leaving, Vec::new()])]
    }

    fn graph(&mut self) -> Block {
        let trips = self.scope.trips * Graph::FUEL;
        if !self.may_nest() || trips > MAX_TRIPS {
            return Vec::new();
        }
        let count = self.within(3..7);
        let node = |number: usize| {
            self.nested(Convergence::Unknown, |this| {
                this.scope.trips = trips;
                let mut body = this.emit(Value::uint(number));
                body.extend(this.block(0..2));
                // The first has two ways in to the others, which then tend to form a loop.
                let mut successors = [
                    number + 1,
                    this.within(if number == 0 { 2 } else { 0 }..count + 1),
                ];
                successors.rotate_left(this.below(2));
                let test = this.condition();
                Node {
                    body,
                    test,
                    successors,
                }
            })
        };
        let nodes = (0..count).map(node).collect();
        let counter = self.new_variable(Value::uint(0));
        vec![Statement::Graph(Graph { counter, nodes })]
    }
}
