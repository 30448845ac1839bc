//! The input blob against a model that knows only the table in `docs/reference/blob.md`.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use trefoil::pipe::*;
use trefoil::{Argument, Bytes, ErrorKind, Local, Null};

use crate::recorder::{Bench, Recorder, Scripted};
use crate::{image2d, integer, NEAREST, RGBA8};

#[derive(Clone, Debug)]
enum Given {
    Scalar {
        size: usize,
        signed: bool,
        bits: u64,
    },
    Vector {
        size: usize,
        lanes: Vec<u64>,
    },
    /// Each member's size and bits.
    Struct(Vec<(usize, u64)>),
    /// The origin of a sub-buffer, or a null buffer.
    Buffer {
        constant: bool,
        origin: Option<usize>,
    },
    Local {
        align: usize,
        elements: usize,
    },
}

fn given() -> impl Strategy<Value = Given> {
    let size = || select(&[1usize, 2, 4, 8][..]);
    let lanes = select(&[2usize, 3, 4, 8, 16][..]).prop_flat_map(|width| vec(any::<u64>(), width));
    let origin = proptest::option::of((0..8usize).prop_map(|step| step * 128));
    prop_oneof![
        (size(), any::<bool>(), any::<u64>()).prop_map(|(size, signed, bits)| Given::Scalar {
            size,
            signed,
            bits
        }),
        (size(), lanes).prop_map(|(size, lanes)| Given::Vector { size, lanes }),
        vec((size(), any::<u64>()), 1..5).prop_map(Given::Struct),
        (any::<bool>(), origin).prop_map(|(constant, origin)| Given::Buffer { constant, origin }),
        (0..8u32, 1..9usize).prop_map(|(power, elements)| Given::Local {
            align: 1 << power,
            elements
        }),
    ]
}

/// Bytes that grow at the end, as a C compiler lays out a struct.
struct Model {
    bytes: Vec<u8>,
    big_endian: bool,
    padding: u8,
}

impl Model {
    fn align(&mut self, to: usize) -> usize {
        while self.bytes.len() % to != 0 {
            self.bytes.push(self.padding);
        }
        self.bytes.len()
    }

    fn push(&mut self, size: usize, bits: u64) -> Component {
        let offset = self.align(size);
        let shifts = (0..size).map(|index| {
            if self.big_endian {
                size - 1 - index
            } else {
                index
            }
        });
        self.bytes
            .extend(shifts.map(|shift| (bits >> (8 * shift)) as u8));
        Component { offset, size }
    }

    /// Lays out a vector or a struct, and returns its type.
    fn aggregate(&mut self, given: &Given, least_align: usize) -> ValueType {
        let members: Vec<(usize, u64)>;
        let align;
        let class;
        match given {
            &Given::Vector { size, ref lanes } => {
                members = lanes.iter().map(|&bits| (size, bits)).collect();
                align = size * lanes.len().next_power_of_two();
                class = ValueClass::Integer(Extension::Zero);
            }
            Given::Struct(given) => {
                members = given.clone();
                align = members.iter().map(|&(size, _)| size).max().unwrap();
                class = ValueClass::Struct;
            }
            _ => unreachable!(),
        }
        self.align(align.max(least_align));
        let components = members
            .into_iter()
            .map(|(size, bits)| self.push(size, bits))
            .collect();
        ValueType {
            class,
            size: self.align(align.max(least_align)),
            align,
            components,
        }
    }
}

/// An argument's kind and its bytes on the host, whose padding is not zero.
fn on_host(given: &Given) -> (ArgKind, Vec<u8>) {
    let mut host = Model {
        bytes: Vec::new(),
        big_endian: cfg!(target_endian = "big"),
        padding: 0xaa,
    };
    let kind = match *given {
        Given::Scalar { size, signed, bits } => {
            host.push(size, bits);
            let extension = if signed {
                Extension::Sign
            } else {
                Extension::Zero
            };
            ArgKind::Value(ValueType::vector(ValueClass::Integer(extension), size, 1))
        }
        Given::Vector { .. } | Given::Struct(_) => ArgKind::Value(host.aggregate(given, 1)),
        Given::Buffer { constant: true, .. } => ArgKind::Constant,
        Given::Buffer { .. } => ArgKind::Global,
        Given::Local { align, .. } => ArgKind::Local {
            align: Some(align as u32),
        },
    };
    (kind, host.bytes)
}

