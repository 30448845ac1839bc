//! Generated signatures, whose kernels store each argument for the host to compare bit for bit.

use std::fmt::Write;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, TestRunner};
use trefoil::pipe::Features;
use trefoil::{Argument, Bytes, Context, Local, Queue};

#[derive(Clone, Copy, Debug)]
struct Scalar {
    name: &'static str,
    size: usize,
}

const fn scalar(name: &'static str, size: usize) -> Scalar {
    Scalar { name, size }
}

const SCALARS: [Scalar; 11] = [
    scalar("char", 1),
    scalar("uchar", 1),
    scalar("short", 2),
    scalar("ushort", 2),
    scalar("half", 2),
    scalar("int", 4),
    scalar("uint", 4),
    scalar("float", 4),
    scalar("long", 8),
    scalar("ulong", 8),
    scalar("double", 8),
];
const WIDTHS: [usize; 6] = [1, 2, 3, 4, 8, 16];
/// The bytes set aside for each stored value.
const CELL: usize = 128;

#[derive(Clone, Copy, Debug)]
struct Type {
    scalar: Scalar,
    width: usize,
}

impl Scalar {
    fn times(self, width: usize) -> Type {
        Type {
            scalar: self,
            width,
        }
    }
}

impl Type {
    fn name(self) -> String {
        match self.width {
            1 => self.scalar.name.into(),
            width => format!("{}{width}", self.scalar.name),
        }
    }

    fn size(self) -> usize {
        self.scalar.size * self.width.next_power_of_two()
    }
}

#[derive(Clone, Debug)]
enum Param {
    Value(Type),
    Unused(Type),
    Struct { members: Vec<Type>, packed: bool },
    Buffer(&'static str, Type),
    Local(Type),
}

fn param() -> impl Strategy<Value = Param> {
    let c_type = || {
        (select(&SCALARS[..]), select(&WIDTHS[..])).prop_map(|(scalar, width)| scalar.times(width))
    };
    prop_oneof![
        3 => c_type().prop_map(Param::Value),
        3 => select(&SCALARS[..]).prop_map(|scalar| Param::Value(scalar.times(1))),
        1 => c_type().prop_map(Param::Unused),
        2 => (vec(c_type(), 1..4), any::<bool>())
            .prop_map(|(members, packed)| Param::Struct { members, packed }),
        1 => (select(&["global", "constant"][..]), c_type())
            .prop_map(|(space, c_type)| Param::Buffer(space, c_type)),
        1 => c_type().prop_map(Param::Local),
    ]
}

#[derive(Default)]
struct Generated {
    types: String,
    params: String,
    /// What runs before anything is stored.
    setup: String,
    stores: String,
    /// What each cell should start with.
    expected: Vec<Vec<u8>>,
}

impl Generated {
    fn expect(&mut self, c_type: Type, expression: &str, bytes: &[u8]) {
        writeln!(
            self.stores,
            "*(global {} *)(out + {}) = {expression};",
            c_type.name(),
            CELL * self.expected.len()
        )
        .unwrap();
        self.expected
            .push(bytes[..c_type.scalar.size * c_type.width].to_vec());
    }

    /// Adds a parameter, and returns the bytes that it is made from.
    fn add(&mut self, param: &Param, name: &str, noise: &mut impl Iterator<Item = u8>) -> Vec<u8> {
        let mut take = |count: usize| noise.take(count).collect::<Vec<u8>>();
        let (declaration, bytes) = match *param {
            Param::Unused(c_type) => (c_type.name(), take(c_type.size())),
            Param::Value(c_type) => {
                let bytes = take(c_type.size());
                self.expect(c_type, name, &bytes);
                (c_type.name(), bytes)
            }
            Param::Buffer(space, c_type) => {
                let bytes = take(c_type.size());
                self.expect(c_type, &format!("*{name}"), &bytes);
                (format!("{space} {} *", c_type.name()), bytes)
            }
            Param::Local(c_type) => {
                let byte = take(1)[0] % 0x70;
                let Scalar { name: scalar, size } = c_type.scalar;
                let bits = format!(
                    "({})0x{}",
                    ["uchar", "ushort", "uint", "ulong"][size.ilog2() as usize],
                    format!("{byte:02x}").repeat(size)
                );
                writeln!(self.setup, "*{name} = as_{scalar}({bits});").unwrap();
                self.expect(c_type, &format!("*{name}"), &[byte; CELL]);
                (format!("local {} *", c_type.name()), vec![0; c_type.size()])
            }
            Param::Struct {
                ref members,
                packed,
            } => {
                let mut bytes = Vec::new();
                let mut fields = String::new();
                let align = |c_type: Type| if packed { 1 } else { c_type.size() };
                for (index, &c_type) in members.iter().enumerate() {
                    let start = bytes.len().next_multiple_of(align(c_type));
                    bytes.extend(take(start + c_type.size() - bytes.len()));
                    self.expect(c_type, &format!("{name}.m{index}"), &bytes[start..]);
                    write!(fields, "{} m{index}; ", c_type.name()).unwrap();
                }
                let alignment = members.iter().copied().map(align).max().unwrap();
                bytes.extend(take(bytes.len().next_multiple_of(alignment) - bytes.len()));
                let attribute = if packed {
                    "__attribute__((packed))"
                } else {
                    ""
                };
                writeln!(self.types, "struct {attribute} {name}_t {{ {fields}}};").unwrap();
                (format!("struct {name}_t"), bytes)
            }
        };
        write!(self.params, ", {declaration} {name}").unwrap();
        bytes
    }
}

fn check(context: &Context, queue: &Queue, has_halves: bool, params: &[Param], seed: u64) {
    let states = std::iter::successors(Some(seed), |state| {
        Some(state.wrapping_mul(6364136223846793005).wrapping_add(1))
    });
    let mut noise = states.map(|state| (state >> 56) as u8);
    let mut generated = Generated::default();
    let bytes: Vec<_> = params
        .iter()
        .enumerate()
        .map(|(index, param)| generated.add(param, &format!("a{index}"), &mut noise))
        .collect();
    let Generated {
        types,
        params: declared,
        setup,
        stores,
        expected,
    } = generated;
    let mut source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{types}\
         kernel void k(global uchar *out{declared}) {{\n\
         {setup}barrier(CLK_LOCAL_MEM_FENCE);\n{stores}}}"
    );
    if !has_halves {
        source = source.replace("half", "ushort");
    }

