//! Builds a Mini program's functions into the module that `runtime.mach` began.
//!
//! Every value is a `ref`. An odd one is an integer, or a constructor without fields. An object is a header
//! and fields, and a closure is an object whose first field is its code.

use super::syntax::{Arm, Expr, Form};
use nilas::Result;
use nilas::ir::debug::{FileId, Line, ScopeId};
use nilas::ir::{
    CallSite, FunctionBuilder, HandlerId, HeapId, IntCond, Linkage, Module, Signature, Slot, Symbol, Type,
    Value,
};

/// A function whose closure has been made, and whose body is yet to be built.
struct Job<'a> {
    symbol: Symbol,
    name: &'a str,
    /// What the closure and the argument are called, if anything.
    params: [Option<&'a str>; 2],
    captured: Vec<&'a str>,
    body: &'a Expr<'a>,
    line: u32,
}

/// What all functions share.
struct Program<'a> {
    file: FileId,
    /// Of every function: it takes its closure and its argument.
    signature: Signature,
    jobs: Vec<Job<'a>>,
    /// By tag: a name and a number of fields. The runtime knows the first.
    constructors: Vec<(&'a str, usize)>,
}

pub fn program<'a>(module: &mut Module, path: &str, body: &'a Expr<'a>) -> Result<()> {
    let symbol = module.find("program").expect("the runtime declares it");
    module[symbol].linkage = Linkage::Local;
    let mut program = Program {
        file: module.source.add_file(path),
        signature: module[symbol].as_function().expect("it is a function").signature.clone(),
        jobs: vec![Job { symbol, name: "program", params: [None; 2], captured: Vec::new(), body, line: 1 }],
        constructors: vec![("Match_failure", 0)],
    };
    while let Some(job) = program.jobs.pop() {
        let scope = module.source.add_function(job.name, None, Line::new(program.file, job.line));
        let builder = FunctionBuilder::new(&mut *module, job.symbol);
        Generator { program: &mut program, builder, scope, line: job.line, names: Vec::new(), trap: None }
            .function(job)?;
    }
    Ok(())
}

/// Where an expression's value goes.
#[derive(Clone, Copy)]
enum Sink {
    Return,
    Jump(HandlerId),
}

/// The innermost `try` of the function.
#[derive(Clone, Copy)]
struct Trap {
    /// The enclosing record, then the address at which an exception arrives.
    record: Value,
    handler: HandlerId,
}

struct Generator<'a, 'p> {
    program: &'p mut Program<'a>,
    builder: FunctionBuilder<&'p mut Module>,
    scope: ScopeId,
    line: u32,
    names: Vec<(&'a str, Value)>,
    trap: Option<Trap>,
}

impl<'a> Generator<'a, '_> {
    fn function(mut self, job: Job<'a>) -> Result<()> {
        self.builder.describe(self.scope);
        let params = [self.builder.param(0), self.builder.param(1)];
        for (name, value) in job.params.into_iter().zip(params) {
            name.inspect(|name| self.bind(name, value));
        }
        for (index, name) in (1..).zip(job.captured) {
            let value = self.field(params[0], index);
            self.bind(name, value);
        }
        self.deliver(job.body, Sink::Return)?;
        self.builder.define()
    }

    /// Ends the current handler by sending an expression's value to a sink.
    fn deliver(&mut self, expr: &'a Expr<'a>, sink: Sink) -> Result<()> {
        let (outer_names, outer_scope) = (self.names.len(), self.scope);
        self.at(expr);
        match (&expr.form, sink) {
            (Form::Let { name, value, body }, _) => {
                let value = self.value(value)?;
                self.open_scope();
                self.bind(name, value);
                self.deliver(body, sink)?;
            }
            (Form::If { condition, yes, no }, _) => {
                let (condition, zero) = (self.value(condition)?, self.integer(0));
                let is_true = self.builder.icmp(IntCond::Ne, condition, zero);
                let handlers = [self.builder.handler(&[]), self.builder.handler(&[])];
                self.builder.branch(is_true, handlers[0], handlers[1]);
                for (handler, arm) in handlers.into_iter().zip([yes, no]) {
                    self.builder.switch_to(handler);
                    self.deliver(arm, sink)?;
                }
            }
            (Form::Match(subject, arms), _) => self.choose(subject, arms, sink)?,
            (Form::Try { body, name, handler }, _) => {
                let exception = self.attempt(body, sink)?;
                self.open_scope();
                self.bind(name, exception);
                self.deliver(handler, sink)?;
            }
            (Form::Apply(callee, argument), Sink::Return) => {
                let (code, args) = self.operands(expr, callee, argument)?;
                self.builder.tail_call_with(CallSite::new(self.program.signature.clone()), code, &args);
            }
            _ => {
                let value = self.value(expr)?;
                self.send(value, sink);
            }
        }
        self.names.truncate(outer_names);
        self.scope = outer_scope;
        Ok(())
    }

