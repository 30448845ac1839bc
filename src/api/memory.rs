//! Buffers and images.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;

use super::Context;
use crate::base::{ensure, Result};
use crate::core;
use crate::core::{Contents, Memory};
use crate::pipe::{Access, Format, Target};

/// A buffer of `T`. Clones are the same buffer.
#[derive(Clone)]
pub struct Buffer<T>(pub(crate) Arc<Memory>, PhantomData<T>);

impl<T: Pod> Buffer<T> {
    pub(crate) fn over(memory: Arc<Memory>) -> Self {
        Self(memory, PhantomData)
    }

    /// A sub-buffer of some elements, the first of which must lie at a multiple of 128 bytes.
    pub fn slice(&self, elements: Range<usize>) -> Result<Self> {
        let bytes = |count: usize| count.saturating_mul(size_of::<T>());
        let offset = bytes(elements.start);
        let part = self
            .0
            .sub_buffer(offset, bytes(elements.len()), Access::ReadWrite)?;
        Ok(Self(part, PhantomData))
    }
}

/// A 2D or 3D image. Clones are the same image.
#[derive(Clone)]
pub struct Image(pub(crate) Arc<Memory>);

impl Context {
    /// A buffer that starts as a copy of `data`.
    pub fn buffer<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        let contents = Contents::Copy(Memory::stage(bytemuck::cast_slice(data))?);
        let size = size_of_val(data);
        let memory = Memory::buffer(&self.core, size, Access::ReadWrite, contents, false)?;
        Ok(Buffer::over(memory))
    }

    /// An image of `[width, height]` or `[width, height, depth]`, to which kernels have `access`.
    /// The image starts as a copy of `pixels`, which have no gaps between rows.
    pub fn image<T: Pod, const N: usize>(
        &self,
        format: Format,
        size: [usize; N],
        access: Access,
        pixels: &[T],
    ) -> Result<Image> {
        const { assert!(N == 2 || N == 3, "an image has two or three dimensions") };
        let target = if N == 2 {
            Target::Texture2d
        } else {
            Target::Texture3d
        };
        let size = std::array::from_fn(|axis| size.get(axis).copied().unwrap_or(1));
        let image = core::Image::new(&self.core, target, format, size, [0; 2])?;
        let wanted = image.byte_size();
        let given = size_of_val(pixels);
        ensure!(
            wanted == given,
            InvalidValue,
            "the image takes {wanted} bytes, got {given}"
        );
        Memory::image_of(&self.core, image, access, bytemuck::cast_slice(pixels)).map(Image)
    }
}
