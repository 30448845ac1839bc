//! Values and places as OpenCL C. Each expression binds at least as tightly as a cast.

use super::super::floats::decode;
use super::super::memory::{Address, Layout, Space, PACKED, RECORD, UNION};
use super::super::opcodes::Opcode;
use super::super::tree::*;
use super::super::types::{Base, Type};
use super::{list, opcodes, Printer};
use crate::pipe::Addressing;

pub fn constant(ty: Type, bits: u64) -> String {
    let number = match bits {
        ..=99 => bits.to_string(),
        _ => format!("{bits:#x}"),
    };
    let real = decode(bits, ty.bits);
    match (ty.base, ty.bits) {
        (Base::Bool, _) if ty.width > 1 => format!("({ty})(-{bits})"),
        _ if ty.width > 1 => format!("({ty})({})", constant(ty.component(), bits)),
        (Base::Bool, _) => number,
        (Base::Int, 32) => format!("{number}u"),
        (Base::Int, 64) => format!("{number}ul"),
        (Base::Int, _) => format!("({ty}){number}"),
        _ if !real.is_finite() => format!("as_{ty}({})", constant(Type::int(ty.bits), bits)),
        (_, 16) => format!("(half){:?}f", real as f32),
        (_, 32) => format!("{:?}f", real as f32),
        _ => format!("{real:?}"),
    }
}

pub fn qualifier(space: Space) -> &'static str {
    match space {
        Space::Private => "private",
        Space::Local => "local",
        Space::Global => "global",
        Space::Constant => "constant",
        Space::Generic => "generic",
    }
}

