//! Random Mach programs that are well defined, end soon, and give results that depend on their work.
//!
//! A function is a random graph of handlers over a pool of variables. Edges go forward, or back to
//! any handler while a budget lasts, so loops are often irreducible. Functions call only earlier
//! ones. Nothing observes an address, poison, or the bits of a NaN.

mod control;
mod expressions;
mod memory;
mod statements;
mod vectors;

use super::Generated;
use anyhow::Result;
use fastrand::Rng;
use nilas::ir::{
    Data, FunctionBuilder, HandlerId, Inline, Linkage, Module, Piece, RecordField, RecordId, RecordType,
    Signature, Symbol, SymbolKind, Type, Value, Variable, Variant,
};

const FUNCTIONS: usize = 10;
/// The size of the module's data, and of each function's buffer.
const MEMORY_BYTES: u64 = 128;

/// What the functions of one program share.
struct World {
    random: Rng,
    /// The types that this program uses, the common ones several times.
    scalars: Vec<Type>,
    vectors: Vec<Type>,
    records: Vec<RecordId>,
    memory: Symbol,
    callees: Vec<Callee>,
}

#[derive(Clone)]
struct Callee {
    symbol: Symbol,
    signature: Signature,
    /// The most statements that a call of it runs.
    cost: u64,
}

/// A function that is being made.
struct Body<'a> {
    build: FunctionBuilder<&'a mut Module>,
    world: &'a mut World,
    own: Callee,
    variables: Vec<Typed>,
    /// Values that dominate the current handler.
    recent: Vec<Value>,
    /// Takes in values as they are made, and goes into the results.
    hash: Variable,
    /// How many more backward edges may be taken.
    budget: Variable,
    /// The most times that a handler runs.
    rounds: u64,
    /// A variable that is poison unless `has_payload` holds.
    payload: Typed,
    has_payload: Variable,
    buffer: Value,
    /// The graph. The last handler returns.
    stations: Vec<HandlerId>,
    station: usize,
}

#[derive(Clone, Copy)]
struct Typed {
    variable: Variable,
    ty: Type,
}

pub fn generate(seed: u64, arch: &str) -> Result<Generated> {
    let mut module = Module::default();
    let mut world = World::new(Rng::with_seed(seed), arch, &mut module)?;
    // Each of these takes its own way through the simplifier.
    module.is_optimised = world.random.u8(..8) == 0;
    let mut runs = super::builds(seed, world.random.fork());
    for index in 0..FUNCTIONS {
        let is_exported = index + 2 >= FUNCTIONS || world.random.u8(..4) == 0;
        let signature = world.signature(&module, if is_exported { Linkage::Export } else { Linkage::Local });
        for _ in 0..if is_exported { 6 } else { 0 } {
            let arguments: Vec<String> =
                signature.params.iter().map(|param| format!("{:#x}", world.bits(param.ty))).collect();
            runs += &format!("; run: @f{index}({})\n", arguments.join(", "));
        }
        let linkage = if is_exported { Linkage::Export } else { Linkage::Local };
        let symbol = module.declare_function(&format!("f{index}"), signature.clone(), linkage)?;
        if let SymbolKind::Function(info) = &mut module[symbol].kind {
            info.inline = world.pick(&[
                Inline::Auto,
                Inline::Auto,
                Inline::Hint,
                Inline::Always,
                Inline::Never,
                Inline::Never,
            ]);
            info.effects.is_cold = world.random.u8(..8) == 0;
            info.features
                .extend((!world.vectors.is_empty() && seed.is_multiple_of(2)).then(|| "sse4.2".into()));
            info.keeps_frame_pointer = world.random.u8(..8) == 0;
        }
        let callee = Body::start(&mut module, &mut world, Callee { symbol, signature, cost: 0 }).finish()?;
        world.callees.push(callee);
    }
    let text = format!("{}{runs}\n{}", pass_tests(&mut world.random), nilas::ir::text::print(&module));
    Ok(Generated { extension: "mach", text, peer: None })
}

/// Each pass alone, some in a random order, and two whole rounds.
fn pass_tests(random: &mut Rng) -> String {
    let mut lists = crate::compiler::simplifier_passes();
    let mixed: Vec<&str> = (0..8).map(|_| &*lists[random.usize(..lists.len())]).collect();
    lists.extend([mixed.join(" "), "simplify reread simplify finish".to_string()]);
    lists.iter().map(|passes| format!("; test: passes {passes}\n")).collect()
}