/// The blob, and the shared memory on top of the static part.
fn expected(
    args: &[Given],
    abi: Abi,
    static_shared: usize,
    offset: [usize; 2],
) -> (Vec<u8>, usize) {
    let mut blob = Model {
        bytes: Vec::new(),
        big_endian: abi.byte_order == ByteOrder::Big,
        padding: 0,
    };
    let address = abi.address_bits as usize / 8;
    let mut bindings = 0;
    let mut shared = static_shared;
    for given in args {
        match *given {
            Given::Scalar { size, signed, bits } => {
                let unused = 64 - 8 * size;
                let value = if signed {
                    ((bits << unused) as i64 >> unused) as u64
                } else {
                    bits << unused >> unused
                };
                blob.push(size.max(abi.narrowest_load), value);
            }
            Given::Vector { .. } | Given::Struct(_) => {
                _ = blob.aggregate(given, abi.narrowest_load)
            }
            Given::Buffer { origin: None, .. } => _ = blob.push(address, 0),
            Given::Buffer {
                origin: Some(origin),
                ..
            } => {
                blob.push(
                    address,
                    Recorder::base_address(abi.address_bits, bindings) + origin as u64,
                );
                bindings += 1;
            }
            Given::Local { align, elements } => {
                shared = shared.div_ceil(align) * align;
                blob.push(address, shared as u64);
                shared += align * elements;
            }
        }
    }
    blob.push(4, 2);
    // The global offset, the work-group offset and the work-group count.
    for value in [offset[0], offset[1], 0, 0, 0, 0, 3, 5, 1] {
        blob.push(address, value as u64);
    }
    blob.align(16);
    (blob.bytes, shared - static_shared)
}

proptest! {
    #[test]
    fn packing_agrees_with_the_model(
        args in vec(given(), 0..14),
        address_bits in select(&[32u32, 64][..]),
        byte_order in select(&[ByteOrder::Little, ByteOrder::Big][..]),
        narrowest_load in select(&[1usize, 4][..]),
        static_shared in 0..50usize,
        offset in any::<[u16; 2]>(),
    ) {
        let mut abi = Abi::default();
        abi.address_bits = address_bits;
        abi.byte_order = byte_order;
        abi.narrowest_load = narrowest_load;
        assert_packed_as_modelled(&args, abi, static_shared, offset.map(usize::from));
    }
}

fn assert_packed_as_modelled(args: &[Given], abi: Abi, static_shared: usize, offset: [usize; 2]) {
    let (kinds, bytes): (Vec<_>, Vec<_>) = args.iter().map(on_host).unzip();
    let hidden = vec![
        Input::WorkDim,
        Input::GlobalOffset,
        Input::GroupOffset,
        Input::GroupCount,
    ];
    let compiler = Scripted {
        hidden,
        shared_size: static_shared as u32,
        ..Scripted::new(&kinds)
    };
    let bench = Bench::scripted(compiler, |caps| caps.abi = abi);

    let buffer = bench.context.buffer(&[0u8; 1024]).unwrap();
    let mut values: Vec<Box<dyn Argument>> = Vec::new();
    for (given, bytes) in args.iter().zip(&bytes) {
        values.push(match *given {
            Given::Buffer { origin: None, .. } => Box::new(Null),
            Given::Buffer {
                origin: Some(origin),
                ..
            } => Box::new(buffer.slice(origin..origin + 5).unwrap()),
            Given::Local { align, elements } => Box::new(Local::<u8>(align * elements)),
            _ => Box::new(Bytes(bytes)),
        });
    }
    let values: Vec<_> = values.iter().map(|value| &**value).collect();
    let mut kernel = bench.kernel().global([6, 5]).local([2, 1]).offset(offset);
    kernel.run(&bench.queue, &values[..]).unwrap();

    let (blob, shared) = expected(args, abi, static_shared, offset);
    assert_eq!(bench.last_blob(), blob);
    let info = bench.driver.log().launches[0].info;
    assert_eq!(info.variable_shared_mem as usize, shared);
}

fn dwords(blob: &[u8]) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(blob)
}

