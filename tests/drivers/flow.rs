//! Generated kernels of uniform and divergent control flow, against a model that runs one
//! work-item at a time.
//!
//! `PROPTEST_CASES` sets how many.

use std::fmt::{self, Display, Formatter};
use std::ops::ControlFlow;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, TestRng, TestRunner};

/// All start uniform but the last, which is the work-item's id.
const VARIABLES: usize = 5;
const TABLE: usize = 256;
const ROUNDS: u32 = 3;

#[derive(Clone, Debug)]
enum Value {
    Constant(u32),
    Variable(usize),
    /// The counter of the innermost loop.
    Counter,
    Binary(char, Box<Value>, Box<Value>),
    Load(Box<Value>),
}

#[derive(Clone, Debug)]
enum Statement {
    Assign(usize, Value),
    Store(Value),
    If(Value, Block, Block),
    For {
        limit: Value,
        step: u32,
        body: Block,
    },
    BreakIf(Value),
    ContinueIf(Value),
}

#[derive(Clone, Debug)]
struct Block {
    statements: Vec<Statement>,
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        1 => (0..12u32).prop_map(Value::Constant),
        3 => (0..VARIABLES).prop_map(Value::Variable),
        1 => Just(Value::Counter),
    ];
    leaf.prop_recursive(2, 6, 2, |inner| {
        let operator = prop::sample::select(&['+', '+', '-', '*', '&', '^', '<'][..]);
        let binary = (operator, inner.clone(), inner.clone())
            .prop_map(|(op, a, b)| Value::Binary(op, a.into(), b.into()));
        let load = inner.prop_map(|index| Value::Load(index.into()));
        prop_oneof![3 => binary, 1 => load]
    })
}

fn block(depth: u32) -> BoxedStrategy<Block> {
    let assign =
        (0..VARIABLES, value()).prop_map(|(variable, value)| Statement::Assign(variable, value));
    let simple = prop_oneof![
        4 => assign,
        2 => value().prop_map(Statement::Store),
        1 => value().prop_map(Statement::BreakIf),
        1 => value().prop_map(Statement::ContinueIf),
    ];
    if depth == 0 {
        return vec(simple, 0..4)
            .prop_map(|statements| Block { statements })
            .boxed();
    }
    let inner = block(depth - 1);
    let branch = (value(), inner.clone(), inner.clone())
        .prop_map(|(test, then, other)| Statement::If(test, then, other));
    let counted = (value(), 1..4u32, inner).prop_map(|(limit, step, body)| Statement::For {
        limit,
        step,
        body,
    });
    let statement = prop_oneof![2 => simple, 1 => branch, 1 => counted];
    vec(statement, 1..5)
        .prop_map(|statements| Block { statements })
        .boxed()
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constant(value) => write!(f, "{value}u"),
            Self::Variable(index) => write!(f, "v{index}"),
            Self::Counter => write!(f, "i"),
            Self::Binary(operator, a, b) => write!(f, "(uint)({a} {operator} {b})"),
            Self::Load(index) => write!(f, "table[{index} % {TABLE}]"),
        }
    }
}

impl Display for Block {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.statements
            .iter()
            .try_for_each(|statement| match statement {
                Statement::Assign(variable, value) => writeln!(f, "v{variable} = {value};"),
                Statement::Store(value) => writeln!(f, "*out = *out * 31 + {value};"),
                Statement::If(test, then, other) => {
                    writeln!(f, "if ({test} % 3) {{\n{then}}} else {{\n{other}}}")
                }
                Statement::For { limit, step, body } => {
                    writeln!(
                        f,
                        "for (uint n = {limit} % 14, i = 0; i < n; i += {step}) {{\n{body}}}"
                    )
                }
                Statement::BreakIf(test) => writeln!(f, "if ({test} % 5 == 1) break;"),
                Statement::ContinueIf(test) => writeln!(f, "if ({test} % 3 == 1) continue;"),
            })
    }
}

enum Jump {
    Break,
    Continue,
}

struct WorkItem<'a> {
    table: &'a [u32],
    variables: [u32; VARIABLES],
    out: u32,
}

