//! Statements as OpenCL C.

use super::super::memory::{Layout, Space};
use super::super::model::HASH_FACTOR;
use super::super::opcodes::Opcode;
use super::super::tree::*;
use super::super::types::{Base, Type};
use super::values::qualifier;
use super::{braced, list, Printer};

pub fn barrier(spaces: &[Space]) -> String {
    let fence = |&space| format!("CLK_{}_MEM_FENCE", qualifier(space).to_uppercase());
    format!(
        "barrier({});",
        Vec::from_iter(spaces.iter().map(fence)).join(" | ")
    )
}

fn label(jump: Jump) -> String {
    match jump {
        Jump::Break(counter) => format!("break{counter}"),
        Jump::Continue(counter) => format!("continue{counter}"),
    }
}

impl Printer<'_> {
    pub(super) fn block(&mut self, block: &Block) -> Vec<String> {
        block.iter().map(|it| self.statement(it)).collect()
    }

    fn emit(&mut self, hash: usize, value: &Value) -> String {
        let bits = value.ty.bits;
        let value = match value.ty.base {
            Base::Float => self.value(&Value::alu("to_bits", Type::int(bits), [value.clone()])),
            _ => self.value(value),
        };
        let hash = self.variable(hash);
        self.define(format!(
            "#define EMIT(h, x) h = h * {HASH_FACTOR} ^ (uint)(x)"
        ));
        if bits < 64 {
            return format!("EMIT({hash}, {value});");
        }
        self.define(
            "#define EMIT64(h, x) { ulong both = x; EMIT(h, both); EMIT(h, both >> 32); }".into(),
        );
        format!("EMIT64({hash}, {value});")
    }

    fn update(&mut self, update: &Update) -> String {
        let Update {
            function,
            place,
            operands,
            old,
        } = update;
        let ty = place.ty();
        let prefix = if ty.bits == 64 { "atom" } else { "atomic" };
        let space = qualifier(self.declared.space(place.address));
        let own = ty.element(function.is_signed());
        let pointer = format!("({space} {own} *)&{}", self.place(place));
        let operands = Vec::from_iter(operands.iter().map(|it| self.value(it)));
        let call = |operands: &[String]| {
            let operands = String::from_iter(operands.iter().map(|it| format!(", ({own}){it}")));
            format!("{prefix}_{}({pointer}{operands})", function.name)
        };
        match old {
            OldValue::Ignored => format!("{};", call(&operands)),
            &OldValue::Assigned(number) => {
                format!("{} = {};", self.variable(number), call(&operands))
            }
            OldValue::Audited(sum) => {
                let opcode = function.opcode.and_then(|name| Opcode::named(name).next());
                let opcode = self.opcode(
                    opcode.expect("only such an atomic is audited"),
                    &[ty; 2],
                    ty,
                );
                let operand = operands.first().map_or("1", String::as_str);
                let call = call(&["x".into()][..operands.len()]);
                braced(&[
                    format!("{ty} x = {operand}, before = {call}, after = {opcode}(before, x);"),
                    format!(
                        "{prefix}_add(&{}, after * after - before * before);",
                        self.place(sum)
                    ),
                ])
            }
        }
    }

    fn call(&mut self, call: &Call) -> String {
        self.function(call.function);
        let mut arguments = Vec::from_iter(call.arguments.iter().map(|it| self.value(it)));
        let parameters = self.kernel.functions[call.function].pointers.clone();
        for (parameter, &address) in parameters.zip(&call.addresses) {
            arguments.push(self.pointer(address, self.declared.pointers[parameter].space));
        }
        format!(
            "{} = f{}({});",
            self.variable(call.result),
            call.function,
            list(arguments)
        )
    }

    fn switch(&mut self, index: &Index, cases: &[Case]) -> String {
        let mut lines = vec![format!("switch ({}) {{", self.index(index))];
        for case in cases {
            let mut body = self.block(&case.body);
            body.extend((!case.falls_through).then(|| "break;".into()));
            lines.push(format!("case {}: {}", case.label, braced(&body)));
        }
        lines.join("\n") + "\n}"
    }

    fn loop_statement(&mut self, this: &Loop) -> String {
        let header = &this.header;
        let counter = self.variable(header.counter);
        let [start, test, next] =
            [&header.start, &header.test, &header.next].map(|it| self.value(it));
        let landing = |jump| has_jump(&this.body, jump).then(|| format!("{}:;", label(jump)));
        let mut body = self.block(&this.body);
        body.extend(landing(Jump::Continue(header.counter)));
        let body = braced(&body);

        let mut lines = Vec::new();
        if self.used.variables.contains(&this.extent) {
            lines.push(format!(
                "{} = {};",
                self.variable(this.extent),
                self.index(&this.span)
            ));
        }
        lines.extend(header.tests_last.then(|| format!("{counter} = {start};")));
        lines.extend(this.unroll.map(|count| format!("#pragma unroll {count}")));
        lines.push(match header.tests_last {
            true => format!("do {body} while ({counter} = {next}, {test});"),
            false => format!("for ({counter} = {start}; {test}; {counter} = {next}) {body}"),
        });
        lines.extend(landing(Jump::Break(header.counter)));
        lines.join("\n")
    }

    fn graph(&mut self, graph: &Graph) -> String {
        let counter = self.variable(graph.counter);
        let label = |node: usize| format!("node{}_{node}", graph.counter);
        let end = label(graph.nodes.len());
        let mut lines = vec![format!("{counter} = 0;")];
        for (number, node) in graph.nodes.iter().enumerate() {
            let mut body = self.block(&node.body);
            if graph.may_go_back(number) {
                body.push(format!("if (++{counter} > {}) goto {end};", Graph::FUEL));
            }
            let [then, other] = node.successors.map(label);
            body.push(format!(
                "if ({}) goto {then}; else goto {other};",
                self.value(&node.test)
            ));
            lines.push(format!("{}: {}", label(number), braced(&body)));
        }
        format!("{}\n{end}:;", lines.join("\n"))
    }

    fn statement(&mut self, statement: &Statement) -> String {
        match statement {
            &Statement::Assign(number, ref value) => {
                format!("{} = {};", self.variable(number), self.value(value))
            }
            Statement::Emit(hash, value) => self.emit(*hash, value),
            Statement::Store(place, value) => {
                let (to, value) = (self.place(place), self.value(value));
                match place.layout {
                    Layout::Unaligned(ty) => format!("vstore{}({value}, 0, &{to});", ty.width),
                    _ => format!("{to} = {value};"),
                }
            }
            Statement::Copy(places) => {
                format!(
                    "{} = {};",
                    self.element(&places[0]),
                    self.element(&places[1])
                )
            }
            &Statement::Point(number, address) => {
                self.used.pointers.insert(number);
                let space = self.declared.pointers[number].space;
                let pointer = address.map_or("0".into(), |it| self.pointer(it, space));
                format!("p{number}.to = {pointer};")
            }
            Statement::Atomic(update) => self.update(update),
            &Statement::Barrier { spaces, shift } => {
                let lender = match shift {
                    0 => "lid".into(),
                    _ => format!("(lid + {shift}) % size"),
                };
                let lend = |&space| format!(" {}_lender = {lender};", qualifier(space));
                barrier(spaces) + &String::from_iter(spaces.iter().map(lend))
            }
            &Statement::Peek(number, ref place) => {
                let barrier = barrier(&[self.declared.space(place.address)]);
                format!(
                    "{barrier}\n{} = {};\n{barrier}",
                    self.variable(number),
                    self.place(place)
                )
            }
            &Statement::Collective(number, function, ref operand, ref argument) => {
                let mut source = (function.source)
                    .replace("$T", &operand.ty.to_string())
                    .replace("$S", &operand.ty.element(true).to_string())
                    .replace("$a", &self.value(operand));
                if source.contains("$b") {
                    source = source.replace("$b", &format!("({})", self.index(argument)));
                }
                format!("{} = {source};", self.variable(number))
            }
            Statement::Call(call) => self.call(call),
            Statement::Paint(colour) => {
                format!(
                    "write_imageui(canvas, (int2)(lid, group), {});",
                    self.value(colour)
                )
            }
            Statement::If(test, [then, other]) => {
                let first = format!("if ({}) {}", self.value(test), braced(&self.block(then)));
                match other.is_empty() {
                    true => first,
                    false => format!("{first} else {}", braced(&self.block(other))),
                }
            }
            Statement::Switch(index, cases) => self.switch(index, cases),
            Statement::Loop(this) => self.loop_statement(this),
            Statement::JumpIf(test, jump) => {
                format!("if ({}) goto {};", self.value(test), label(*jump))
            }
            Statement::Graph(graph) => self.graph(graph),
        }
    }
}
