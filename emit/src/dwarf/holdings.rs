//! Which places hold which values, at one point of the code.

use nilas_isa::{FrameSlotId, Operand, Reg, RegSet, VReg};

/// The first holdings are forgotten beyond this many, which keeps the work linear.
const MAX_HOLDINGS: usize = 160;
/// A place's number has 24 bits, and a slot beyond them holds nothing.
const LAST_PLACE: u32 = (1 << 24) - 1;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Place {
    Reg(Reg),
    Slot(FrameSlotId),
}

/// A value, a place, and how many of the value's bytes are there, packed so as to sort in that order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Holding(u64);

#[derive(Default)]
pub struct State {
    holdings: Vec<Holding>,
    /// No other register holds anything.
    occupied: RegSet,
}

impl Place {
    #[inline]
    fn number(self) -> u32 {
        match self {
            Place::Reg(reg) => reg.index() as u32,
            Place::Slot(slot) => slot.as_u32().saturating_add(Reg::COUNT as u32).min(LAST_PLACE),
        }
    }
}

impl Holding {
    #[inline]
    pub fn new(value: VReg, place: Place, bytes: u8) -> Holding {
        Holding(u64::from(value.as_u32()) << 32 | u64::from(place.number()) << 8 | u64::from(bytes))
    }

    #[inline]
    pub fn value(self) -> VReg {
        VReg::from_u32((self.0 >> 32) as u32)
    }

    #[inline]
    pub fn place(self) -> Place {
        let slot = self.place_number().checked_sub(Reg::COUNT as u32);
        slot.map_or(Place::Reg(Reg(self.place_number() as u8)), |slot| {
            Place::Slot(FrameSlotId::from_u32(slot))
        })
    }

    #[inline]
    pub fn bytes(self) -> u8 {
        self.0 as u8
    }

    #[inline]
    pub fn is_in(self, regs: RegSet) -> bool {
        regs.0.unbounded_shr(self.place_number()) & 1 != 0
    }

    #[inline]
    fn place_number(self) -> u32 {
        self.0 as u32 >> 8
    }

    /// The value and the place.
    #[inline]
    fn key(self) -> u64 {
        self.0 >> 8
    }
}

impl Clone for State {
    fn clone(&self) -> State {
        State { holdings: self.holdings.clone(), occupied: self.occupied }
    }

    fn clone_from(&mut self, other: &State) {
        self.holdings.clone_from(&other.holdings);
        self.occupied = other.occupied;
    }
}

impl State {
    #[inline]
    pub fn holdings(&self) -> &[Holding] {
        &self.holdings
    }

    /// Most of it is still in order from the start of the block.
    pub fn sort(&mut self) {
        self.holdings.sort();
    }

    /// Keeps what another state has too, and tells whether that changed anything. Both are sorted.
    pub fn intersect(&mut self, other: &State) -> bool {
        let (length, mut has_narrowed, mut rest) = (self.holdings.len(), false, &other.holdings[..]);
        self.holdings.retain_mut(|holding| {
            while rest.first().is_some_and(|it| it.key() < holding.key()) {
                rest = &rest[1..];
            }
            let Some(&same) = rest.first().filter(|it| it.key() == holding.key()) else { return false };
            has_narrowed |= same < *holding;
            *holding = same.min(*holding);
            true
        });
        has_narrowed || self.holdings.len() < length
    }

    /// What this sorted state becomes on an edge. Parameters are numbered in order, and `known` is
    /// where some are sure to be.
    pub fn across<'a>(
        &'a self,
        params: &[VReg],
        args: &[VReg],
        known: &[Holding],
        passed: &'a mut State,
    ) -> &'a State {
        let (Some(&first), Some(&last)) = (params.first(), params.last()) else { return self };
        passed.holdings.clear();
        passed.occupied = self.occupied;
        // A parameter's value from an earlier round is gone.
        passed.holdings.extend(self.holdings.iter().filter(|it| !(first..=last).contains(&it.value())));
        for (&param, &arg) in params.iter().zip(args) {
            let rest = &self.holdings[self.holdings.partition_point(|it| it.value() < arg)..];
            let own = rest
                .iter()
                .take_while(|it| it.value() == arg)
                .take(MAX_HOLDINGS.saturating_sub(passed.holdings.len()));
            passed.holdings.extend(own.map(|it| Holding::new(param, it.place(), it.bytes())));
        }
        for &holding in known.iter().take(MAX_HOLDINGS.saturating_sub(passed.holdings.len())) {
            passed.holdings.push(holding);
            passed.occupied.0 |= 1u64.unbounded_shl(holding.place_number());
        }
        passed.sort();
        passed.holdings.dedup_by_key(|holding| holding.key());
        passed
    }

    #[inline]
    pub fn forget(&mut self, changed: &mut impl FnMut(VReg), is_lost: impl Fn(Holding) -> bool) {
        self.holdings.retain(|&holding| {
            if is_lost(holding) {
                changed(holding.value());
            }
            !is_lost(holding)
        });
    }

    #[inline]
    pub fn overwrite(&mut self, regs: RegSet, changed: &mut impl FnMut(VReg)) {
        if !(regs & self.occupied).is_empty() {
            self.occupied = self.occupied - regs;
            self.forget(changed, |it| it.is_in(regs));
        }
    }

    #[inline]
    pub fn add(&mut self, holding: Holding, changed: &mut impl FnMut(VReg)) {
        // Its place was just written, so any equal holding is among the last.
        let mut fresh =
            self.holdings.iter().rev().take_while(|it| it.place_number() == holding.place_number());
        if holding.place_number() == LAST_PLACE || fresh.any(|it| it.key() == holding.key()) {
            return;
        }
        if self.holdings.len() >= MAX_HOLDINGS {
            changed(self.holdings.remove(0).value());
        }
        self.holdings.push(holding);
        self.occupied.0 |= 1u64.unbounded_shl(holding.place_number());
        changed(holding.value());
    }

    /// Overwrites a place with so many bytes of whatever the source holds.
    pub fn copy(&mut self, target: Place, source: Option<Place>, bytes: u8, changed: &mut impl FnMut(VReg)) {
        let copies = self.holdings.iter().filter(|it| Some(it.place_number()) == source.map(Place::number));
        let copies: smallvec::SmallVec<[_; 4]> =
            copies.map(|it| Holding::new(it.value(), target, it.bytes().min(bytes))).collect();
        match target {
            Place::Reg(reg) => self.overwrite(reg.into(), changed),
            Place::Slot(_) => self.forget(changed, |it| it.place_number() == target.number()),
        }
        copies.into_iter().for_each(|holding| self.add(holding, changed));
    }
}

#[inline]
pub fn holding_of(operand: &Operand) -> Option<(VReg, Place)> {
    match *operand {
        Operand::Reg(it) => Some((it.vreg, Place::Reg(it.reg?))),
        Operand::Spilled { vreg, slot } => Some((vreg, Place::Slot(slot))),
        _ => None,
    }
}
