//! Random C signatures, called from nilas's code to gcc's and back.
//!
//! gcc's half defines a value for every argument and result, and a function that checks a copy of
//! it. Each half has a caller and a callee for each signature, and these only pass the values on.

mod c;
mod mach;

use super::Generated;
use anyhow::Result;
use fastrand::Rng;
use nilas::ir::{Aggregate, Type};

const SIGNATURES: usize = 40;

/// A C type.
enum Shape {
    Scalar(Type),
    Array { element: Box<Shape>, count: u64 },
    Fields { kind: Aggregate, fields: Vec<Shape> },
}

/// An argument or a result. Its name is also that of its C type, its value and its check.
struct Item {
    name: String,
    shape: Shape,
}

struct Prototype {
    number: usize,
    arguments: Vec<Item>,
    /// How many arguments come before the `...`, if there is one.
    fixed: Option<usize>,
    result: Option<Item>,
}

struct Chooser {
    random: Rng,
    long_double: Type,
    /// The scalars that the current signature is made of. A few at a time use up a kind of register.
    palette: Vec<Type>,
}

pub fn through_mach(seed: u64, arch: &str) -> Result<Generated> {
    let prototypes = prototypes(seed, arch);
    let text = format!("; stdout: done\n{}", nilas::ir::text::print(&mach::half(&prototypes)?));
    Ok(Generated { extension: "mach", text, peer: Some(c::gcc_half(&prototypes, seed)) })
}

pub fn through_llvm(seed: u64, arch: &str) -> Generated {
    let prototypes = prototypes(seed, arch);
    let text = format!("// stdout: done\n{}", c::clang_half(&prototypes));
    Generated { extension: "c", text, peer: Some(c::gcc_half(&prototypes, seed)) }
}

fn prototypes(seed: u64, arch: &str) -> Vec<Prototype> {
    let long_double = match arch {
        "x86_64" => Type::F80,
        nilas_toolchain::APPLE => Type::F64,
        _ => Type::F128,
    };
    let mut chooser = Chooser { random: Rng::with_seed(seed), long_double, palette: Vec::new() };
    (0..SIGNATURES).map(|number| chooser.prototype(number)).collect()
}

impl Prototype {
    fn items(&self) -> impl Iterator<Item = &Item> {
        self.arguments.iter().chain(&self.result)
    }

    /// The arguments before the `...`, and those after it.
    fn split_arguments(&self) -> (&[Item], &[Item]) {
        self.arguments.split_at(self.fixed.unwrap_or(self.arguments.len()))
    }
}

impl Chooser {
    fn prototype(&mut self, number: usize) -> Prototype {
        let all: Vec<Type> = super::value_types()
            .filter(|&ty| ty.bits() <= 64 || ty.is_int() || ty == self.long_double)
            .chain([Type::I32X4, Type::F64X2])
            .collect();
        self.palette = (0..self.random.usize(1..6)).map(|_| all[self.random.usize(..all.len())]).collect();
        let count = self.random.usize(..14);
        let fixed = (count > 0 && self.random.u8(..4) == 0).then(|| self.random.usize(1..=count));
        let mut arguments = Vec::new();
        for index in 0..count {
            // C promotes the narrow scalars among variadic arguments, and `va_start` forbids them too.
            let shape = match self.shape(2) {
                Shape::Scalar(ty) if fixed.is_some_and(|fixed| index + 1 >= fixed) => {
                    Shape::Scalar(promoted(ty))
                }
                other => other,
            };
            arguments.push(Item { name: format!("{number}_{index}"), shape });
        }
        let result = (self.random.u8(..8) > 0)
            .then(|| Item { name: format!("{number}_result"), shape: self.shape(2) });
        Prototype { number, arguments, fixed, result }
    }

    fn shape(&mut self, depth: u32) -> Shape {
        if depth == 0 || self.random.u32(..4) >= depth {
            return Shape::Scalar(self.palette[self.random.usize(..self.palette.len())]);
        }
        let kind = match self.random.u8(..8) {
            0 => Aggregate::Union,
            // Compilers disagree on packed structs within others.
            1 if depth == 2 => Aggregate::Packed,
            _ => Aggregate::Struct,
        };
        let count = [1, 1, 2, 2, 2, 3, 3, 4, 5][self.random.usize(..9)];
        Shape::Fields { kind, fields: (0..count).map(|_| self.field(depth - 1)).collect() }
    }

    fn field(&mut self, depth: u32) -> Shape {
        let shape = self.shape(depth);
        if self.random.u8(..6) > 0 {
            return shape;
        }
        let longest = if matches!(shape, Shape::Scalar(Type::I8 | Type::I1)) { 17 } else { 4 };
        Shape::Array { element: Box::new(shape), count: self.random.u64(1..=longest) }
    }
}

fn promoted(ty: Type) -> Type {
    match ty {
        Type::I1 | Type::I8 | Type::I16 => Type::I32,
        Type::F32 => Type::F64,
        _ => ty,
    }
}
