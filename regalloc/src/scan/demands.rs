//! Sorts an instruction's operands by what they ask of the scan.

use nilas_isa::{Operand, Reg, RegOperand, RegSet, Role};

/// Some of an instruction's operands, as a bit for each. It yields their indices in the function's pool.
#[derive(Clone, Copy, Default)]
pub struct Picked {
    first: usize,
    bits: u64,
}

impl Iterator for Picked {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let offset = (self.bits != 0).then(|| self.bits.trailing_zeros())?;
        self.bits &= self.bits - 1;
        Some(self.first + offset as usize)
    }
}

/// An instruction's operands, sorted by what they need.
#[derive(Clone, Copy, Default)]
pub struct Demands {
    pub first: usize,
    pub uses: u64,
    pub results: u64,
    /// Those that name their register.
    pub demanding: u64,
    pub tied_results: u64,
    pub tied_uses: u64,
    pub early_results: u64,
    /// Uses must be in these.
    pub inputs: RegSet,
    /// Clobbered, or demanded for results.
    pub lost: RegSet,
    /// Demanded for early results.
    pub early: RegSet,
}

impl Demands {
    #[inline]
    pub fn read(operands: &[Operand], first: usize) -> Demands {
        let mut demands = Demands { first, ..Demands::default() };
        let mut bit = 1;
        for operand in operands {
            match *operand {
                Operand::Reg(RegOperand { role, reg, .. }) => {
                    match role {
                        Role::Use | Role::UseOrSlot | Role::LateUse => demands.uses |= bit,
                        _ => demands.results |= bit,
                    }
                    match (role, reg) {
                        (_, Some(reg)) => demands.add_demand(bit, role, reg),
                        (Role::Tied(source), _) => {
                            demands.tied_results |= bit;
                            demands.tied_uses |= 1 << source;
                        }
                        (Role::EarlyDef, _) => demands.early_results |= bit,
                        _ => {}
                    }
                }
                Operand::Clobbers(regs) => demands.lost |= regs,
                _ => {}
            }
            bit <<= 1;
        }
        demands
    }

    #[inline]
    fn add_demand(&mut self, bit: u64, role: Role, reg: Reg) {
        self.demanding |= bit;
        if role.is_use() {
            return self.inputs.insert(reg);
        }
        self.lost.insert(reg);
        if role == Role::EarlyDef {
            self.early.insert(reg);
        }
    }

    #[inline]
    pub fn pick(&self, bits: u64) -> Picked {
        Picked { first: self.first, bits }
    }
}
