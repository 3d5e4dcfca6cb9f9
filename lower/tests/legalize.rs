//! Legalises for a target that has next to nothing, and has the interpreter compare before and after.
//! This reaches the expansions that no real target needs yet.

use nilas_interp::{Datum, Interpreter};
use nilas_ir::{Flags, FloatCond, Inst, LayoutId, Module, Op, SymbolKind, Type, text, verify};
use nilas_lower::legalize::{Abi, Legalizer, StructClass, StructPart, Target, VaList, declare_runtime};

struct Bare;

fn classify(module: &Module, layout: LayoutId) -> StructClass {
    match module.layouts[layout].size as u32 {
        size @ ..=16 => StructClass::Registers(
            (0..size).step_by(8).map(|offset| StructPart { offset, ty: Type::I64 }).collect(),
        ),
        _ => StructClass::Reference,
    }
}

impl Target for Bare {
    fn stack_secret(&self) -> &'static str {
        ""
    }

    fn is_native(&self, inst: &Inst, operand: Type) -> bool {
        use Op::*;
        match inst.op {
            Add | Sub | Mul | Sdiv | Udiv | And | Or | Xor | Shl | Lshr | Ashr | Icmp | Sitof => {
                operand.bits() >= 32
            }
            Umulh => operand == Type::I64,
            Fadd | Fsub | Fmul | Fdiv => true,
            Fcmp => matches!(inst.get(), FloatCond::Olt | FloatCond::Ole),
            Ftosi => inst.flags.contains(Flags::IN_RANGE) && inst.ty.bits() >= 32,
            _ => false,
        }
    }

    fn abi(&self) -> &'static Abi {
        &Abi {
            classify_argument: classify,
            classify_result: classify,
            int_results: 2,
            float_results: 2,
            f80_results: 1,
            has_wide_floats: true,
            words: None,
            va_list: VaList::POINTER,
        }
    }
}

fn legalized(module: &Module) -> Module {
    let mut module = module.clone();
    declare_runtime(&mut module);
    let (original, mut legalizer) = (module.clone(), Legalizer::default());
    for symbol in original.symbols() {
        let Some(function) = &mut module.bodies[symbol] else { continue };
        let signature = legalizer.run(&original, symbol, function, &Bare).unwrap().clone();
        if let SymbolKind::Function(info) = &mut module[symbol].kind {
            info.signature = signature;
        }
    }
    module
}

/// What `@f` gives, with each `i128` in halves. `None` if that is not defined.
fn call(interpreter: &mut Interpreter, module: &Module, args: &[(Type, u128)]) -> Option<Vec<u128>> {
    let symbol = module.find("f").unwrap();
    let signature = &module[symbol].as_function().unwrap().signature;
    let halves = |(ty, bits): (Type, u128)| {
        if ty == Type::I128 { vec![bits as u64 as u128, bits >> 64] } else { vec![bits] }
    };
    let is_split = signature.params.len() > args.len();
    let args = args.iter().flat_map(|&arg| if is_split { halves(arg) } else { vec![arg.1] });
    let results = interpreter.call(symbol, &args.map(Datum::known).collect::<Vec<_>>()).ok()?;
    let typed =
        signature.results.iter().zip(results).map(|(result, datum)| Some(halves((result.ty, datum.bits()?))));
    Some(typed.collect::<Option<Vec<_>>>()?.concat())
}

/// Compares `@f` before and after, on each list of arguments.
fn check(source: &str, inputs: impl IntoIterator<Item = Vec<u128>>) {
    let before = text::parse(source).unwrap_or_else(|error| panic!("{}", error.render("test", source)));
    verify(&before).unwrap_or_else(|error| panic!("{}", error.render("test", source)));
    let after = legalized(&before);
    let params = &before[before.find("f").unwrap()].as_function().unwrap().signature.params;
    let (mut old, mut new) = (Interpreter::new(&before).unwrap(), Interpreter::new(&after).unwrap());
    let mut compared = 0;
    for input in inputs {
        let args: Vec<_> =
            params.iter().zip(input).map(|(param, bits)| (param.ty, bits & param.ty.mask())).collect();
        let Some(expected) = call(&mut old, &before, &args) else { continue };
        assert_eq!(
            call(&mut new, &after, &args),
            Some(expected),
            "{args:x?}\n{source}\n{}",
            text::print(&after)
        );
        compared += 1;
    }
    assert!(compared > 0, "{source}");
}

