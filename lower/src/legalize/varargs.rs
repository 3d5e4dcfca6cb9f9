//! Reads variadic arguments, by the target's description of `va_list`.

use super::rewriter::Rewriter;
use super::{SaveArea, StructClass, StructPart};
use nilas_ir::{Access, HandlerId, Inst, IntCond, LayoutId, Op, Type, Value};
use smallvec::SmallVec;

/// Where an argument's parts were saved, and the handler to fill in for when they were not.
struct Saved {
    addresses: SmallVec<[Value; 4]>,
    otherwise: HandlerId,
}

impl Rewriter<'_> {
    pub fn va_copy(&mut self, to: Value, from: Value) {
        self.copy(to, from, self.target.abi().va_list.size.into());
    }

    pub fn va_arg(&mut self, list: Value, ty: Type) -> Value {
        let types: &[Type] = if ty == Type::I128 { &[Type::I64; 2] } else { &[ty] };
        let saved = self.take_registers(list, types, ty.align());
        let join = saved.map(|Saved { addresses, otherwise }| self.jump_to_join(&addresses[..1], otherwise));
        let mut address = self.take_stack(list, ty.align().into(), ty.align());
        if let Some(join) = join {
            self.enter_join(join, &[address]);
            address = self.function.add_param(join, Type::PTR);
        }
        if ty == Type::I1 {
            let byte = self.load(Type::I8, address, 0, Access::PLAIN);
            return self.cast(Op::Trunc, ty, byte);
        }
        self.load(ty, address, 0, Access::PLAIN)
    }

    pub fn va_struct(&mut self, list: Value, to: Value, layout: LayoutId) {
        let (size, mut align) = (self.module.layouts[layout].size, self.module.layouts[layout].align);
        let join = match (self.target.abi().classify_argument)(self.module, layout) {
            StructClass::Reference => {
                let from = self.va_arg(list, Type::PTR);
                return self.copy(to, from, size);
            }
            StructClass::Registers(parts) if parts.is_empty() => return,
            StructClass::Registers(parts) => {
                align = align.min(super::signatures::MAX_GROUP_ALIGN);
                if self.target.abi().va_list.aligns_floats_as_members && parts[0].ty.is_float_or_vector() {
                    align = parts[0].ty.align();
                }
                self.take_parts(list, to, layout, &parts)
            }
            StructClass::Stack => None,
        };
        let from = self.take_stack(list, size, align);
        self.copy(to, from, size);
        if let Some(join) = join {
            self.enter_join(join, &[]);
        }
    }

    /// Copies a struct out of the saved registers if it is there, and goes on where it is not.
    fn take_parts(
        &mut self,
        list: Value,
        to: Value,
        layout: LayoutId,
        parts: &[StructPart],
    ) -> Option<HandlerId> {
        let (size, align) = (self.module.layouts[layout].size, self.module.layouts[layout].align);
        let types: SmallVec<[Type; 4]> = parts.iter().map(|part| part.ty).collect();
        let Saved { addresses, otherwise } = self.take_registers(list, &types, align)?;
        for (&part, address) in parts.iter().zip(addresses) {
            let value = self.load(part.ty, address, 0, Access::PLAIN);
            self.store_part(to, size, part, value);
        }
        Some(self.jump_to_join(&[], otherwise))
    }

    fn jump_to_join(&mut self, args: &[Value], next: HandlerId) -> HandlerId {
        let join = self.function.add_handler();
        self.enter_join(join, args);
        self.current = next;
        join
    }

    fn enter_join(&mut self, join: HandlerId, args: &[Value]) {
        let edge = self.edge(join, args);
        self.jump(edge);
        self.current = join;
    }

    /// Branches on whether registers of these types are left, and goes on where they are.
    fn take_registers(&mut self, list: Value, types: &[Type], align: u32) -> Option<Saved> {
        let shape = &self.target.abi().va_list;
        let areas = shape.save_areas.as_ref().filter(|_| !types.contains(&Type::F80))?;
        let otherwise = self.function.add_handler();
        let area_of = |ty: Type| usize::from(ty.is_float_or_vector());
        let (mut cursors, mut ends) = ([Value::NONE; 2], SmallVec::<[(u32, Value); 2]>::new());
        for (index, area) in areas.iter().enumerate() {
            let count = types.iter().filter(|&&ty| area_of(ty) == index).count() as u32;
            if count > 0 {
                let is_paired = shape.aligns_register_pairs && align >= 16 && index == 0;
                let cursor = self.load(Type::I32, list, area.cursor_field.into(), Access::PLAIN);
                cursors[index] = if is_paired { self.round_up(cursor, 16) } else { cursor };
                ends.push((
                    area.cursor_field,
                    self.require_room(list, area, cursors[index], count, otherwise),
                ));
            }
        }
        if !shape.overflow_closes_area {
            ends.into_iter().for_each(|(field, end)| self.store(list, field.into(), end, Access::PLAIN));
        }
        let mut taken = [0; 2];
        let addresses = types.iter().map(|&ty| {
            let (index, area) = (area_of(ty), &areas[area_of(ty)]);
            let base = self.load(Type::PTR, list, area.base_field.into(), Access::PLAIN);
            let cursor = self.cast(Op::Sext, Type::I64, cursors[index]);
            let first = self.append(Inst::new(Op::Index, Type::PTR, &[base, cursor]).with(1i64));
            taken[index] += area.stride;
            self.offset(first, (taken[index] - area.stride).into())
        });
        Some(Saved { addresses: addresses.collect(), otherwise })
    }

    /// Leaves for `otherwise` unless so many registers follow the cursor. Gives the cursor past them.
    fn require_room(
        &mut self,
        list: Value,
        area: &SaveArea,
        cursor: Value,
        count: u32,
        otherwise: HandlerId,
    ) -> Value {
        let end = self.binary_with(Op::Add, cursor, (count * area.stride).into());
        if self.target.abi().va_list.overflow_closes_area {
            self.store(list, area.cursor_field.into(), end, Access::PLAIN);
        }
        let fits = self.icmp_with(IntCond::Sle, end, area.limit.into());
        let next = self.function.add_handler();
        let (yes, no) = (self.edge(next, &[]), self.edge(otherwise, &[]));
        self.branch(fits, yes, no);
        self.current = next;
        end
    }

    /// The address of the next argument on the stack.
    fn take_stack(&mut self, list: Value, size: u64, align: u32) -> Value {
        let field = self.target.abi().va_list.stack_field.into();
        let mut address = self.load(Type::PTR, list, field, Access::PLAIN);
        if align > 8 {
            let bits = self.cast(Op::Bitcast, Type::I64, address);
            let bits = self.round_up(bits, align);
            address = self.cast(Op::Bitcast, Type::PTR, bits);
        }
        let next = self.offset(address, size.next_multiple_of(8));
        self.store(list, field, next, Access::PLAIN);
        address
    }

    fn round_up(&mut self, x: Value, align: u32) -> Value {
        let beyond = self.binary_with(Op::Add, x, i128::from(align) - 1);
        self.binary_with(Op::And, beyond, -i128::from(align))
    }
}
