//! Runs Mach. This is the definition of its meaning, and the oracle of the tests.
//!
//! The module must have passed the verifier. Whatever Mach leaves undefined stops the run with a
//! [`Stop::Undefined`] that says where. The arithmetic here is shared with no other part of nilas, so
//! that one mistake cannot be made on both sides of a test.

#![warn(missing_docs)]

mod call;
mod compute;
mod datum;
mod execute;
mod float;
mod image;
mod integer;
mod libc;
mod memory;
mod printf;
mod record;
mod stop;
mod unwind;
mod vector;

pub use datum::Datum;
pub use stop::Stop;

use call::Stack;
use image::Image;
use memory::{Memory, Origin};
use nilas_ir::{Hook, Module, Symbol, SymbolKind, Type, Value};
use stop::Result;

/// A loaded module. Its data lasts from one call to the next.
///
/// ```
/// # mod nilas { pub use {nilas_interp as interp, nilas_ir as ir}; }
/// use nilas::interp::{Datum, Interpreter, Stop};
/// use nilas::ir::{text, verify};
///
/// let module = text::parse("func @share(%n: i32) -> i32 {\n %each = udiv 60, %n\n return %each\n}")?;
/// verify(&module)?;
/// let (mut interpreter, share) = (Interpreter::new(&module)?, module.find("share").unwrap());
/// assert_eq!(interpreter.call(share, &[Datum::known(4)])?, [Datum::known(15)]);
/// assert!(matches!(interpreter.call(share, &[Datum::known(0)]), Err(Stop::Undefined(_))));
/// # Ok::<(), nilas::ir::Error>(())
/// ```
pub struct Interpreter<'m> {
    module: &'m Module,
    image: Image,
    memory: Memory,
    stack: Stack<'m>,
    /// By register.
    pinned: Vec<Datum>,
    output: Vec<u8>,
    fuel: u64,
    watcher: Option<&'m mut Watcher<'m>>,
}

/// Sees a function, the instruction that is about to run, and what each of its values last was.
pub type Watcher<'w> = dyn FnMut(Symbol, Value, &[Datum]) + 'w;

impl<'m> Interpreter<'m> {
    /// How many instructions [`Interpreter::new`] allows.
    pub const DEFAULT_FUEL: u64 = 1 << 32;

    /// Loads a module's data, and runs its resolvers and constructors.
    pub fn new(module: &'m Module) -> Result<Self> {
        Interpreter::with_fuel(module, Self::DEFAULT_FUEL)
    }

    /// The same, for a run that stops after so many instructions.
    pub fn with_fuel(module: &'m Module, fuel: u64) -> Result<Self> {
        let mut memory = Memory::default();
        let image = Image::load(module, &mut memory)?;
        let mut this = Interpreter {
            module,
            image,
            memory,
            stack: Stack::default(),
            pinned: vec![Datum::undef(Type::PTR); module.runtime.registers.len()],
            output: Vec::new(),
            fuel,
            watcher: None,
        };
        for symbol in module.symbols() {
            if let SymbolKind::Resolved { resolver } = module[symbol].kind {
                let results = this.call(resolver, &[])?;
                let choice = results.first().unwrap_or(&Datum::Poison).observe("a resolver's result")?;
                this.image.resolve(symbol, choice as u64);
            }
        }
        for hook in by_priority(&module.constructors) {
            this.call(hook.function, &[])?;
        }
        Ok(this)
    }

    /// Calls a function with one argument for each of its parameters, and gives its results.
    pub fn call(&mut self, function: Symbol, arguments: &[Datum]) -> Result<Vec<Datum>> {
        let outcome = self.run(function, arguments);
        while self.leave_frame() {}
        outcome
    }

    /// Runs `main` and the destructors, and gives the exit status.
    pub fn run_main(&mut self, arguments: &[&str]) -> Result<i32> {
        let module = self.module;
        let main = module.find("main").and_then(|main| Some((main, module[main].as_function()?)));
        let (main, info) = main.ok_or_else(|| Stop::unsupported("there is no function `main` to run"))?;
        let (list, environment) = (self.string_list(arguments)?, self.string_list(&[])?);
        let all = [Datum::known(arguments.len() as u128), list, environment];
        let status = match self.call(main, &all[..info.signature.params.len().min(all.len())]) {
            Ok(results) => results.first().map_or(Ok(0), |status| status.observe("the exit status"))? as i32,
            Err(Stop::Exit(status)) => status,
            Err(stop) => return Err(stop),
        };
        for hook in by_priority(&module.destructors).iter().rev() {
            self.call(hook.function, &[])?;
        }
        Ok(status)
    }

    /// From now on, shows the watcher every step.
    pub fn watch(&mut self, watcher: &'m mut Watcher<'m>) {
        self.watcher = Some(watcher);
    }

    /// All that the module has printed.
    pub fn output(&self) -> &[u8] {
        &self.output
    }

    /// An array of C strings that ends with a null pointer, as `argv` is.
    fn string_list(&mut self, strings: &[&str]) -> Result<Datum> {
        let list = self.memory.allocate(8 * (strings.len() as u64 + 1), 8, Origin::Data)?;
        self.memory.store(list + 8 * strings.len() as u64, Type::PTR, &Datum::known(0))?;
        for (entry, string) in (list..).step_by(8).zip(strings) {
            let text = self.memory.allocate(string.len() as u64 + 1, 1, Origin::Data)?;
            self.memory.write(text, &[string.as_bytes(), b"\0"].concat())?;
            self.memory.store(entry, Type::PTR, &Datum::address(text))?;
        }
        Ok(Datum::address(list))
    }
}

fn by_priority(hooks: &[Hook]) -> Vec<Hook> {
    let mut hooks = hooks.to_vec();
    hooks.sort_by_key(|hook| hook.priority);
    hooks
}