fn integers() -> impl Iterator<Item = Type> {
    Type::scalars().filter(|ty| ty.is_int())
}

fn edge_values(ty: Type) -> Vec<u128> {
    let mut random = fastrand::Rng::with_seed(1);
    let powers = [0, 1, ty.bits() / 2, ty.bits() - 1].map(|shift| 1u128 << shift);
    let near = powers.into_iter().flat_map(|power| [power - 1, power, power + 1, power.wrapping_neg()]);
    near.chain((0..4).map(|_| random.u128(..))).collect()
}

fn pairs(values: &[u128]) -> impl Iterator<Item = Vec<u128>> {
    values.iter().flat_map(move |&x| values.iter().map(move |&y| vec![x, y]))
}

fn singles(values: impl IntoIterator<Item = u128>) -> impl Iterator<Item = Vec<u128>> {
    values.into_iter().map(|value| vec![value])
}

fn function(ty: Type, result: Type, expression: &str) -> String {
    format!("func @f(%x: {ty}, %y: {ty}) -> {result} {{\n%r = {expression}\nreturn %r\n}}")
}

#[test]
fn integer_operations() {
    let arithmetic = "add sub mul smulh umulh and or xor shl lshr ashr rotl rotr smin smax umin umax";
    let predicates = "sadd_overflows uadd_overflows ssub_overflows usub_overflows smul_overflows umul_overflows \
        icmp.eq icmp.ne icmp.slt icmp.sge icmp.sgt icmp.sle icmp.ult icmp.uge icmp.ugt icmp.ule";
    for ty in integers() {
        let values = edge_values(ty);
        let ops =
            arithmetic.split(' ').map(|op| (op, ty)).chain(predicates.split(' ').map(|op| (op, Type::I1)));
        for (op, result) in ops {
            check(&function(ty, result, &format!("{op} %x, %y")), pairs(&values));
            for constant in [0, 1, 5, 64, 67, u128::MAX] {
                let source = function(ty, result, &format!("{op} %x, {}", constant & ty.mask()));
                check(&source, values.iter().map(|&x| vec![x, 0]));
            }
        }
        for op in ["abs", "clz", "ctz", "popcount", "bitreverse", "bswap"] {
            if op != "bswap" || ty.bits() > 8 {
                check(&function(ty, ty, &format!("{op} %x")), values.iter().map(|&x| vec![x, 0]));
            }
        }
    }
}

#[test]
fn division_by_constants() {
    for ty in integers() {
        let divisors = edge_values(ty)
            .into_iter()
            .chain((2..30).chain([100, 641, 1000, -3, -7, -10]).map(|small: i128| small as u128));
        for divisor in divisors.map(|divisor| divisor & ty.mask()).filter(|&divisor| divisor != 0) {
            // The interpreter has no libgcc.
            if ty == Type::I128 && (!divisor.is_power_of_two()) {
                continue;
            }
            let multiples = [ty.mask(), ty.mask() / 2].map(|top| top / divisor * divisor);
            let near = multiples.into_iter().flat_map(|multiple| {
                [multiple, multiple.wrapping_sub(1), multiple.wrapping_neg(), 1u128.wrapping_sub(multiple)]
            });
            let dividends: Vec<_> = near.chain(edge_values(ty)).map(|x| vec![x, 0]).collect();
            for op in ["sdiv", "udiv", "srem", "urem", "sdiv.exact", "udiv.exact"] {
                check(&function(ty, ty, &format!("{op} %x, {divisor}")), dividends.clone());
            }
        }
    }
}

