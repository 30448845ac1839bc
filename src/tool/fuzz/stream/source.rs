//! A program as OpenCL C.

use std::fmt;

use super::program::*;
use crate::pipe::{Addressing, Sampler, Target};

const PRELUDE: &str = "\
uint stir(uint h, uint x) { h = (h ^ x) * 0x9e3779b1; return h ^ (h >> 15); }
uint4 stir4(uint h, uint n) { return (uint4)(stir(h, n), stir(h, n + 1), stir(h, n + 2), stir(h, n + 3)); }
#define STIR3(h, get) stir(stir(stir(h, get(0)), get(1)), get(2))
";

impl Class {
    fn suffix(self) -> &'static str {
        match self {
            Self::Float => "f",
            Self::Signed => "i",
            Self::Unsigned => "ui",
        }
    }

    /// The colour that the `uint4` called `bits` stands for. Thirds are far from a tie in every
    /// format, so the pixel does not depend on how a driver rounds.
    fn colour(self) -> &'static str {
        match self {
            Self::Float => "convert_float4(as_int4(bits & 7) - 3) * (1.0f / 3)",
            Self::Signed => "as_int4(bits) >> as_int4(bits & 24)",
            Self::Unsigned => "bits >> (bits & 24)",
        }
    }
}

fn inline_sampler(sampler: Sampler) -> String {
    let addressing = match sampler.addressing {
        Addressing::None => "NONE",
        Addressing::ClampToEdge => "CLAMP_TO_EDGE",
        Addressing::Clamp => "CLAMP",
        Addressing::Repeat => "REPEAT",
        Addressing::MirroredRepeat => "MIRRORED_REPEAT",
    };
    format!(
        "CLK_NORMALIZED_COORDS_{} | CLK_ADDRESS_{addressing} | CLK_FILTER_{}",
        if sampler.normalized { "TRUE" } else { "FALSE" },
        if sampler.linear { "LINEAR" } else { "NEAREST" },
    )
}

/// How OpenCL C speaks of a target.
struct Spelling {
    type_name: &'static str,
    /// Takes its coordinates from a vector of x, y and z.
    swizzle: &'static str,
    has_rows: bool,
    /// The function that gives its size along z.
    layers: Option<&'static str>,
}

fn spelling(target: Target) -> Spelling {
    let array = Some("get_image_array_size");
    let (type_name, swizzle, has_rows, layers) = match target {
        Target::Buffer => ("image1d_buffer_t", "x", false, None),
        Target::Texture1d => ("image1d_t", "x", false, None),
        Target::Texture1dArray => ("image1d_array_t", "xz", false, array),
        Target::Texture2d => ("image2d_t", "xy", true, None),
        Target::Texture2dArray => ("image2d_array_t", "xyzw", true, array),
        Target::Texture3d => ("image3d_t", "xyzw", true, Some("get_image_depth")),
    };
    Spelling {
        type_name,
        swizzle,
        has_rows,
        layers,
    }
}

/// The parts of a kernel's source, in their order.
#[derive(Default)]
struct Source {
    declarations: Vec<String>,
    parameters: Vec<String>,
    before_barrier: Vec<String>,
    inputs: Vec<String>,
    outputs: Vec<String>,
    /// How many pixels of the log the images so far take.
    logged: usize,
}

impl Source {
    /// Fills the local array `p{n}`, and reads one element of it after the barrier.
    fn use_local(&mut self, n: usize, count: &str) {
        self.before_barrier.push(format!(
            "for (uint j = get_local_linear_id(); j < {count}; j += block) \
             p{n}[j] = stir(group + {n}, j);"
        ));
        self.stir_element(n, count);
    }

    fn stir_element(&mut self, n: usize, count: &str) {
        self.inputs
            .push(format!("h = stir(h, p{n}[mul_hi(h, {count})]);"));
    }

    fn use_buffer(&mut self, n: usize, space: &str) {
        self.parameters
            .push(format!("{space} uint *p{n}, uint count{n}"));
        self.inputs.push(format!(
            "if (count{n}) h = stir(h, p{n}[mul_hi(h, count{n})]);"
        ));
    }

    /// Declares an image, and sets `size` and `bits` for it.
    fn begin_image(&mut self, n: usize, access: &str, target: Target) {
        let Spelling {
            type_name,
            has_rows,
            layers,
            ..
        } = spelling(target);
        self.parameters.push(format!("{access} {type_name} p{n}"));
        let ask = |get: Option<&str>| get.map_or("1".into(), |get| format!("{get}(p{n})"));
        let height = ask(has_rows.then_some("get_image_height"));
        self.outputs.push(format!(
            "size = (uint4)(get_image_width(p{n}), {height}, {}, 1), bits = stir4(h, {});",
            ask(layers),
            4 * n
        ));
    }

    /// A statement that logs a pixel. `arguments` are those of the function that reads it.
    fn log(&mut self, class: Class, arguments: &str) -> String {
        let statement = format!(
            "if (i < {LOGGING_ITEMS}) pixels[logged + {} + i] = as_uint4(read_image{}({arguments}));",
            self.logged,
            class.suffix()
        );
        self.logged += LOGGING_ITEMS;
        statement
    }

