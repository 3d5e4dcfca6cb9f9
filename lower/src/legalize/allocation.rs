//! Turns allocations into moves of a pinned register, with a cold call of the heap's refill.
//!
//! Allocations in one handler become one if nothing between them could look at the heap's pointer.

use nilas_ir::{
    Access, CallId, CallSite, Catch, Edge, Function, HandlerId, Heap, HeapId, HeapObject, Inst, IntCond,
    Module, Op, Position, Register, Signature, Type, Value,
};

pub(super) fn expand(module: &Module, function: &mut Function) {
    if module.runtime.heaps.is_empty() {
        return;
    }
    for handler in function.handlers.keys() {
        if function.body(handler).iter().any(|&value| heap_of(function, value).is_some()) {
            Expander { module, function, current: handler, position: Position::NONE, granted: Vec::new() }
                .handler();
        }
    }
}

fn heap_of(function: &Function, value: Value) -> Option<HeapId> {
    (function[value].op == Op::Call).then(|| function.calls[function[value].get::<CallId>()].heap()).flatten()
}

struct Granted {
    call: Value,
    pointer: Register,
    offset: i64,
}

struct Catching {
    call: Value,
    heap: HeapId,
    around: Around,
}

/// What goes with a call that catches, and so into the cold handler.
struct Around {
    /// Of the landing address.
    store: Option<Value>,
    exit: Value,
}

struct Expander<'a> {
    module: &'a Module,
    function: &'a mut Function,
    current: HandlerId,
    position: Position,
    /// The allocations of the current group that are still to come, last first.
    granted: Vec<Granted>,
}

