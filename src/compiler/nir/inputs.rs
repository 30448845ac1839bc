//! Between a [`Layout`]'s inputs and bindings, and the numbers that the NIR passes have for them.

use mesa_sys as sys;

use crate::pipe::*;

/// In the order of the blob. A hidden input of `nir.h` that is left out here does not compile.
const HIDDEN: [(sys::trefoil_hidden_input, Input); sys::TREFOIL_FIRST_ARG_INPUT as usize] = [
    (sys::TREFOIL_INPUT_WORK_DIM, Input::WorkDim),
    (sys::TREFOIL_INPUT_GLOBAL_OFFSET, Input::GlobalOffset),
    (sys::TREFOIL_INPUT_GROUP_OFFSET, Input::GroupOffset),
    (sys::TREFOIL_INPUT_GROUP_COUNT, Input::GroupCount),
    (sys::TREFOIL_INPUT_GLOBAL_SIZE, Input::GlobalSize),
    (sys::TREFOIL_INPUT_ENQUEUED_BLOCK, Input::EnqueuedBlock),
    (sys::TREFOIL_INPUT_CONSTANT_DATA, Input::ConstantData),
    (sys::TREFOIL_INPUT_PROGRAM_GLOBALS, Input::ProgramGlobals),
    (sys::TREFOIL_INPUT_PRINTF_BUFFER, Input::PrintfBuffer),
];

const _: () = {
    let mut row = 0;
    while row < HIDDEN.len() {
        let (number, _) = HIDDEN[row];
        assert!(number as usize == row, "HIDDEN follows the order of nir.h");
        row += 1;
    }
};

fn arg_number(arg: usize, which: sys::trefoil_arg_input) -> usize {
    HIDDEN.len() + arg * sys::TREFOIL_INPUTS_PER_ARG as usize + which as usize
}

/// Every input that a kernel may read, with its number, in the order of the blob.
fn numbered(num_args: usize) -> Vec<(usize, Input)> {
    let mut all = Vec::new();
    for arg in 0..num_args {
        all.push((arg_number(arg, sys::TREFOIL_ARG_VALUE), Input::Arg(arg)));
    }
    all.extend(HIDDEN.map(|(number, input)| (number as usize, input)));
    for arg in 0..num_args {
        let properties = [
            (sys::TREFOIL_ARG_IMAGE_FORMAT, Input::ImageFormat(arg)),
            (sys::TREFOIL_ARG_IMAGE_ORDER, Input::ImageOrder(arg)),
            (sys::TREFOIL_ARG_SAMPLER_MODE, Input::SamplerMode(arg)),
            (
                sys::TREFOIL_ARG_SAMPLER_NORMALIZED,
                Input::SamplerNormalized(arg),
            ),
            (sys::TREFOIL_ARG_SAMPLER_REPEATS, Input::SamplerRepeats(arg)),
        ];
        all.extend(properties.map(|(which, input)| (arg_number(arg, which), input)));
    }
    all
}

/// Lays out the inputs that a kernel reads, and tells each of them its place.
pub(super) fn lay_out(
    signature: &Signature,
    abi: Abi,
    inputs: &mut [sys::trefoil_input],
    bindings: &[sys::trefoil_binding],
) -> Layout {
    let num_args = signature.args.len();
    let mut read = numbered(num_args);
    read.retain(|&(number, _)| inputs[number].read);

    let mut usage = Usage {
        inputs: read.iter().map(|&(_, input)| input).collect(),
        unwritten: (0..num_args)
            .filter(|&arg| !inputs[arg_number(arg, sys::TREFOIL_ARG_VALUE)].written)
            .collect(),
        ..Usage::default()
    };
    for binding in bindings {
        add_binding(&mut usage, binding);
    }

    let layout = Layout::new(signature, abi, usage);
    for (number, input) in read {
        if let Some(slot) = layout.slot(input) {
            inputs[number].offset = slot.offset as u32;
            inputs[number].extended = matches!(slot.encoding, Encoding::Extended(_));
        }
    }
    layout
}

/// The number of each of a layout's globals.
pub(super) fn global_numbers(signature: &Signature, layout: &Layout) -> Vec<u32> {
    let mut all = numbered(signature.args.len());
    all.retain(|&(_, input)| layout.globals.iter().any(|global| global.input == input));
    all.into_iter().map(|(number, _)| number as u32).collect()
}

fn add_binding(usage: &mut Usage, binding: &sys::trefoil_binding) {
    let arg = binding.arg as usize;
    match binding.kind {
        sys::TREFOIL_BINDING_SAMPLER_VIEW => usage.sampler_views.push(arg),
        sys::TREFOIL_BINDING_IMAGE => usage.images.push(arg),
        sys::TREFOIL_BINDING_SAMPLER => usage.samplers.push(SamplerSource::Arg(arg)),
        _ => usage.samplers.push(inline_sampler(binding)),
    }
}

fn inline_sampler(binding: &sys::trefoil_binding) -> SamplerSource {
    use ::spirv::SamplerAddressingMode as Mode;
    let addressing = match Mode::from_u32(binding.addressing_mode) {
        Some(Mode::ClampToEdge) => Addressing::ClampToEdge,
        Some(Mode::Clamp) => Addressing::Clamp,
        Some(Mode::Repeat) => Addressing::Repeat,
        Some(Mode::RepeatMirrored) => Addressing::MirroredRepeat,
        Some(Mode::None) | None => Addressing::None,
    };
    SamplerSource::Inline(Sampler {
        normalized: binding.normalized,
        addressing,
        linear: binding.linear,
    })
}
