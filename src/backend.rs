//! Takes one function after another from Mach to assembly, on one thread.

use crate::passes::timed;
use crate::pipeline::blame;
use crate::{Level, Options, Pass, Target, Timings};
use nilas_emit::{Assembly, Emitter};
use nilas_ir::{Error, Function, Linear, Module, Result, Signature, Symbol, catch_panic, working_on};
use nilas_isa::{Code, Text, put};
use nilas_lower::Lowerer;
use nilas_lower::legalize::Legalizer;
use nilas_regalloc::{Allocator, Checker, Effort};

/// After a larger function the allocator gives up its memory, which the passes that follow can use.
const MAX_KEPT_INSTRUCTIONS: usize = 1 << 15;

/// What all threads read.
pub(crate) struct Shared<'a> {
    pub module: &'a Module,
    pub runtime: &'a nilas_isa::Runtime,
    pub target: Target,
    pub options: &'a Options,
    pub assembly: &'a Assembly<'a>,
    /// The pass after which a function is printed.
    pub last: Pass,
    pub timings: Option<&'a Timings>,
    pub watch: Option<&'a dyn Watch>,
}

/// Sees one function after each pass. No other goes through the back end.
pub(crate) trait Watch: Sync {
    fn symbol(&self) -> Symbol;

    fn after_module_pass(&self, pass: Pass, module: &mut Module) -> Result<()>;

    fn after_pass(&self, pass: Pass, backend: &mut Backend, shared: &Shared, subject: &mut Subject);
}

/// The passes' memory, which serves one function after another.
#[derive(Default)]
pub(crate) struct Backend {
    legalizer: Legalizer,
    pub signature: Signature,
    pub linear: Linear,
    pub lowerer: Lowerer,
    pub code: Code,
    allocator: Allocator,
    checker: Checker,
    /// The code before its layout, if that is to be checked.
    polished: Code,
    pub emitter: Emitter,
}

/// The function at hand.
pub(crate) struct Subject<'a> {
    symbol: Symbol,
    pub function: Box<Function>,
    pub text: &'a mut Text,
}

impl Backend {
    /// Appends the function's assembly, or its dump.
    pub fn compile(
        &mut self,
        shared: &Shared,
        symbol: Symbol,
        function: Box<Function>,
        text: &mut Text,
    ) -> Result<()> {
        let subject = &mut Subject { symbol, function, text };
        let place = |error: Error, function: &Function| {
            error
                .placed_in(function)
                .or_at(shared.module[symbol].position)
                .in_function(shared.module.name(symbol))
        };
        for pass in Pass::all().filter(|&pass| pass.is_in_backend() && pass <= shared.last) {
            let work = || working_on(shared.module.name(symbol), || self.run(pass, shared, subject));
            timed(shared.timings, pass, || catch_panic(pass.name(), work))
                .map_err(|error| place(error, &subject.function))?;
            if shared.options.verify {
                self.check(pass, shared).map_err(|fault| place(blame(pass, &fault), &subject.function))?;
            }
            shared.watch.inspect(|watch| watch.after_pass(pass, self, shared, subject));
        }
        self.dump(shared, subject);
        Ok(())
    }

    fn run(&mut self, pass: Pass, shared: &Shared, subject: &mut Subject) -> Result<()> {
        let Shared { module, assembly, target: Target { isa, .. }, .. } = *shared;
        let (symbol, function, code) = (subject.symbol, &mut *subject.function, &mut self.code);
        let is_hasty = shared.options.level == Level::O0;
        match pass {
            Pass::Read | Pass::Verify | Pass::Simplify | Pass::Finish => {}
            Pass::Legalize => {
                let target = isa.legalize_target(module[symbol].as_function().expect("it has a body"));
                if is_hasty {
                    nilas_lower::add_homes(module, function);
                }
                self.legalizer.is_hasty = is_hasty;
                self.signature.clone_from(self.legalizer.run(module, symbol, function, &*target)?);
                nilas_ir::debug::prepare_for_lowering(module, function);
            }
            Pass::Order => {
                self.linear.ignores_cold = shared.options.ignore_cold;
                self.linear.compute(module, function);
            }
            Pass::Lower => self.lowerer.lower(
                isa,
                module,
                shared.runtime,
                symbol,
                function,
                &self.signature,
                &self.linear,
                code,
            )?,
            Pass::Allocate => {
                let effort = if is_hasty { Effort::Quick } else { Effort::Full };
                self.allocator.register_limit = shared.options.register_limit;
                self.allocator.allocate(code, isa.machine(), effort).map_err(|lack| {
                    Error::new(lack.position, "this needs more registers at once than the target has")
                })?;
                if function.insts.len() > MAX_KEPT_INSTRUCTIONS {
                    self.allocator = Allocator::default();
                }
            }
            Pass::Frame => nilas_regalloc::lay_out_frame(code, isa.machine()),
            Pass::Polish => {
                nilas_regalloc::drop_root_marks(code);
                if !is_hasty {
                    isa.polish(code);
                }
            }
            Pass::Layout => {
                if let Some(trail) = &function.trail {
                    let values = self.lowerer.value_map(isa, function, &self.signature, &self.linear);
                    self.emitter.track(assembly, trail, code, values);
                }
                self.emitter.lay_out(assembly, symbol, code);
            }
            Pass::Print => {
                self.emitter.print(assembly, symbol, function.trail.as_deref(), code, subject.text)?
            }
        }
        Ok(())
    }

    fn check(&mut self, pass: Pass, shared: &Shared) -> Result<()> {
        let machine = shared.target.isa.machine();
        match pass {
            Pass::Lower => self.checker.record(&self.code),
            Pass::Allocate => self.checker.check_allocation(&self.code, machine)?,
            Pass::Frame => {
                nilas_regalloc::check_frame(&self.code, machine)?;
                // An epilogue in the middle of the function may lose a value.
                self.checker.check_allocation(&self.code, machine)?;
            }
            Pass::Polish => {
                nilas_regalloc::check_frame(&self.code, machine)?;
                self.polished.clone_from(&self.code);
            }
            Pass::Layout => {
                nilas_regalloc::check_frame(&self.code, machine)?;
                self.emitter.check_layout(&self.polished, &self.code)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn dump(&mut self, shared: &Shared, subject: &mut Subject) {
        let (module, symbol, function) = (shared.module, subject.symbol, &*subject.function);
        let dump = match shared.last {
            Pass::Print => return,
            Pass::Legalize | Pass::Order => {
                self.linear.compute(module, function);
                nilas_ir::text::print_linear(module, symbol, &self.signature, function, &self.linear)
            }
            _ => nilas_isa::print_code(module, symbol, &self.code, shared.target.isa.machine()),
        };
        put!(*subject.text, dump.as_str(), '\n');
    }
}
