//! The builder makes what the text says, and its misuse is an error, never a panic.

use nilas_ir::{
    Checked, FunctionBuilder, HandlerId, Inst, IntCond, Linkage, Module, Op, Result, Signature, Symbol, Type,
    Value, Variable, text, verify,
};

type Builder<'m> = FunctionBuilder<&'m mut Module>;

/// The verified text of `@f(i64) -> i64` with this body.
fn build(body: impl FnOnce(&mut Builder, Value)) -> Result<String> {
    let mut module = Module::default();
    let symbol = module.declare_function("f", Signature::new(&[Type::I64], &[Type::I64]), Linkage::Export)?;
    let mut builder = FunctionBuilder::new(&mut module, symbol);
    let param = builder.param(0);
    body(&mut builder, param);
    builder.define()?;
    verify(&module)?;
    Ok(text::print(&module))
}

#[track_caller]
fn assert_builds(expected: &str, body: impl FnOnce(&mut Builder, Value)) {
    assert_eq!(build(body).unwrap(), text::print(&text::parse(expected).unwrap()));
}

#[track_caller]
fn assert_refused(expected: &str, body: impl FnOnce(&mut Builder, Value)) {
    let error = build(body).unwrap_err().to_string();
    assert!(error.starts_with("in `@f`: ") && error.contains(expected), "{error}");
}

#[test]
fn a_placeholder_becomes_its_value() {
    let expected = "func @f(%0: i64) -> i64 { jump h2 \n h1: return %1 \n h2: %1 = mul %0, 3 \n jump h1 }";
    assert_builds(expected, |builder, x| {
        let (user, definer) = (builder.handler(&[]), builder.handler(&[]));
        let later = builder.placeholder(Type::I64);
        builder.jump(definer);
        builder.switch_to(user);
        builder.ret(&[later]);
        builder.switch_to(definer);
        let product = builder.mul(x, 3);
        builder.define_placeholder(later, product);
        builder.jump(user);
    });
}

#[test]
fn a_checked_operation_passes_its_wrapped_result() {
    let expected = "func @f(%0: i64) -> i64 { %1 = uadd.checked %0, 1 else h1(wrapped) \n return %1
                    h1(%2: i64): return %2 }";
    assert_builds(expected, |builder, x| {
        let failure = builder.handler(&[Type::I64]);
        let sum = builder.checked(Checked::Uadd, x, 1, failure.with(&[Value::WRAPPED]));
        builder.ret(&[sum]);
        builder.switch_to(failure);
        let wrapped = builder.handler_param(failure, 0);
        builder.ret(&[wrapped]);
    });
}

#[test]
fn layouts_give_addresses() {
    let expected = "layout Item = struct { kind: i8, weight: i64 }
                    func @f(%0: i64) -> i64 { %1 = slot 48 \n %2 = index %1, %0, 16
                                              %3 = load.i64 %2 + 8 \n return %3 }";
    let printed = build(|builder, x| {
        let module = builder.module_mut();
        let fields = [("kind", module.scalar_layout(Type::I8)), ("weight", module.scalar_layout(Type::I64))];
        let item = module.struct_layout("Item", &fields).unwrap();
        let items = module.array_layout(item, 3).unwrap();
        let array = builder.slot(items);
        let element = builder.element_address(item, array, x);
        let address = builder.field_address(item, element, "weight");
        let weight = builder.load(Type::I64, address);
        builder.ret(&[weight]);
    });
    let function = |text: String| text.split_once("func").map(|(_, function)| function.to_owned()).unwrap();
    assert_eq!(function(printed.unwrap()), function(text::print(&text::parse(expected).unwrap())));
}

#[test]
fn odd_and_repeated_names_still_read_back() {
    let printed = build(|builder, x| {
        let (sum, next) = (builder.add(x, 1), builder.handler(&[]));
        builder.name_value(x, "a b");
        builder.name_value(sum, "a_b");
        builder.name_handler(next, "cold");
        builder.jump(next);
        builder.switch_to(next);
        builder.ret(&[sum]);
    });
    let printed = printed.unwrap();
    assert!(printed.contains("%a_b_1 = add %a_b, 1\n    jump cold_1"), "{printed}");
    assert_eq!(text::print(&text::parse(&printed).unwrap()), printed);
}

#[test]
fn unfinished_code_is_refused() {
    assert_refused("does not end with an exit", |_, _| {});
    assert_refused("follows the exit", |builder, x| {
        builder.ret(&[x]);
        builder.add(x, 1);
    });
    assert_refused("never built", |builder, _| {
        let empty = builder.handler(&[]);
        builder.jump(empty);
    });
    assert_refused("never defined", |builder, _| {
        let never = builder.placeholder(Type::I64);
        builder.ret(&[never]);
    });
    assert_refused("defined as itself", |builder, _| {
        let (first, second) = (builder.placeholder(Type::I64), builder.placeholder(Type::I64));
        builder.define_placeholder(first, second);
        builder.define_placeholder(second, first);
    });
}

#[test]
fn ids_from_elsewhere_are_refused() {
    assert_refused("not a value", |builder, _| builder.ret(&[Value::from_u32(99)]));
    assert_refused("not a handler", |builder, _| builder.switch_to(HandlerId::from_u32(99)));
    assert_refused("not a handler", |builder, _| builder.jump(HandlerId::from_u32(99)));
    assert_refused("not a variable", |builder, x| builder.set(Variable::from_u32(99), x));
    assert_refused("not declared", |builder, _| builder.tail_call(Symbol::from_u32(99), &[]));
    assert_refused("no parameter 1", |builder, _| _ = builder.param(1));
    assert_refused("no result 1", |builder, x| _ = builder.result(x, 1));
}

#[test]
fn the_verifier_refuses_what_the_builder_lets_by() {
    let returning = |make: fn(&mut Builder, Value) -> Value| {
        move |builder: &mut Builder, x| {
            let value = make(builder, x);
            builder.ret(&[value]);
        }
    };
    assert_refused("must be `i64`", returning(|builder, x| builder.icmp(IntCond::Eq, x, 0)));
    assert_refused(
        "cannot have the type",
        returning(|builder, x| builder.push(Inst::new(Op::Abs, Type::I8, &[x]))),
    );
    assert_refused(
        "no callee",
        returning(|builder, x| {
            let call = builder.call(Symbol::from_u32(0), &[x]);
            builder.function_mut().insts.values_mut().for_each(|inst| inst.list = Default::default());
            call
        }),
    );
    assert_refused("lead to the entry", |builder, x| builder.jump(HandlerId::ENTRY.with(&[x])));
}

#[test]
fn ids_of_another_function_are_refused_though_this_one_has_as_many() {
    let mut module = Module::default();
    let signature = Signature::new(&[Type::I64], &[Type::I64]);
    module.declare_function("f", signature.clone(), Linkage::Export).unwrap();
    let other = module.declare_function("other", signature, Linkage::Export).unwrap();
    let mut builder = FunctionBuilder::new(&module, other);
    let (value, handler, variable) = (builder.param(0), builder.handler(&[]), builder.variable(Type::I64));

    assert_refused("not a value of this function", |builder, _| builder.ret(&[value]));
    assert_refused("not a value of this function", |builder, x| {
        let sum = builder.add(x, value);
        builder.ret(&[sum]);
    });
    assert_refused("not a handler of this function", |builder, x| {
        let own = builder.handler(&[]);
        builder.jump(handler);
        builder.switch_to(own);
        builder.ret(&[x]);
    });
    assert_refused("not a variable of this function", |builder, x| {
        builder.variable(Type::I64);
        builder.set(variable, x);
        builder.ret(&[x]);
    });
}
