//! A case as a C program that needs only OpenCL. `runtime.c` is the part that never changes.

use std::fmt::Write;

use crate::capture::{Arg, ImageDesc, Numbered, Object};
use crate::pipe::{Access, Target};
use crate::tool::replay::case::{Case, CaseObject};
use crate::tool::values::element::Class;
use crate::tool::Result;

const RUNTIME: &str = include_str!("runtime.c");

/// A C string literal, with a line of it for each of the text's.
fn literal(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'\n' => "\\n".into(),
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    let lines: Vec<String> = text
        .split_inclusive('\n')
        .map(|line| line.bytes().map(escape).collect())
        .collect();
    format!("\"{}\"", lines.join("\"\n   \""))
}

/// An array's initialiser, which leaves the zeros at its end to C.
fn initializer(bytes: &[u8]) -> String {
    let used = bytes
        .iter()
        .rposition(|&byte| byte != 0)
        .map_or(1, |last| last + 1);
    let rows = bytes[..used]
        .chunks(32)
        .map(|row| row.iter().map(u8::to_string).collect::<Vec<_>>().join(","));
    format!("{{{}}}", rows.collect::<Vec<_>>().join(",\n   "))
}

fn access_flag(access: Access) -> &'static str {
    ["CL_MEM_READ_ONLY", "CL_MEM_WRITE_ONLY", "CL_MEM_READ_WRITE"][usize::from(access.number())]
}

/// A call of `image`, over a parent or else with first contents.
fn image(
    shape: &ImageDesc,
    access: Access,
    row_stride: u64,
    parent: &str,
    contents: &str,
) -> Result<String> {
    let types = ["1D_BUFFER", "1D", "1D_ARRAY", "2D", "2D_ARRAY", "3D"];
    let image_type = types[usize::from(Target::numbered(shape.target)?.number())];
    let flags = access_flag(access);
    let [order, channel] = shape.format;
    let [width, height, depth] = shape.size;
    Ok(format!(
        "image({flags}, CL_MEM_OBJECT_IMAGE{image_type}, {order:#x}, {channel:#x}, \
         {width}, {height}, {depth}, {row_stride}, {parent}, {contents})"
    ))
}

fn argument(case: &Case, index: usize, arg: &Arg) -> Result<String> {
    let handle = |c_type: &str, value: String| format!("sizeof({c_type}), &({c_type}){{{value}}}");
    let part = |id: u64, offset: u64| {
        if offset == 0 {
            format!("object{id}")
        } else {
            format!("from(object{id}, {offset}, sizeof(before{id}))")
        }
    };
    Ok(match *arg {
        Arg::Value(ref bytes) => format!(
            "{0}, (unsigned char[{0}]){1}",
            bytes.len(),
            initializer(bytes)
        ),
        Arg::Null => "sizeof(cl_mem), NULL".into(),
        Arg::Local(size) => format!("{size}, NULL"),
        Arg::Sampler {
            normalized,
            addressing,
            linear,
        } => {
            let mode = [
                "NONE",
                "CLAMP_TO_EDGE",
                "CLAMP",
                "REPEAT",
                "MIRRORED_REPEAT",
            ][usize::from(addressing)];
            let filter = if linear { "LINEAR" } else { "NEAREST" };
            handle(
                "cl_sampler",
                format!(
                    "MAKE(clCreateSampler, context, {}, CL_ADDRESS_{mode}, CL_FILTER_{filter})",
                    u8::from(normalized)
                ),
            )
        }
        Arg::Buffer { buffer, offset, .. } => handle("cl_mem", part(buffer, offset)),
        Arg::Image {
            object,
            ref shape,
            offset,
            row_stride,
        } => {
            match (
                case.objects[&object].object,
                &case.signature.args[index].kind,
            ) {
                (Object::Texture { shape: own, .. }, _) if own == *shape => {
                    handle("cl_mem", part(object, 0))
                }
                (_, &crate::pipe::ArgKind::Image { access, .. }) => handle(
                    "cl_mem",
                    image(shape, access, row_stride, &part(object, offset), "NULL")?,
                ),
                _ => fail!("argument {index} is no image"),
            }
        }
    })
}