impl Expander<'_> {
    fn handler(&mut self) {
        let mut body = self.function[self.current].body.take().as_slice(&self.function.lists).to_vec();
        let mut edges = std::mem::take(&mut self.function[self.current].edges);
        let catching = self.take_catching(&mut body);
        for (index, &value) in body.iter().enumerate() {
            if let Some(heap) = heap_of(self.function, value).filter(|_| self.granted.is_empty()) {
                let group = self.group(heap, &body[index..]);
                self.allocate(&self.module.runtime.heaps[heap], &group, None);
            }
            self.keep(value);
        }
        if let Some(Catching { call, heap, around }) = catching {
            let thrown = edges.pop().expect("`unwinds` has two edges");
            self.allocate(&self.module.runtime.heaps[heap], &[call], Some((&around, thrown)));
            self.keep(call);
            self.append(Inst::new(Op::Jump, Type::VOID, &[]));
        }
        self.function[self.current].edges = edges;
    }

    /// Takes the end off a body, if that is an allocation that catches.
    fn take_catching(&self, body: &mut Vec<Value>) -> Option<Catching> {
        let &[.., call, exit] = &body[..] else { return None };
        let heap = heap_of(self.function, call).filter(|_| self.function[exit].op == Op::Unwinds)?;
        body.truncate(body.len() - 2);
        let has_cell = self.site(exit).catch.as_deref() == Some(&Catch::Jump);
        Some(Catching { call, heap, around: Around { store: body.pop_if(|_| has_cell), exit } })
    }

    fn site(&self, call: Value) -> &CallSite {
        &self.function.calls[self.function[call].get::<CallId>()]
    }

    fn object(&self, call: Value) -> HeapObject {
        let size = self.function[self.function.operands(call)[1]].attribute as u32;
        HeapObject { size, note: self.site(call).safepoint.as_ref().and_then(|safepoint| safepoint.note) }
    }

    /// The first of these instructions, and the later allocations that can go with it.
    fn group(&self, heap: HeapId, values: &[Value]) -> Vec<Value> {
        let runtime = &self.module.runtime;
        let (mut group, mut bytes) = (vec![values[0]], self.object(values[0]).size);
        for &value in &values[1..] {
            let inst = &self.function[value];
            if heap_of(self.function, value) == Some(heap) {
                bytes += self.object(value).size;
                let is_alike = runtime.map_of(self.site(value)) == runtime.map_of(self.site(values[0]));
                if bytes > runtime.heaps[heap].merged_bytes || !is_alike {
                    break;
                }
                group.push(value);
            } else if matches!(inst.op, Op::Call | Op::Asm | Op::SetPinned)
                || inst.op == Op::GetPinned && runtime.heaps[heap].pointer == inst.get()
            {
                break;
            }
        }
        group
    }

    /// Takes the room for a group, the first at the top.
    fn allocate(&mut self, heap: &Heap, group: &[Value], catching: Option<(&Around, Edge)>) {
        self.position = self.function.position(group[0]);
        let objects: Vec<HeapObject> = group.iter().rev().map(|&call| self.object(call)).collect();
        let bytes: i64 = objects.iter().map(|object| i64::from(object.size)).sum();
        let lowered = self.displaced(heap.pointer, -bytes);
        self.append(Inst::new(Op::SetPinned, Type::VOID, &[lowered]).with(heap.pointer));
        let limit = self.displaced(heap.limit.base, heap.limit.offset.into());
        let limit = self.append(Inst::new(Op::Load, Type::PTR, &[limit]).with(Access::aligned(Type::PTR)));
        let pointer = self.displaced(heap.pointer, 0);
        let is_full = self.append(Inst::new(Op::Icmp, Type::I1, &[pointer, limit]).with(IntCond::Ult));
        self.append(Inst::new(Op::Branch, Type::VOID, &[is_full]));
        let [refill, done] = [(); 2].map(|()| self.function.add_handler());
        let to = |handler| Edge::new(handler, Default::default());
        self.function[self.current].edges.extend([Edge { is_cold: true, ..to(refill) }, to(done)]);

        self.current = refill;
        catching.and_then(|(around, _)| around.store).inspect(|&store| self.keep(store));
        self.call_refill(heap, group[0], objects.clone(), bytes);
        if let Some((around, thrown)) = catching {
            self.keep(around.exit);
            self.current = self.function.add_handler();
            self.function[refill].edges.extend([to(self.current), thrown]);
        }
        self.append(Inst::new(Op::Jump, Type::VOID, &[]));
        self.function[self.current].edges.push(to(done));

        self.current = done;
        let mut offset = i64::from(heap.offset);
        for (&call, object) in group.iter().rev().zip(objects) {
            self.granted.push(Granted { call, pointer: heap.pointer, offset });
            offset += i64::from(object.size);
        }
    }

    /// Keeps an instruction. An allocation, whose room has been taken, becomes the reference to that.
    fn keep(&mut self, value: Value) {
        if let Some(Granted { pointer, offset, .. }) = self.granted.pop_if(|next| next.call == value) {
            self.position = self.function.position(value);
            let address = self.displaced(pointer, offset);
            self.function[value] =
                Inst { position: self.position, ..Inst::new(Op::Freeze, Type::REF, &[address]) };
        }
        self.function.handlers[self.current].body.push(value, &mut self.function.lists);
    }

    fn call_refill(&mut self, heap: &Heap, first: Value, objects: Vec<HeapObject>, bytes: i64) {
        let signature: &Signature =
            &self.module[heap.refill].as_function().expect("it was verified").signature;
        let mut site =
            CallSite { signature: signature.clone(), may_reuse_frame: false, ..self.site(first).clone() };
        (site.safepoint_mut().heap, site.safepoint_mut().objects) = (None, objects);
        let operands = [self.function.operands(first)[0], self.function.int(Type::I64, bytes.into())];
        let list = self.function.list(&operands[..1 + signature.params.len()]);
        let site = self.function.calls.push(site);
        self.append(Inst { list, ..Inst::new(Op::Call, Type::VOID, &[]).with(site) });
    }

    /// A pinned register's present value, plus so many bytes.
    fn displaced(&mut self, register: Register, bytes: i64) -> Value {
        let base = self.append(Inst::new(Op::GetPinned, Type::PTR, &[]).with(register));
        if bytes == 0 { base } else { self.append(Inst::new(Op::Offset, Type::PTR, &[base]).with(bytes)) }
    }

    fn append(&mut self, inst: Inst) -> Value {
        self.function.append(self.current, Inst { position: self.position, ..inst })
    }
}
