//! The images among memory objects.

use std::sync::Arc;

use crate::base::{bail, ensure, ErrorKind, Result};
use crate::core::memory::storage::Storage;
use crate::core::recorder::Capture;
use crate::core::{Contents, Context, Device, Location, Memory, Strided};
use crate::pipe::*;

/// An image's shape, and its layout in host memory or in the buffer that it was made from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Image {
    pub target: Target,
    pub format: Format,
    /// Width, height, and depth or layers. Unused axes are 1.
    pub size: [usize; 3],
    /// The bytes from one row to the next, and from one layer to the next.
    pub strides: [usize; 2],
}

impl Image {
    /// Checks a shape against a context's devices. A stride of zero means that there are no gaps.
    pub fn new(
        context: &Context,
        target: Target,
        format: Format,
        size: [usize; 3],
        strides: [usize; 2],
    ) -> Result<Self> {
        ensure!(
            format.is_valid(),
            InvalidImageFormatDescriptor,
            "OpenCL has no format {format:?}"
        );
        let devices = || {
            context
                .devices
                .iter()
                .filter(|device| device.has(Features::IMAGES))
        };
        ensure!(
            devices().next().is_some(),
            InvalidOperation,
            "no device of the context has images"
        );
        ensure!(
            !size.contains(&0),
            InvalidImageSize,
            "an image of {size:?} pixels is empty"
        );
        let mut image = Self {
            target,
            format,
            size,
            strides,
        };
        ensure!(
            devices().any(|device| image.fits(device)),
            InvalidImageSize,
            "{size:?} pixels are too many for {target:?}"
        );

        let layout = Strided::new([0; 3], strides, image.extent(size));
        image.strides = layout
            .map_err(|error| error.with_kind(ErrorKind::InvalidImageDescriptor))?
            .strides;
        let row = image.strides[0];
        let pixel = format.pixel_size();
        ensure!(
            row % pixel == 0,
            InvalidImageDescriptor,
            "a row pitch of {row} is not a whole number of {pixel}-byte pixels"
        );
        Ok(image)
    }

    fn fits(&self, device: &Device) -> bool {
        let caps = &device.caps;
        let plane = caps.max_texture_2d_size;
        let layers = caps.max_texture_array_layers;
        let limits = match self.target {
            Target::Buffer => [caps.max_texel_buffer_elements, 1, 1],
            Target::Texture1d => [plane, 1, 1],
            Target::Texture1dArray => [plane, 1, layers],
            Target::Texture2d => [plane, plane, 1],
            Target::Texture2dArray => [plane, plane, layers],
            Target::Texture3d => caps.max_texture_3d_extent(),
        };
        self.size
            .iter()
            .zip(limits)
            .all(|(&size, limit)| size <= limit as usize)
    }

    /// A region of pixels as bytes, rows and layers.
    pub fn extent(&self, [width, height, depth]: [usize; 3]) -> [usize; 3] {
        [
            width.saturating_mul(self.format.pixel_size()),
            height,
            depth,
        ]
    }

    /// The bytes from its first pixel to its last.
    pub fn span(&self) -> usize {
        self.layout([0; 3]).span(self.extent(self.size))
    }

    /// The bytes that it takes, the gap after its last row included.
    pub fn byte_size(&self) -> usize {
        self.strides[1].saturating_mul(self.size[2])
    }

    pub fn layout(&self, [x, y, z]: [usize; 3]) -> Strided {
        Strided {
            offset: x * self.format.pixel_size() + y * self.strides[0] + z * self.strides[1],
            strides: self.strides,
        }
    }

    pub fn check_usable(&self, device: &Device, access: Access) -> Result<()> {
        let Self {
            format,
            target,
            size,
            ..
        } = self;
        let name = &device.caps.name;
        ensure!(
            device.has(Features::IMAGES),
            InvalidOperation,
            "{name} has no images"
        );
        ensure!(
            self.fits(device),
            InvalidImageSize,
            "{size:?} pixels are too many for {name}"
        );
        let supported = device.supports_format(*format, *target, access);
        ensure!(
            supported,
            ImageFormatNotSupported,
            "{name} lacks {format:?} as a {target:?} for {access:?}"
        );
        Ok(())
    }

    /// The first device that can hold it.
    fn first_device(&self, context: &Context, access: Access) -> Result<usize> {
        match context
            .devices
            .iter()
            .position(|device| self.check_usable(device, access).is_ok())
        {
            Some(index) => Ok(index),
            None => {
                bail!(
                    ImageFormatNotSupported,
                    "no device has {:?} as a {:?} for {access:?}",
                    self.format,
                    self.target
                )
            }
        }
    }
}

