//! Aggregate types, and the types that cross a call.

use super::scanner::Scanner;
use crate::System;
use nilas_ir::{Aggregate, Layout, LayoutId, Module, Op, Param, Passing, Position, Result, Shape, Type};
use rustc_hash::FxHashMap;

/// A name may be defined again, as it is when several files are read as one.
#[derive(Default)]
pub struct Aggregates<'a>(FxHashMap<&'a str, Vec<(Position, LayoutId)>>);

/// How a parameter, an argument or a result crosses a call.
#[derive(Clone, Copy, PartialEq)]
pub enum AbiType {
    Base(Type),
    /// It travels as a `w`, which the sender extends.
    Narrow {
        ty: Type,
        extension: Op,
    },
    /// The same, but on the stack it takes only its own size.
    Packed {
        ty: Type,
        extension: Op,
    },
    Aggregate(LayoutId),
    Environment,
}

impl AbiType {
    /// The type of a temporary that holds it.
    pub fn class(self) -> Type {
        match self {
            AbiType::Base(ty) => ty,
            AbiType::Narrow { .. } | AbiType::Packed { .. } => Type::I32,
            AbiType::Aggregate(_) | AbiType::Environment => Type::I64,
        }
    }

    pub fn param(self) -> Param {
        match self {
            AbiType::Aggregate(layout) => Param::c_struct(layout),
            AbiType::Environment => Param { ty: Type::I64, passing: Passing::Environment },
            AbiType::Packed { ty, extension: Op::Sext } => Param { ty, passing: Passing::SignExtend },
            AbiType::Packed { ty, .. } => Param { ty, passing: Passing::ZeroExtend },
            _ => self.class().into(),
        }
    }

    /// As a parameter or an argument on this system.
    pub fn on(self, system: System) -> AbiType {
        match (self, system) {
            (AbiType::Narrow { ty, extension }, System::Apple) => AbiType::Packed { ty, extension },
            _ => self,
        }
    }
}

/// A signature that has this result, and so far none of the parameters that the text lists.
pub fn returning(result: Option<AbiType>) -> nilas_ir::Signature {
    match result {
        Some(AbiType::Aggregate(layout)) => {
            nilas_ir::Signature::of_params(&[Param::c_struct_result(layout)], &[])
        }
        _ => nilas_ir::Signature::of_params(&[], result.map(AbiType::param).as_slice()),
    }
}

/// The type of a field in memory.
#[inline]
pub fn field_type(letter: &[u8]) -> Option<Type> {
    Some(match letter {
        b"w" => Type::I32,
        b"l" => Type::I64,
        b"s" => Type::F32,
        b"d" => Type::F64,
        b"b" => Type::I8,
        b"h" => Type::I16,
        _ => return None,
    })
}

/// How the text writes the type of a temporary.
pub fn letter(class: Type) -> char {
    match class {
        Type::I32 => 'w',
        Type::F32 => 's',
        Type::F64 => 'd',
        _ => 'l',
    }
}

impl<'a> Aggregates<'a> {
    #[inline]
    pub fn abi_type(&self, scanner: &mut Scanner<'a>) -> Result<AbiType> {
        if scanner.peek() == b':' {
            return self.named(scanner).map(AbiType::Aggregate);
        }
        let start = *scanner;
        Ok(match scanner.word() {
            word if let Some(ty) = field_type(word).filter(|ty| ty.bits() >= 32) => AbiType::Base(ty),
            [sign @ (b's' | b'u'), width @ (b'b' | b'h')] => AbiType::Narrow {
                ty: if *width == b'b' { Type::I8 } else { Type::I16 },
                extension: if *sign == b's' { Op::Sext } else { Op::Zext },
            },
            _ => return start.expected("a type, such as `w`, `l`, `s`, `d` or `:name`"),
        })
    }

    /// The type of the parameter or argument at this index, which may be `env` if it is the first.
    pub fn param_type(&self, scanner: &mut Scanner<'a>, index: usize) -> Result<AbiType> {
        let start = *scanner;
        match scanner.eat_word("env") {
            true if index == 0 => Ok(AbiType::Environment),
            true => Err(start.error("`env` must come first")),
            false => self.abi_type(scanner),
        }
    }

    fn named(&self, scanner: &mut Scanner<'a>) -> Result<LayoutId> {
        let start = *scanner;
        let name = scanner.name(b':')?;
        let definitions = self.0.get(name).map_or(&[][..], Vec::as_slice);
        let earlier = &definitions[..definitions.partition_point(|&(end, _)| end <= start.position())];
        earlier.last().map(|&(_, layout)| layout).ok_or_else(|| {
            let error = start.error(format_args!("the type `:{name}` is not defined above"));
            error.suggesting(":", name, self.0.keys().copied().filter(|&other| other != name))
        })
    }

    /// Reads what follows `type`.
    pub fn define(&mut self, scanner: &mut Scanner<'a>, module: &mut Module) -> Result<()> {
        let start = *scanner;
        let name = scanner.name(b':')?;
        scanner.expect(b'=')?;
        let align = scanner.eat_alignment()?;
        scanner.expect(b'{')?;
        let id = match scanner.peek() {
            b'0'..=b'9' if align.is_none() => return Err(start.error("an opaque type needs an `align`")),
            b'0'..=b'9' => {
                let size = scanner.number_up_to(Layout::MAX_SIZE)?;
                scanner.expect(b'}')?;
                Ok(module.layouts.push(Layout { name: None, size, align: 1, shape: Shape::Opaque }))
            }
            b'{' => self.variants(scanner, module),
            _ => self.fields(scanner, module),
        };
        let id = id.map_err(|error| error.or_at(start.position()))?;
        let layout = &mut module.layouts[id];
        layout.name = Some(name.into());
        // An alignment below that of the fields still leaves them in their places.
        layout.align = layout.align.max(align.unwrap_or(1));
        if layout.shape != Shape::Opaque {
            layout.size = layout.size.next_multiple_of(layout.align.into());
        }
        self.0.entry(name).or_default().push((scanner.position(), id));
        Ok(())
    }

    fn variants(&self, scanner: &mut Scanner<'a>, module: &mut Module) -> Result<LayoutId> {
        let mut variants = Vec::new();
        while !scanner.eat(b'}') {
            scanner.expect(b'{')?;
            variants.push(("", self.fields(scanner, module)?));
            scanner.eat(b',');
        }
        module.aggregate_layout(Aggregate::Union, "", &variants)
    }

    /// Reads up to and with the closing brace.
    fn fields(&self, scanner: &mut Scanner<'a>, module: &mut Module) -> Result<LayoutId> {
        let mut fields = Vec::new();
        while !scanner.eat(b'}') {
            let start = *scanner;
            let mut field = match scanner.peek() {
                b':' => self.named(scanner)?,
                _ if let Some(ty) = field_type(scanner.word()) => module.scalar_layout(ty),
                _ => {
                    return start.expected("a field's type, such as `b`, `h`, `w`, `l`, `s`, `d` or `:name`");
                }
            };
            if scanner.peek().is_ascii_digit() {
                field = module.array_layout(field, scanner.number_up_to(Layout::MAX_SIZE)?)?;
            }
            fields.push(("", field));
            scanner.end_element(b'}')?;
        }
        module.struct_layout("", &fields)
    }
}