    fn read_image(&mut self, n: usize, ImageType { target, class }: ImageType, how: Sampling) {
        self.begin_image(n, "read_only", target);
        let swizzle = spelling(target).swizzle;
        let mode = match how {
            Sampling::None => {
                let read = self.log(
                    class,
                    &format!("p{n}, as_int4(mul_hi(bits, size)).{swizzle}"),
                );
                return self.outputs.push(read);
            }
            Sampling::Argument => {
                self.parameters
                    .push(format!("sampler_t s{n}, uint mode{n}"));
                format!("mode{n}")
            }
            Sampling::Inline(sampler) => {
                self.declarations.push(format!(
                    "constant sampler_t s{n} = {};",
                    inline_sampler(sampler)
                ));
                sampling_mode(sampler).to_string()
            }
        };
        // A quarter or three quarters of the way through a pixel, which may lie outside the image.
        self.outputs.extend([
            format!("margin = (size / 4 + 1) * ({mode} >> 1);"),
            "cell = convert_float4(as_int4(mul_hi(bits, size + 2 * margin) - margin));".into(),
            "at = cell + 0.25f + 0.5f * convert_float4(bits & 1);".into(),
            format!("if ({mode} & 1) at /= convert_float4(size);"),
        ]);
        if matches!(target, Target::Texture1dArray | Target::Texture2dArray) {
            self.outputs.push("at.z = cell.z;".into());
        }
        let read = self.log(class, &format!("p{n}, s{n}, at.{swizzle}"));
        self.outputs.push(read);
    }

    fn write_image(&mut self, n: usize, ImageType { target, class }: ImageType, reads: bool) {
        self.begin_image(n, if reads { "read_write" } else { "write_only" }, target);
        self.parameters.push(format!("uint first{n}"));
        let arguments = format!("p{n}, pixel.{}", spelling(target).swizzle);
        self.outputs.extend([
            format!("if (first{n} + i < size.x * size.y * size.z) {{"),
            format!("    uint j = first{n} + i;"),
            "    int4 pixel = (int4)(j % size.x, j / size.x % size.y, j / size.x / size.y, 0);"
                .into(),
        ]);
        if reads {
            let read = self.log(class, &arguments);
            self.outputs.push(format!("    {read}"));
        }
        let (suffix, colour) = (class.suffix(), class.colour());
        self.outputs.extend([
            format!("    write_image{suffix}({arguments}, {colour});"),
            "}".into(),
        ]);
    }

    fn add(&mut self, n: usize, parameter: Parameter) {
        match parameter {
            Parameter::Input => self.use_buffer(n, "global const"),
            Parameter::Constant => self.use_buffer(n, "constant"),
            Parameter::Output => {
                self.parameters
                    .push(format!("global uint *p{n}, uint count{n}, uint first{n}"));
                self.outputs.push(format!(
                    "if (first{n} + i < count{n}) p{n}[first{n} + i] = stir(h, p{n}[first{n} + i]);"
                ));
            }
            Parameter::Words(count) => {
                self.declarations
                    .push(format!("struct words{n} {{ uint w[{count}]; }};"));
                self.parameters.push(format!("struct words{n} p{n}"));
                let (middle, last) = (count / 2, count - 1);
                self.inputs.push(format!(
                    "h = stir(stir(stir(h, p{n}.w[0]), p{n}.w[{middle}]), p{n}.w[{last}]);"
                ));
            }
            Parameter::Local => {
                self.parameters
                    .push(format!("local uint *p{n}, uint count{n}"));
                self.use_local(n, &format!("count{n}"));
            }
            Parameter::Shared(count) => {
                self.before_barrier
                    .push(format!("local uint p{n}[{count}];"));
                self.use_local(n, &format!("{count}u"));
            }
            Parameter::Private(count) => {
                self.inputs.extend([
                    format!("uint p{n}[{count}];"),
                    format!("for (uint j = 0; j < {count}; j++) p{n}[j] = h + j;"),
                ]);
                self.stir_element(n, &format!("{count}u"));
            }
            Parameter::Table(seed) => {
                let values =
                    (0..TABLE_SIZE as u32).map(|index| format!("{:#x}", stir(seed, index)));
                let values = Vec::from_iter(values).join(", ");
                self.declarations
                    .push(format!("constant uint p{n}[] = {{{values}}};"));
                self.stir_element(n, &format!("{TABLE_SIZE}u"));
            }
            Parameter::Ids => self.inputs.extend([
                "h = STIR3(STIR3(h + get_work_dim(), get_local_id), get_group_id);".into(),
                "h = STIR3(STIR3(h, get_local_size), get_num_groups);".into(),
            ]),
            Parameter::ReadImage(image, how) => self.read_image(n, image, how),
            Parameter::WriteImage(image) => self.write_image(n, image, false),
            Parameter::ReadWriteImage(image) => self.write_image(n, image, true),
        }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut source = Source::default();
        source.parameters.push("uint seed".into());
        if self.logged_pixels() != 0 {
            source
                .parameters
                .push("global uint4 *pixels, uint logged".into());
        }
        for (n, &parameter) in self.parameters.iter().enumerate() {
            source.add(n, parameter);
        }

        let mut body = vec!["uint i = get_global_linear_id(), h = STIR3(seed, get_global_id);"];
        if !source.before_barrier.is_empty() {
            body.extend([
                "uint group = STIR3(seed, get_group_id);",
                "uint block = get_local_size(0) * get_local_size(1) * get_local_size(2);",
            ]);
            body.extend(source.before_barrier.iter().map(String::as_str));
            body.push("barrier(CLK_LOCAL_MEM_FENCE);");
        }
        body.extend(source.inputs.iter().map(String::as_str));
        if self.parameters.iter().any(|it| it.image_type().is_some()) {
            body.extend(["uint4 size, bits, margin;", "float4 cell, at;"]);
        }
        body.extend(source.outputs.iter().map(String::as_str));

        f.write_str(PRELUDE)?;
        for declaration in &source.declarations {
            writeln!(f, "{declaration}")?;
        }
        writeln!(f, "kernel void k({})\n{{", source.parameters.join(", "))?;
        for line in body {
            writeln!(f, "    {line}")?;
        }
        write!(f, "}}")
    }
}
