//! Having the users of each import use its export.
//!
//! The two may differ in type as C allows: `extern constant int t[];` has no length, the type of a
//! definition follows its initialiser, and only one module may know what is in a struct. From LLVM
//! 16 on, the translator also has to guess what a parameter points to. So pointers are cast.

use std::collections::{HashMap, HashSet};

use super::program::{string, Program, Replacements, Statement};
use crate::compiler::operands::Operand::{self, Id, Literal};
use crate::spirv::{Capability, Decoration, LinkageType, Op};

/// An import with this before its name is the module's own variable of that name. See
/// `clang/cycles.cpp`.
const OWN_VARIABLE: &str = "trefoil.variable.";

struct Symbol {
    id: u32,
    name: String,
    linkage: LinkageType,
}

/// In the order of their decorations. A built-in variable is an import too, but no symbol.
fn symbols(program: &Program) -> Vec<Symbol> {
    let decorated = |decoration| {
        let globals = program.globals.iter();
        globals.filter_map(move |found| found.as_decoration(decoration))
    };
    let built_ins: HashSet<u32> = decorated(Decoration::BuiltIn).map(|(id, _)| id).collect();
    let linked = decorated(Decoration::LinkageAttributes).filter(|(id, _)| !built_ins.contains(id));
    let symbol = |(id, operands): (u32, &[Operand])| {
        Some(Symbol {
            id,
            name: string(operands),
            linkage: LinkageType::from_u32(operands.last()?.word())?,
        })
    };
    linked.filter_map(symbol).collect()
}

/// For one module, before any other is appended.
pub fn resolve_own_variables(program: &mut Program) -> Result<(), String> {
    let mut imports = symbols(program);
    imports.retain(|symbol| symbol.name.starts_with(OWN_VARIABLE));
    if imports.is_empty() {
        return Ok(());
    }
    let is_variable = |found: &&Statement| found.op() == Op::Variable;
    let variables = program.globals.iter().filter(is_variable);
    let variables: HashSet<u32> = variables.filter_map(Statement::result).collect();
    let mut by_name = HashMap::new();
    for statement in &program.globals {
        if let (Op::Name, [Id(id), name @ ..]) = statement.parts() {
            by_name.extend(variables.get(id).map(|&id| (string(name), id)));
        }
    }
    let pair = |import| {
        let Symbol { name, .. }: &Symbol = import;
        Some((import, *by_name.get(&name[OWN_VARIABLE.len()..])?))
    };
    bind(program, imports.iter().filter_map(pair).collect())
}

/// An export serves before any `LinkOnceODR`, and otherwise the first definition does.
pub fn resolve(program: &mut Program) -> Result<(), String> {
    let symbols = symbols(program);
    let with = |linkage| symbols.iter().filter(move |found| found.linkage == linkage);
    let mut definitions = HashMap::<&str, Vec<&Symbol>>::new();
    for symbol in with(LinkageType::Export).chain(with(LinkageType::LinkOnceODR)) {
        definitions.entry(&symbol.name).or_default().push(symbol);
    }

    let functions: HashSet<u32> = program.functions.iter().map(|found| found.id).collect();
    let mut pairs = Vec::new();
    for symbol in with(LinkageType::Import).chain(with(LinkageType::LinkOnceODR)) {
        match definitions.get(&*symbol.name).map(Vec::as_slice) {
            // The definitions of a function have been compared already.
            Some([first, second, ..])
                if second.linkage == LinkageType::Export && !functions.contains(&first.id) =>
            {
                return Err(format!("variable {} is defined twice\n", symbol.name));
            }
            Some([first, ..]) if first.id != symbol.id => pairs.push((symbol, first.id)),
            _ => {}
        }
    }
    bind(program, pairs)
}

/// Makes an executable of a program that has only what its kernels reach.
pub fn close(program: &mut Program) -> Result<(), String> {
    let imports = symbols(program).into_iter();
    let log: String = imports
        .filter(|symbol| symbol.linkage == LinkageType::Import)
        .map(|symbol| format!("Unresolved external reference to \"{}\".\n", symbol.name))
        .collect();
    if !log.is_empty() {
        return Err(log);
    }
    let capability = Statement::new(Op::Capability, &[Literal(Capability::Linkage as u32)]);
    program.globals.retain(|found| {
        *found != capability && found.as_decoration(Decoration::LinkageAttributes).is_none()
    });
    Ok(())
}

/// The types, variables and signatures of a program.
struct Declarations<'a> {
    globals: HashMap<u32, &'a Statement>,
    signatures: HashMap<u32, u32>,
}

/// The type of a function's result, and then those of its parameters.
type Signature = Vec<u32>;

impl<'a> Declarations<'a> {
    fn new(program: &'a Program) -> Self {
        let globals = program.globals.iter();
        let functions = program.functions.iter();
        Self {
            globals: globals
                .filter_map(|found| Some((found.result()?, found)))
                .collect(),
            signatures: functions.map(|found| (found.id, found.signature)).collect(),
        }
    }

