//! Whether two things may touch the same memory, and which slots only their own function can reach.

use crate::unit::Unit;
use cranelift_entity::SecondaryMap;
use nilas_ir::{Access, AliasClass, Function, Module, Op, Region, SlotId, Symbol, Traits, Value};

/// How far an address is followed back to its object.
const MAX_STEPS: usize = 12;

/// The object that a pointer leads into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Root {
    Slot(SlotId),
    Symbol(Symbol),
    /// Whatever a parameter, load or call points into. That is never a private slot.
    Opaque(Value),
    /// Too far to follow.
    Any,
}

/// Some bytes of memory.
#[derive(Clone, Copy)]
pub struct Location {
    pub root: Root,
    /// The address, without its constant offsets.
    pub base: Value,
    pub offset: i64,
    /// `None` for all of the object.
    pub size: Option<u64>,
    pub class: AliasClass,
}

impl Location {
    /// All of the object that a pointer leads into.
    #[inline]
    pub fn object(f: &Function, pointer: Value) -> Location {
        let mut location =
            Location { root: Root::Any, base: pointer, offset: 0, size: None, class: AliasClass::ALL };
        let mut value = pointer;
        for _ in 0..MAX_STEPS {
            let inst = &f[value];
            location.root = match inst.op {
                Op::Offset | Op::Alias | Op::Index => {
                    if value == location.base && inst.op != Op::Index {
                        location.base = inst.args[0];
                        location.offset = location.offset.wrapping_add(inst.get());
                    }
                    value = inst.args[0];
                    continue;
                }
                Op::Slot => Root::Slot(inst.get()),
                Op::Symbol | Op::ThreadLocal => Root::Symbol(inst.get()),
                _ => Root::Opaque(value),
            };
            break;
        }
        location
    }

    /// What a load, store, copy, move or fill touches through one of its operands.
    #[inline]
    pub fn of(f: &Function, access: Value, operand: usize) -> Location {
        let inst = &f[access];
        let size = match inst.op {
            Op::Load => Some(inst.ty.bytes().into()),
            Op::Store => Some(f[inst.args[1]].ty.bytes().into()),
            _ => f.as_int(inst.args[2]).map(|length| length as u64),
        };
        Location { size, class: inst.get::<Access>().class, ..Location::object(f, inst.args[operand]) }
    }

    /// Whether every byte of the other is surely one of these.
    pub fn covers(&self, other: &Location) -> bool {
        let (Some(size), Some(other_size)) = (self.size, other.size) else { return false };
        let start = other.offset.wrapping_sub(self.offset) as u64;
        self.base == other.base && start <= size && other_size <= size - start
    }

    /// Whether it lies within a slot, or within data that is surely there.
    pub fn is_always_valid(&self, f: &Function, module: &Module) -> bool {
        let size = match (f[self.base].op, self.root) {
            (Op::Slot, Root::Slot(slot)) => f.slots[slot].size,
            (Op::Symbol, Root::Symbol(symbol)) => module.data_size(symbol),
            _ => return false,
        };
        Location { offset: 0, size: Some(size), ..*self }.covers(self)
    }

    /// The alignment that its address has on every path.
    pub fn sure_align_log2(&self, f: &Function, module: &Module) -> u8 {
        let align = match (f[self.base].op, self.root) {
            (Op::Slot, Root::Slot(slot)) => f.slots[slot].align,
            (Op::Symbol, Root::Symbol(symbol)) => module[symbol].align,
            _ => 1,
        };
        (i64::from(align.max(1)) | self.offset).trailing_zeros() as u8
    }
}

/// How a function uses a slot's address. Each case allows what the ones before it do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub enum Exposure {
    #[default]
    Unused,
    /// Only plain accesses of known bytes.
    Direct,
    Indexed,
    Escaped,
}

/// The facts about memory that hold throughout a function.
#[derive(Default)]
pub struct Aliases {
    exposure: SecondaryMap<SlotId, Exposure>,
    is_read: SecondaryMap<SlotId, bool>,
    /// The highest exposure of any slot.
    pub worst: Exposure,
    /// So many slots, from the first, are out of use for good.
    retired: usize,
    is_valid: bool,
}

impl Aliases {
    /// Starts on another function.
    pub fn reset(&mut self) {
        (self.retired, self.is_valid) = (0, false);
    }

    /// Needed when a slot is added, or an address may have come to pass through a parameter. After other
    /// changes the facts are at worst too cautious.
    pub fn forget(&mut self) {
        self.is_valid = false;
    }

    /// Notes that nothing uses the slots that `is_gone` accepts any more.
    pub fn retire(&mut self, f: &Function, is_gone: impl Fn(SlotId) -> bool) {
        if f.slots.keys().all(|slot| is_gone(slot) || self.exposure[slot] == Exposure::Unused) {
            self.retired = f.slots.len();
        }
    }

    /// Handlers that nothing reaches count too, if they still have a body.
    pub fn update(&mut self, f: &Function) {
        if std::mem::replace(&mut self.is_valid, true) {
            return;
        }
        self.exposure.clear();
        self.is_read.clear();
        self.worst = Exposure::Unused;
        if f.slots.len() == self.retired {
            return;
        }
        for (id, handler) in &f.handlers {
            for &value in f.body(id) {
                for (index, &operand) in f.operands(value).iter().enumerate() {
                    if let Some(slot) = slot_of(f, operand) {
                        let exposure = self.classify(f, value, index, slot);
                        self.expose(slot, exposure);
                    }
                }
            }
            for &arg in handler.edges.iter().flat_map(|edge| f.edge_args(edge)) {
                if let Some(slot) = slot_of(f, arg) {
                    self.expose(slot, Exposure::Escaped);
                }
            }
        }
        self.retire(f, |_| false);
    }

