//! Decides the lower form of each parameter and result. Both sides of a call follow it.

use super::{Abi, Parts, StructClass, StructPart, WordAbi};
use nilas_ir::{LayoutId, Module, Param, Passing, Signature, Slot, Type};
use smallvec::SmallVec;

/// A struct that could have had registers is aligned no further than the stack.
pub(super) const MAX_GROUP_ALIGN: u32 = nilas_isa::STACK_ALIGN;

/// What becomes of a parameter.
pub(super) enum Form {
    /// The same value, in halves if it is a pair.
    Value,
    /// A float, as an integer of this type.
    Bits(Type),
    /// A struct's parts, one in each parameter.
    Parts(LayoutId, Parts),
    /// A pointer to a copy that the caller makes.
    Copy(Slot),
    /// No parameter: the struct that it points to comes back as the last results.
    ResultParts(LayoutId, Parts),
}

#[derive(Default)]
pub(super) struct Plan {
    pub signature: Signature,
    /// One for each of the old parameters.
    pub forms: SmallVec<[Form; 4]>,
    /// Where the results lie, if they go through a new first parameter.
    pub result_block: Option<ResultBlock>,
    /// Under a [`WordAbi`], how many integers and floats are among the first `counted` parameters.
    taken: [usize; 2],
    counted: usize,
}

/// Results laid out as a C struct.
pub(super) struct ResultBlock {
    pub parts: Parts,
    pub size: u32,
    pub align: u32,
}

#[inline]
pub(super) fn is_legal(signature: &Signature, abi: &Abi) -> bool {
    let is_plain = |param: &Param| {
        !abi.is_pair(param.ty) && !matches!(param.passing, Passing::Struct(_) | Passing::StructResult(_))
    };
    signature.params.iter().all(is_plain)
        && signature.results.iter().all(is_plain)
        && (signature.results.len() < 2 || signature.convention.is_some() || fit_registers(signature, abi))
        && abi.words.as_ref().is_none_or(|words| is_in_words(signature, words))
}

fn is_in_words(signature: &Signature, words: &WordAbi) -> bool {
    let is_float = |param: &&Param| param.ty.is_float();
    let unnamed = signature.fixed_params.map_or(&[][..], |count| &signature.params[count as usize..]);
    !signature.params.iter().any(|param| matches!(param.passing, Passing::StackCopy { .. }))
        && signature.params.iter().filter(is_float).count() <= words.registers[1]
        && unnamed.iter().find(is_float).is_none()
}

fn fit_registers(Signature { results, convention, .. }: &Signature, abi: &Abi) -> bool {
    let floats = results.iter().filter(|result| result.ty.is_float_or_vector()).count();
    let extended = results.iter().filter(|result| result.ty == Type::F80).count();
    results.len() - floats <= abi.int_results
        && floats - extended <= abi.float_results
        && extended <= abi.f80_results
        && abi.words.as_ref().is_none_or(|words| results.len() <= words.results || convention.is_some())
}