    fn signature(&self, function: u32) -> Option<Signature> {
        Some(
            self.globals
                .get(self.signatures.get(&function)?)?
                .uses()
                .collect(),
        )
    }

    fn variable_type(&self, variable: u32) -> Option<u32> {
        match self.globals.get(&variable)?.parts() {
            (Op::Variable, &[Id(type_id), ..]) => Some(type_id),
            _ => None,
        }
    }

    /// The storage class and the pointee.
    fn pointer(&self, type_id: u32) -> Option<(u32, u32)> {
        match self.globals.get(&type_id)?.parts() {
            (Op::TypePointer, &[_, Literal(storage), Id(pointee)]) => Some((storage, pointee)),
            _ => None,
        }
    }

    fn can_cast(&self, from: u32, to: u32) -> bool {
        let storage = |type_id| Some(self.pointer(type_id)?.0);
        from == to || storage(from).is_some_and(|from| Some(from) == storage(to))
    }

    fn is_aggregate(&self, type_id: u32) -> bool {
        let op = self.globals.get(&type_id).map(|found| found.op());
        matches!(op, Some(Op::TypeArray | Op::TypeStruct | Op::TypeOpaque))
    }

    /// None if the import cannot stand for the export.
    fn compare(&self, import: u32, export: u32) -> Option<Difference> {
        if let Some(own) = self.signature(import) {
            let real = self.signature(export)?;
            let mut types = own.iter().zip(&real);
            let fits = own.len() == real.len() && types.all(|(&a, &b)| self.can_cast(a, b));
            return match own == real {
                true => Some(Difference::None),
                false => fits.then_some(Difference::Signature { own, real }),
            };
        }
        let (own, real) = (self.variable_type(import)?, self.variable_type(export)?);
        let ((_, a), (_, b)) = (self.pointer(own)?, self.pointer(real)?);
        let fits = self.can_cast(a, b) || (self.is_aggregate(a) && self.is_aggregate(b));
        match own == real {
            true => Some(Difference::None),
            false => (fits && self.can_cast(own, real)).then_some(Difference::Pointee { own }),
        }
    }
}

/// Between the type of an import and that of its export.
enum Difference {
    None,
    Pointee { own: u32 },
    Signature { own: Signature, real: Signature },
}

/// Each pair has an import and the id of its export.
fn bind(program: &mut Program, pairs: Vec<(&Symbol, u32)>) -> Result<(), String> {
    let declarations = Declarations::new(program);
    let mut replacements = Replacements::default();
    let mut variable_casts = HashMap::new();
    let mut call_casts = HashMap::new();
    for (Symbol { id, name, .. }, export) in pairs {
        match declarations.compare(*id, export) {
            None => {
                return Err(format!(
                    "{name} is declared and defined with different types\n"
                ))
            }
            Some(Difference::None) => replacements.insert(*id, export),
            Some(Difference::Pointee { own }) => {
                let cast = [
                    Id(own),
                    Operand::Result(*id),
                    Literal(Op::Bitcast as u32),
                    Id(export),
                ];
                variable_casts.insert(*id, Statement::new(Op::SpecConstantOp, &cast));
            }
            Some(Difference::Signature { own, real }) => {
                replacements.insert(*id, export);
                call_casts.insert(*id, (own, real));
            }
        }
    }

    let is_cast = |id| variable_casts.contains_key(&id);
    program
        .globals
        .retain(|found| !found.described().is_some_and(is_cast));
    for statement in &mut program.globals {
        if let Some(cast) = statement.result().and_then(|id| variable_casts.remove(&id)) {
            *statement = cast;
        }
    }
    if !call_casts.is_empty() {
        cast_calls(program, &call_casts);
    }
    program.replace(&replacements);
    Ok(())
}

/// `casts` has the signature that each callee is declared with, and its real one.
fn cast_calls(program: &mut Program, casts: &HashMap<u32, (Signature, Signature)>) {
    let mut new_id = || {
        program.last_id += 1;
        program.last_id
    };
    let cast = |type_id, result, value| Statement::new(Op::Bitcast, &[type_id, result, value]);
    for function in &mut program.functions {
        for mut statement in std::mem::take(&mut function.statements) {
            let mut after = None;
            if let (Op::FunctionCall, [type_id, result, Id(callee), arguments @ ..]) =
                (statement.op(), &mut *statement.operands)
            {
                let signatures = casts.get(callee).into_iter();
                let mut changes = signatures
                    .flat_map(|(own, real)| own.iter().zip(real))
                    .map(|(own, &real)| (*own != real).then_some(Id(real)));
                if let Some(real) = changes.next().flatten() {
                    let id = new_id();
                    after = Some(cast(*type_id, *result, Id(id)));
                    (*type_id, *result) = (real, Operand::Result(id));
                }
                for (argument, real) in arguments.iter_mut().zip(changes) {
                    if let Some(real) = real {
                        let id = new_id();
                        function
                            .statements
                            .push(cast(real, Operand::Result(id), *argument));
                        *argument = Id(id);
                    }
                }
            }
            function.statements.push(statement);
            function.statements.extend(after);
        }
    }
}
