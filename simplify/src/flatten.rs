//! Removes records, of which the back end knows nothing.
//!
//! One held by value becomes its leaves, across calls too. A boxed one becomes a call of its allocator,
//! with stores and loads as [`Module::box_layout`] says.

use crate::edit;
use crate::unit::Unit;
use nilas_ir::{
    Access, BoxedLeaf, CallId, CallSite, Function, HandlerId, InHeap, Inst, Member, Module, Op, Param,
    Signature, Symbol, SymbolKind, Type, Value, ValueList,
};
use rustc_hash::FxHashMap;

/// The declarations' turn comes after every body's.
pub fn flatten_declarations(module: &mut Module) {
    for symbol in module.symbols() {
        let flat = module[symbol].as_function().map(|info| flat_signature(module, &info.signature));
        if let (SymbolKind::Function(info), Some(flat)) = (&mut module[symbol].kind, flat) {
            info.signature = flat;
        }
    }
}

fn flat_signature(module: &Module, signature: &Signature) -> Signature {
    let leaves = |params: &[Param]| -> Vec<Param> {
        params
            .iter()
            .flat_map(|&param| module.leaves(param.ty).into_iter().map(move |ty| Param { ty, ..param }))
            .collect()
    };
    Signature {
        convention: signature.convention,
        params: leaves(&signature.params).into(),
        results: leaves(&signature.results).into(),
        fixed_params: signature
            .fixed_params
            .map(|count| leaves(&signature.params[..count as usize]).len() as u32),
    }
}

pub fn run(unit: &mut Unit) {
    nilas_ir::debug::settle(unit.f);
    unit.need_cfg();
    let order = unit.graph.cfg.order();
    let mut flattener = Flattener {
        f: unit.f,
        module: unit.module,
        leaves: FxHashMap::default(),
        results: FxHashMap::default(),
        body: Vec::new(),
        origin: Value::NONE,
    };
    order.iter().for_each(|&handler| flattener.params(handler));
    order.iter().for_each(|&handler| flattener.handler(handler));
    let records = flattener.leaves;
    nilas_ir::debug::settle_with(unit.f, |exprs, f, value| {
        let leaves: Vec<_> = records.get(&value)?.iter().map(|&leaf| exprs.value(f, leaf)).collect();
        Some(exprs.from_leaves(&leaves))
    });
    unit.f.resolve_aliases();
}

struct Flattener<'a> {
    f: &'a mut Function,
    module: &'a Module,
    /// The scalars of each record held by value.
    leaves: FxHashMap<Value, Vec<Value>>,
    /// For each call whose results have changed, the leaves of each old result.
    results: FxHashMap<Value, Vec<Vec<Value>>>,
    body: Vec<Value>,
    origin: Value,
}