impl WorkItem<'_> {
    fn get(&self, value: &Value, counter: u32) -> u32 {
        match value {
            Value::Constant(value) => *value,
            Value::Variable(index) => self.variables[*index],
            Value::Counter => counter,
            Value::Load(index) => self.table[self.get(index, counter) as usize % TABLE],
            Value::Binary(operator, a, b) => {
                let a = self.get(a, counter);
                let b = self.get(b, counter);
                match operator {
                    '+' => a.wrapping_add(b),
                    '-' => a.wrapping_sub(b),
                    '*' => a.wrapping_mul(b),
                    '&' => a & b,
                    '^' => a ^ b,
                    _ => (a < b).into(),
                }
            }
        }
    }

    fn run(&mut self, block: &Block, i: u32) -> ControlFlow<Jump> {
        for statement in &block.statements {
            match statement {
                Statement::Assign(variable, value) => {
                    self.variables[*variable] = self.get(value, i)
                }
                Statement::Store(value) => self.store(self.get(value, i)),
                Statement::If(test, then, _) if self.get(test, i) % 3 != 0 => self.run(then, i)?,
                Statement::If(_, _, other) => self.run(other, i)?,
                Statement::For { limit, step, body } => {
                    for i in (0..self.get(limit, i) % 14).step_by(*step as usize) {
                        if let ControlFlow::Break(Jump::Break) = self.run(body, i) {
                            break;
                        }
                    }
                }
                Statement::BreakIf(test) if self.get(test, i) % 5 == 1 => {
                    return ControlFlow::Break(Jump::Break)
                }
                Statement::ContinueIf(test) if self.get(test, i) % 3 == 1 => {
                    return ControlFlow::Break(Jump::Continue)
                }
                Statement::BreakIf(_) | Statement::ContinueIf(_) => {}
            }
        }
        ControlFlow::Continue(())
    }

    fn store(&mut self, value: u32) {
        self.out = self.out.wrapping_mul(31).wrapping_add(value);
    }
}

fn source(body: &Block, waits: bool) -> String {
    let wait = if waits {
        "barrier(CLK_LOCAL_MEM_FENCE);"
    } else {
        ""
    };
    format!(
        "kernel void k(global uint *out, global const uint *table, uint rounds) {{
            uint v0 = table[0], v1 = table[1], v2 = 2, v3 = rounds, v4 = get_global_id(0);
            out += v4;
            for (uint i = 0; i < rounds; i++) {{
                do {{\n{body}}} while (0);
                {wait}
            }}
            *out = *out * 31 + (v0 ^ v1 * 3 ^ v2 * 5 ^ v3 * 7 ^ v4 * 9);
        }}"
    )
}

fn expected(body: &Block, table: &[u32], id: u32) -> u32 {
    let mut item = WorkItem {
        table,
        variables: [table[0], table[1], 2, ROUNDS, id],
        out: 0,
    };
    for round in 0..ROUNDS {
        _ = item.run(body, round);
    }
    item.store(
        (1..)
            .step_by(2)
            .zip(item.variables)
            .fold(0, |sum, (factor, value)| sum ^ value.wrapping_mul(factor)),
    );
    item.out
}

#[test]
fn llvmpipe_agrees_with_the_model() {
    let (context, queue) = crate::mesa::open("llvmpipe", &[]);
    let table: Vec<u32> = (1..=TABLE as u32)
        .map(|i| i.wrapping_mul(2654435761) >> 20)
        .collect();
    let on_device = context.buffer(&table).unwrap();

    let cases = if std::env::var_os("PROPTEST_CASES").is_some() {
        Config::default().cases
    } else {
        32
    };
    let config = Config {
        cases,
        max_shrink_iters: 200,
        failure_persistence: None,
        ..Config::default()
    };
    let mut runner = TestRunner::new_with_rng(
        config.clone(),
        TestRng::deterministic_rng(config.rng_algorithm),
    );
    let result = runner.run(&(block(3), any::<bool>()), |(body, waits)| {
        let source = source(&body, waits);
        let program = context.build(&source, "-w").unwrap();
        // A variant for its work-group size, and the generic one with a sub-group that is not full.
        for (global, local) in [(4096, 32), (60, 20)] {
            let out = context.buffer(&vec![0u32; global]).unwrap();
            let mut kernel = program.kernel("k").unwrap().global([global]).local([local]);
            kernel.run(&queue, (&out, &on_device, ROUNDS)).unwrap();
            for (id, got) in (0..).zip(queue.read(&out).unwrap()) {
                prop_assert_eq!(
                    got,
                    expected(&body, &table, id),
                    "work-item {} of {} in\n{}",
                    id,
                    global,
                    source
                );
            }
        }
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}
