//! Loads and stores of packed vectors, which touch only the bytes of their lanes.

use super::super::memory::Location;
use super::super::{Body, Typed, Values};
use super::{Run, ints};
use crate::llvm::types::Ty;
use nilas_ir::vector::BYTES;
use nilas_ir::{Access, Slot, Type, Value};

/// The offsets and sizes of the accesses that cover less than a whole Mach vector, widest first.
fn pieces(bytes: usize) -> impl Iterator<Item = (usize, usize)> {
    [8, 4, 2, 1]
        .into_iter()
        .filter(move |size| bytes & size != 0)
        .map(move |size| (bytes & !(2 * size - 1), size))
}

impl Body<'_, '_> {
    /// Whether a type lies in memory as it does in Mach's vectors.
    pub(in super::super) fn is_stored_packed(&self, ty: Ty) -> bool {
        self.types.packing(ty).is_some() && !self.is_mask(ty)
    }

    pub(in super::super) fn load_vector(&mut self, ty: Ty, from: Location) -> Run {
        let packing = self.types.packing(ty).unwrap_or_default();
        self.load_lanes(packing, self.types.lanes(ty).unwrap_or(0) as usize, from)
    }

    pub(super) fn load_lanes(&mut self, ty: Type, count: usize, from: Location) -> Run {
        let bytes = count * ty.lane().bytes() as usize;
        let part = |start: usize| {
            let from = self.displaced(from, start as u64);
            if bytes - start >= BYTES {
                return self.builder.load_with(ty, from.address, from.access);
            }
            let part = pieces(bytes - start).fold(self.builder.poison(ty), |part, (offset, size)| {
                let (view, from) = (ints(8 * size as u32), self.displaced(from, offset as u64));
                let access = Access { is_partial: size > 1, ..from.access };
                let (part, piece) =
                    (self.view_part(view, part), self.builder.load_with(view.lane(), from.address, access));
                self.builder.insert_lane(part, piece, offset / size)
            });
            self.view_part(ty, part)
        };
        let parts: Values = (0..bytes).step_by(BYTES).map(part).collect();
        Run { ty, count, parts }
    }

    pub(in super::super) fn store_vector(&mut self, run: &Run, to: Location) {
        let bytes = run.count * run.ty.lane().bytes() as usize;
        for (&part, start) in run.parts.iter().zip((0..bytes).step_by(BYTES)) {
            let to = self.displaced(to, start as u64);
            if bytes - start >= BYTES {
                self.builder.store_with(to.address, part, to.access);
                continue;
            }
            for (offset, size) in pieces(bytes - start) {
                let (view, to) =
                    (self.view_part(ints(8 * size as u32), part), self.displaced(to, offset as u64));
                let piece = self.part_lane(view, offset / size);
                self.builder.store_with(to.address, piece, to.access);
            }
        }
    }

    /// `load`, `store`, `gather` or `scatter`. A lane that the mask leaves out goes to the stack instead.
    pub(super) fn masked_access(&mut self, name: &str, ty: Ty, args: &[Typed]) -> Option<Typed> {
        let [data, place, mask] = match (name, args) {
            ("load" | "gather", &[place, .., mask, old]) if old.ty == ty => [old, place, mask],
            ("store" | "scatter", &[new, place, .., mask]) if ty == Ty::VOID => [new, place, mask],
            _ => return None,
        };
        let (count, lane) = (self.types.lanes(data.ty)?, self.types.lane(data.ty).mach());
        let addresses = if matches!(name, "gather" | "scatter") {
            self.types.with_lanes_of(Ty::PTR, data.ty)
        } else {
            Ty::PTR
        };
        let is_typed = place.ty == addresses && mask.ty == self.types.with_lanes_of(Ty::I1, data.ty);
        (is_typed && self.is_stored_packed(data.ty)).then_some(())?;
        let (spare, mut loaded) = (self.builder.sized_slot(Slot { size: 8, align: 8 }), Values::new());
        for index in 0..count as usize {
            let [value, mut address, is_wanted] = [data, place, mask].map(|vector| self.lane(vector, index));
            if addresses == Ty::PTR {
                address = self.offset(address, index as i64 * i64::from(lane.bytes()));
            }
            let address = self.builder.select(is_wanted, address, spare);
            if ty == Ty::VOID {
                self.builder.store_with(address, value, Access::PLAIN);
            } else {
                let found = self.builder.load_with(lane, address, Access::PLAIN);
                loaded.push(self.builder.select(is_wanted, found, value));
            }
        }
        Some(self.of_lanes(ty, &loaded))
    }

    /// The lane at an index that is not constant, through the stack.
    pub(super) fn load_lane(&mut self, run: &Run, index: Value) -> Value {
        let (lane, room) = (run.ty.lane(), run.parts.len().next_power_of_two() * run.ty.lane_count());
        let address = self
            .builder
            .sized_slot(Slot { size: room as u64 * u64::from(lane.bytes()), align: BYTES as u32 });
        let whole = Run { count: run.parts.len() * run.ty.lane_count(), ..run.clone() };
        self.store_vector(&whole, Location { address, access: Access::aligned(run.ty) });
        // An index that is out of range, or poison, must still touch nothing else.
        let index = self.builder.freeze(index);
        let index = self.builder.and(index, room as i64 - 1);
        let address = self.builder.index(address, index, lane.bytes().into());
        self.builder.load(lane, address)
    }
}