impl Flattener<'_> {
    fn emit(&mut self, inst: Inst) -> Value {
        let value = edit::derive(self.f, self.origin, inst);
        self.body.push(value);
        value
    }

    fn leaves_of(&mut self, value: Value) -> Vec<Value> {
        let Inst { op, ty, .. } = self.f[value];
        match ty.as_record() {
            None => vec![value],
            Some(_) if op.is_constant() => self
                .module
                .leaves(ty)
                .into_iter()
                .map(|leaf| self.f.constant(Inst::new(op, leaf, &[])))
                .collect(),
            Some(_) => self.leaves[&value].clone(),
        }
    }

    fn flat_values(&mut self, list: ValueList) -> Vec<Value> {
        (0..list.len(&self.f.lists))
            .flat_map(|index| self.leaves_of(list.as_slice(&self.f.lists)[index]))
            .collect()
    }

    fn flat_list(&mut self, list: ValueList) -> ValueList {
        let values = self.flat_values(list);
        self.f.list(&values)
    }

    /// They take its name, which keeps them in view at `-O0`.
    fn set_leaves(&mut self, record: Value, leaves: Vec<Value>) {
        for &leaf in &leaves {
            if !self.f[leaf].op.is_constant() && self.f.names.values.get(leaf).is_none() {
                self.f.names.values.share(leaf, record);
            }
        }
        self.leaves.insert(record, leaves);
    }

    fn define(&mut self, value: Value, leaves: Vec<Value>) {
        match self.f[value].ty.as_record() {
            Some(_) => self.set_leaves(value, leaves),
            None => edit::replace(self.f, value, leaves[0]),
        }
    }

    fn params(&mut self, handler: HandlerId) {
        for param in self.f.params(handler).to_vec() {
            if self.f[param].ty.as_record().is_some() {
                let types = self.module.leaves(self.f[param].ty).into_iter();
                let leaves =
                    types.map(|ty| edit::derive(self.f, param, Inst::new(Op::Param, ty, &[]))).collect();
                self.set_leaves(param, leaves);
            }
        }
        self.f[handler].params = self.flat_list(self.f[handler].params);
    }

    fn handler(&mut self, handler: HandlerId) {
        self.body.clear();
        for index in 0..self.f.body(handler).len() {
            self.origin = self.f.body(handler)[index];
            if let Some(leaves) = self.inst(self.origin) {
                self.define(self.origin, leaves);
            }
        }
        edit::set_body(self.f, handler, &self.body);
        for edge in 0..self.f[handler].edges.len() {
            self.f[handler].edges[edge].args = self.flat_list(self.f[handler].edges[edge].args);
        }
    }

    /// The leaves that replace an instruction, unless it stays.
    fn inst(&mut self, value: Value) -> Option<Vec<Value>> {
        let inst = self.f[value];
        let allocator = || self.module.records[inst.get::<Member>().record].allocator;
        Some(match inst.op {
            Op::Tag if !self.module.records[inst.get::<Member>().record].has_tag() => {
                vec![self.f.int(Type::I32, 0)]
            }
            Op::Tag if allocator().is_some() => {
                vec![self.load(inst.args[0], BoxedLeaf { ty: Type::I32, offset: 0 })]
            }
            Op::Tag => vec![self.leaves_of(inst.args[0])[0]],
            Op::Field => self.field(inst.args[0], inst.get()),
            Op::Record => match allocator() {
                Some(allocator) => vec![self.allocate(&inst, allocator)],
                None => self.pack(&inst),
            },
            Op::Select if inst.ty.as_record().is_some() => {
                let pairs = self.leaves_of(inst.args[1]).into_iter().zip(self.leaves_of(inst.args[2]));
                pairs
                    .map(|(a, b)| self.emit(Inst::new(Op::Select, self.f[a].ty, &[inst.args[0], a, b])))
                    .collect()
            }
            Op::Result if self.results.contains_key(&inst.args[0]) => {
                self.results[&inst.args[0]][inst.attribute as usize].clone()
            }
            Op::Call | Op::TailCall => return self.call(value),
            _ => {
                self.f[value].list = self.flat_list(inst.list);
                self.body.push(value);
                return None;
            }
        })
    }

    fn call(&mut self, call: Value) -> Option<Vec<Value>> {
        let id: CallId = self.f[call].get();
        let flat = flat_signature(self.module, &self.f.calls[id].signature);
        let old = std::mem::replace(&mut self.f.calls[id].signature, flat.clone());
        self.f[call].list = self.flat_list(self.f[call].list);
        if self.f[call].op == Op::TailCall || old.results == flat.results {
            self.body.push(call);
            return None;
        }
        let ty = if let [only] = flat.results[..] { only.ty } else { Type::VOID };
        let new = self.emit(Inst { ty, ..self.f[call] });
        let result = |(index, param): (i64, &Param)| match ty {
            Type::VOID => self.emit(Inst::new(Op::Result, param.ty, &[new]).with(index)),
            _ => new,
        };
        let leaves: Vec<Value> = (0..).zip(&flat.results).map(result).collect();
        if old.results.len() == 1 {
            return Some(leaves);
        }
        let mut rest = leaves.into_iter();
        let groups = old
            .results
            .iter()
            .map(|result| rest.by_ref().take(self.module.leaves(result.ty).len()).collect());
        self.results.insert(call, groups.collect());
        None
    }

    /// How many leaves come before a field in a record held by value.
    fn leaves_before(&self, member: Member) -> usize {
        let record = &self.module.records[member.record];
        let (earlier, own) = record.variants.split_at(member.variant.into());
        let fields =
            earlier.iter().flat_map(|variant| &variant.fields).chain(&own[0].fields[..member.field.into()]);
        usize::from(record.has_tag()) + fields.map(|field| self.module.leaves(field.ty).len()).sum::<usize>()
    }

    fn pack(&mut self, record: &Inst) -> Vec<Value> {
        let member: Member = record.get();
        let poison = self.f.poison(record.ty);
        let (mut leaves, own) = (self.leaves_of(poison), self.flat_values(record.list));
        leaves[self.leaves_before(member)..][..own.len()].copy_from_slice(&own);
        if self.module.records[member.record].has_tag() {
            leaves[0] = self.f.int(Type::I32, member.variant.into());
        }
        leaves
    }

    fn field(&mut self, record: Value, member: Member) -> Vec<Value> {
        if self.module.records[member.record].allocator.is_some() {
            let layout = self.module.box_layout(member.record, member.variant);
            return layout.fields[usize::from(member.field)]
                .iter()
                .map(|&leaf| self.load(record, leaf))
                .collect();
        }
        let count = self.module.leaves(self.f[self.origin].ty).len();
        self.leaves_of(record)[self.leaves_before(member)..][..count].to_vec()
    }

    fn address(&mut self, pointer: Value, leaf: BoxedLeaf) -> Value {
        self.displaced(pointer, leaf.offset as i64)
    }

    fn displaced(&mut self, mut pointer: Value, bytes: i64) -> Value {
        if self.f[pointer].ty == Type::REF {
            pointer = self.emit(Inst::new(Op::Bitcast, Type::PTR, &[pointer]));
        }
        self.emit(Inst::new(Op::Offset, Type::PTR, &[pointer]).with(bytes))
    }

    fn load(&mut self, pointer: Value, leaf: BoxedLeaf) -> Value {
        let address = self.address(pointer, leaf);
        self.emit(Inst::new(Op::Load, leaf.ty, &[address]).with(Access::PLAIN))
    }

    fn new_box(&mut self, member: Member, allocator: Symbol, size: u64) -> Value {
        let in_heap = self.module.records[member.record].in_heap.as_ref();
        let (site, header_bytes) = match in_heap {
            Some(in_heap) => (self.module.allocation_site(in_heap.heap), InHeap::HEADER_BYTES),
            None => (CallSite::new(Signature::new(&[Type::I64], &[Type::PTR])), 0),
        };
        let operands = [
            self.f.constant(Inst::new(Op::Symbol, Type::PTR, &[]).with(allocator)),
            self.f.int(Type::I64, i128::from(size) + i128::from(header_bytes)),
        ];
        let (ty, list) = (site.signature.results[0].ty, self.f.list(&operands));
        let site = self.f.calls.push(site);
        let pointer = self.emit(Inst { list, ..Inst::new(Op::Call, ty, &[]).with(site) });
        if let Some(in_heap) = in_heap {
            let header = self.f.int(Type::I64, in_heap.headers[usize::from(member.variant)].into());
            let address = self.displaced(pointer, -i64::from(header_bytes));
            self.emit(Inst::new(Op::Store, Type::VOID, &[address, header]).with(Access::PLAIN));
        }
        pointer
    }

    fn allocate(&mut self, record: &Inst, allocator: Symbol) -> Value {
        let member: Member = record.get();
        let layout = self.module.box_layout(member.record, member.variant);
        let pointer = self.new_box(member, allocator, layout.size);
        let has_tag = self.module.records[member.record].has_tag();
        let tag = has_tag
            .then(|| (BoxedLeaf { ty: Type::I32, offset: 0 }, self.f.int(Type::I32, member.variant.into())));
        let fields = layout.fields.into_iter().flatten().zip(self.flat_values(record.list));
        for (leaf, value) in tag.into_iter().chain(fields) {
            let address = self.address(pointer, leaf);
            self.emit(Inst::new(Op::Store, Type::VOID, &[address, value]).with(Access::PLAIN));
        }
        pointer
    }
}