    let out = context
        .buffer(&vec![0u8; CELL * (expected.len() + 1)])
        .unwrap();
    let values = params.iter().zip(&bytes).map(|(param, bytes)| match param {
        Param::Buffer(..) => Box::new(context.buffer(bytes).unwrap()) as Box<dyn Argument>,
        Param::Local(_) => Box::new(Local::<u8>(bytes.len())),
        _ => Box::new(Bytes(bytes)),
    });
    let values: Vec<_> = values.collect();
    let arguments: Vec<&dyn Argument> = [&out as &dyn Argument]
        .into_iter()
        .chain(values.iter().map(|value| &**value))
        .collect();
    let program = context
        .build(&source, "")
        .unwrap_or_else(|error| panic!("{error}\n{source}"));
    program
        .kernel("k")
        .unwrap()
        .global([1])
        .run(queue, &arguments[..])
        .unwrap_or_else(|error| panic!("{error}\n{source}"));

    for (index, (cell, expected)) in queue
        .read(&out)
        .unwrap()
        .chunks(CELL)
        .zip(&expected)
        .enumerate()
    {
        assert_eq!(
            &cell[..expected.len()],
            expected,
            "store {index} of\n{source}"
        );
    }
}

fn arrive_bit_for_bit(driver: &str, abi: &str) {
    let (context, queue) = crate::mesa::open(
        driver,
        &[("TREFOIL_ABI", abi), ("RUSTICL_FEATURES", "fp64")],
    );
    let has_halves = crate::mesa::screen(driver)
        .caps()
        .features
        .contains(Features::FP16);
    for width in WIDTHS {
        // A char before each argument causes the most padding.
        let params: Vec<_> = SCALARS
            .iter()
            .flat_map(|&scalar| [SCALARS[0].times(1), scalar.times(width)])
            .map(Param::Value)
            .collect();
        check(&context, &queue, has_halves, &params, width as u64);
    }
    let config = Config {
        cases: 24,
        max_shrink_iters: 64,
        failure_persistence: None,
        ..Config::default()
    };
    let mut runner = TestRunner::new_with_rng(
        config.clone(),
        proptest::test_runner::TestRng::deterministic_rng(config.rng_algorithm),
    );
    runner
        .run(&(vec(param(), 1..10), any::<u64>()), |(params, seed)| {
            check(&context, &queue, has_halves, &params, seed);
            Ok(())
        })
        .unwrap();
}

macro_rules! tests {
    ($($name:ident: $driver:literal, $abi:literal;)*) => {$(
        #[test]
        fn $name() {
            arrive_bit_for_bit($driver, $abi);
        }
    )*};
}

tests! {
    llvmpipe_native: "llvmpipe", "native";
    llvmpipe_widen32: "llvmpipe", "widen32";
    llvmpipe_swap: "llvmpipe", "swap";
    llvmpipe_widen32_and_swap: "llvmpipe", "widen32,swap";
    zink_native: "zink", "native";
    zink_widen32_and_swap: "zink", "widen32,swap";
    softpipe_native: "softpipe", "native";
    softpipe_widen32_and_swap: "softpipe", "widen32,swap";
    virgl_native: "virgl", "native";
}
