//! Loads and stores that overlap or lie side by side, which compilers forward, drop, move and merge.

use super::super::memory::*;
use super::super::tree::*;
use super::super::types::{Base, Type};
use super::statements::MAX_GROUP_SIZE;
use super::{Generator, Mix};
use crate::pipe::Features;

pub const ACCESSES: &Mix = &[
    (8, Generator::store),
    (6, Generator::load),
    (2, Generator::copy),
    (3, Generator::neighbours),
];
pub const POINTING: &Mix = &[(4, Generator::point)];

/// How many places are remembered, to be accessed again.
const RECENT: usize = 4;

impl Generator {
    fn layout(&mut self) -> Layout {
        let scalar = self.scalar_type(Base::Int);
        let aligned = scalar.with_width(self.one_of(&[2, 4, 4, 8]).min(16 / scalar.size()));
        match self.below(20) {
            0..=8 => Layout::Array(scalar),
            9..=11 => Layout::Array(aligned),
            12..=13 => Layout::Components(aligned),
            14..=15 => Layout::Unaligned(scalar.with_width(self.within(2..5))),
            16 => Layout::Rows(self.one_of(&[4, 4, 8, 16])),
            17..=18 => Layout::Records,
            _ => Layout::Packed,
        }
    }

    /// In place of local memory, a device with too little of it gets global memory.
    pub(super) fn new_object(&mut self, space: Space, is_shared: bool) -> usize {
        let needed = (self.declared.objects.len() + 1) * MAX_GROUP_SIZE * OBJECT_SIZE;
        let space = match space {
            Space::Local if needed > self.declared.target.max_local_size => Space::Global,
            _ => space,
        };
        let layout = match self.layout() {
            _ if space == Space::Constant => Some(Layout::DWORDS),
            Layout::Unaligned(_) => None,
            layout => self.chance(85).then_some(layout),
        };
        let is_zeroed = space == Space::Private && self.chance(30);
        self.declared.objects.push(Object {
            space,
            layout,
            is_zeroed,
            is_shared,
        });
        self.declared.objects.len() - 1
    }

    /// Gives each work-item an object in each of these spaces.
    pub(super) fn add_objects(&mut self, spaces: &[Space]) {
        for &space in spaces {
            let object = self.new_object(space, false);
            self.scope.addresses.push(Address::Object(object));
            if self.declared.objects[object].space == Space::Global {
                self.scope.addresses.push(Address::Alias(object));
            }
        }
    }

    /// Adds a pointer for each object, which is generic at times.
    pub(super) fn add_pointers(&mut self) {
        for address in self.scope.addresses.clone() {
            let (Address::Object(object), space) = (address, self.declared.space(address)) else {
                continue;
            };
            let is_generic = space != Space::Constant
                && self.has(Features::GENERIC_ADDRESS_SPACE)
                && self.chance(40);
            self.scope
                .addresses
                .push(Address::Pointer(self.declared.pointers.len()));
            self.declared.pointers.push(Pointer {
                space: if is_generic { Space::Generic } else { space },
                fallback: Some(object),
            });
        }
    }

    /// An address in scope, of those whose space passes a test.
    pub(super) fn address(&mut self, accepts: impl Fn(Space) -> bool) -> Option<Address> {
        let addresses = self.scope.addresses.iter().copied();
        self.any(Vec::from_iter(
            addresses.filter(|&it| accepts(self.declared.space(it))),
        ))
    }

    /// An address that a pointer of this space can hold.
    pub(super) fn pointee(&mut self, pointer: Space) -> Option<Address> {
        self.address(|space| {
            space == pointer || pointer == Space::Generic && space != Space::Constant
        })
    }

    pub(super) fn place_in(&mut self, address: Address, layout: Layout) -> Place {
        // A few elements make it likely that two places overlap.
        let bound = self.one_of(&[2, 4, 4, layout.len()]).min(layout.len());
        let first = self
            .one_of(&[0, 0, 1, 2, layout.len()])
            .min(layout.len() - bound);
        Place {
            address,
            layout,
            first,
            index: self.index(bound),
            member: self.below(layout.member_count()),
            subscript: self.weighted(&[
                (3, Subscript::Sum),
                (4, Subscript::Moved),
                (1, Subscript::Negative),
            ]),
        }
    }