#[test]
fn float_comparisons_and_conversions() {
    let magnitudes = [
        0.0,
        0.5,
        1.0,
        127.5,
        128.0,
        256.0,
        65535.9,
        2147483648.0,
        4294967296.0,
        9.3e18,
        1.9e19,
        f64::INFINITY,
    ];
    let floats = magnitudes.into_iter().flat_map(|x| [x, -x]).chain([f64::NAN]);
    for ty in [Type::F32, Type::F64] {
        let bits = |x: f64| if ty == Type::F32 { (x as f32).to_bits().into() } else { x.to_bits().into() };
        let values: Vec<u128> = floats.clone().map(bits).collect();
        for cond in "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une".split(' ') {
            check(&function(ty, Type::I1, &format!("fcmp.{cond} %x, %y")), pairs(&values));
        }
        for expression in ["fneg %x", "fabs %x", "copysign %x, %y"] {
            check(&function(ty, ty, expression), pairs(&values));
        }
        for (int, sign) in
            integers().filter(|&int| int != Type::I128).flat_map(|int| [(int, 's'), (int, 'u')])
        {
            check(&function(ty, int, &format!("fto{sign}i.{int} %x")), values.iter().map(|&x| vec![x, 0]));
            // Each of these rounds one way at once, and the other way in two steps.
            let ties = [0x8000_0080_0000_0001, 0x8000_0000_0000_0401, 0x4000_0040_0000_0001];
            let inputs = edge_values(int).into_iter().chain(ties).map(|x| vec![x, 0]);
            check(&function(int, ty, &format!("{sign}itof.{ty} %x")), inputs);
        }
    }
}

#[test]
fn switches() {
    let mut random = fastrand::Rng::with_seed(2);
    for ty in [Type::I8, Type::I16, Type::I32, Type::I64].repeat(150) {
        let (mut keys, targets) = (std::collections::BTreeSet::new(), random.usize(1..7));
        for _ in 0..random.usize(1..5) {
            let (start, spread) =
                (random.choice(edge_values(ty)).unwrap().wrapping_sub(3), random.u128(1..90));
            keys.extend(
                (0..random.usize(..25)).map(|_| start.wrapping_add(random.u128(..spread)) & ty.mask()),
            );
        }
        let (has_weights, has_default) = (random.bool(), keys.is_empty() || random.u8(..4) > 0);
        let mut weight =
            || if has_weights { format!(" weight {}", 1 << random.u8(..12)) } else { String::new() };
        let arms: String = keys
            .iter()
            .map(|key| format!("{key} => done({}){}\n", key / 3 % targets as u128, weight()))
            .collect();
        let default = format!("{}{}", if has_default { "done(0)" } else { "never" }, weight());
        let source = format!(
            "func @f(%x: {ty}) -> i32 {{\nswitch %x {{\n{arms}else => {default}\n}}\ndone(%r: i32):\nreturn %r\nnever:\nunreachable\n}}"
        );
        check(
            &source,
            singles(keys.iter().flat_map(|&key| [key.wrapping_sub(1), key, key + 1]).chain(edge_values(ty))),
        );
    }
}

#[test]
fn compound_branches() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..300 {
        let mut body: String = (0..5)
            .map(|bit| format!("%m{bit} = and %x, {}\n%c{bit} = icmp.ne %m{bit}, 0\n", 1 << bit))
            .collect();
        let mut unused: Vec<usize> = (0..5).collect();
        for next in 5..11 {
            let mut pick = || {
                if unused.is_empty() {
                    random.usize(..next)
                } else {
                    unused.swap_remove(random.usize(..unused.len()))
                }
            };
            let (a, b) = (pick(), pick());
            let forms = [
                "and A, B",
                "or A, B",
                "xor A, true",
                "select A, B, false",
                "select A, B, true",
                "select A, true, B",
                "select A, false, B",
            ];
            let form =
                random.choice(forms).unwrap().replace('A', &format!("%c{a}")).replace('B', &format!("%c{b}"));
            body += &format!("%c{next} = {form}\n");
            unused.push(next);
        }
        let source = format!(
            "func @f(%x: i32) -> i32 {{\n{body}branch %c10, done(%m0), done(7)\ndone(%r: i32):\nreturn %r\n}}"
        );
        check(&source, singles(0..32));
    }
}