    fn send(&mut self, value: Value, sink: Sink) {
        match sink {
            Sink::Return => self.builder.ret(&[value]),
            Sink::Jump(handler) => self.builder.jump(handler.with(&[value])),
        }
    }

    fn value(&mut self, expr: &'a Expr<'a>) -> Result<Value> {
        self.at(expr);
        Ok(match &expr.form {
            Form::Number(number) => self.integer(*number),
            Form::Name => {
                let found = self.names.iter().rfind(|(name, _)| *name == expr.token.text);
                found.ok_or_else(|| expr.token.error("this name is not defined"))?.1
            }
            Form::Binary(left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.arithmetic(expr.token.text, left, right)
            }
            Form::Apply(callee, argument) => {
                let (code, args) = self.operands(expr, callee, argument)?;
                self.call(self.program.signature.clone(), code, &args)
            }
            &Form::Function { name, is_recursive, parameter, ref body } => {
                self.closure(expr, name, [is_recursive.then_some(name), Some(parameter)], body)?
            }
            Form::Construct(fields) => {
                let tag = self.tag(expr.token.text, fields.len());
                let fields = fields.iter().map(|field| self.value(field)).collect::<Result<Vec<_>>>()?;
                if fields.is_empty() { self.integer(tag) } else { self.object(tag, &fields) }
            }
            Form::Raise(operand) | Form::Print(operand) => {
                let operand = self.value(operand)?;
                self.call_runtime(expr.token.text, operand)
            }
            Form::Let { .. } | Form::If { .. } | Form::Match(..) | Form::Try { .. } => {
                let join = self.builder.handler(&[Type::REF]);
                self.deliver(expr, Sink::Jump(join))?;
                self.builder.switch_to(join);
                self.builder.handler_param(join, 0)
            }
        })
    }

    fn integer(&mut self, number: i64) -> Value {
        self.builder.int(Type::REF, (2 * number + 1).into())
    }

    fn arithmetic(&mut self, operator: &str, left: Value, right: Value) -> Value {
        let builder = &mut self.builder;
        let [x, y] = [left, right].map(|value| builder.bitcast(Type::I64, value));
        let [x, y] = [x, y].map(|word| builder.ashr(word, 1));
        let number = match operator {
            "+" => builder.add(x, y),
            "-" => builder.sub(x, y),
            "*" => builder.mul(x, y),
            _ => {
                let holds =
                    builder.icmp(if operator == "<" { IntCond::Slt } else { IntCond::Eq }, left, right);
                builder.zext(Type::I64, holds)
            }
        };
        let doubled = builder.shl(number, 1);
        let tagged = builder.or(doubled, 1);
        builder.bitcast(Type::REF, tagged)
    }

    fn object(&mut self, tag: i64, fields: &[Value]) -> Value {
        let bytes = 8 * (1 + fields.len() as u32);
        let object = self.builder.allocate(HeapId::from_u32(0), bytes);
        let header = self.builder.int(Type::I64, (tag << 32 | i64::from(bytes)).into());
        for (index, &word) in (-1..).zip([header].iter().chain(fields)) {
            let address = self.builder.offset(object, 8 * index);
            self.builder.store(address, word);
        }
        object
    }

    fn field(&mut self, object: Value, index: i64) -> Value {
        let address = self.builder.offset(object, 8 * index);
        self.builder.load(Type::REF, address)
    }

