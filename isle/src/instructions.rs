//! Turns an ISA's instruction table into ISLE constructors and printable templates.

use nilas_isa::{Field, Hole, Row, Short};

pub fn isle(rows: &[Row]) -> String {
    let declare = |row: &Row| {
        format!(
            "(decl {} ({}) {})\n",
            row.name,
            argument_types(row).collect::<Vec<_>>().join(" "),
            result_type(row)
        )
    };
    rows.iter().map(declare).collect()
}

pub fn rust(rows: &[Row]) -> String {
    let methods: String = rows.iter().enumerate().map(|(index, row)| method(index, row)).collect();
    let templates: String = rows.iter().map(|row| format!("&[{}],\n", pieces(row))).collect();
    format!(
        "impl Selector<'_> {{\n{methods}}}
         pub static TEMPLATES: &[&[nilas_isa::Piece]] = {{ use nilas_isa::{{Hole, Piece, Short}}; &[\n{templates}] }};\n"
    )
}

fn argument_types(row: &Row) -> impl Iterator<Item = &'static str> {
    row.params
        .iter()
        .copied()
        .chain(row.fields.iter().filter(|field| !field.is_output()).map(|field| field.ty))
}

fn result_type(row: &Row) -> &'static str {
    if row.fields.first().is_some_and(Field::is_output) { "VReg" } else { "Unit" }
}

fn method(index: usize, row: &Row) -> String {
    let (mut params, mut inputs) = (String::new(), String::new());
    let (mut size, mut variant) = (String::from("8"), String::from("0"));
    for (number, ty) in argument_types(row).enumerate() {
        let mut reference = "";
        if number >= row.params.len() {
            inputs += &format!("arg{number}.into(), ");
        } else if ty == "Size" {
            size = format!("arg{number}");
        } else {
            // A variant is an enum, which ISLE passes by reference.
            (reference, variant) = ("&", format!("*arg{number} as u8"));
        }
        params += &format!(", arg{number}: {reference}{ty}");
    }
    let (name, result) = (row.name, result_type(row));
    let end = if result == "Unit" { ";" } else { "" };
    format!(
        "#[inline] fn {name}(&mut self{params}) -> {result} {{
             let head = nilas_lower::Head {{ opcode: crate::insts::{name}, size: {size}, variant: {variant} }};
             self.emit_row(&crate::insts::ROWS[{index}], head, &[{inputs}]){end}
         }}\n"
    )
}

fn pieces(row: &Row) -> String {
    let lines = row.template.split(';').map(str::trim).filter(|line| !line.is_empty());
    let text: String =
        lines.map(|line| format!("{}{line}\n", if line.ends_with(':') { "" } else { "\t" })).collect();
    let piece = |part: &str| {
        let (text, hole) =
            part.split_once('{').map_or((part, Hole::None), |(text, name)| (text, hole(row, name)));
        let (leading, last) = text.split_at(text.len().saturating_sub(1) / Short::CAPACITY * Short::CAPACITY);
        let starts = (0..leading.len()).step_by(Short::CAPACITY);
        let shorts = starts.map(|start| (&leading[start..start + Short::CAPACITY], Hole::None));
        let print = |(text, hole)| format!("Piece {{ text: Short::new({text:?}), hole: Hole::{hole:?} }}, ");
        shorts.chain([(last, hole)]).map(print).collect::<String>()
    };
    text.split('}').map(piece).collect()
}

fn hole(row: &Row, text: &str) -> Hole {
    let (name, modifier) = text.split_once(':').unwrap_or((text, ""));
    match row.field_names.iter().position(|&field| field == name) {
        Some(index) => Hole::Operand { index: index as u8, modifier: modifier.chars().next() },
        None => Hole::Word(text.parse().unwrap_or_else(|_| panic!("{} has no field `{name}`", row.name))),
    }
}
