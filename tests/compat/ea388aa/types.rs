//! A literal of, or a full match on, each type that the release left exhaustive. A new field or
//! variant in any of them stops this file compiling.

use trefoil::pipe::*;

/// Matches without a wildcard, and checks that the variants keep their order, which serde and `as`
/// both show.
macro_rules! assert_variants {
    ($type:ident: $($variant:ident),*) => {
        for (index, value) in [$($type::$variant),*].into_iter().enumerate() {
            match value {
                $($type::$variant)|* => assert_eq!(value as usize, index),
            }
        }
    };
}

#[test]
fn plain_enums() {
    assert_variants!(Access: Read, Write, ReadWrite);
    assert_variants!(Addressing: None, ClampToEdge, Clamp, Repeat, MirroredRepeat);
    assert_variants!(ByteOrder: Little, Big);
    assert_variants!(DeviceType: Gpu, Accelerator, Custom, Cpu);
    assert_variants!(Extension: Zero, Sign);
    assert_variants!(Priority: Low, Medium, High);
    assert_variants!(
        Target: Buffer, Texture1d, Texture1dArray, Texture2d, Texture2dArray, Texture3d
    );
}

const _: fn(ConstantBuffer<'_>) -> usize = |buffer| match buffer {
    ConstantBuffer::User(bytes) => bytes.len(),
    ConstantBuffer::Resource(resource) => resource.id(),
};

const _: fn(SamplerSource) -> Result<usize, Sampler> = |source| match source {
    SamplerSource::Arg(index) => Ok(index),
    SamplerSource::Inline(sampler) => Err(sampler),
};

const _: fn(ValueClass) -> Option<Extension> = |class| match class {
    ValueClass::Integer(extension) => Some(extension),
    ValueClass::Float | ValueClass::Struct => None,
};

const _: ComputeStateInfo = ComputeStateInfo {
    max_threads: 1u32,
    preferred_simd_size: 1u32,
    simd_sizes: 1u32,
    private_memory: 0u32,
};

const _: Sampler = Sampler {
    normalized: true,
    addressing: Addressing::Repeat,
    linear: true,
};

const _: Mapping<&[u8]> = Mapping {
    bytes: &[],
    strides: [0usize; 2],
};

const _: PrintfFormat = PrintfFormat {
    strings: Vec::<u8>::new(),
    arg_sizes: Vec::<usize>::new(),
};

#[test]
fn literals_equal_what_the_constructors_give() {
    assert_eq!(
        Region::bytes(4, 8),
        Region {
            origin: [4u32, 0, 0],
            extent: [8u32, 1, 1]
        }
    );
    assert_eq!(
        Format::new(ChannelOrder::R, ChannelType::Half),
        Format {
            order: ChannelOrder::R,
            channel_type: ChannelType::Half
        }
    );
    assert_eq!(
        Qualifiers::default(),
        Qualifiers {
            is_const: false,
            is_restrict: false,
            is_volatile: false
        }
    );
    assert_eq!(
        ValueType::vector(ValueClass::Float, 4, 1),
        ValueType {
            class: ValueClass::Float,
            size: 4usize,
            align: 4usize,
            components: vec![Component {
                offset: 0usize,
                size: 4usize
            }]
        }
    );
}

/// A driver that wrote `all()` would claim, or be sent, any new bit.
#[test]
fn flags_have_no_new_bits() {
    assert_eq!(Features::all().bits(), (1 << 22) - 1);
    assert_eq!(Bind::all().bits(), (1 << 4) - 1);
    assert_eq!(Barrier::all().bits(), (1 << 5) - 1);
}