fn comparison(id: u64, object: &CaseObject, ulp: u64) -> String {
    let element_type = &object.element_type;
    let field = |&(offset, scalar): &(usize, crate::tool::values::element::Scalar)| {
        let (class, slack) = match scalar.class {
            Class::Float => ('f', ulp),
            Class::Signed => ('i', u64::from(element_type.is_normalized).min(ulp)),
            Class::Unsigned => ('u', u64::from(element_type.is_normalized).min(ulp)),
        };
        format!("{{{offset}, {}, '{class}', {slack}u}}", scalar.size)
    };
    let fields = element_type
        .fields
        .iter()
        .map(field)
        .collect::<Vec<_>>()
        .join(", ");
    format!(
        "compare(\"object{id}\", object{id}, after{id}, sizeof(after{id}), {}, \
         (struct field[]){{{fields}, {{0}}}})",
        element_type.stride
    )
}

pub fn program(case: &Case, ulp: u64) -> Result<String> {
    let launch = &case.launch;
    if launch.globals.is_some() {
        fail!(
            "OpenCL has no call that sets a program's variables, so only a capture can hold \
             this launch"
        );
    }
    let mut data = String::new();
    let mut main = String::new();
    let (create, options) = match case.standalone_source() {
        Some(source) => {
            writeln!(data, "static const char *source =\n   {};", literal(source))?;
            (
                "clCreateProgramWithSource, context, 1, &source, NULL",
                case.options.as_str(),
            )
        }
        None => {
            writeln!(
                data,
                "static const unsigned char spirv[{}] = {};",
                case.spirv.len(),
                initializer(&case.spirv)
            )?;
            ("clCreateProgramWithIL, context, spirv, sizeof(spirv)", "")
        }
    };
    writeln!(
        main,
        "cl_kernel kernel = build(MAKE({create}), {}, {});",
        literal(options),
        literal(&case.signature.name)
    )?;

    for (id, contents) in &case.objects {
        let mut array = |name: &str, bytes: &[u8]| {
            writeln!(
                data,
                "static unsigned char {name}{id}[{}] = {};",
                bytes.len(),
                initializer(bytes)
            )
        };
        array("before", &contents.before)?;
        if let Some(after) = &contents.after {
            array("after", after)?;
        }
        let made = match &contents.object {
            Object::Texture { shape, access } => image(
                shape,
                Access::numbered(*access)?,
                0,
                "NULL",
                &format!("before{id}"),
            )?,
            _ => format!(
                "MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof(before{id}), \
                 before{id})"
            ),
        };
        writeln!(main, "cl_mem object{id} = {made};")?;
    }
    for (index, arg) in launch.args.iter().enumerate() {
        writeln!(
            main,
            "CALL(clSetKernelArg(kernel, {index}, {}));",
            argument(case, index, arg)?
        )?;
    }
    let [offset, global, local] = [launch.offset, launch.global, launch.local]
        .map(|[x, y, z]| format!("(size_t[]){{{x}u, {y}u, {z}u}}"));
    writeln!(
        main,
        "CALL(clEnqueueNDRangeKernel(queue, kernel, {}, {offset}, {global}, {local}, \
         0, NULL, NULL));",
        launch.dimensions
    )?;
    writeln!(main, "CALL(clFinish(queue));\nsize_t wrong = 0;")?;
    for (&id, contents) in &case.objects {
        if contents.after.is_some() {
            writeln!(main, "wrong += {};", comparison(id, contents, ulp))?;
        }
    }
    let main = crate::tool::indented(
        &format!("set_up();\n{main}puts(wrong ? \"FAIL\" : \"PASS\");\nreturn wrong != 0;"),
        3,
    );
    Ok(format!(
        "{RUNTIME}\n{data}\nint\nmain(void)\n{{\n{main}\n}}\n"
    ))
}
