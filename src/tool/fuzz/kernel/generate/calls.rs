//! Functions, and calls of them.

use super::super::memory::{Address, Pointer, Space};
use super::super::tree::*;
use super::super::types::{Base, Type};
use super::{Generator, Mix, Scope};

pub const CALLS: &Mix = &[(2, Generator::any_call)];

impl Generator {
    /// Defines a function with so many values, and then these pointers, as its parameters.
    pub(super) fn add_function(
        &mut self,
        parameter_count: usize,
        spaces: &[Space],
        make_body: impl FnOnce(&mut Self) -> Block,
    ) -> usize {
        let scope = Scope {
            // It may be called in a loop.
            trips: 10,
            ..Scope::default()
        };
        let caller = std::mem::replace(&mut self.scope, scope);
        let declared = &self.declared;
        let starts = [
            declared.variables.len(),
            declared.pointers.len(),
            declared.objects.len(),
        ];
        for number in 0..parameter_count {
            let ty = if number == 0 {
                Type::UINT
            } else {
                self.any_type()
            };
            self.add_variable(Value::constant(ty, 0));
        }
        for &space in spaces {
            self.scope
                .addresses
                .push(Address::Pointer(self.declared.pointers.len()));
            self.declared.pointers.push(Pointer {
                space,
                fallback: None,
            });
        }
        let hash = self.new_variable(Value::uint(1));
        self.scope.hashes = [hash; 2];

        // Every parameter shows in the result.
        let body = [self.emit_variables(), make_body(self), self.emit_objects()].concat();
        let ty = self.any_type();
        let mut components = vec![self.convert(self.read(hash), ty.component())];
        components.extend((1..ty.width).map(|_| self.variable(ty.component())));
        let result = match ty {
            Type {
                base: Base::Bool, ..
            } => self.read(hash),
            Type { width: 1, .. } => components.remove(0),
            _ => Value::vector(components),
        };
        self.scope = caller;
        self.functions.push(Function {
            variables: starts[0]..self.declared.variables.len(),
            parameter_count,
            pointers: starts[1]..self.declared.pointers.len(),
            objects: starts[2]..self.declared.objects.len(),
            body,
            result,
        });
        self.functions.len() - 1
    }

    pub(super) fn call(&mut self, function: usize) -> Block {
        let Function {
            variables,
            parameter_count,
            pointers,
            result,
            ..
        } = &self.functions[function];
        let types = Vec::from_iter(
            variables
                .clone()
                .take(*parameter_count)
                .map(|it| self.type_of(it)),
        );
        let spaces = Vec::from_iter(pointers.clone().map(|it| self.declared.pointers[it].space));
        let ty = result.ty;
        let Some(addresses) = spaces.into_iter().map(|it| self.pointee(it)).collect() else {
            return Vec::new();
        };
        let argument = |ty| match self.chance(25) {
            true => self.constant(ty),
            false => self.value(ty, 0),
        };
        let arguments = types.into_iter().map(argument).collect();
        let result = self.new_temporary(ty);
        let call = Call {
            result,
            function,
            arguments,
            addresses,
        };
        [vec![Statement::Call(call)], self.emit(self.read(result))].concat()
    }

    fn any_call(&mut self) -> Block {
        match self.any(0..self.functions.len()) {
            Some(function) if self.scope.trips <= 10 => self.call(function),
            _ => Vec::new(),
        }
    }
}