#[test]
fn the_slot_form_binds_constant_buffers_from_slot_1() {
    let compiler = Scripted::new(&[
        ArgKind::Constant,
        ArgKind::Global,
        ArgKind::Constant,
        ArgKind::Constant,
    ]);
    let bench = Bench::scripted(compiler, |caps| {
        caps.abi.constant_slots = true;
        caps.abi.address_bits = 32;
    });
    let buffer = bench.context.buffer(&vec![0u8; (1 << 24) + 4]).unwrap();
    let near = buffer.slice((1 << 24) - 128..1 << 24).unwrap();
    let far = buffer.slice(1 << 24..(1 << 24) + 4).unwrap();

    bench
        .kernel()
        .run(&bench.queue, (&buffer, &buffer, Null, &near))
        .unwrap();
    assert_eq!(
        dwords(&bench.last_blob()),
        [
            1 << 24,
            Recorder::base_address(32, 0) as u32,
            0,
            3 << 24 | 0xff_ff80
        ]
    );
    let calls = bench.driver.log().calls.clone();
    let constants: Vec<_> = calls
        .iter()
        .filter(|call| call.starts_with("set_constant_buffer") && call.ends_with('1'))
        .collect();
    assert_eq!(
        constants,
        [
            "set_constant_buffer[1] 1",
            "set_constant_buffer[3] 1",
            "set_constant_buffer[0] 1"
        ]
    );

    let error = bench
        .kernel()
        .run(&bench.queue, (&buffer, &buffer, &far, &near))
        .err()
        .unwrap();
    assert_eq!(error.kind(), ErrorKind::OutOfResources);
    assert_eq!(
        error.to_string(),
        "argument 2 (constant T a2) of kernel k starts 16777216 bytes into its buffer, \
         beyond a constant slot"
    );
}

#[test]
fn images_and_samplers_have_indices_only_if_the_abi_wants_them() {
    let args = [
        image2d(Access::Read),
        image2d(Access::Write),
        ArgKind::Sampler,
        image2d(Access::Read),
        integer(4, 1),
    ];
    let hidden = vec![
        Input::ImageSize(3),
        Input::ImageFormat(3),
        Input::ImageOrder(3),
    ];
    for (binding_indices, expected) in [
        (true, &[0, 0, 0, 1, 7, 3, 2, 1, 2, 5, 0, 0][..]),
        (false, &[7, 3, 2, 1, 2, 5, 0, 0]),
    ] {
        let compiler = Scripted {
            hidden: hidden.clone(),
            ..Scripted::new(&args)
        };
        let bench = Bench::scripted(compiler, |caps| caps.abi.binding_indices = binding_indices);
        let image = bench
            .context
            .image(RGBA8, [3, 2], Access::ReadWrite, &[0u32; 6])
            .unwrap();
        bench
            .kernel()
            .run(&bench.queue, (&image, &image, NEAREST, &image, 7))
            .unwrap();
        assert_eq!(dwords(&bench.last_blob()), expected);
    }
}

#[test]
fn hidden_buffers_are_bound_as_globals() {
    let hidden = vec![
        Input::ConstantData,
        Input::ProgramGlobals,
        Input::PrintfBuffer,
    ];
    let bench = Bench::scripted(
        Scripted {
            hidden,
            ..Scripted::new(&[])
        },
        |caps| caps.abi.address_bits = 32,
    );
    bench.kernel().run(&bench.queue, ()).unwrap();
    assert_eq!(
        dwords(&bench.last_blob())[..3],
        [0, 1, 2].map(|binding| Recorder::base_address(32, binding) as u32)
    );
}

#[test]
fn each_piece_of_a_split_grid_knows_its_place_in_the_whole() {
    let compiler = Scripted {
        hidden: vec![Input::GroupOffset, Input::GroupCount],
        ..Scripted::new(&[])
    };
    let bench = Bench::scripted(compiler, |caps| {
        caps.abi.address_bits = 32;
        caps.max_grid_size = [4, 4, 4];
    });
    bench
        .kernel()
        .global([12])
        .local([2])
        .run(&bench.queue, ())
        .unwrap()
        .wait()
        .unwrap();
    let pieces: Vec<_> = bench
        .driver
        .log()
        .launches
        .iter()
        .map(|launch| (dwords(&launch.blob)[..6].to_vec(), launch.info.grid))
        .collect();
    assert_eq!(
        pieces,
        [
            (vec![0, 0, 0, 6, 1, 1], [4, 1, 1]),
            (vec![4, 0, 0, 6, 1, 1], [2, 1, 1])
        ]
    );
}