    fn expose(&mut self, slot: SlotId, exposure: Exposure) {
        self.exposure[slot] = self.exposure[slot].max(exposure);
        self.worst = self.worst.max(exposure);
    }

    fn classify(&mut self, f: &Function, user: Value, operand: usize, slot: SlotId) -> Exposure {
        let inst = &f[user];
        match (inst.op, operand) {
            _ if self.exposure[slot] == Exposure::Escaped => Exposure::Escaped,
            (Op::Offset | Op::Index, _) if slot_of(f, user).is_some() => Exposure::Unused,
            (Op::Load | Op::Store | Op::Fill, 0) | (Op::Copy | Op::Move, _)
                if inst.get::<Access>().is_plain() =>
            {
                self.is_read[slot] |= inst.op == Op::Load || operand == 1;
                let location = Location::of(f, user, operand);
                let whole = Location { offset: 0, size: Some(f.slots[slot].size), ..location };
                let is_direct = f[location.base].op == Op::Slot && whole.covers(&location);
                if is_direct { Exposure::Direct } else { Exposure::Indexed }
            }
            _ => Exposure::Escaped,
        }
    }

    #[inline]
    pub fn exposure(&self, slot: SlotId) -> Exposure {
        self.exposure[slot]
    }

    /// Whether only this function's own accesses reach it.
    #[inline]
    pub fn is_private(&self, location: &Location) -> bool {
        matches!(location.root, Root::Slot(slot) if self.exposure[slot] != Exposure::Escaped)
    }

    pub fn is_never_read(&self, location: &Location) -> bool {
        self.is_private(location) && matches!(location.root, Root::Slot(slot) if !self.is_read[slot])
    }
}

#[inline]
fn slot_of(f: &Function, value: Value) -> Option<SlotId> {
    let mut inst = &f[value];
    for _ in 0..MAX_STEPS {
        match inst.op {
            Op::Slot => return Some(inst.get()),
            Op::Offset | Op::Index => inst = &f[inst.args[0]],
            _ => break,
        }
    }
    None
}

/// These answer from `aliases`, which must be up to date.
impl Unit<'_> {
    pub fn may_overlap(&self, a: &Location, b: &Location) -> bool {
        if let (true, Some(a_size), Some(b_size)) = (a.base == b.base, a.size, b.size) {
            let distance = b.offset.wrapping_sub(a.offset) as u64;
            return distance < a_size || distance.wrapping_neg() < b_size;
        }
        let is_data = |symbol| self.module[symbol].as_data().is_some();
        let are_apart = match (a.root, b.root) {
            (Root::Slot(a), Root::Slot(b)) => a != b,
            (Root::Symbol(a), Root::Symbol(b)) => a != b && is_data(a) && is_data(b),
            (Root::Slot(_), Root::Symbol(_)) | (Root::Symbol(_), Root::Slot(_)) => true,
            (Root::Slot(_), Root::Opaque(_)) => self.aliases.is_private(a),
            (Root::Opaque(_), Root::Slot(_)) => self.aliases.is_private(b),
            _ => false,
        };
        !are_apart && self.classes_meet(a.class, b.class)
    }

    fn classes_meet(&self, a: AliasClass, b: AliasClass) -> bool {
        // A class is declared after its parent. Past a sane depth, the answer is yes.
        let (outer, mut inner) = (a.min(b), a.max(b));
        for _ in 0..32 {
            if inner <= outer {
                return inner == outer;
            }
            inner = self.module.alias_classes[inner].parent;
        }
        true
    }

    /// Whether an instruction may change a location, or let another thread's change be seen.
    pub fn may_write(&self, value: Value, location: &Location) -> bool {
        let inst = &self.f[value];
        match inst.op {
            Op::Store | Op::Copy | Op::Move | Op::Fill if inst.get::<Access>().is_plain() => {
                self.may_overlap(&Location::of(self.f, value, 0), location)
            }
            Op::Call => self.reaches(value, self.module.call_effects(self.f, value).writes, location),
            Op::Prefetch | Op::Alloca | Op::StackSave => false,
            _ => inst.has_effect() && !inst.op.is(Traits::EXIT) && !self.aliases.is_private(location),
        }
    }

    /// Whether anything may see a location's contents because of an instruction.
    pub fn may_read(&self, value: Value, location: &Location) -> bool {
        let inst = &self.f[value];
        let is_plain = || inst.get::<Access>().is_plain();
        match inst.op {
            Op::Load if is_plain() => self.may_overlap(&Location::of(self.f, value, 0), location),
            Op::Copy | Op::Move if is_plain() => self.may_overlap(&Location::of(self.f, value, 1), location),
            Op::Store | Op::Fill if is_plain() => false,
            _ => inst.has_effect() && !self.aliases.is_private(location),
        }
    }

    fn reaches(&self, call: Value, region: Region, location: &Location) -> bool {
        !self.aliases.is_private(location)
            && match region {
                Region::Nothing | Region::Private => false,
                Region::Arguments => self.f.operands(call)[1..].iter().any(|&arg| {
                    matches!(self.f[arg].ty, nilas_ir::Type::PTR | nilas_ir::Type::REF)
                        && self.may_overlap(&Location::object(self.f, arg), location)
                }),
                Region::Class(class) => self.classes_meet(class, location.class),
                Region::Everything => true,
            }
    }

    /// Whether a load reads memory that never changes.
    pub fn is_immutable(&self, load: Value, location: &Location) -> bool {
        self.f[load].get::<Access>().is_immutable
            || matches!(location.root, Root::Symbol(symbol)
                if self.module[symbol].as_data().is_some_and(|data| data.is_constant))
    }
}