impl Printer<'_> {
    /// The type of a layout's elements.
    pub(super) fn element_type(&mut self, layout: Layout) -> String {
        let members = |table: &[(Type, usize)]| {
            String::from_iter((0..).zip(table).map(|(n, (ty, _))| format!("{ty} m{n}; ")))
        };
        let (name, attribute, members) = match layout {
            Layout::Array(ty) | Layout::Components(ty) => return ty.to_string(),
            Layout::Unaligned(ty) => return ty.component().to_string(),
            Layout::Rows(dwords) => (format!("Row{dwords}"), "", format!("uint m[{dwords}]; ")),
            Layout::Records => ("Record".into(), "", members(&RECORD)),
            Layout::Packed => (
                "Packed".into(),
                "__attribute__((packed)) ",
                members(&PACKED),
            ),
        };
        self.define(format!("typedef struct {attribute}{{ {members}}} {name};"));
        name
    }

    /// An object itself, as the work-item has it at present.
    fn object(&mut self, address: Address) -> Option<(String, Option<Layout>)> {
        let (letter, number) = match address {
            Address::Object(number) => ('o', number),
            Address::Alias(number) => ('a', number),
            Address::Pointer(_) => return None,
        };
        self.used.addresses.insert((number, letter));
        let object = self.declared.objects[number];
        let name = match object.space {
            _ if object.is_shared => format!("{letter}{number}[0]"),
            Space::Local | Space::Global => {
                format!("{letter}{number}[{}_lender]", qualifier(object.space))
            }
            _ => format!("{letter}{number}"),
        };
        Some((name, object.layout))
    }

    /// A pointer to an object's bytes, in its own address space or in the generic one.
    pub(super) fn pointer(&mut self, address: Address, space: Space) -> String {
        let cast = format!("({} uchar *)", qualifier(space));
        let Address::Pointer(number) = address else {
            let (name, _) = self.object(address).expect("it is not a pointer");
            return format!("{cast}&{name}");
        };
        let Some(fallback) = self.declared.pointers[number].fallback else {
            return format!("p{number}");
        };
        self.used.pointers.insert(number);
        let fallback = self.pointer(Address::Object(fallback), self.declared.space(address));
        format!("(p{number}.to ? p{number}.to : {fallback})")
    }

    /// An object as an array, which is cast only if it was declared as something else.
    pub(super) fn array(&mut self, address: Address, layout: Layout) -> String {
        let element = self.element_type(layout);
        let space = self.declared.space(address);
        let pointer = match self.object(address) {
            Some((name, Some(own))) if self.element_type(own) == element => return name,
            Some((name, None)) if UNION.iter().any(|&it| self.element_type(it) == element) => {
                return format!("{name}.{element}s")
            }
            Some((name, _)) => format!("&{name}"),
            None => self.pointer(address, space),
        };
        format!("(({} {element} *){pointer})", qualifier(space))
    }

    pub(super) fn index(&mut self, index: &Index) -> String {
        match index.value.kind {
            Kind::Constant(bits) => format!("{}u", bits % index.bound as u64),
            _ => format!("{} % {}", self.value(&index.value), index.bound),
        }
    }

    pub(super) fn element(&mut self, place: &Place) -> String {
        let array = self.array(place.address, place.layout);
        let index = self.index(&place.index);
        match (place.subscript, place.first, place.index.bound) {
            (Subscript::Negative, first, bound) => {
                format!("({array} + {})[(int)({index}) - {bound}]", first + bound)
            }
            (_, 0, _) => format!("{array}[{index}]"),
            (Subscript::Sum, first, _) => format!("{array}[{index} + {first}]"),
            (Subscript::Moved, first, _) => format!("({array} + {first})[{index}]"),
        }
    }

    pub(super) fn place(&mut self, place: &Place) -> String {
        let (element, member) = (self.element(place), place.member);
        match place.layout {
            Layout::Array(_) | Layout::Unaligned(_) => element,
            Layout::Components(_) => format!("{element}.s{member:x}"),
            Layout::Rows(_) => format!("{element}.m[{member}]"),
            Layout::Records | Layout::Packed => format!("{element}.m{member}"),
        }
    }

    fn sampler(&mut self, number: usize) -> String {
        let SamplerUse { state, is_inline } = self.declared.samplers[number];
        let addressing = match state.addressing {
            Addressing::None => "NONE",
            Addressing::ClampToEdge => "CLAMP_TO_EDGE",
            Addressing::Clamp => "CLAMP",
            Addressing::Repeat => "REPEAT",
            Addressing::MirroredRepeat => "MIRRORED_REPEAT",
        };
        if is_inline {
            self.define(format!(
                "constant sampler_t s{number} = CLK_NORMALIZED_COORDS_{} | CLK_ADDRESS_{addressing} | CLK_FILTER_{};",
                if state.normalized { "TRUE" } else { "FALSE" },
                if state.linear { "LINEAR" } else { "NEAREST" },
            ));
        }
        format!("s{number}, ")
    }

    fn texel(&mut self, texel: &Texel) -> String {
        let image = &self.declared.images[texel.image];
        let sampler = texel.sampler.map(|it| self.declared.samplers[it].state);
        let mut coordinates = Vec::new();
        for (&axis, index) in image.kind.shape().axes.iter().zip(&texel.coordinates) {
            let pixel = format!(
                "(int)({}) - {}",
                self.index(index),
                image.margin(axis, sampler)
            );
            let fraction = if sampler.is_some_and(|it| it.linear) {
                1.0
            } else {
                0.5
            };
            let scale = if sampler.is_some_and(|it| it.normalized) {
                image.size[axis]
            } else {
                1
            };
            coordinates.push(match texel.has_float_coordinates {
                false => pixel,
                true if image.kind.is_layer(axis) => format!("(float)({pixel})"),
                true => format!("({pixel} + {fraction:?}f) * {:?}f", 1.0 / scale as f32),
            });
        }
        if coordinates.len() == 3 {
            coordinates.push("0".into());
        }
        let ty = if texel.has_float_coordinates {
            Type::float(32)
        } else {
            Type::UINT
        };
        let read = format!(
            "read_image{}(image{}, {}({})({}))",
            image.kind.accessor(),
            texel.image,
            texel.sampler.map(|it| self.sampler(it)).unwrap_or_default(),
            ty.with_width(coordinates.len()).element(true),
            coordinates.join(", ")
        );
        match image.kind.scale() {
            1 => format!("as_uint4({read})"),
            scale => format!("as_uint4(convert_int4_rte({read} * {scale}))"),
        }
    }

    pub(super) fn variable(&mut self, number: usize) -> String {
        self.used.variables.insert(number);
        match self.declared.hashes.contains(&number) {
            true => format!("h{number}"),
            false => format!("v{number}"),
        }
    }

    /// The name of an opcode's macro or function, for these types.
    pub(super) fn opcode(&mut self, opcode: &Opcode, operands: &[Type], result: Type) -> String {
        let (name, line) = opcodes::definition(opcode, operands, result);
        self.define(line);
        name
    }

    pub(super) fn value(&mut self, value: &Value) -> String {
        let ty = value.ty;
        match &value.kind {
            &Kind::Constant(bits) => constant(ty, bits),
            &Kind::Variable(number) => self.variable(number),
            Kind::Query(query, axis) => format!("(uint){}({axis})", query.name()),
            Kind::Input(number, index) => {
                let index = index.as_ref().map_or("id".into(), |it| self.index(it));
                let offset = self.declared.input_offset(*number);
                format!("((global const {ty} *)(in + {offset}))[{index}]")
            }
            Kind::Alu(opcode, operands) => {
                let name =
                    self.opcode(opcode, &Vec::from_iter(operands.iter().map(|it| it.ty)), ty);
                format!("{name}({})", list(operands.iter().map(|it| self.value(it))))
            }
            Kind::Vector(components) => {
                let sign = if ty.base == Base::Bool { "-" } else { "" };
                format!(
                    "({sign}({ty})({}))",
                    list(components.iter().map(|it| self.value(it)))
                )
            }
            Kind::Component(number, vector) if ty == Type::BOOL => {
                format!("(({}).s{number:x} != 0)", self.value(vector))
            }
            Kind::Component(number, vector) => format!("({}).s{number:x}", self.value(vector)),
            Kind::Reinterpret(operand) => format!("as_{ty}({})", self.value(operand)),
            Kind::Load(place) => match place.layout {
                Layout::Unaligned(_) => format!("vload{}(0, &{})", ty.width, self.place(place)),
                _ => self.place(place),
            },
            Kind::Texel(texel) => self.texel(texel),
        }
    }
}
