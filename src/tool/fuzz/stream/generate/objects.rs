//! Choosing buffers and images, and making new ones.

use super::Generator;
use crate::core::Device;
use crate::pipe::{Access, Format, Target};
use crate::tool::fuzz::stream::commands::*;
use crate::tool::fuzz::stream::devices::TARGETS;
use crate::tool::fuzz::stream::program::{Class, ImageType};
use crate::tool::fuzz::stream::theme::Scale;

/// Once there are so many objects to choose from, a new one is rare.
const ENOUGH: usize = 5;
/// The most bytes in a large image.
const LARGE_IMAGE: usize = 2 << 20;

impl Generator<'_> {
    fn add(&mut self, object: Object) -> usize {
        self.stream.objects.push(object);
        self.stream.objects.len() - 1
    }

    /// One of the objects that suit, or `None` if it is time for a new one.
    pub fn existing(&mut self, suits: impl Fn(&Stream, usize) -> bool) -> Option<usize> {
        let all = LOG + 1..self.stream.objects.len();
        let suitable = Vec::from_iter(all.filter(|&object| suits(&self.stream, object)));
        let odds = if suitable.len() < ENOUGH { 3 } else { 12 };
        let is_kept = !self.random.one_in(odds);
        self.random.any(suitable).filter(|_| is_kept)
    }

    pub fn new_buffer(&mut self, size: usize) -> usize {
        use Start::*;
        let start = self.random.pick(&[
            CopyHostPtr,
            CopyHostPtr,
            UseHostPtr,
            AllocHostPtr,
            Fill,
            Launch,
        ]);
        // A large launch would need a variant of its own.
        let is_unfit = start == Launch && (size % 4 != 0 || size >= 16 << 10);
        self.add(Object {
            storage: Storage::Own(if is_unfit { CopyHostPtr } else { start }),
            size,
            image: None,
        })
    }

    /// At least one dword.
    pub fn buffer_size(&mut self) -> usize {
        let size = match self.theme.scale {
            Scale::Small => 4 * self.random.size(768),
            Scale::Medium => (32 << 10) + 4 * self.random.size(1024),
            // Drivers and Trefoil take other paths from a few MiB on.
            Scale::Large if self.random.one_in(16) => (8 << 20) + 4 * self.random.size(1 << 16),
            Scale::Large => (64 << 10) + 4 * self.random.size(1 << 18),
        };
        size + self.random.pick(&[0, 0, 0, 1, 2, 3])
    }

    /// A part of a buffer that has at least `least` bytes, and starts at a multiple of `alignment`.
    fn new_sub_buffer(&mut self, parent: usize, least: usize, alignment: usize) -> usize {
        let room = self.stream.objects[parent].size;
        let alignment = alignment.max(Device::BASE_ALIGN);
        let offset = alignment * self.random.offset((room - least) / alignment);
        let size = self.random.part(room - offset).max(least);
        self.add(Object {
            storage: Storage::Within { parent, offset },
            size,
            image: None,
        })
    }

    /// A buffer that suits. A new buffer of its own storage and of `size` bytes must.
    pub fn buffer_that(&mut self, size: usize, suits: impl Fn(&Stream, usize) -> bool) -> usize {
        let is_buffer = |stream: &Stream, object: usize| stream.objects[object].image.is_none();
        if let Some(buffer) = self.existing(|stream, it| is_buffer(stream, it) && suits(stream, it))
        {
            return buffer;
        }
        if self.random.one_in(2) {
            let parent = self.whole_buffer(4, &|_, _| true);
            let part = self.new_sub_buffer(parent, 4, 1);
            if suits(&self.stream, part) {
                return part;
            }
            self.stream.objects.pop();
        }
        self.new_buffer(size)
    }

    pub fn any_buffer(&mut self) -> usize {
        let size = self.buffer_size();
        self.buffer_that(size, |stream, it| stream.objects[it].size >= 4)
    }

    /// A buffer with its own storage, of at least `size` bytes.
    fn whole_buffer(&mut self, size: usize, suits: &dyn Fn(&Stream, usize) -> bool) -> usize {
        let existing = self.existing(|stream, index| {
            let object = stream.objects[index];
            let is_whole = object.image.is_none() && object.parent().is_none();
            is_whole && object.size >= size && suits(stream, index)
        });
        existing.unwrap_or_else(|| {
            let size = self.buffer_size().max(size + self.random.offset(1024));
            self.new_buffer(size)
        })
    }

    /// The formats of a target that allow an access.
    pub fn formats(&self, target: Target, access: Access) -> impl Iterator<Item = Format> + '_ {
        let suits = move |kind: &&(Format, Target, Access)| (kind.1, kind.2) == (target, access);
        self.limits.images.iter().filter(suits).map(|kind| kind.0)
    }

    fn image_size(&mut self, target: Target, format: Format) -> [usize; 3] {
        let limits = self.limits.image_size(target);
        let axes = Vec::from_iter((0..3).filter(|&axis| limits[axis] > 1));
        let most = [300, 70, 20][axes.len() - 1];
        let mut size = limits.map(|limit| self.random.size(limit.min(most)));
        if self.theme.scale != Scale::Large {
            return size;
        }
        // One axis is as long as it may be, or the area takes more than 16 bits.
        let pixels = LARGE_IMAGE / format.pixel_size();
        let long = self.random.pick(&axes);
        size[long] = match self.random.one_in(2) {
            true => limits[long].min(pixels),
            false => limits[long]
                .min(pixels)
                .min(300 + self.random.size(1 << 17)),
        };
        size = std::array::from_fn(|axis| if axis == long { size[axis] } else { 1 });
        for &axis in axes.iter().filter(|&&axis| axis != long) {
            let room = pixels / size.iter().product::<usize>();
            size[axis] = self.random.part(room.min(limits[axis]).min(300));
        }
        size
    }

    /// Pitches for an image, with rows that are a multiple of `alignment` pixels apart.
    fn image_strides(&mut self, image: &Image, alignment: usize) -> [usize; 2] {
        let [width, height, depth] = image.size;
        let mut gap = |most| self.random.below(2) * self.random.size(most);
        let has_rows = height * depth > 1;
        let row = (width + usize::from(has_rows) * gap(20)).next_multiple_of(alignment);
        let row = row * image.format.pixel_size();
        [row, row * (height + usize::from(depth > 1) * gap(3))]
    }

    fn new_texture(&mut self, mut image: Image) -> usize {
        let start = self.random.pick(&[
            Start::CopyHostPtr,
            Start::CopyHostPtr,
            Start::CopyHostPtr,
            Start::UseHostPtr,
        ]);
        // An image that kernels only read would show little of its addressing if it were filled.
        let is_filled = image.access.writes() && self.random.one_in(6);
        image.strides = match is_filled {
            true => Layout::tight(image.extent(image.size)).strides,
            false => self.image_strides(&image, 1),
        };
        self.add(Object {
            storage: Storage::Own(if is_filled { Start::Fill } else { start }),
            size: image.strides[1] * image.size[2],
            image: Some(image),
        })
    }

    /// An image over a buffer whose storage `suits`.
    fn new_window(&mut self, mut image: Image, suits: &dyn Fn(&Stream, usize) -> bool) -> usize {
        let (pitch_alignment, base_alignment) = match image.target {
            Target::Texture2d => (self.limits.pitch_alignment, self.limits.base_alignment),
            _ => (1, 1),
        };
        image.strides = self.image_strides(&image, pitch_alignment);
        let size = image.strides[1];
        let mut parent = self.whole_buffer(size, suits);
        if self.random.one_in(2) {
            parent = self.new_sub_buffer(parent, size, base_alignment * image.format.pixel_size());
        }
        self.add(Object {
            storage: Storage::Within { parent, offset: 0 },
            size,
            image: Some(image),
        })
    }

    fn can_be_window(&self, image: &Image) -> bool {
        // Gallium keeps such an image's pitch and height in 16 bits.
        let fits = image.size.iter().all(|&size| size < 60000);
        image.target == Target::Texture2d && self.limits.has_images_from_buffers && fits
    }

    /// A new image like `image`, but for its strides. If it lies in a buffer, that `suits`.
    fn new_image(&mut self, image: Image, suits: &dyn Fn(&Stream, usize) -> bool) -> usize {
        let is_wanted = self.theme.prefers_windows || self.random.one_in(4);
        match image.target == Target::Buffer || self.can_be_window(&image) && is_wanted {
            true => self.new_window(image, suits),
            false => self.new_texture(image),
        }
    }

    /// An image in one of some formats, of which there is at least one that allows `access`.
    pub fn image_that(
        &mut self,
        target: Target,
        access: Access,
        has_format: impl Fn(Format) -> bool,
        suits: impl Fn(&Stream, usize) -> bool,
    ) -> usize {
        let fits =
            |it: Image| it.target == target && it.access.allows(access) && has_format(it.format);
        let existing = self.existing(|stream, index| {
            stream.objects[index].image.is_some_and(fits) && suits(stream, index)
        });
        if let Some(image) = existing {
            return image;
        }
        let formats = Vec::from_iter(self.formats(target, access).filter(|&it| has_format(it)));
        let format = self.random.pick(&formats);
        let allows_both = self
            .formats(target, Access::ReadWrite)
            .any(|it| it == format);
        let image = Image {
            target,
            format,
            size: self.image_size(target, format),
            strides: [0; 2],
            access: match allows_both && !self.random.one_in(4) {
                true => Access::ReadWrite,
                false => access,
            },
        };
        self.new_image(image, &suits)
    }

    pub fn image_of_type(
        &mut self,
        ImageType { target, class }: ImageType,
        access: Access,
        suits: impl Fn(&Stream, usize) -> bool,
    ) -> usize {
        self.image_that(target, access, |format| Class::of(format) == class, suits)
    }

    /// `None` if the device has no images.
    pub fn any_image(&mut self) -> Option<usize> {
        if let Some(image) = self.existing(|stream, it| stream.objects[it].image.is_some()) {
            return Some(image);
        }
        let has_formats = |&target: &Target| self.formats(target, Access::Read).next().is_some();
        let targets = Vec::from_iter(TARGETS.into_iter().filter(has_formats));
        let target = self.random.any(targets)?;
        Some(self.image_that(target, Access::Read, |_| true, |_, _| true))
    }

    /// A new image that has another order of channels or another type, and is otherwise the same.
    pub fn with_other_format(&mut self, object: usize, access: Access) -> Option<usize> {
        let image = self.stream.image(object);
        let own = image.format;
        let is_near = |other: &Format| {
            Class::of(*other) == Class::of(own)
                && (other.order == own.order) != (other.channel_type == own.channel_type)
        };
        let has_same_size = |other: &Format| other.pixel_size() == own.pixel_size();
        let near = Vec::from_iter(self.formats(image.target, access).filter(is_near));
        let alike = self.random.any(near.iter().copied().filter(has_same_size));
        let alike = alike.filter(|_| self.random.one_in(2));
        // A packed format has no neighbour.
        let of_class = self.formats(image.target, access);
        let of_class = Vec::from_iter(of_class.filter(|&it| Class::of(it) == Class::of(own)));
        let format = match alike.or_else(|| self.random.any(near)) {
            Some(format) if !self.random.one_in(6) => format,
            _ => self.random.any(of_class)?,
        };
        let image = Image {
            format,
            access,
            ..image
        };

        // The same storage can be seen as sRGB and as linear, or in any format if it is a buffer.
        let old = self.stream.objects[object];
        let is_same_layout = has_same_size(&format);
        let is_compatible = format.channel_type == own.channel_type
            && format.order.letters() == own.order.letters()
            && image.target == Target::Texture2d;
        let parent = match old.parent() {
            Some(parent) if self.stream.objects[parent].image.is_none() => {
                Some(parent).filter(|_| is_same_layout)
            }
            _ => Some(object).filter(|_| is_compatible),
        };
        Some(match parent {
            Some(parent) => self.add(Object {
                storage: Storage::Within { parent, offset: 0 },
                size: old.size,
                image: Some(image),
            }),
            None => self.new_image(image, &|_, _| true),
        })
    }

    /// A new image of the same format, which has another size along one axis or other storage.
    pub fn with_other_view(&mut self, object: usize) -> usize {
        let mut image = self.stream.image(object);
        let limits = self.limits.image_size(image.target);
        let axis = self.random.any((0..3).filter(|&axis| limits[axis] > 1));
        let size = &mut image.size[axis.unwrap_or(0)];
        // Code that wraps coordinates depends on whether a size is a power of two.
        *size = match self.random.below(4) {
            0 => *size,
            2 if self.theme.prefers_windows => *size,
            1 => self.random.size(2 * *size).min(64),
            _ if size.is_power_of_two() => (*size + self.random.size(*size)).max(3) | 1,
            _ => 1 << size.ilog2(),
        }
        .min(limits[axis.unwrap_or(0)]);

        let root = self.stream.span(object).root;
        let is_window = self.stream.objects[root].image.is_none();
        if is_window && self.can_be_window(&image) && !self.random.one_in(4) {
            return self.new_window(image, &|_, buffer| buffer == root);
        }
        self.new_image(image, &|_, buffer| buffer == root)
    }
}
