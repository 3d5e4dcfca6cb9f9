//! Physical registers. No two overlap, and a target has at most 32 of each class.

/// Integer registers are numbered from 0 and float registers from 32.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Reg(pub u8);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum RegClass {
    Int,
    /// Floats and vectors.
    Float,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct RegSet(pub u64);

/// What the allocator needs to know of a target's registers.
#[derive(Debug)]
pub struct RegisterFile {
    pub allocatable: RegSet,
    /// What a function must preserve for its caller.
    pub callee_saved: RegSet,
    /// Those of `callee_saved` that keep only their lower 8 bytes.
    pub half_saved: RegSet,
    /// Not allocated in a function that needs one.
    pub frame_pointer: Reg,
    /// Not allocated in a function that both realigns its stack and moves the stack pointer.
    pub base_pointer: Reg,
    /// Taken only when others of their kind are busy: they encode longer, or instructions demand them.
    pub last_choice: RegSet,
}

impl Reg {
    pub const COUNT: usize = 64;

    pub const fn int(number: u8) -> Reg {
        Reg(number)
    }

    pub const fn float(number: u8) -> Reg {
        Reg(32 + number)
    }

    /// So many consecutive registers, from this one up.
    pub const fn and_following<const COUNT: usize>(self) -> [Reg; COUNT] {
        let (mut regs, mut index) = ([self; COUNT], 0);
        while index < COUNT {
            regs[index].0 += index as u8;
            index += 1;
        }
        regs
    }

    #[inline]
    pub const fn class(self) -> RegClass {
        if self.0 < 32 { RegClass::Int } else { RegClass::Float }
    }

    /// Its number within its class.
    #[inline]
    pub const fn number(self) -> u8 {
        self.0 % 32
    }

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize % Reg::COUNT
    }
}

impl RegClass {
    #[inline]
    pub const fn all(self) -> RegSet {
        RegSet(0xffff_ffff << (32 * self as u32))
    }
}

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);

    pub const fn of(regs: &[Reg]) -> RegSet {
        let (mut bits, mut index) = (0, 0);
        while index < regs.len() {
            bits |= 1 << regs[index].0;
            index += 1;
        }
        RegSet(bits)
    }

    /// From `first` to `last`, both included.
    pub const fn range(first: Reg, last: Reg) -> RegSet {
        RegSet(u64::MAX >> (63 - last.0) & u64::MAX << first.0)
    }

    pub const fn union(self, other: RegSet) -> RegSet {
        RegSet(self.0 | other.0)
    }

    pub const fn without(self, other: RegSet) -> RegSet {
        RegSet(self.0 & !other.0)
    }

    #[inline]
    pub fn contains(self, reg: Reg) -> bool {
        self.0 >> reg.index() & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, reg: Reg) {
        self.0 |= 1 << reg.index();
    }

    #[inline]
    pub fn remove(&mut self, reg: Reg) {
        self.0 &= !(1 << reg.index());
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    #[inline]
    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros() as u8))
    }

    /// From the lowest up.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> {
        std::iter::from_fn(move || self.first().inspect(|_| self.0 &= self.0 - 1))
    }
}

impl From<Option<Reg>> for RegSet {
    #[inline]
    fn from(reg: Option<Reg>) -> RegSet {
        reg.map_or(RegSet::EMPTY, RegSet::from)
    }
}

impl From<Reg> for RegSet {
    #[inline]
    fn from(reg: Reg) -> RegSet {
        RegSet(1 << reg.index())
    }
}

impl std::ops::BitOr for RegSet {
    type Output = RegSet;
    #[inline]
    fn bitor(self, other: RegSet) -> RegSet {
        self.union(other)
    }
}

impl std::ops::BitOrAssign for RegSet {
    #[inline]
    fn bitor_assign(&mut self, other: RegSet) {
        self.0 |= other.0;
    }
}

impl std::ops::BitAnd for RegSet {
    type Output = RegSet;
    #[inline]
    fn bitand(self, other: RegSet) -> RegSet {
        RegSet(self.0 & other.0)
    }
}

impl std::ops::Sub for RegSet {
    type Output = RegSet;
    #[inline]
    fn sub(self, other: RegSet) -> RegSet {
        self.without(other)
    }
}
