//! What a target tells the legaliser.

use nilas_ir::{Function, Inst, LayoutId, Module, Type};
use smallvec::SmallVec;

/// A target, with the extensions that one function may use.
pub trait Target {
    /// Whether lowering has rules for an instruction whose first operand, if any, has this type.
    ///
    /// It is asked only of arithmetic, comparisons and conversions that have no `i128` in them, and of
    /// `atomic`. What is refused is done at a wider type, from other operations, or by a call. At `i32`
    /// and `i64` a target must have `add`, `sub`, `mul`, the divisions, the bitwise operations, the
    /// shifts and `icmp`; at `i64` also `umulh`; and every `zext`, `sext` and `trunc`.
    fn is_native(&self, inst: &Inst, operand: Type) -> bool;

    /// Whether lowering has rules for an instruction that works on lanes. Any that is refused is built
    /// from others, or done one lane at a time.
    ///
    /// A target that has any must have the bitwise operations, `extract_lane` of lane 0, and either
    /// `insert_lane`, or that into lane 0 of `poison` and the shuffles that interleave. It is asked only
    /// about shifts whose counts are in range, and about extensions to twice the width.
    fn has_vector_operation(&self, _function: &Function, _inst: &Inst) -> bool {
        false
    }

    fn abi(&self) -> &'static Abi;

    /// Inline assembly that loads the stack protector's secret into `$0`.
    fn stack_secret(&self) -> &'static str;

    /// The widest type that loads and stores well, for copying memory.
    fn copy_type(&self) -> Type {
        Type::F128
    }

    /// If not, legalising merges no accesses, and the pieces of a copy never overlap.
    fn has_fast_misaligned_accesses(&self) -> bool {
        true
    }
}

/// The parts of the C ABI that are settled in Mach.
pub struct Abi {
    /// How a C struct is passed as an argument.
    pub classify_argument: fn(&Module, LayoutId) -> StructClass,
    /// How one is returned. Unless in registers, that is through a result pointer.
    pub classify_result: fn(&Module, LayoutId) -> StructClass,
    /// How many results of each kind fit in registers. With more, all go through a result pointer.
    pub int_results: usize,
    pub float_results: usize,
    pub f80_results: usize,
    /// Whether a register holds 128 bits. If not, every type of that width is split and passed as an `i128` is.
    pub has_wide_floats: bool,
    pub words: Option<WordAbi>,
    pub va_list: VaList,
}

/// An ABI that passes everything as integer words or by reference, and copies nothing onto the stack.
/// Only named floats and flat structs take float registers, and only while enough registers are left.
#[derive(Clone, Copy)]
pub struct WordAbi {
    /// How many take arguments: integer ones, and float ones.
    pub registers: [usize; 2],
    /// How many results fit in registers of both kinds together.
    pub results: usize,
    /// The members of a struct that is flat. Any other is as `classify_argument` says.
    pub flatten: fn(&Module, LayoutId) -> Option<Parts>,
}

pub type Parts = SmallVec<[StructPart; 4]>;

impl Abi {
    /// Whether legalising splits a value of this type into two `i64`s.
    #[inline]
    pub(super) fn is_pair(&self, ty: Type) -> bool {
        ty.bits() == 128 && (ty == Type::I128 || !self.has_wide_floats)
    }
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum StructClass {
    /// A register for each part if enough are left, or else the stack for all.
    Registers(Parts),
    /// Copied among the stack arguments.
    Stack,
    /// As a pointer to a copy that the caller makes.
    Reference,
}

/// The last part may reach past the end of its struct; those bytes are not touched.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct StructPart {
    pub offset: u32,
    pub ty: Type,
}

/// A `va_list` that walks areas of saved registers, and then the stack. Lowering does `va_start`.
pub struct VaList {
    pub size: u32,
    /// The offset of the pointer to the next stack argument.
    pub stack_field: u32,
    /// The areas for integers and for floats. Without them, every argument is on the stack.
    pub save_areas: Option<[SaveArea; 2]>,
    /// Once an argument has not fitted in an area, no later one is taken from it.
    pub overflow_closes_area: bool,
    /// An argument that is aligned to 16 bytes starts at an even integer register.
    pub aligns_register_pairs: bool,
    /// A struct of floats is aligned only as one of them is, whatever its layout asks.
    pub aligns_floats_as_members: bool,
}

impl VaList {
    /// Only a pointer to the next argument.
    pub const POINTER: VaList = VaList {
        size: 8,
        stack_field: 0,
        save_areas: None,
        overflow_closes_area: false,
        aligns_register_pairs: false,
        aligns_floats_as_members: false,
    };
}

pub struct SaveArea {
    /// The offset of a pointer. The next register is at that pointer plus the cursor.
    pub base_field: u32,
    /// The offset of the cursor, a signed `i32`.
    pub cursor_field: u32,
    /// The cursor's value once every register is used.
    pub limit: i32,
    /// The bytes that one register takes.
    pub stride: u32,
}

/// A scalar of a layout, for a target's classification.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Leaf {
    pub offset: u64,
    pub ty: Type,
}

/// The distinct scalars of a layout, by offset. It takes time in proportion to the layout's size, so
/// rule out large ones first.
pub fn leaves(module: &Module, layout: LayoutId) -> Vec<Leaf> {
    use nilas_ir::Shape;
    let (mut found, mut pending) = (Vec::new(), vec![(0, layout)]);
    // Unions of unions can name one part exponentially often.
    let mut seen = rustc_hash::FxHashSet::default();
    while let Some((offset, id)) = pending.pop() {
        if module.layouts[id].size == 0 || !seen.insert((offset, id)) {
            continue;
        }
        match module.layouts[id].shape {
            Shape::Scalar(ty) => found.push(Leaf { offset, ty }),
            Shape::Opaque => found.extend(
                (0..module.layouts[id].size).map(|index| Leaf { offset: offset + index, ty: Type::I8 }),
            ),
            Shape::Array { element, count } => {
                pending
                    .extend((0..count).map(|index| (offset + index * module.layouts[element].size, element)));
            }
            Shape::Fields(ref fields) | Shape::Union(ref fields) => {
                pending.extend(fields.iter().map(|field| (offset + field.offset, field.layout)))
            }
        }
    }
    found.sort_by_key(|leaf| leaf.offset);
    found
}
