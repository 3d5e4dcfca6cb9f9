//! What a target tells the legaliser.

use nilas_ir::{Inst, LayoutId, Module, Type};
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

    fn abi(&self) -> &'static Abi;

    /// Inline assembly that loads the stack protector's secret into `$0`.
    fn stack_secret(&self) -> &'static str;

    /// The widest type that loads and stores well at any alignment, for copying memory.
    fn copy_type(&self) -> Type {
        Type::F128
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
    pub va_list: VaList,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum StructClass {
    /// A register for each part if enough are left, or else the stack for all.
    Registers(SmallVec<[StructPart; 4]>),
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
            Shape::Fields(ref fields) => {
                pending.extend(fields.iter().map(|field| (offset + field.offset, field.layout)))
            }
        }
    }
    found.sort_by_key(|leaf| leaf.offset);
    found
}