impl Plan {
    pub fn new(module: &Module, old: &Signature, abi: &Abi) -> Result<Plan, &'static str> {
        let mut plan = Plan::default();
        let declared = module.runtime.convention_of(old);
        if declared.is_some_and(|it| it.arguments.is_some() || it.results.is_some()) {
            return plan.keep(old, abi);
        }
        plan.signature.convention = old.convention;
        plan.add_results(old, abi);
        // The first parameter of the group that is open, and the index in `old` at which it ends.
        let (mut group, mut group_end) = (0, 0);
        for (index, &param) in old.params.iter().enumerate() {
            if old.fixed_params == Some(index as u32) {
                plan.signature.fixed_params = Some(plan.signature.params.len() as u32);
            }
            if let Passing::Group { count, .. } = param.passing {
                (group, group_end) = (plan.signature.params.len(), index + usize::from(count));
            }
            let form = if abi.is_pair(param.ty) && index < group_end {
                plan.add_halves_to_group(group, param)?
            } else if let Some(form) =
                abi.words.as_ref().and_then(|words| plan.add_exception(module, param, words))
            {
                form
            } else {
                plan.add_param(module, param, abi)?
            };
            plan.forms.push(form);
        }
        if old.fixed_params.is_some() {
            plan.signature.fixed_params.get_or_insert(plan.signature.params.len() as u32);
        }
        Ok(plan)
    }

    /// For a convention that lists its own registers.
    fn keep(mut self, old: &Signature, abi: &Abi) -> Result<Plan, &'static str> {
        if old.params.iter().chain(&old.results).any(|param| abi.is_pair(param.ty)) {
            return Err("on this target a convention with registers of its own has no `f128`");
        }
        self.signature.clone_from(old);
        self.forms.extend(old.params.iter().map(|_| Form::Value));
        Ok(self)
    }

    /// Adds a parameter if a [`WordAbi`] has a rule of its own for it.
    fn add_exception(&mut self, module: &Module, param: Param, words: &WordAbi) -> Option<Form> {
        match param.passing {
            Passing::StackCopy { size, align_log2 } => {
                self.signature.params.push(Type::PTR.into());
                Some(Form::Copy(Slot { size: size.into(), align: 1 << align_log2 }))
            }
            Passing::Struct(layout) => {
                let parts = (words.flatten)(module, layout)?;
                self.has_room(words, parts.iter().map(|part| part.ty)).then(|| {
                    self.signature.params.extend(parts.iter().map(|part| part.ty.into()));
                    Form::Parts(layout, parts)
                })
            }
            _ if matches!(param.ty, Type::F32 | Type::F64) && !self.has_room(words, [param.ty]) => {
                let ty = Type::int(param.ty.bits())?;
                self.signature.params.push(Param { ty, ..param });
                Some(Form::Bits(ty))
            }
            _ => None,
        }
    }

    /// Whether the next parameter is named, and a register of its own kind is left for each of these.
    fn has_room(&mut self, words: &WordAbi, types: impl IntoIterator<Item = Type>) -> bool {
        let fresh =
            &self.signature.params[std::mem::replace(&mut self.counted, self.signature.params.len())..];
        for param in fresh.iter().filter(|param| param.passing != Passing::Environment) {
            self.taken[usize::from(param.ty.is_float())] += 1;
        }
        let mut taken = self.taken;
        self.signature.fixed_params.is_none()
            && types.into_iter().map(|ty| usize::from(ty.is_float())).all(|class| {
                taken[class] += 1;
                taken[class] <= words.registers[class]
            })
    }

    fn add_results(&mut self, old: &Signature, abi: &Abi) {
        for &result in &old.results {
            match abi.is_pair(result.ty) {
                true => self.signature.results.extend([Type::I64.into(); 2]),
                false => self.signature.results.push(result),
            }
        }
        if fit_registers(&self.signature, abi) {
            return;
        }
        // A callee from LLVM counts on this alignment for an integer that was wider than its parts.
        let mut block = ResultBlock { parts: Parts::new(), size: 0, align: 16 };
        for &Param { ty, .. } in &old.results {
            let offset = block.size.next_multiple_of(ty.align());
            block.parts.push(StructPart { offset, ty });
            block.size = offset + ty.align();
        }
        let is_taken = old
            .params
            .iter()
            .any(|param| matches!(param.passing, Passing::ResultPointer | Passing::StructResult(_)));
        self.signature.params.push(pointer(if is_taken { Passing::Direct } else { Passing::ResultPointer }));
        self.signature.results.clear();
        self.result_block = Some(block);
    }

    fn add_param(&mut self, module: &Module, param: Param, abi: &Abi) -> Result<Form, &'static str> {
        match param.passing {
            Passing::Struct(layout) => return self.add_struct(module, layout, abi),
            Passing::StructResult(layout) => match (abi.classify_result)(module, layout) {
                StructClass::Registers(parts) => {
                    self.signature.results.extend(parts.iter().map(|part| part.ty.into()));
                    let fits = fit_registers(&self.signature, abi) && self.result_block.is_none();
                    return fits
                        .then_some(Form::ResultParts(layout, parts))
                        .ok_or("there are too many results beside the struct");
                }
                _ => self.signature.params.push(pointer(Passing::ResultPointer)),
            },
            _ if abi.is_pair(param.ty) => self.add_group(&[Type::I64; 2], 16),
            _ => self.signature.params.push(param),
        }
        Ok(Form::Value)
    }

    fn add_struct(&mut self, module: &Module, layout: LayoutId, abi: &Abi) -> Result<Form, &'static str> {
        let (size, align) = (module.layouts[layout].size, module.layouts[layout].align.max(8));
        Ok(match (abi.classify_argument)(module, layout) {
            StructClass::Registers(parts) => {
                self.add_group(
                    &parts.iter().map(|part| part.ty).collect::<SmallVec<[Type; 4]>>(),
                    align.min(MAX_GROUP_ALIGN),
                );
                Form::Parts(layout, parts)
            }
            StructClass::Stack => {
                let size =
                    u32::try_from(size).map_err(|_| "a struct of 4 GiB or more cannot be passed by value")?;
                self.signature
                    .params
                    .push(pointer(Passing::StackCopy { size, align_log2: align.ilog2() as u8 }));
                Form::Value
            }
            StructClass::Reference => {
                self.signature.params.push(Type::PTR.into());
                Form::Copy(Slot { size, align: module.layouts[layout].align })
            }
        })
    }

    fn add_group(&mut self, types: &[Type], align: u32) {
        let mut passing = Passing::Group { count: types.len() as u8, align_log2: align.ilog2() as u8 };
        self.signature
            .params
            .extend(types.iter().map(|&ty| Param { ty, passing: std::mem::take(&mut passing) }));
    }

    fn add_halves_to_group(&mut self, group: usize, param: Param) -> Result<Form, &'static str> {
        self.signature.params.extend([Param { ty: Type::I64, ..param }, Type::I64.into()]);
        if let Passing::Group { count, .. } = &mut self.signature.params[group].passing {
            *count = count.checked_add(1).ok_or("a register group has at most 255 words")?;
        }
        Ok(Form::Value)
    }
}

fn pointer(passing: Passing) -> Param {
    Param { ty: Type::PTR, passing }
}
