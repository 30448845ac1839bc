//! A generated kernel as OpenCL C. Only what its statements use is declared.

mod opcodes;
mod statements;
mod values;

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use statements::barrier;
use values::qualifier;

use super::memory::*;
use super::tree::{Declarations, Kernel};
use crate::tool::indented;

const ALIGNED: &str = "__attribute__((aligned(16)))";

/// What the statements of one function have named so far.
#[derive(Default)]
struct Used {
    variables: BTreeSet<usize>,
    /// Each object, with `a` if it was reached through the alias and otherwise `o`.
    addresses: BTreeSet<(usize, char)>,
    pointers: BTreeSet<usize>,
}

struct Printer<'a> {
    kernel: &'a Kernel,
    declared: &'a Declarations,
    /// The types, macros and functions that go before the kernel, each after those that it needs.
    definitions: Vec<String>,
    functions: BTreeSet<usize>,
    used: Used,
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

fn braced(lines: &[String]) -> String {
    match lines.is_empty() {
        true => "{}".into(),
        false => format!("{{\n{}\n}}", indented(&lines.join("\n"), 4)),
    }
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .any(|it| it == word)
}

impl Printer<'_> {
    fn define(&mut self, definition: String) {
        if !self.definitions.contains(&definition) {
            self.definitions.push(definition);
        }
    }

    /// An object's type, as the parts that go before and after its name.
    fn object_type(&mut self, object: Object) -> (String, String) {
        if let Some(layout) = object.layout {
            return (self.element_type(layout), format!("[{}]", layout.len()));
        }
        let members =
            UNION.map(|layout| format!("{0} {0}s[{1}];", self.element_type(layout), layout.len()));
        self.define(format!("typedef union {{ {} }} Union;", members.join(" ")));
        ("Union".into(), String::new())
    }

    fn declare_object(&mut self, number: usize, letter: char) -> Vec<String> {
        let object = self.declared.objects[number];
        let (element, length) = self.object_type(object);
        let range = &self.declared.range;
        let mut fill = |owner: &str| {
            let dwords = self.array(Address::Object(number), Layout::DWORDS);
            let noise = format!("({}{owner} + i) * {NOISE_FACTOR:#x}", number + 1);
            format!("for (uint i = 0; i < {OBJECT_DWORDS}; i++) {dwords}[i] = {noise};")
        };
        let name = format!("{letter}{number}");
        let owner = format!(" + {OBJECT_DWORDS} * id");
        match object.space {
            Space::Private if object.is_zeroed => {
                vec![format!("{element} {name}{length} {ALIGNED} = {{0}};")]
            }
            Space::Private => vec![format!("{element} {name}{length} {ALIGNED};"), fill("")],
            Space::Local if object.is_shared => vec![
                format!("local {element} {name}[1]{length} {ALIGNED};"),
                format!("if (lid == 0) {}", fill(&owner)),
                barrier(&[Space::Local]),
            ],
            Space::Local => vec![
                format!(
                    "local {element} {name}[{}]{length} {ALIGNED};",
                    range.group_size()
                ),
                fill(&owner),
            ],
            Space::Global => {
                let row = self
                    .declared
                    .global_objects()
                    .filter(|&it| it < number)
                    .count();
                let buffer = if letter == 'a' { "alias" } else { "memory" };
                vec![format!(
                    "global {element} (*{name}){length} = (global {element} (*){length}){buffer} + {} + (id - lid);",
                    row * range.slots()
                )]
            }
            Space::Constant | Space::Generic => {
                let dwords =
                    list((0..OBJECT_DWORDS).map(|it| format!("{:#x}", noise(number, 0, it))));
                self.define(format!(
                    "constant {element} {name}{length} {ALIGNED} = {{{dwords}}};"
                ));
                Vec::new()
            }
        }
    }

    /// Declares what has been used, but for the variables that are parameters.
    fn declare(&mut self, parameters: std::ops::Range<usize>) -> Vec<String> {
        let mut lines = Vec::new();
        for number in self.used.variables.clone() {
            if !parameters.contains(&number) {
                let variable = &self.declared.variables[number];
                let (name, initial) = (self.variable(number), self.value(&variable.initial));
                lines.push(format!("{} {name} = {initial};", variable.ty));
            }
        }
        for (number, letter) in self.used.addresses.clone() {
            lines.extend(self.declare_object(number, letter));
        }
        for &number in &self.used.pointers {
            let space = qualifier(self.declared.pointers[number].space);
            lines.push(format!(
                "struct {{ {space} uchar *to; }} p{number} = {{0}};"
            ));
        }
        lines
    }

    fn function(&mut self, number: usize) {
        if !self.functions.insert(number) {
            return;
        }
        let function = &self.kernel.functions[number];
        let caller = std::mem::take(&mut self.used);
        let mut body = self.block(&function.body);
        body.push(format!("return {};", self.value(&function.result)));
        let values = function.variables.start..function.variables.start + function.parameter_count;
        body.splice(..0, self.declare(values.clone()));
        self.used = caller;

        let values = values.map(|it| format!("{} v{it}", self.declared.variables[it].ty));
        let pointer = |it: usize| {
            format!(
                "{} uchar *p{it}",
                qualifier(self.declared.pointers[it].space)
            )
        };
        let parameters = list(values.chain(function.pointers.clone().map(pointer)));
        self.define(format!(
            "{} f{number}({parameters})\n{}",
            function.result.ty,
            braced(&body)
        ));
    }

    /// In the order in which `Case::run` gives the arguments.
    fn parameters(&self) -> String {
        let declared = self.declared;
        let mut parameters = vec!["global uint *out, global const uchar *in".into()];
        if declared.global_objects().next().is_some() {
            parameters.push("global uint4 *memory, global uint4 *alias".into());
        }
        for (number, image) in declared.images.iter().enumerate() {
            parameters.push(format!(
                "read_only {} image{number}",
                image.kind.shape().c_type
            ));
        }
        if declared.has_canvas {
            parameters.push("write_only image2d_t canvas".into());
        }
        let samplers = (0..declared.samplers.len()).filter(|&it| !declared.samplers[it].is_inline);
        parameters.extend(samplers.map(|number| format!("sampler_t s{number}")));
        list(parameters)
    }

    /// Declares those of the work-item's ids that some lines use.
    fn ids(&self, lines: &[String]) -> Vec<String> {
        let range = &self.declared.range;
        let [group, lid, id] = match range.is_linear() {
            true => ["get_group_id(0)", "get_local_id(0)", "get_global_id(0)"].map(String::from),
            false => [
                "(get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0)".into(),
                "get_local_linear_id()".into(),
                format!("group * {} + lid", range.group_size()),
            ],
        };
        let size = "get_local_size(0) * get_local_size(1) * get_local_size(2)";
        let mut text = lines.join("\n");
        let mut ids = Vec::new();
        for (name, value) in [
            ("global_lender", "lid"),
            ("local_lender", "lid"),
            ("size", size),
            ("id", &id),
            ("lid", &lid),
            ("group", &group),
        ] {
            if has_word(&text, name) {
                ids.insert(0, format!("uint {name} = {value};"));
                text += &ids[0];
            }
        }
        ids
    }

    fn entry_point(&mut self) -> String {
        let range = &self.declared.range;
        let mut body = self.block(&self.kernel.body);
        let result =
            |row: usize, value: &str| format!("out[{} + id] = {value};", row * range.slots());
        for (row, &hash) in self.declared.hashes.iter().enumerate() {
            if self.used.variables.contains(&hash) {
                body.push(result(row, &self.variable(hash)));
            }
        }
        if self.kernel.uses_subgroups() {
            let seat = "get_sub_group_id() << 16 | get_sub_group_local_id()";
            body.push(result(self.declared.hashes.len(), seat));
        }
        body.splice(..0, self.declare(0..0));
        body.splice(..0, self.ids(&body));

        let size = list(range.local.map(|it| it.to_string()));
        let attribute = format!("__attribute__((reqd_work_group_size({size})))\n");
        let attribute = if range.is_required { &attribute } else { "" };
        format!(
            "{attribute}kernel void k({})\n{}",
            self.parameters(),
            braced(&body)
        )
    }
}

/// The kernel's source.
impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut printer = Printer {
            kernel: self,
            declared: &self.declarations,
            definitions: Vec::new(),
            functions: BTreeSet::new(),
            used: Used::default(),
        };
        let entry_point = printer.entry_point();
        printer.define(entry_point);
        let text = printer.definitions.join("\n");
        for (word, extension) in [
            ("half", "cl_khr_fp16"),
            ("atom_", "cl_khr_int64_base_atomics"),
            ("atom_", "cl_khr_int64_extended_atomics"),
        ] {
            if text.contains(word) {
                writeln!(f, "#pragma OPENCL EXTENSION {extension} : enable")?;
            }
        }
        write!(f, "#pragma OPENCL FP_CONTRACT OFF\n{text}")
    }
}
