//! Constants, arithmetic, conversions and records.

use super::FunctionBuilder;
use crate::{FloatCond, Inst, IntCond, Label, Member, Module, Op, RecordId, Symbol, Type, Value};
use rustc_apfloat::{Float, FloatConvert, ieee};
use std::ops::Deref;

/// A value, or a number that takes its type from where it stands, as in `add(x, 1)`.
pub trait Operand {
    #[doc(hidden)]
    fn into_value<M: Deref<Target = Module>>(self, builder: &mut FunctionBuilder<M>, ty: Type) -> Value;
}

impl Operand for Value {
    #[inline]
    fn into_value<M: Deref<Target = Module>>(self, _: &mut FunctionBuilder<M>, _: Type) -> Value {
        self
    }
}

impl Operand for i64 {
    #[inline]
    fn into_value<M: Deref<Target = Module>>(self, builder: &mut FunctionBuilder<M>, ty: Type) -> Value {
        builder.int(ty, self.into())
    }
}

impl Operand for f64 {
    #[inline]
    fn into_value<M: Deref<Target = Module>>(self, builder: &mut FunctionBuilder<M>, ty: Type) -> Value {
        builder.float(ty, self)
    }
}

macro_rules! methods {
    (unary: $($unary:ident $unary_op:ident),*; binary: $($binary:ident $binary_op:ident),*;
     casts: $($cast:ident $cast_op:ident),*;) => {
        $(#[doc = concat!("See [`Op::", stringify!($unary_op), "`].")]
        #[inline]
        pub fn $unary(&mut self, value: Value) -> Value {
            self.apply(Op::$unary_op, &[value])
        })*

        $(#[doc = concat!("See [`Op::", stringify!($binary_op), "`].")]
        #[inline]
        pub fn $binary(&mut self, left: Value, right: impl Operand) -> Value {
            let right = self.beside(left, right);
            self.apply(Op::$binary_op, &[left, right])
        })*

        $(#[doc = concat!("See [`Op::", stringify!($cast_op), "`].")]
        #[inline]
        pub fn $cast(&mut self, to: Type, value: Value) -> Value {
            self.append(Inst::new(Op::$cast_op, to, &[value]))
        })*
    };
}

impl<M: Deref<Target = Module>> FunctionBuilder<M> {
    methods! {
        unary: abs Abs, clz Clz, ctz Ctz, popcount Popcount, bswap Bswap, bitreverse Bitreverse,
            freeze Freeze, fneg Fneg, fabs Fabs, sqrt Sqrt, floor Floor, ceil Ceil, ftrunc Ftrunc,
            nearest Nearest, splat Splat, signs Signs, reduce_add ReduceAdd, reduce_smin ReduceSmin,
            reduce_smax ReduceSmax, reduce_umin ReduceUmin, reduce_umax ReduceUmax;
        binary: add Add, sub Sub, mul Mul, smulh Smulh, umulh Umulh, sdiv Sdiv, udiv Udiv, srem Srem,
            urem Urem, and And, or Or, xor Xor, shl Shl, lshr Lshr, ashr Ashr, rotl Rotl, rotr Rotr,
            smin Smin, smax Smax, umin Umin, umax Umax, sadd_overflows SaddOverflows,
            uadd_overflows UaddOverflows, ssub_overflows SsubOverflows, usub_overflows UsubOverflows,
            smul_overflows SmulOverflows, umul_overflows UmulOverflows, fadd Fadd, fsub Fsub, fmul Fmul,
            fdiv Fdiv, frem Frem, fmin Fmin, fmax Fmax, copysign Copysign, sadd_sat SaddSat,
            uadd_sat UaddSat, ssub_sat SsubSat, usub_sat UsubSat, uavg Uavg, lookup Lookup;
        casts: zext Zext, sext Sext, trunc Trunc, fconvert Fconvert, sitof Sitof, uitof Uitof, ftosi Ftosi,
            ftoui Ftoui, bitcast Bitcast;
    }

    /// Any constant, such as `Inst::number(Type::F80, bits)`. Equal constants are one value.
    #[inline]
    pub fn constant(&mut self, inst: Inst) -> Value {
        if !inst.op.is_constant() {
            return self.misuse(format_args!("`{}` is not a constant", inst.op.info().name));
        }
        self.intern(inst)
    }

    /// An integer or a pointer, cut to the type's width. A vector has it in every lane.
    #[inline]
    pub fn int(&mut self, ty: Type, value: i128) -> Value {
        if !ty.lane().is_int() && ty != Type::PTR && ty != Type::REF {
            return self.misuse(format_args!("the integer {value} cannot have the type `{ty}`"));
        }
        self.intern(Inst::splat(ty, value as u128))
    }