impl Memory {
    pub fn texture(
        context: &Arc<Context>,
        image: Image,
        access: Access,
        contents: Contents,
    ) -> Result<Arc<Self>> {
        let first = image.first_device(context, access)?;
        let bytes: usize = image.extent(image.size).iter().product();
        let limit = context.devices[first].caps.max_mem_alloc_size;
        ensure!(
            bytes as u64 <= limit,
            MemObjectAllocationFailure,
            "an image of {bytes} bytes is over the limit of {limit}"
        );

        let template = ResourceTemplate {
            target: image.target,
            format: Some(image.format),
            size: image.size.map(|size| size as u32),
            bind: Device::image_bind(access),
            staging: false,
        };
        // The pitches of data that is only copied do not outlive the copy.
        let tight = Image::new(context, image.target, image.format, image.size, [0; 2])?;
        let kept = if contents.home().is_some() {
            image
        } else {
            tight
        };
        let storage = Storage::new(context, template, kept.byte_size(), contents.home());
        match contents.bytes() {
            Some(bytes) => storage.initialize(first, bytes, image.strides)?,
            None => _ = storage.copy_on(first)?,
        }
        let texture = Arc::new(Self::whole(storage, kept.byte_size(), access, Some(kept)));
        Capture::after_create(&texture, &contents, image.strides);
        Ok(texture)
    }

    /// An image of any shape that starts as a copy of `pixels`, which are laid out as `image` says.
    pub fn image_of(
        context: &Arc<Context>,
        image: Image,
        access: Access,
        pixels: &[u8],
    ) -> Result<Arc<Self>> {
        let contents = Contents::Copy(Self::stage(pixels)?);
        match image.target {
            Target::Buffer => Self::buffer(context, pixels.len(), access, contents, false)?
                .image_over(image, access),
            _ => Self::texture(context, image, access, contents),
        }
    }

    /// An image over this object's pixels: a buffer's bytes, or an image's in another order.
    pub fn image_over(self: &Arc<Self>, image: Image, access: Access) -> Result<Arc<Self>> {
        let device = &self.context().devices[image.first_device(self.context(), access)?];
        let size = image.byte_size();
        let pixel = image.format.pixel_size();
        ensure!(
            size <= self.size,
            InvalidImageSize,
            "an image of {size} bytes does not fit a buffer of {}",
            self.size
        );
        let limit = device.caps.max_mem_alloc_size;
        ensure!(
            (self.offset + size) as u64 <= limit,
            InvalidImageSize,
            "an image has to lie in the first {limit} bytes of its buffer"
        );
        if image.target == Target::Texture2d && !self.storage.is_texture() {
            ensure!(
                device.has_images_from_buffers(),
                InvalidOperation,
                "the device has no 2D images from buffers"
            );
            let row = image.strides[0] / pixel;
            let align = device.caps.linear_image_pitch_alignment as usize;
            ensure!(
                row % align == 0,
                InvalidImageFormatDescriptor,
                "a row pitch of {row} pixels is not a multiple of {align}"
            );
            let align = device.caps.linear_image_base_address_alignment.max(1) as usize * pixel;
            ensure!(
                self.offset % align == 0,
                InvalidImageFormatDescriptor,
                "the buffer's origin is not a multiple of {align}"
            );
            // Gallium describes such an image in 16-bit fields.
            ensure!(
                row.max(image.size[1]) <= u16::MAX.into(),
                InvalidImageSize,
                "a row pitch of {row} pixels is too large"
            );
        }
        Ok(Arc::new(self.part(0, size, access, Some(image))))
    }

    pub fn as_image(&self) -> Result<&Image> {
        match &self.image {
            Some(image) => Ok(image),
            None => bail!(InvalidMemObject, "a buffer was given in place of an image"),
        }
    }

    /// Where a region of this image starts, and its extent as bytes, rows and layers.
    pub fn pixels(
        self: &Arc<Self>,
        origin: [usize; 3],
        region: [usize; 3],
    ) -> Result<(Location, [usize; 3])> {
        let image = self.as_image()?;
        let fits = |axis: usize| {
            region[axis] != 0 && region[axis] <= image.size[axis].saturating_sub(origin[axis])
        };
        ensure!(
            (0..3).all(fits),
            InvalidValue,
            "{region:?} pixels at {origin:?} do not fit an image of {:?}",
            image.size
        );
        let location = if self.storage.is_texture() {
            Location::Pixels(self.clone(), origin)
        } else {
            Location::Bytes(self.clone(), image.layout(origin))
        };
        Ok((location, image.extent(region)))
    }

    /// Where the whole of a buffer or image starts, and its extent.
    pub fn everything(self: &Arc<Self>) -> Result<(Location, [usize; 3])> {
        match &self.image {
            Some(image) => self.pixels([0; 3], image.size),
            None => Ok((
                Location::Bytes(self.clone(), Strided::at(0)),
                [self.size, 1, 1],
            )),
        }
    }

    pub fn view(&self, image: &Image, resource: &Resource) -> View {
        let window = (!self.storage.is_texture()).then(|| Window {
            offset: self.offset as u32,
            size: [image.size[0] as u32, image.size[1] as u32],
            row_stride: image.strides[0] as u32,
        });
        View {
            resource: resource.clone(),
            format: image.format,
            target: image.target,
            window,
        }
    }
}