impl World {
    fn new(mut random: Rng, arch: &str, module: &mut Module) -> Result<World> {
        let mut scalars = vec![Type::I64, Type::I64, Type::I32, Type::I32, Type::I1];
        let numbers = super::value_types().filter(|&ty| ty != Type::PTR);
        scalars.extend(numbers.filter(|ty| random.u32(..3) > u32::from(ty.bits() > 64)));
        // Without one, the program is the same for every target.
        scalars.retain(|&ty| ty != Type::F80 || arch == "x86_64");
        let has_vectors = random.u8(..3) == 0;
        let pieces = vec![Piece::Bytes((0..MEMORY_BYTES).map(|_| random.u8(..)).collect())];
        let memory = module.define_data("memory", Data { pieces, ..Data::default() }, 16, Linkage::Local)?;
        let vectors = Type::vectors().filter(|_| has_vectors && random.bool()).collect();
        let mut world = World { random, scalars, vectors, records: Vec::new(), memory, callees: Vec::new() };
        if world.random.bool() {
            let allocator = module.import_function("malloc", Signature::new(&[Type::I64], &[Type::PTR]))?;
            // Only one type is boxed, so a `ptr` variable always holds one of its records.
            let boxed = world.random.usize(..4);
            for index in 0..3 {
                let variants =
                    (0..world.random.usize(1..4)).map(|index| world.variant(module, index)).collect();
                let record = RecordType {
                    name: format!("r{index}"),
                    variants,
                    allocator: (index == boxed).then_some(allocator),
                    in_heap: None,
                };
                world.records.push(module.declare_record(record)?);
            }
        }
        Ok(world)
    }

    fn variant(&mut self, module: &Module, index: usize) -> Variant {
        let count = self.random.usize(..4);
        let fields =
            (0..count).map(|index| RecordField { name: format!("f{index}"), ty: self.any_type(module) });
        Variant { name: format!("V{index}"), fields: fields.collect() }
    }

    fn signature(&mut self, module: &Module, linkage: Linkage) -> Signature {
        // Equal signatures make tail calls and indirect calls possible.
        if linkage == Linkage::Local && !self.callees.is_empty() && self.random.u8(..3) == 0 {
            return self.callees[self.random.usize(..self.callees.len())].signature.clone();
        }
        let counts = [self.pick(&[0, 1, 2, 2, 3, 4, 7, 12]), self.pick(&[0, 0, 0, 1, 3])];
        let mut ty = || if linkage == Linkage::Local { self.any_type(module) } else { self.scalar() };
        let [params, more]: [Vec<Type>; 2] = counts.map(|count| (0..count).map(|_| ty()).collect());
        Signature::new(&params, &[vec![Type::I64], more].concat())
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn scalar(&mut self) -> Type {
        self.scalars[self.random.usize(..self.scalars.len())]
    }

    fn integer(&mut self) -> Type {
        std::iter::repeat_with(|| self.scalar())
            .find(|ty| ty.is_int())
            .expect("the search goes on until it succeeds")
    }

    fn any_type(&mut self, module: &Module) -> Type {
        if let Some(&vector) = self.random.choice(&self.vectors).filter(|_| self.random.u8(..3) == 0) {
            return vector;
        }
        let record = self.random.choice(&self.records).filter(|_| self.random.u8(..4) == 0);
        record.and_then(|&record| module.record_value_type(record)).unwrap_or_else(|| self.scalar())
    }

    /// A value of a scalar type, most often a small or an edge one.
    fn bits(&mut self, ty: Type) -> u128 {
        if ty.is_vector() {
            return self.vector_bits(ty);
        }
        let power = 1 << self.random.u32(..ty.bits());
        let bits = match self.random.u8(..8) {
            _ if ty.is_float() => self.pick(&crate::values::edges(ty)),
            0 | 1 => self.pick(&crate::values::edges(ty)),
            2 => power,
            3 => power - 1,
            4 => self.random.u128(..),
            _ => self.random.i128(-4..12) as u128,
        };
        bits & ty.mask()
    }
}