    /// Often one that was accessed a little earlier. There must be an address that may be written.
    pub(super) fn place(&mut self, is_written: bool) -> Place {
        let accepts = |space| !is_written || space != Space::Constant;
        let recent = self
            .scope
            .places
            .iter()
            .filter(|it| accepts(self.declared.space(it.address)));
        let recent = self.any(Vec::from_iter(recent.cloned()));
        let address = self
            .address(accepts)
            .expect("constant memory is never the only kind");
        let place = match (self.below(10), recent) {
            (0..=2, Some(place)) => place,
            (3, Some(place)) => Place { address, ..place },
            (choice, _) => {
                let own = match address {
                    Address::Object(number) if choice < 7 => self.declared.objects[number].layout,
                    _ => None,
                };
                let layout = own.unwrap_or(self.layout());
                self.place_in(address, layout)
            }
        };
        self.scope.places.insert(0, place.clone());
        self.scope.places.truncate(RECENT);
        place
    }

    fn store_to(&mut self, place: Place) -> Block {
        let value = match self.chance(15) {
            true => self.constant(place.ty()),
            false => self.value(place.ty(), 1),
        };
        vec![Statement::Store(place, value)]
    }

    fn store(&mut self) -> Block {
        let place = self.place(true);
        self.store_to(place)
    }

    fn load(&mut self) -> Block {
        let place = self.place(false);
        self.emit(place.load())
    }

    fn copy(&mut self) -> Block {
        let to = self.place(true);
        match (to.layout, self.address(|_| true)) {
            (Layout::Unaligned(_), _) | (_, None) => Vec::new(),
            (layout, Some(from)) => vec![Statement::Copy([to, self.place_in(from, layout)].into())],
        }
    }

    /// Accesses to elements that are next to each other, with others among them that may overlap.
    fn neighbours(&mut self) -> Block {
        let mut place = self.place(true);
        let ty = self
            .scalar_type(Base::Int)
            .with_width(self.one_of(&[1, 1, 1, 2]));
        (place.layout, place.member) = (Layout::Array(ty), 0);
        let len = place.layout.len();
        let count = self.within(2..6).min(len - 1);
        place.index.bound = place.index.bound.min(len + 1 - count);
        let first = self.below(len + 2 - count - place.index.bound);
        // These only look like neighbours, since the sum may wrap round.
        let wraps = self.chance(15);
        let mut offsets = Vec::from_iter(0..count);
        if self.chance(40) {
            offsets.swap(self.below(count), self.below(count));
            offsets.push(self.below(count));
        }

        let stores = self.one_of(&[0, 0, 50, 100, 100]);
        let mut block = Vec::new();
        for offset in offsets {
            let mut place = Place {
                first: first + offset,
                ..place.clone()
            };
            if wraps {
                let value =
                    Value::alu("iadd", Type::UINT, [place.index.value, Value::uint(offset)]);
                (place.first, place.index) = (0, Index { value, bound: len });
            }
            self.scope.places[0] = place.clone();
            block.extend(match self.chance(stores) {
                true => {
                    let value = self.value(ty, 0);
                    vec![Statement::Store(place, value)]
                }
                false => self.emit(place.load()),
            });
            match self.below(12) {
                0..=1 => block.extend(self.store()),
                2 => block.extend(self.load()),
                3 => block.extend(self.own_atomic()),
                _ => {}
            }
        }
        block
    }

    fn point(&mut self) -> Block {
        let pointers = self
            .scope
            .addresses
            .iter()
            .filter_map(|&address| match address {
                Address::Pointer(it) if self.declared.pointers[it].fallback.is_some() => Some(it),
                _ => None,
            });
        let Some(pointer) = self.any(Vec::from_iter(pointers)) else {
            return Vec::new();
        };
        let address = self.pointee(self.declared.pointers[pointer].space);
        vec![Statement::Point(
            pointer,
            address.filter(|_| self.chance(85)),
        )]
    }

    /// Makes most objects show in the results. The host reads the global ones itself.
    pub(super) fn emit_objects(&mut self) -> Block {
        let mut block = Vec::new();
        for address in self.scope.addresses.clone() {
            let is_hidden = matches!(self.declared.space(address), Space::Private | Space::Local);
            if matches!(address, Address::Object(_)) && is_hidden && self.chance(85) {
                block.extend(self.for_each(OBJECT_DWORDS, |this, index| {
                    this.emit(Place::element(address, Type::UINT, 0, index).load())
                }));
            }
        }
        block
    }
}