#[test]
fn blocks_and_structs_stay_within_their_bytes() {
    for size in 1..=140 {
        let source = format!(
            "layout S = [{size} x i8]
            local func @shift(%out: ptr struct_result(S), %in: ptr by_value(S)) {{
                move %in + 1, %in, {}
                copy %out, %in, {size}
                return
            }}
            func @f(%byte: i8, %at: i64) -> i8 {{
                %a = slot S
                %b = slot S
                fill %a, %byte, {size}
                store.i8 %a + {}, 1
                call @shift(%b, %a)
                %x = load.i8 %a[%at]
                %y = load.i8 %b[%at]
                %z = mul %y, 3
                %r = add %x, %z
                return %r
            }}",
            size - 1,
            size / 2,
        );
        check(
            &source.replace("move %in + 1,", "%next = offset %in, 1\nmove %next,"),
            (0..size).map(|at| vec![0xa5, at]),
        );
    }
}

#[test]
fn merged_loads_and_stores() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..1500 {
        let mut body = String::from("%r0 = xor %x, %x\n");
        let (start, length, is_reversed) = (random.usize(..4), random.usize(2..10), random.bool());
        let mut indices: Vec<usize> = (0..length).collect();
        random.shuffle(&mut indices);
        let kind = random.u8(..3);
        for (step, index) in indices.into_iter().enumerate() {
            let at = if random.u8(..12) == 0 { random.usize(..12) } else { start + index };
            let shift = 8 * if is_reversed { length - 1 - index } else { index };
            body += &match kind {
                0 => format!(
                    "store.i{} %p + {}, {}\n",
                    8 << (start % 3),
                    at << (start % 3),
                    random.u8(..3) / 2 * 77
                ),
                1 => format!(
                    "%s{step} = lshr %x, {shift}\n%t{step} = trunc.i8 %s{step}\nstore %p + {at}, %t{step}\n"
                ),
                _ => format!(
                    "%b{step} = load.i8 %p + {at}\n%w{step} = zext.i64 %b{step}\n%s{step} = shl %w{step}, {shift}\n"
                ),
            };
            body += &match (kind, step) {
                (2, 0) => format!("%r1 = shl %w0, {shift}\n"),
                (2, _) => format!("%r{} = or %r{step}, %s{step}\n", step + 1),
                _ if random.u8(..10) == 0 => {
                    format!("%l{step} = load.i64 %q\n%r{} = add %r{step}, %l{step}\n", step + 1)
                }
                _ => format!("%r{} = add %r{step}, 1\n", step + 1),
            };
            if random.u8(..12) == 0 {
                body += "store.i16 %q, 513\n";
            }
        }
        let source = format!(
            "func @f(%x: i64, %at: i64) -> (i64, i8) {{\n%p = slot [64 x i8]\nfill %p, 9, 64\nstore %p, %x\n%q = index %p, %at, 0\n\
            {body}%byte = load.i8 %p[%at]\nreturn %r{length}, %byte\n}}"
        );
        check(&source, (0..48).map(|at| vec![0x0123_4567_89ab_cdef, at]));
    }
}

#[test]
fn tests_for_one_bit() {
    for test in ["ult %n, 2", "ule %n, 1", "ugt %n, 1", "uge %n, 2", "eq %n, 1", "ne %n, 1", "eq %n, 2"] {
        check(
            &format!("func @f(%x: i8) -> i1 {{\n%n = popcount %x\n%r = icmp.{test}\nreturn %r\n}}"),
            singles(0..256),
        );
    }
}
