//! nilas's half of an ABI test, in Mach, which passes structs by their layouts.

use super::{Item, Prototype, Shape};
use anyhow::Result;
use nilas::ir::{
    Access, CallSite, FunctionBuilder, IntCond, LayoutId, Linkage, Module, Param, Passing, Signature, Slot,
    Symbol, Type, Value,
};

type Builder<'a> = FunctionBuilder<&'a mut Module>;

/// What stands before and after a result in memory, to show a store that strays.
const GUARD: i64 = 0x5a5a_1234_a5a5_4321;
const GUARD_BYTES: u64 = 16;

/// An item as the module knows it.
struct Known {
    scalar: Option<Type>,
    layout: LayoutId,
    size: u64,
    value: Symbol,
    check: Symbol,
}

struct Call {
    arguments: Vec<Known>,
    fixed: usize,
    result: Option<Known>,
    /// With a parameter for every argument, the variadic ones too.
    site: Signature,
    /// As the callee declares it.
    signature: Signature,
}

pub fn half(prototypes: &[Prototype]) -> Result<Module> {
    let mut module = Module::default();
    for prototype in prototypes {
        let (call, number) = (Call::declare(&mut module, prototype)?, prototype.number);
        let theirs = module.import_function(&format!("gcc_callee{number}"), call.signature.clone())?;
        let callee = module.declare_function(
            &format!("nilas_callee{number}"),
            call.signature.clone(),
            Linkage::Export,
        )?;
        let caller = module.declare_function(
            &format!("nilas_caller{number}"),
            Signature::default(),
            Linkage::Export,
        )?;
        call.define_callee(FunctionBuilder::new(&mut module, callee))?;
        call.define_caller(FunctionBuilder::new(&mut module, caller), theirs)?;
    }
    Ok(module)
}

fn layout(module: &mut Module, shape: &Shape) -> Result<LayoutId> {
    Ok(match shape {
        Shape::Scalar(ty) => module.scalar_layout(*ty),
        Shape::Array { element, count } => {
            let element = layout(module, element)?;
            module.array_layout(element, *count)?
        }
        Shape::Fields { kind, fields } => {
            let layouts = fields.iter().map(|field| layout(module, field)).collect::<Result<Vec<_>>>()?;
            let names: Vec<String> = (0..fields.len()).map(|index| format!("f{index}")).collect();
            module.aggregate_layout(
                *kind,
                "",
                &names.iter().map(String::as_str).zip(layouts).collect::<Vec<_>>(),
            )?
        }
    })
}

impl Known {
    fn declare(module: &mut Module, Item { name, shape }: &Item) -> Result<Known> {
        let layout = layout(module, shape)?;
        Ok(Known {
            scalar: if let Shape::Scalar(ty) = *shape { Some(ty) } else { None },
            layout,
            size: module.layouts[layout].size,
            value: module.import_data(&format!("value{name}"))?,
            check: module.import_function(&format!("check{name}"), Signature::new(&[Type::PTR], &[]))?,
        })
    }

    fn param(&self) -> Param {
        match self.scalar {
            Some(ty @ Type::I1) => Param { ty, passing: Passing::ZeroExtend },
            Some(ty @ (Type::I8 | Type::I16)) => Param { ty, passing: Passing::SignExtend },
            Some(ty) => ty.into(),
            None => Param::c_struct(self.layout),
        }
    }

    /// A scalar's value, or a struct's address.
    fn fetch(&self, builder: &mut Builder) -> Value {
        let address = builder.address(self.value);
        self.scalar.map_or(address, |ty| builder.load(ty, address))
    }

    /// Takes what [`Known::fetch`] gives.
    fn check(&self, builder: &mut Builder, mut value: Value) {
        if self.scalar.is_some() {
            let slot = builder.slot(self.layout);
            builder.store(slot, std::mem::replace(&mut value, slot));
        }
        builder.call(self.check, &[value]);
    }
}

impl Call {
    fn declare(module: &mut Module, prototype: &Prototype) -> Result<Call> {
        let arguments = prototype
            .arguments
            .iter()
            .map(|item| Known::declare(module, item))
            .collect::<Result<Vec<_>>>()?;
        let result = prototype.result.as_ref().map(|item| Known::declare(module, item)).transpose()?;
        let mut site = Signature::default();
        match &result {
            Some(result) if result.scalar.is_some() => site.results.push(result.param()),
            Some(result) => site.params.push(Param::c_struct_result(result.layout)),
            None => {}
        }
        let (hidden, fixed) = (site.params.len(), prototype.split_arguments().0.len());
        site.params.extend(arguments.iter().map(Known::param));
        site.fixed_params = prototype.fixed.map(|_| (hidden + fixed) as u32);
        let mut signature = site.clone();
        signature.params.truncate(hidden + fixed);
        Ok(Call { arguments, fixed, result, site, signature })
    }

    fn define_callee(&self, mut builder: Builder) -> Result<()> {
        let count = self.signature.params.len();
        let mut values: Vec<Value> = (count - self.fixed..count).map(|index| builder.param(index)).collect();
        if self.signature.fixed_params.is_some() {
            let list = builder.va_list();
            values.extend(self.arguments[self.fixed..].iter().map(|argument| match argument.scalar {
                Some(ty) => builder.va_arg(ty, list),
                None => {
                    let slot = builder.slot(argument.layout);
                    builder.va_struct(argument.layout, list, slot);
                    slot
                }
            }));
        }
        for (argument, value) in self.arguments.iter().zip(values) {
            argument.check(&mut builder, value);
        }
        let mut results = Vec::from_iter(self.result.as_ref().map(|result| result.fetch(&mut builder)));
        if let Some(Known { scalar: None, size, .. }) = self.result {
            let place = builder.param(0);
            builder.copy(place, results.remove(0), size as i64);
        }
        builder.ret(&results);
        Ok(builder.define()?)
    }

    fn define_caller(&self, mut builder: Builder, callee: Symbol) -> Result<()> {
        let (mut arguments, mut guards) = (Vec::new(), Vec::new());
        let guard = builder.int(Type::I64, GUARD.into());
        if let Some(Known { scalar: None, size, .. }) = self.result {
            let slot = builder.sized_slot(Slot { size: size + 2 * GUARD_BYTES, align: 16 });
            arguments.push(builder.offset(slot, GUARD_BYTES as i64));
            guards.extend([-8, size as i64].map(|offset| builder.offset(arguments[0], offset)));
            guards.iter().for_each(|&place| builder.store_with(place, guard, Access::PLAIN));
        }
        arguments.extend(self.arguments.iter().map(|argument| argument.fetch(&mut builder)));
        let callee = builder.address(callee);
        let call = builder.call_with(CallSite::new(self.site.clone()), callee, &arguments);
        if let Some(result) = &self.result {
            result.check(&mut builder, if result.scalar.is_some() { call } else { arguments[0] });
        }
        let overwritten = builder.handler(&[]);
        for place in guards {
            let found = builder.load_with(Type::I64, place, Access::PLAIN);
            let differs = builder.icmp(IntCond::Ne, found, guard);
            builder.fail_if(differs, overwritten);
        }
        builder.ret(&[]);
        builder.switch_to(overwritten);
        builder.trap();
        Ok(builder.define()?)
    }
}