    /// The float of this type that is nearest to `value`.
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        fn convert<F: Float>(value: f64) -> u128
        where
            ieee::Double: FloatConvert<F>,
        {
            ieee::Double::from_bits(value.to_bits().into()).convert(&mut false).value.to_bits()
        }
        let bits = match ty.lane() {
            Type::F32 => convert::<ieee::Single>(value),
            Type::F64 => value.to_bits().into(),
            Type::F80 => convert::<ieee::X87DoubleExtended>(value),
            Type::F128 => convert::<ieee::Quad>(value),
            _ => return self.misuse(format_args!("the float {value:?} cannot have the type `{ty}`")),
        };
        self.intern(Inst::splat(ty, bits))
    }

    /// The `ptr` 0.
    #[inline]
    pub fn null(&mut self) -> Value {
        self.brand.put(self.function.int(Type::PTR, 0))
    }

    /// A value that will not be looked at. To pass or store it costs nothing; to branch on it is undefined.
    #[inline]
    pub fn poison(&mut self, ty: Type) -> Value {
        self.brand.put(self.function.poison(ty))
    }

    /// Some value, perhaps another at each use.
    #[inline]
    pub fn undef(&mut self, ty: Type) -> Value {
        self.brand.put(self.function.undef(ty))
    }

    /// The address of a symbol. For thread-local data it is an instruction, not a constant.
    #[inline]
    pub fn address(&mut self, symbol: Symbol) -> Value {
        match self.module.get(symbol) {
            Some(_) if crate::verify::is_thread_local(&self.module, symbol).unwrap_or(false) => {
                self.append(Inst::new(Op::ThreadLocal, Type::PTR, &[]).with(symbol))
            }
            Some(_) => self.intern(Inst::new(Op::Symbol, Type::PTR, &[]).with(symbol)),
            None => self.misuse(format_args!("{symbol} is not a symbol of this module")),
        }
    }

    /// The address that takes this function's [`Self::jump_indirect`] to the case of this number.
    pub fn label(&mut self, number: u32) -> Value {
        let label = Label { function: self.symbol, number };
        self.intern(Inst::new(Op::Label, Type::PTR, &[]).with(label))
    }

    /// Compares two integers or pointers of one type, and gives an `i1`.
    #[inline]
    pub fn icmp(&mut self, cond: IntCond, left: Value, right: impl Operand) -> Value {
        let right = self.beside(left, right);
        self.append(Inst::new(Op::Icmp, Type::I1, &[left, right]).with(cond))
    }

    /// Compares two floats of one type, and gives an `i1`.
    #[inline]
    pub fn fcmp(&mut self, cond: FloatCond, left: Value, right: impl Operand) -> Value {
        let right = self.beside(left, right);
        self.append(Inst::new(Op::Fcmp, Type::I1, &[left, right]).with(cond))
    }

    /// One of two values of one type, by an `i1`. Both are computed; the one not chosen may be poison.
    #[inline]
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: impl Operand) -> Value {
        let if_false = self.beside(if_true, if_false);
        self.apply(Op::Select, &[condition, if_true, if_false])
    }

    /// `left * right + addend`, rounded once.
    #[inline]
    pub fn fma(&mut self, left: Value, right: Value, addend: Value) -> Value {
        self.apply(Op::Fma, &[left, right, addend])
    }

    /// Zero minus an integer.
    #[inline]
    pub fn neg(&mut self, value: Value) -> Value {
        let zero = self.beside(value, 0);
        self.sub(zero, value)
    }

    /// An integer with every bit flipped.
    #[inline]
    pub fn not(&mut self, value: Value) -> Value {
        self.xor(value, -1)
    }

    /// A record of the variant with this index.
    ///
    /// ```
    /// # mod nilas { pub use nilas_ir as ir; }
    /// use nilas::ir::{FunctionBuilder, Linkage, Member, Module, RecordField, RecordType, Signature, Type};
    /// use nilas::ir::{Variant, text};
    ///
    /// let mut module = Module::default();
    /// let fields = ["x", "y"].map(|name| RecordField { name: name.into(), ty: Type::F64 }).into();
    /// let variants = vec![Variant { name: "Point".into(), fields }];
    /// let point = RecordType { name: "Point".into(), variants, allocator: None, in_heap: None };
    /// let point = module.declare_record(point)?;
    ///
    /// let signature = Signature::new(&[Type::F64, Type::F64], &[Type::F64]);
    /// let second = module.declare_function("second", signature, Linkage::Export)?;
    /// let mut builder = FunctionBuilder::new(&mut module, second);
    /// let coordinates = [builder.param(0), builder.param(1)];
    /// let made = builder.record(point, 0, &coordinates);
    /// let y = builder.field(Member { record: point, variant: 0, field: 1 }, made);
    /// builder.ret(&[y]);
    /// builder.define()?;
    /// assert!(text::print(&module).contains("field Point.y"));
    /// # Ok::<(), nilas::ir::Error>(())
    /// ```
    pub fn record(&mut self, record: RecordId, variant: u16, fields: &[Value]) -> Value {
        let Some(ty) = self.module.record_value_type(record) else {
            return self.misuse(format_args!("{record} is not a record type of this module"));
        };
        let list = self.list(fields);
        self.append(Inst {
            list,
            ..Inst::new(Op::Record, ty, &[]).with(Member { record, variant, field: 0 })
        })
    }

    /// The index of a record's variant, as an `i32`.
    pub fn tag(&mut self, record: RecordId, value: Value) -> Value {
        self.append(Inst::new(Op::Tag, Type::I32, &[value]).with(Member { record, variant: 0, field: 0 }))
    }

    /// A field of a record, which must be of the member's variant.
    pub fn field(&mut self, member: Member, value: Value) -> Value {
        match self.module.record_field(member) {
            Some(field) => self.append(Inst::new(Op::Field, field.ty, &[value]).with(member)),
            None => self.misuse(format_args!("the record type has no such variant and field")),
        }
    }

    /// An operand that has the type of another.
    #[inline]
    pub(super) fn beside(&mut self, other: Value, operand: impl Operand) -> Value {
        operand.into_value(self, self.type_of(other))
    }
}
