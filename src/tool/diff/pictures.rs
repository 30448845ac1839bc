//! An image's expected and actual pixels, and where they differ, as PNG files.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use crate::core::Image;
use crate::tool::values::types::Type;
use crate::tool::values::Tolerance;
use crate::tool::{about, Result};

/// Layers lie one below the other.
fn save(
    stem: &Path,
    version: &str,
    image: &Image,
    pixels: impl Iterator<Item = [u8; 3]>,
) -> Result<()> {
    let path = Path::new(&format!("{}-{version}.png", stem.display())).to_owned();
    let [width, height, depth] = image.size.map(|size| size as u32);
    let mut encoder = png::Encoder::new(
        BufWriter::new(File::create(&path).map_err(about(&path))?),
        width,
        height * depth,
    );
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels.flatten().collect::<Vec<_>>())?;
    Ok(writer.finish()?)
}

/// Writes three files whose names start with `stem`, and says so.
pub fn write(
    stem: &Path,
    image: &Image,
    [expected, actual]: [&[u8]; 2],
    tolerance: Tolerance,
) -> Result<String> {
    stem.parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .map_err(about(stem))?;
    let pixel_type = Type::pixel(image.format);
    let channel = |pixel: &[u8], index: usize| {
        let (offset, scalar) = pixel_type.fields[index];
        scalar.to_f64(&pixel[offset..offset + scalar.size])
    };
    // One stored channel is grey. Alpha is left out, since a viewer would hide colours behind it.
    let letters = image.format.order.letters();
    let sources = ['R', 'G', 'B'].map(|letter| {
        if pixel_type.fields.len() == 1 {
            Some(0)
        } else {
            letters.find(letter)
        }
    });
    let colours = expected.chunks_exact(pixel_type.stride).flat_map(|pixel| {
        sources
            .into_iter()
            .flatten()
            .map(move |index| channel(pixel, index))
    });
    let brightest = colours
        .filter(|value| value.is_finite())
        .fold(1.0, f64::max);
    let colour = |pixel: &[u8]| {
        sources.map(|source| {
            source.map_or(0, |index| (channel(pixel, index) / brightest * 255.0) as u8)
        })
    };

    save(
        stem,
        "expected",
        image,
        expected.chunks_exact(pixel_type.stride).map(colour),
    )?;
    save(
        stem,
        "actual",
        image,
        actual.chunks_exact(pixel_type.stride).map(colour),
    )?;
    let marked = expected
        .chunks_exact(pixel_type.stride)
        .zip(actual.chunks_exact(pixel_type.stride))
        .map(|(a, b)| {
            let agrees = pixel_type.fields.iter().all(|&(at, scalar)| {
                pixel_type.accepts(
                    scalar,
                    &a[at..at + scalar.size],
                    &b[at..at + scalar.size],
                    tolerance.ulp,
                )
            });
            if agrees {
                colour(a).map(|value| value / 4)
            } else {
                [255, 0, 255]
            }
        });
    save(stem, "difference", image, marked)?;
    Ok(format!(
        "Pictures: {}-{{expected,actual,difference}}.png",
        stem.display()
    ))
}