    fn closure(
        &mut self,
        function: &Expr,
        name: &'a str,
        params: [Option<&'a str>; 2],
        body: &'a Expr<'a>,
    ) -> Result<Value> {
        let module = self.builder.module_mut();
        let unique = format!("{name}.{}", module.symbols().len());
        let symbol = module.declare_function(&unique, self.program.signature.clone(), Linkage::Local)?;
        let (mut captured, mut fields) = (Vec::new(), vec![self.builder.address(symbol)]);
        for &(name, value) in self.names.iter().rev() {
            if function.needs(name) && !captured.contains(&name) {
                captured.push(name);
                fields.push(value);
            }
        }
        self.program.jobs.push(Job { symbol, name, params, captured, body, line: function.token.line });
        Ok(self.object(0, &fields))
    }

    /// The code that an application calls, and its arguments.
    fn operands(
        &mut self,
        whole: &Expr,
        callee: &'a Expr<'a>,
        argument: &'a Expr<'a>,
    ) -> Result<(Value, [Value; 2])> {
        let args = [self.value(callee)?, self.value(argument)?];
        self.at(whole);
        Ok((self.builder.load(Type::PTR, args[0]), args))
    }

    fn call(&mut self, signature: Signature, code: Value, args: &[Value]) -> Value {
        let site = CallSite::new(signature);
        let Some(trap) = self.trap else { return self.builder.call_with(site, code, args) };
        let cell = self.builder.offset(trap.record, 8);
        let call = self.builder.call_with(site.catching_jump(Type::REF), code, &[args, &[cell]].concat());
        let [result, threw, exception] = [0, 1, 2].map(|index| self.builder.result(call, index));
        self.builder.fail_if(threw, trap.handler.with(&[exception]));
        result
    }

    fn call_runtime(&mut self, name: &str, argument: Value) -> Value {
        let symbol = self.builder.module().find(name).expect("the runtime has it");
        let signature =
            self.builder.module()[symbol].as_function().expect("it is a function").signature.clone();
        let code = self.builder.address(symbol);
        self.call(signature, code, &[argument])
    }

    /// Builds the body of a `try`, and goes on in its handler. Gives the exception.
    fn attempt(&mut self, body: &'a Expr<'a>, sink: Sink) -> Result<Value> {
        let record = self.builder.sized_slot(Slot { size: 16, align: 16 });
        let handler = self.builder.handler(&[Type::REF]);
        let innermost = self.builder.module().find("innermost_trap").expect("the runtime has it");
        let innermost = self.builder.address(innermost);
        let enclosing = self.builder.load(Type::PTR, innermost);
        self.builder.store(record, enclosing);
        self.builder.store(innermost, record);

        let outer = self.trap.replace(Trap { record, handler });
        let value = self.value(body)?;
        self.trap = outer;
        let enclosing = self.builder.load(Type::PTR, record);
        self.builder.store(innermost, enclosing);
        self.send(value, sink);

        self.builder.switch_to(handler);
        Ok(self.builder.handler_param(handler, 0))
    }

    fn choose(&mut self, tested: &'a Expr<'a>, arms: &'a [Arm<'a>], sink: Sink) -> Result<()> {
        let (subject, outer_names, outer_scope) = (self.value(tested)?, self.names.len(), self.scope);
        let tag_of = self.builder.module().find("tag_of").expect("the runtime has it");
        let tag = self.builder.call(tag_of, &[subject]);
        for arm in arms {
            let wanted = self.tag(arm.constructor, arm.fields.len());
            let is_match = self.builder.icmp(IntCond::Eq, tag, wanted);
            let (yes, no) = (self.builder.handler(&[]), self.builder.handler(&[]));
            self.builder.branch(is_match, yes, no);
            self.builder.switch_to(yes);
            self.open_scope();
            for (index, name) in (0..).zip(&arm.fields) {
                let value = self.field(subject, index);
                self.bind(name, value);
            }
            self.deliver(&arm.body, sink)?;
            self.names.truncate(outer_names);
            self.scope = outer_scope;
            self.builder.switch_to(no);
            self.at(tested);
        }
        let failure = self.integer(0);
        self.call_runtime("raise", failure);
        self.builder.unreachable();
        Ok(())
    }

    fn tag(&mut self, name: &'a str, fields: usize) -> i64 {
        let constructors = &mut self.program.constructors;
        if !constructors.contains(&(name, fields)) {
            constructors.push((name, fields));
        }
        constructors.iter().take_while(|&&known| known != (name, fields)).count() as i64
    }

    fn at(&mut self, expr: &Expr) {
        self.line = expr.token.line;
        self.builder.set_line(Line::new(self.program.file, self.line), self.scope);
    }

    fn open_scope(&mut self) {
        let line = Line::new(self.program.file, self.line);
        self.scope = self.builder.module_mut().source.add_block(self.scope, line);
    }

    fn bind(&mut self, name: &'a str, value: Value) {
        let (module, line) = (self.builder.module_mut(), Line::new(self.program.file, self.line));
        let word = module.source_type_of(Type::I64);
        let variable = module.source.add_variable(name, word, self.scope, line);
        self.builder.bind(variable, value);
        self.names.push((name, value));
    }
}
